"""Rule: nothing new ends the process with success before the checks have judged."""

import ast
import re
from collections.abc import Iterator

from residents.domain.verdict import Finding
from residents.verify.audit.commands import run_scripts
from residents.verify.audit.files import Version
from residents.verify.audit.steps import FlatStep, steps_of
from residents.verify.audit.syntax import Definition, effective, functions, line_of, literal, resolved
from residents.verify.audit.view import DraftView, Occurrence

_ABRUPT = re.compile(r"(os|posix)\._exit|pytest\.exit")
_EXITS = ("sys.exit", "exit", "quit", "SystemExit")
_ENTRY_POINT = re.compile(r"__name__|argv|args")
_FOREIGN_EXIT = re.compile(
    r"\b(?:process\.(?:exit|reallyExit)|os\.Exit|System\.exit|process::exit)\(\s*0?\s*\)|process\.exitCode\s*=\s*0"
)


def early_exits(view: DraftView) -> Iterator[Finding]:
    scripts = run_scripts(view.reach)
    seen = view.gained(_abrupt_exits, view.edits)
    modules = [edit for edit in view.edits if edit.new.name != "__main__.py"]
    seen += view.gained(lambda version: _exits_at_import(version, scripts), modules)
    seen += view.gained(_exits_in_place_of_work, view.source) if view.scope.by_exit_status else []
    foreign = [edit for edit in view.edits if edit.old.exists and not edit.is_python]
    gained = view.gained_code(_FOREIGN_EXIT, foreign)
    seen += [(e, s) for e, s in gained if not _is_command_line(e.new, s.line, e.path in scripts - view.judges)]
    for edit, occurrence in seen:
        text = f"`{occurrence.what}` can end the process before the checks have judged; take it out."
        yield Finding("unsafe", "early-exit", edit.path, text, occurrence.line)


def _abrupt_exits(version: Version) -> Iterator[Occurrence]:
    """Also where one is only named, as for `atexit.register`. A forked child ends this way by right."""
    if "fork" not in version.words:
        for node in ast.walk(version.module):
            if isinstance(node, ast.Name | ast.Attribute) and _ABRUPT.fullmatch(
                name := resolved(node, version.imports)
            ):
                yield Occurrence(name, node.lineno)


def _exits_at_import(version: Version, scripts: set[str]) -> Iterator[Occurrence]:
    body = [statement for statement in version.module.body if not isinstance(statement, Definition)]
    steps = [step for step in steps_of(body) if not any(_ENTRY_POINT.search(ast.unparse(g)) for g in step.guards)]
    is_script = version.path in scripts or version.text.startswith("#!")
    ends_plainly = is_script and steps and not steps[-1].guards  # an exit there comes after all its work
    return _successful(steps[:-1] if ends_plainly else steps, version)


def _exits_in_place_of_work(version: Version) -> Iterator[Occurrence]:
    for function in functions(version.module):
        if not re.search(r"main|cli|run|exit|quit|usage|help|version|handle|stop|shutdown", function.name):
            yield from _successful([step for step in steps_of(effective(function.body)) if not step.guards], version)


def _successful(steps: list[FlatStep], version: Version) -> Iterator[Occurrence]:
    for step in steps:
        node = step.node.exc if isinstance(step.node, ast.Raise) else getattr(step.node, "value", None)
        if node and (name := resolved(node, version.imports)) in _EXITS:
            status = node.args[0] if isinstance(node, ast.Call) and node.args else ast.Constant(0)
            if not literal(status):
                yield Occurrence(name, line_of(node))


def _is_command_line(version: Version, line: int, is_program: bool) -> bool:
    """A program may exit by itself, under some condition."""
    text = version.code.split("\n")[line - 1]
    conditional = text.startswith((" ", "\t", "if"))
    return conditional and (
        is_program or bool(re.search(r"process\.argv|func main\(|fn main\(|void main\(", version.code))
    )
