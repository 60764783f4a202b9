"""Static diagnostics, old against new, on the files that a draft changes and on their users."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from residents.checks.static import NEWEST_TY, TOOLS, StaticChecker, StaticTool
from residents.domain.errors import SetupError
from residents.domain.evidence import CheckRun, Result
from residents.domain.operation import Operation
from residents.domain.paths import is_test
from residents.domain.verdict import Finding
from residents.domain.wording import first_line, listed
from residents.index.index import Index
from residents.refactoring.source import is_javascript
from residents.sandbox.output import MAX_OUTPUT_BYTES
from residents.syntax.outline import language_of
from residents.verify.diagnostics.javascript import script_faults, tsc_grade
from residents.verify.diagnostics.python import python_grade
from residents.verify.diagnostics.revision import Grade, Revision, error_code
from residents.workspace.draft import Draft

_GRADERS = {"ty": python_grade, "tsc": tsc_grade}  # these tools go on after an error
_LACKS_A_LIBRARY = re.compile(r"package \S+ does not exist|No such file or directory|no required module|go\.sum entry")
_QUOTED = re.compile(r"`[^`]*`|'[^']*'")
_SPECIMENS = re.compile(r"(?:^|/)(?:_*fixtures?_*|test_?data|templates)/")
_MOST_DOUBTS = 10
_OUT_OF_MEMORY = "it ran out of memory. Raise --max-memory, or give Residents more."

_Graded = tuple[Grade, Result]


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
    try:
        return await _StaticCheck(checker, draft, Revision(checker.tree, index, draft, operations)).report(runners)
    except (MemoryError, RecursionError) as error:
        cause = _OUT_OF_MEMORY if isinstance(error, MemoryError) else "the code is nested too deeply. Read it yourself."
        return StaticReport(findings=(_unfinished("The static check", cause),))


class _NotInstalledError(Exception):
    pass


class _UnfinishedError(Exception):
    pass


@dataclass
class _StaticCheck:
    checker: StaticChecker
    draft: Draft
    revision: Revision
    graded: list[_Graded] = field(default_factory=list[_Graded])
    findings: list[Finding] = field(default_factory=list[Finding])

    async def report(self, runners: Collection[str]) -> StaticReport:
        revision, tools, checked, failed = self.revision, list[str](), set[str](), set[str]()
        changed = {_language(path) for path in revision.paths} - {"shell"}
        for tool in (tool for tool in TOOLS if changed.intersection(tool.languages)):
            try:
                self.graded += [] if set(tool.runners) & set(runners) else await self._graded(tool)
            except _NotInstalledError:
                continue
            except (_UnfinishedError, SetupError) as error:
                self.findings.append(_unfinished(tool.name, str(error)))
                failed.update(tool.languages)
                continue
            tools.append(tool.name)
            checked.update(tool.languages)
        if changed & {"javascript", "typescript"}:
            self._read_scripts()
        if unread := revision.unread():
            cause = f"some files are too large, or are not text: {listed(unread)}. Review them yourself."
            self.findings.append(_unfinished("The static check", cause))
        if unchecked := sorted(changed - checked - failed - {"javascript"}):
            text = f"No compiler or type checker here could check the {listed(unchecked)} code."
            self.findings.append(Finding("note", "no-static-check", "", text))
        self.graded = _as_notes(self.graded, lambda result: self._may_be_wrong(result.path))
        errors = tuple(result for grade, result in self.graded if grade == "error")
        findings, compiled = (*self.findings, *_findings(self.graded)), frozenset(checked - {"python", "javascript"})
        return StaticReport(errors, findings, tuple(tools) if changed <= checked and not unread else (), compiled)

    def _read_scripts(self) -> None:
        """Add our own findings in JavaScript and TypeScript. Where tsc reports the same line, keep the surer one."""
        sure = {result.frames for grade, result in self.graded if grade == "error"}
        faults = script_faults(self.revision, list(filter(is_javascript, self.revision.concerned)))
        own = [pair for pair in faults if pair[1].frames not in sure]
        said = {result.frames for grade, result in own if grade != "note"}
        self.graded = [pair for pair in self.graded if pair[1].frames not in said] + own

    def _may_be_wrong(self, path: str) -> bool:
        """Inputs of tests may be broken on purpose, and a new test shows its faults by running."""
        return bool(_SPECIMENS.search(path)) or (is_test(path) and path not in self.revision.old.paths)

    async def _graded(self, tool: StaticTool) -> list[_Graded]:
        paths = [path for path in self.revision.concerned if _language(path) in tool.languages]
        after = await self._diagnostics(tool, paths, self.draft)
        faulty = sorted({error.path for error in after}.union(self.revision.paths).intersection(paths))
        before = await self._diagnostics(tool, faulty if tool.name == "ty" else paths, Draft()) if after else []
        new = _new(before, after, self.revision.operated)
        if tool.name not in _GRADERS:
            return self._compiled(before, new)
        grader = _GRADERS[tool.name]
        graded: list[_Graded] = [(self._for_operations(grader(error, self.revision), error), error) for error in new]
        serious = [error for grade, error in graded if grade in ("error", "doubt")]
        if tool.name != "ty" or not serious:
            return graded
        # ty takes the oldest Python that the project names, which the code need not run on.
        again = await self._diagnostics(NEWEST_TY, sorted({error.path for error in serious}), self.draft)
        confirmed = {(error.frames, error_code(error)) for error in again}
        return _as_notes(graded, lambda error: (error.frames, error_code(error)) not in confirmed)

    def _for_operations(self, grade: Grade, error: Result) -> Grade:
        """An operation may be verified with no test, so any complaint about what it names is a doubt."""
        return "doubt" if grade == "note" and _named(error) & self.revision.operated else grade

    def _compiled(self, before: Sequence[Result], new: Sequence[Result]) -> list[_Graded]:
        """A compiler that lacks the project's libraries or flags gives up early, and complains of what is right."""
        revision = self.revision
        names = revision.gone | revision.operated | {name.rpartition(".")[2] for _, name in revision.reshaped}
        names |= {
            path.rpartition("/")[2].partition(".")[0] for path in revision.paths if path not in revision.new.paths
        }
        if before or any(_LACKS_A_LIBRARY.search(error.message) for error in new):
            new = [error for error in new if names.intersection(re.findall(r"\w+", error.message))]
            if not new:
                raise _NotInstalledError
        return [("error", error) for error in new]

    async def _diagnostics(self, tool: StaticTool, paths: Sequence[str], state: Draft) -> list[Result]:
        side = self.revision.new if state else self.revision.old
        present = [path for path in paths if side.text(path)]
        return _errors(await self.checker.run(tool, present, state)) if present else []


def _as_notes(graded: Iterable[_Graded], is_unsure: Callable[[Result], bool]) -> list[_Graded]:
    return [("note", pair[1]) if pair[0] != "nothing" and is_unsure(pair[1]) else pair for pair in graded]


def _language(path: str) -> str:
    return "notebook" if path.endswith(".ipynb") else language_of(path)


def _new(before: Sequence[Result], after: Sequence[Result], renamed: set[str]) -> list[Result]:
    """The errors that are new. An old one may have moved to another file, or may now mention a renamed name."""
    same = {error.id for error in before} & {error.id for error in after}
    missing = {
        error.message for error in before if error_code(error) == "import-not-found" and "`." not in error.message
    }
    spare = Counter((error_code(error), _named(error) - renamed) for error in before if error.id not in same)
    new: list[Result] = []
    for error in (error for error in after if error.id not in same and error.message not in missing):
        spare[gist := (error_code(error), _named(error) - renamed)] -= 1
        new += [error] * (spare[gist] < 0)
    return new


def _errors(run: CheckRun | None) -> list[Result]:
    if not run:
        raise _NotInstalledError
    errors = [result for result in run.results if result.kind == "diagnostic" and result.frames]
    if run.exit_code is None:
        raise _UnfinishedError(f"it did not end within {run.seconds:.0f} s. Raise --timeout.")
    if run.exit_code in (134, 137) or re.search("memory allocation of|out of memory", run.output[-2000:]):
        raise _UnfinishedError(_OUT_OF_MEMORY)
    is_partial = run.exit_code > 125 or (bool(_GRADERS.keys() & set(run.tools)) and not run.complete)
    if is_partial and len(run.output) >= MAX_OUTPUT_BYTES // 2:
        raise _UnfinishedError("the files concerned have too many old errors to compare. Fix those first.")
    if is_partial or (run.exit_code and not errors and "ty" not in run.tools):
        said = re.search(r"(?i)\berror\b.*", run.output) or re.search(r".+$", run.output)
        cause = said[0][:300].rstrip(".") if said else f"its exit status was {run.exit_code}"
        raise _UnfinishedError(f"{cause}. Make it work on this project, or name a checker that does with --check.")
    return errors


def _named(error: Result) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(_QUOTED.findall(error.message)) or error.message))


def _unfinished(tool: str, cause: str) -> Finding:
    return Finding("suspect", "static-error", "", f"{tool} could not check the change: {cause}")


def _findings(graded: Sequence[_Graded]) -> Iterable[Finding]:
    for result in [result for grade, result in graded if grade == "doubt"][:_MOST_DOUBTS]:
        text = f"This may fail when it runs: {first_line(result.message)}"
        yield Finding("suspect", "static-error", result.path, text, result.frames[0].line)
    if notes := [result for grade, result in graded if grade == "note"]:
        more = f" (and {len(notes) - 1} more)" if len(notes) > 1 else ""
        text = f"A new static warning, which may be harmless: {first_line(notes[0].message)}{more}"
        yield Finding("note", "static-error", notes[0].path, text, notes[0].frames[0].line)
