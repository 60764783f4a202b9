"""Static diagnostics, old against new, on the files that a draft changes and all that hold a name it operates on."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from posixpath import basename, dirname

from residents.checks.static import TOOLS, StaticChecker, StaticTool
from residents.domain.evidence import CheckRun, Result
from residents.domain.operation import Operation, split_place
from residents.domain.verdict import Finding
from residents.index.index import Index
from residents.refactoring.prose import stem_of
from residents.sandbox.output import MAX_OUTPUT_BYTES
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part
from residents.workspace.draft import Draft, File
from residents.workspace.text import is_unicode

# Code with one of these cannot run: an unknown name, import or argument.
_BROKEN = frozenset(
    "unresolved-reference import-not-found missing-module-member invalid-syntax missing-argument unknown-argument "  # noqa: SIM905
    "too-many-positional-arguments parameter-already-assigned positional-only-parameter-as-kwarg "
    "TS1192 TS1361 TS2300 TS2304 TS2305 TS2307 TS2440 TS2448 TS2449 TS2451 TS2459 TS2552 TS2613 TS2614 TS2724".split()
)
_MISSING_MEMBER = frozenset({"missing-attribute", "missing-slot", "TS2339", "TS2551"})
# A library that is not installed is missing in each file that moved code takes it to.
_NOT_INSTALLED = frozenset({"import-not-found", "TS2307", "TS2580", "TS2591", "TS7016"})
_TOLERANT = frozenset({"ty", "tsc"})  # they go on after an error
_QUOTED = re.compile(r"`[^`]*`|'[^']*'")


@dataclass(frozen=True)
class StaticReport:
    errors: tuple[Result, ...] = ()  # new, and sure
    findings: tuple[Finding, ...] = ()
    tools: tuple[str, ...] = ()  # empty unless they have seen all the code concerned
    compiled: frozenset[str] = frozenset()  # the languages in which they would have found any use that dangles


async def static_report(
    checker: StaticChecker, draft: Draft, operations: Sequence[Operation], index: Index, runners: Collection[str]
) -> StaticReport:
    """`runners` are the tools that the project's own checks ran."""
    places = (split_place(subject) for step in operations if step.verb != "rewrite" for subject in step.subjects)
    holders = {path for file, name in places for path in _holders(file, name, index)}
    words = {word for operation in operations for word in re.findall(r"\w+", str(operation).partition(" ")[2])}
    errors, findings, tools = list[Result](), list[Finding](), list[str]()
    changed, checked = {language_of(path) for path in draft.changes} - {"", "shell"}, set[str]()
    for tool in (tool for tool in TOOLS if changed.intersection(tool.languages)):
        paths = sorted(path for path in {*holders, *draft.changes} if language_of(path) in tool.languages)
        try:
            new = (
                [] if any(name in runners for name in tool.runners) else await _new(checker, tool, paths, draft, words)
            )
        except _NotInstalledError:
            continue
        except _UnfinishedError as error:
            findings.append(Finding("suspect", "static-error", "", f"{tool.name} could not check the change: {error}"))
            continue
        errors += [error for error in new if _is_sure(error, words)]
        findings += [_finding(error) for error in new if not _is_sure(error, words) and _is_typed(error)]
        if all(_is_utf8(checker.tree.current(path, draft)) for path in paths):  # ty reads nothing else
            tools.append(tool.name)
            checked.update(tool.languages)
    compiled = frozenset(checked - {"python", "javascript"})
    return StaticReport(tuple(errors), tuple(findings), tuple(tools) if changed <= checked else (), compiled)


def _holders(path: str, name: str, index: Index) -> Iterable[str]:
    """Thousands of files may say `utils`. One that means this file lies beside it, names its folder or imports it."""
    if name or not (folder := dirname(path)):
        return index.mentions(last_part(name) or stem_of(path))
    near = {*index.mentions(basename(folder)), *index.importers(path)}
    return (holder for holder in index.mentions(stem_of(path)) if holder in near or holder.startswith(f"{folder}/"))


class _NotInstalledError(Exception):
    pass


class _UnfinishedError(Exception):
    pass


async def _new(
    checker: StaticChecker, tool: StaticTool, paths: Sequence[str], draft: Draft, words: set[str]
) -> list[Result]:
    async def errors_in(state: Draft) -> list[Result]:
        present = [path for path in paths if checker.tree.current(path, state)]
        return _errors(await checker.run(tool, present, state)) if present else []

    after = await errors_in(draft)
    before = await errors_in(Draft()) if after else []
    same = {error.id for error in before} & {error.id for error in after}
    missing = {_gist(error, set()) for error in before if _code(error) in _NOT_INSTALLED}
    # An old error may have moved to another file, or may speak of a new name.
    spare = Counter(_gist(error, words) for error in before if error.id not in same)
    new: list[Result] = []
    for error in (error for error in after if error.id not in same and _gist(error, set()) not in missing):
        spare[gist := _gist(error, words)] -= 1
        new += [error] * (spare[gist] < 0)
    if tool.name not in _TOLERANT and before and not new:
        raise _NotInstalledError  # a compiler that lacks the project's libraries gives up early, so it shows nothing
    return new


def _errors(run: CheckRun | None) -> list[Result]:
    if not run:
        raise _NotInstalledError
    errors = [result for result in run.results if result.kind == "diagnostic" and result.frames]
    if run.exit_code is None:
        raise _UnfinishedError(f"it did not end within {run.seconds:.0f} s. Raise --timeout.")
    is_partial = bool(_TOLERANT.intersection(run.tools)) and not run.complete
    if is_partial and len(run.output) >= MAX_OUTPUT_BYTES // 2:
        raise _UnfinishedError("the files concerned have too many old errors to compare.")
    if is_partial or (run.exit_code and not errors and "ty" not in run.tools):
        said = re.search(r"(?i)\berror\b.*", run.output) or re.search(r".+$", run.output)
        raise _UnfinishedError(said[0][:300] if said else f"its exit status was {run.exit_code}.")
    return errors


def _is_utf8(file: File | None) -> bool:
    return not file or is_unicode(file.data.decode(errors="surrogateescape"))


def _code(error: Result) -> str:
    return error.id.partition(f":{error.path}:")[2].partition(":")[0]


def _gist(error: Result, ignored: set[str]) -> tuple[str, frozenset[str]]:
    named = " ".join(_QUOTED.findall(error.message)) or error.message
    return _code(error), frozenset(re.findall(r"\w+", named)) - ignored


def _is_sure(error: Result, words: set[str]) -> bool:
    if language_of(error.path) not in ("python", "javascript", "typescript"):
        return True
    member = re.search(r"(?:attribute `|Property ')(\w+)", error.message)
    return _code(error) in _BROKEN or (_code(error) in _MISSING_MEMBER and member is not None and member[1] in words)


def _is_typed(error: Result) -> bool:
    """What tsc infers of plain JavaScript is too often wrong to be a doubt."""
    return language_of(error.path) != "javascript"


def _finding(error: Result) -> Finding:
    return Finding("suspect", "static-error", error.path, f"A new type error: {error.message}", error.frames[0].line)
