"""pytest where its probe did not load, as when a Makefile sets PYTHONPATH: its own JUnit report, under the same ids."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.probes.recorder import PYTEST_OPTIONS
from residents.checks.testcase import result_for
from residents.domain.evidence import Result, Status
from residents.sandbox.command import Completed

_BEGAN = re.compile(r"^=+ test session starts =+$", re.MULTILINE)
_ENDED = re.compile(r"^=+ .* in [\d.]+ ?s.* =+$", re.MULTILINE)
_CUT_SHORT = re.compile(r"^!+ (?:_pytest\.outcomes\.Exit|stopping after|KeyboardInterrupt)|^INTERNALERROR", re.M)


def prepare(job: CheckJob) -> None:
    # pytest expands both variables: the first tells us where it ran, and the second is set only under a test.
    report = f"{job.folder}/junit/${{PWD}}/report${{PYTEST_CURRENT_TEST}}.xml"
    options = [f"--junitxml={report}", "--continue-on-collection-errors", "--maxfail=0", "--tb=short"]
    job.env[PYTEST_OPTIONS] = shlex.join([*options, "-o", f"cache_dir={job.folder}/pytest-cache"])
    job.prepend("PYTEST_ADDOPTS", job.env[PYTEST_OPTIONS], " ")


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    reports = job.reports("junit/**/report$?PYTEST_CURRENT_TEST?.xml")
    if not reports:
        broke_off = _BEGAN.search(done.output) and not _ENDED.search(done.output) and not job.reports("*.jsonl")
        return ReaderOutput(("pytest",), complete=False) if broke_off else ReaderOutput()
    results: dict[str, Result] = {}
    complete = not _CUT_SHORT.search(done.output)
    for file, data in reports.items():
        folder = os.path.relpath(PurePosixPath("/", *file.parts[1:-1]), job.sources.root)
        try:
            cases = ElementTree.fromstring(data).iter("testcase")
        except ElementTree.ParseError:
            complete = False
            continue
        for result in _results(cases, folder, job):
            if result.id not in results or results[result.id].status is not Status.FAILED:
                results[result.id] = result
    return ReaderOutput(("pytest",), tuple(results.values()), complete)


def _results(cases: Iterator[ElementTree.Element], folder: str, job: CheckJob) -> Iterator[Result]:
    modules = _modules(job, folder)
    for case in cases:
        if not case.get("name"):
            continue  # the test during which pytest was stopped
        result_id = _id(case.get("classname", ""), case.get("name", ""), modules)
        problem = next((child for child in case if child.tag in ("failure", "error")), None)
        if problem is not None:
            text = problem.text or ""
            message = "\n".join(re.findall(r"^E {3}(.*)", text, re.MULTILINE)) or problem.get("message", "")
            yield result_for(result_id, Status.FAILED, message, job.sources.frames_in(text, [folder]), job.sources)
        elif (skip := case.find("skipped")) is not None:
            yield result_for(result_id, Status.SKIPPED, skip.get("message", ""), (), job.sources)
        else:
            yield result_for(result_id, Status.PASSED, "", (), job.sources)


def _modules(job: CheckJob, folder: str) -> dict[str, str]:
    """Each file by its dotted path from any rootdir. Of several, the one nearest to where pytest ran."""
    candidates: dict[str, list[str]] = defaultdict(list)
    for path in filter(job.sources.holds, job.sources.files):
        parts = f"{job.sources.root}/{path}".removesuffix(".py").split("/")
        for start in range(1, len(parts)):
            candidates[".".join(parts[start:])].append(path)

    def distance(path: str) -> tuple[bool, int, str]:
        return not path.startswith(f"{folder}/"), path.count("/"), path

    return {module: min(paths, key=distance) for module, paths in candidates.items()}


def _id(classname: str, name: str, modules: dict[str, str]) -> str:
    if not classname:
        return modules.get(name, name)
    parts = classname.split(".")
    for end in range(len(parts), 0, -1):
        if path := modules.get(".".join(parts[:end])):
            return "::".join([path, *parts[end:], name])
    return f"{classname}::{name}"
