"""JUnit XML that a command writes in the tree. It is copied out before the sandbox discards it."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.testcase import numbered, result_for
from residents.domain.evidence import Result, Status

_TRAILER = r"""
status=$?
find . \( -name .git -o -name node_modules -o -name site-packages -o -name __pycache__ \) -prune -o \
  -type f -name '*.xml' -newer {folder}/start -exec sh -c '
    for file; do grep -q "<testsuite" "$file" && mkdir -p "$0/${{file%/*}}" && cp "$file" "$0/$file"; done
  ' {folder}/reports {{}} + </dev/null >/dev/null 2>&1
exit $status"""
_CODE = (".py", ".java", ".kt", ".scala", ".groovy", ".cs", ".php", ".rb", ".js", ".ts", ".cc", ".cpp", ".c", ".sh")
_SIGNATURE = re.compile(r"(?<=\w)\([\w.,\[\] ]*\)(?=\[|$)")


@dataclass(frozen=True)
class JUnitReport:
    path: str
    root: ElementTree.Element | None  # None: it does not parse

    @property
    def is_mavens(self) -> bool:
        return bool(re.search(r"(^|/)(surefire|failsafe)-reports/", self.path))


def with_trailer(job: CheckJob) -> str:
    """The subshell keeps the command's `cd`, `exit`, `exec` and `set -e` to itself."""
    (job.folder / "start").touch()
    return f"( {job.script}\n){_TRAILER.format(folder=shlex.quote(str(job.folder)))}"


def written_reports(job: CheckJob) -> Iterator[JUnitReport]:
    for file, data in sorted(job.reports("reports/**/*.xml").items()):
        if job.sources.has_copy_of(file.name, data):
            continue  # a test's input, which the draft or the build has put there
        try:
            root = ElementTree.fromstring(data)
        except (ElementTree.ParseError, LookupError, ValueError):
            root = None
        yield JUnitReport(Path(*file.parts[1:]).as_posix(), root)


def read_other_reports(job: CheckJob, known: Sequence[ReaderOutput]) -> ReaderOutput:
    """Those that do not repeat what a tool's own reader has seen."""
    results = [result for reading in known for result in reading.results if result.kind != "diagnostic"]
    names = {_last_word(result.id.removesuffix(".py")) for result in results}
    reports = [report for report in written_reports(job) if not report.is_mavens and not _repeats(report, names)]
    if not reports:
        return ReaderOutput()
    return ReaderOutput(("junit",), results_in(reports, job), all(report.root is not None for report in reports))


def results_in(reports: Sequence[JUnitReport], job: CheckJob) -> tuple[Result, ...]:
    return numbered(
        _result(case, suite, report, job)
        for report in reports
        for suite in (() if report.root is None else report.root.iter())
        for case in suite.findall("testcase")
    )


def _repeats(report: JUnitReport, names: set[str]) -> bool:
    cases = [] if report.root is None else [case.get("name", "") for case in report.root.iter("testcase")]
    return bool(names) and 2 * sum(_last_word(case) in names for case in cases) >= max(len(cases), 1)


def _last_word(name: str) -> str:
    return "".join(re.findall(r"\w+", name)[-1:])


def _result(case: ElementTree.Element, suite: ElementTree.Element, report: JUnitReport, job: CheckJob) -> Result:
    owner = case.get("classname") or suite.get("name", "")
    path, classes = _source(owner, case.get("file") or suite.get("file", ""), report, job)
    name = _SIGNATURE.sub("", job.sources.normalize(case.get("name", "")))
    result_id = "::".join(filter(None, [path, *classes, name]))
    if name in ("", owner, "initializationError", "classMethod"):
        result_id = path  # the class could not be set up; once it can, its tests stand in this one's place
    if (problem := next((child for child in case if child.tag in ("failure", "error")), None)) is not None:
        text = problem.text or ""
        message = ": ".join(filter(None, [problem.get("type"), problem.get("message") or text]))
        frames = job.sources.stack_in(text, [posixpath.dirname(path)])
        return result_for(result_id, Status.FAILED, message or "failed", frames, job.sources)
    if (skip := case.find("skipped")) is not None or case.get("status") in ("notrun", "disabled"):
        return result_for(result_id, Status.SKIPPED, "" if skip is None else skip.get("message", ""), (), job.sources)
    return result_for(result_id, Status.PASSED, "", (), job.sources)


def _source(owner: str, file: str, report: JUnitReport, job: CheckJob) -> tuple[str, list[str]]:
    """The file, and the classes in it. Where no file is known, the owner's name stands for it."""
    folders = [str(folder) for folder in PurePosixPath(report.path).parents]
    if path := job.sources.find(owner, folders):
        return path, []
    parts = re.split(r"[.\\]", owner.partition("$")[0])
    nested = owner.split("$")[1:]
    if path := job.sources.find(file, folders):
        return path, [] if path.endswith(f"{parts[-1]}.py") else [parts[-1], *nested]
    for end in range(len(parts), 0, -1):
        for suffix in _CODE:
            if path := job.sources.nearest("/".join(parts[:end]) + suffix, report.path):
                return path, [*parts[end if suffix == ".py" else end - 1 :], *nested]
    return job.sources.normalize(owner) or "junit", []
