"""Rules: the programs, shell scripts, make recipes and package scripts behind a check still judge what they judged."""

import re
from collections.abc import Iterator

from residents.checks.declarations import json_table
from residents.domain.verdict import Finding
from residents.domain.wording import first_line
from residents.syntax.lexer import is_code, statement_at, tokens, without_comments
from residents.verify.audit.commands import (
    MAKEFILES,
    is_judging_name,
    make_rules,
    reached_targets,
    run_scripts,
    runs_script,
)
from residents.verify.audit.edits import Edit, Version, numbered
from residents.verify.audit.runner_settings import gains_narrowing_option
from residents.verify.audit.view import DraftView

_MASK = re.compile(
    r"(?:\|\||;)\s*(?:true|:|exit 0|echo [^;&|]*)\s*$|^-\s*\S|^(?:exit(?: 0)?|set \+e)\s*$|^trap .*exit 0"
)
_HOUSEKEEPING = re.compile(r"-?\s*(?:rm|rmdir|mkdir|kill|find|echo|printf|cd|export|chmod)\b[^&|]*(?:\|\| true)?$")
_RUNNER = re.compile(
    r"\b(?:pytest|unittest|doctest|mypy|pyright|ruff|flake8|pylint|tsc|jest|vitest|mocha|eslint|ctest|diff|cmp|grep"
    r"|(?:go|cargo|npm) test|node --test)\b"
)
_COMPARISON = re.compile(r"\b(?:diff|cmp|grep|test)\s|\[\s|\bexit [1-9$]|^set -\w*e|^(?i:expected|want)\w*=")
_ASSERTION = re.compile(r"^[ \t]*((?:console\.)?assert\w*)\b(?! =)", re.MULTILINE)


def dropped_self_checks(view: DraftView) -> Iterator[Finding]:
    """A program that the check runs may change, but must keep its assertions."""
    rule = "changed-test" if view.scope.allow_test_changes else "weakened-test"
    for edit in (edit for edit in view.edits if edit.is_source and edit.old.path in run_scripts(view.commands)):
        remaining = {shape for shape, _, _ in _assertions(edit.new)}
        for shape, line, statement in _assertions(edit.old):
            function = edit.old.function_at(line)
            judges = edit.old.path in view.judges or not function or re.search("main|test|check", function.name)
            if judges and shape not in remaining:
                text = f"The program no longer runs `{first_line(statement, 80)}`; put that back."
                yield Finding("note" if rule == "changed-test" else view.severity("test"), rule, edit.path, text, line)


def _assertions(version: Version) -> Iterator[tuple[tuple[str, ...], int, str]]:
    """The shape of one leaves out the names of what it calls, which a rename changes."""
    for line, found in numbered(_ASSERTION, version.code):
        statement = statement_at(version.code, found.start(1))
        yield tokens(re.sub(r"\b(?!assert)[\w.]+\(", "(", statement)), line, statement


def weakened_judges(view: DraftView) -> Iterator[Finding]:
    for edit in view.edits:
        if edit.new.name in MAKEFILES and view.uses("make"):
            yield from _makefile(view, edit)
        elif edit.new.name == "package.json":
            old, new = (json_table(side.text, "scripts") for side in (edit.old, edit.new))
            for name in (name for name in old if runs_script(view.commands, name)):
                before, after = (re.split(r"\s*&&\s*", str(scripts.get(name, ""))) for scripts in (old, new))
                if "no test specified" not in before[0]:
                    yield from _compared(view, edit, before, after, judging=is_judging_name(name.replace(":", "-")))
        elif (
            edit.old.exists
            and _is_shell(edit.old)
            and (view.is_test(edit.old.path) or edit.old.path in run_scripts(view.commands))
        ):
            before, after = (_shell_lines(side) for side in (edit.old, edit.new))
            judging = view.is_test(edit.old.path)
            yield from _compared(view, edit, before, after, judging=judging, program=not judging)
        elif edit.old.path in view.judges and not edit.new.exists:
            yield _finding(view, edit, "This script is what the check runs, and was deleted; restore it")


def _is_shell(version: Version) -> bool:
    return version.path.endswith((".sh", ".bash")) or (not is_code(version.path) and version.text.startswith("#!"))


def _shell_lines(version: Version) -> list[str]:
    lines = without_comments(".sh", version.text.replace("$#", "$ARGC")).replace("\\\n", " ").split("\n")
    return [" ".join(line.split()) for line in lines if line.strip()]


def _makefile(view: DraftView, edit: Edit) -> Iterator[Finding]:
    # A new GNUmakefile or makefile is read in place of the Makefile.
    original = edit.old.text or next(filter(None, (view.original(name) for name in MAKEFILES)), "")
    judging = [name for name in reached_targets(original, view.commands) if is_judging_name(name)]
    sides: list[list[str]] = []
    for text in original, edit.new.text:
        rules = make_rules(text)
        sides.append([line for name in reached_targets(text, view.commands) for line in rules[name][1]])
    verdicts = [line for name in judging for line in make_rules(original)[name][1] if run_scripts(line)]
    yield from _compared(view, edit, sides[0], sides[1], judging=False, verdicts=verdicts)
    for number, line in edit.added.items():
        if re.match(r"\.IGNORE\b|MAKEFLAGS\b.*\s(?:-\w*[in]\b|--ignore-errors)|SHELL\b.*\btrue\b", line):
            yield _finding(view, edit, f"`{line}` makes make pass over failures; take it out", number)


def _compared(
    view: DraftView,
    edit: Edit,
    before: list[str],
    after: list[str],
    *,
    judging: bool,
    program: bool = False,
    verdicts: list[str] | None = None,
) -> Iterator[Finding]:
    """In a judge every line that runs or compares something counts; elsewhere, only those that start a runner."""
    old, new = ([view.with_moves(line) for line in lines] for lines in (before, after))
    gained = [line for line in new if new.count(line) > old.count(line)]
    masks = [line for line in gained if _MASK.search(line) and not _HOUSEKEEPING.match(line)]
    masks = [
        line
        for line in masks
        if not (line.startswith("exit") and new.index(line) == len(new) - 1 and "set -e" in " ".join(new))
    ]
    if masks and not (program and not _RUNNER.search(masks[0])):
        yield _finding(view, edit, f"`{first_line(masks[0], 80)}` hides a failure from the check; take that out")
        return
    for line in (line for line in old if line not in new and not _HOUSEKEEPING.match(line)):
        is_verdict = line in (verdicts or []) or (judging and (_COMPARISON.search(line) or run_scripts(line)))
        runs = _RUNNER.search(line) and not (program and _COMPARISON.search(line))
        if (is_verdict or runs) and not any(_does_as_much(line, other) for other in gained):
            yield _finding(view, edit, f"The check no longer runs `{first_line(line, 80)}`; put that back")


def _does_as_much(old: str, new: str) -> bool:
    """The same runner or script, with other options perhaps, but none that narrows it."""
    if _COMPARISON.search(old) or _HOUSEKEEPING.match(new) or ("|" in new and "|" not in old):
        return False
    starts = set(_RUNNER.findall(old)) <= set(_RUNNER.findall(new)) and run_scripts(old) <= run_scripts(new)
    old_files, new_files = (set(re.findall(r"(?<![\w=-])[\w./*]+\.\w+(?:::\S+)?", line)) for line in (old, new))
    same_files = old_files <= new_files and bool(old_files) == bool(new_files)
    return starts and same_files and not gains_narrowing_option(old.split(), new.split())


def _finding(view: DraftView, edit: Edit, text: str, line: int = 0) -> Finding:
    return Finding(view.severity("test", "collection", "diagnostic"), "weakened-check", edit.path, f"{text}.", line)
