"""What the readers of compilers, type checkers and linters share."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.output import folders_entered
from residents.domain.evidence import Frame, Result, Status
from residents.sandbox.command import Completed

_CUT = re.compile(r"\[\.\.\. .{0,60}\bcut\b.{0,20}\]")
_PYTEST_REPORT = re.compile(
    r"^=+ (?:FAILURES|ERRORS|PASSES) =+$.*?(?:^=* ?\d+ [a-z]+[^\n]* in [\d.]+ ?s|\Z)", re.MULTILINE | re.DOTALL
)
_UNITTEST_REPORT = re.compile(r"^={70}$.*?(?:^Ran \d+ tests? in|\Z)", re.MULTILINE | re.DOTALL)
_LINE_NUMBER = re.compile(r"(?<=\bline )\d+|(?<=\.py:)\d+|(?<=\.pyi:)\d+")


@dataclass(frozen=True)
class Diagnostic:
    path: str  # as printed
    line: int
    code: str
    message: str


def own_output(done: Completed) -> str:
    """Without the reports of failed tests, which may quote any tool that a test ran."""
    return _UNITTEST_REPORT.sub("", _PYTEST_REPORT.sub("", done.output))


def is_called(tool: str, job: CheckJob, done: Completed) -> bool:
    """Whether the command names the tool, or shows it on a line as make and npm do."""
    call = (
        rf"(?:^|[;&|(>] *|\b(?:npx|uvx|run|exec|-m) +)(?:[\w.~/-]*/)?{tool}(?= |$)(?! +(?:--version|-v|format|\d+)\b)"
    )
    return bool(re.search(call, f"{job.command}\n{own_output(done)}", re.MULTILINE))


def is_cut(done: Completed) -> bool:
    return bool(_CUT.search(done.output))


def compiler_errors(tool: str, found: Iterable[Diagnostic], job: CheckJob, done: Completed) -> ReaderOutput:
    """Incomplete if there are errors, since a build stops early. Names no tool, since a clean build prints nothing."""
    results = reading(tool, found, job, done).results if done.exit_code != 0 else ()
    return ReaderOutput(results=results, complete=not results)


def reading(
    tool: str, found: Iterable[Diagnostic], job: CheckJob, done: Completed, *, whole: bool = True
) -> ReaderOutput:
    """A diagnostic that is not listed counts as fixed, so a list that may be partial is never `complete`."""
    folders = folders_entered(job, done)
    seen = Counter[str]()
    results: list[Result] = []
    for diagnostic in found:
        known = job.sources.find(diagnostic.path, folders)
        path = known or job.sources.normalize(diagnostic.path)
        words = _LINE_NUMBER.sub("N", " ".join(job.sources.normalize(diagnostic.message).split()))
        identity = f"{tool}:{path}:{diagnostic.code}:{words}"
        seen[identity] += 1
        frames = (Frame(path, diagnostic.line),) if known else ()
        message = job.sources.message(
            f"{diagnostic.message} [{diagnostic.code}]" if diagnostic.code else diagnostic.message
        )
        trace = job.sources.trace(frames, message)
        results.append(
            Result(f"{identity}#{seen[identity]}", "diagnostic", Status.FAILED, path, "", message, trace, frames)
        )
    return ReaderOutput((tool,), tuple(results), whole and done.exit_code is not None and not is_cut(done))
