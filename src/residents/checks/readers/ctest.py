"""CTest, from its output."""

import posixpath
import re
from collections.abc import Iterator

from residents.checks.diagnostics import is_cut, own_output
from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.testcase import numbered, result_for
from residents.domain.evidence import Result, Status
from residents.sandbox.command import Completed

_TEST = re.compile(
    r"^ *\d+/\d+ Test +#\d+: (?P<name>.+?) \.+(?: {3}|\*{3})?(?P<status>[A-Z].*?) +[\d.]+ sec$"
    r"(?P<output>(?:\n(?! *\d+/\d+ Test +#| +Start +\d+: |\d+% tests passed).*)*)",
    re.MULTILINE,
)
_BEGAN = re.compile(r"^Test project /", re.MULTILINE)
_ENDED = re.compile(r"^\d+% tests passed", re.MULTILINE)
_STATUSES = {"Passed": Status.PASSED, "Skipped": Status.SKIPPED, "Not Run (Disabled)": Status.SKIPPED}
_SOURCE = r"[\w./-]+\.(?:c|cc|cpp|cxx|py|sh)\b"


def prepare(job: CheckJob) -> None:
    job.env["CTEST_OUTPUT_ON_FAILURE"] = "1"


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    output = own_output(done)
    if not (began := _BEGAN.findall(output)):
        return ReaderOutput()
    homes = dict(_homes(job))
    results = numbered(_result(match, homes, job) for match in _TEST.finditer(output))
    return ReaderOutput(("ctest",), results, len(_ENDED.findall(output)) >= len(began) and not is_cut(done))


def _result(match: re.Match[str], homes: dict[str, str], job: CheckJob) -> Result:
    name, status = match["name"], _STATUSES.get(match["status"], Status.FAILED)
    path = homes.get(name, "ctest")
    said = match["output"] if status is Status.FAILED else ""
    frames = job.sources.frames_in(said, [posixpath.dirname(path)])
    message = (
        "" if status is Status.PASSED else " ".join(match["status"].replace("***", " ").split()).rstrip(":") + said
    )
    return result_for(f"{path}::{name}", status, message, frames, job.sources)


def _homes(job: CheckJob) -> Iterator[tuple[str, str]]:
    """Each test's name and file, as far as they are written out."""
    for path in sorted(job.sources.files):
        if path.endswith("CMakeLists.txt"):
            yield from _added_tests(path, job)
        elif "test" in path.lower() and path.endswith((".cc", ".cpp", ".cxx")):
            cases = re.findall(r"^TEST(?:_F)?\(\s*(\w+),\s*(\w+)", job.sources.text(path), re.MULTILINE)
            yield from ((f"{suite}.{case}", path) for suite, case in cases)


def _added_tests(path: str, job: CheckJob) -> Iterator[tuple[str, str]]:
    text = job.sources.text(path)
    programs = dict(re.findall(r"add_executable\s*\(\s*(\S+)([^)]*)", text, re.IGNORECASE))
    for name, program, rest in re.findall(
        r'add_test\s*\(\s*(?:NAME\s+)?"?([^\s"]+)"?\s+(?:COMMAND\s+)?([^\s)]+)([^)]*)', text, re.I
    ):
        sources = re.findall(_SOURCE, programs.get(program, f"{program} {rest}"))
        likeliest = min(sources, key=lambda source: "test" not in source.lower(), default="")
        yield name, job.sources.find(likeliest.lstrip("/"), [posixpath.dirname(path)]) or path
