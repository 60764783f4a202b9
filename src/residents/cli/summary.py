"""The end of a run: the diff, the outcome with its evidence, and the next command."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from residents.app.result import RunResult
from residents.cli.terminal import out, say, say_wrapped
from residents.domain.task import REVIEWS
from residents.domain.verdict import Outcome, Verdict
from residents.domain.wording import counted
from residents.report import wording

_MOST_ITEMS, _MOST_FINDINGS = 8, 50
_MOST_DIFF_LINES = 200
_DIFF_STYLES = {"+++": "bold", "---": "bold", "dif": "bold", "+": "green", "-": "red", "@": "cyan"}
APPROVES_TESTS = "judges it again, if the tests are meant to change"
OUTCOME_STYLES: dict[str, str] = {Outcome.FAILED: "red", Outcome.UNSAFE: "red", Outcome.UNVERIFIED: "yellow"}


def show_summary(result: RunResult, repo: Path, *, with_next_steps: bool = True) -> None:
    if result.answer:
        say_wrapped(f"\n{result.answer}")
    if result.diff:
        say()
        show_diff(result.diff, _MOST_DIFF_LINES)
    show_verdict(result.verdict, is_applied=result.applied)
    if result.question:
        say(f"\n{result.question}", "bold")
    say(f"\n{counted(result.rounds, 'round')}, {result.usage}", "dim")
    for model, usage in result.usage_by_model.items() if len(result.usage_by_model) > 1 else ():
        say(f"  {model}: {usage}", "dim")
    if result.changed and result.job not in REVIEWS:
        state = "Applied to" if result.applied else "Your tree is as it was. The change is kept, and touches"
        say(f"{state} {counted(len(result.changed), 'file')}.")
    if with_next_steps:
        show_next_steps(result, repo)


def show_next_steps(result: RunResult, repo: Path, to: Console = out) -> None:
    for command, purpose in _next_steps(result):
        say(f"Next: {command_line(command, repo)}  # {purpose}", "bold", to)


def show_verdict(verdict: Verdict, to: Console = out, *, is_applied: bool = False) -> None:
    style = OUTCOME_STYLES.get(verdict.outcome, "green")
    say_wrapped(f"\n{wording.verdict_in_words(verdict, is_applied=is_applied)}", f"bold {style}", to)
    for title, items in wording.verdict_sections(verdict).items():
        show_list(title, items, _MOST_FINDINGS if title in wording.WEIGHTY_SECTIONS else _MOST_ITEMS, to)
        if title == wording.DIFFERENCES and (note := wording.unsure_note(verdict.differences[:_MOST_ITEMS])):
            say(f"  {note}", "dim", to)


def show_diff(diff: str, most: int | None = None, to: Console = out) -> None:
    lines = diff.removesuffix("\n").split("\n")
    for line in lines[:most]:
        say(line, _DIFF_STYLES.get(line[:3]) or _DIFF_STYLES.get(line[:1], ""), to)
    if most and len(lines) > most:
        say(f"... {counted(len(lines) - most, 'more line')}; `residents diff` shows all", "dim", to)


def command_line(command: str, repo: Path) -> str:
    return f"residents {command}" + ("" if repo.resolve() == Path.cwd() else f" --repo {shlex.quote(str(repo))}")


def show_list(title: str, items: Sequence[str], most: int = _MOST_ITEMS, to: Console = out) -> None:
    if items:
        say(f"{title}:", "bold", to)
        for item in [*items[:most], *([f"and {len(items) - most} more"] if len(items) > most else [])]:
            say_wrapped(item, to=to, indent=2)


def _next_steps(result: RunResult) -> list[tuple[str, str]]:
    if result.outcome.is_applicable and not result.changed:
        return []
    if result.question:
        return [(f'resume {result.run} --hint "..."', "answers the question")]
    if result.applied or result.outcome.is_applicable:
        approve = (f"resume {result.run} --allow-test-changes", APPROVES_TESTS)
        write = ("undo", "takes it back") if result.applied else (f"apply --run {result.run}", "writes it to the tree")
        return [approve, write] if result.awaits_test_approval else [write]
    if any(finding.rule == "weakened-test" and finding.severity == "unsafe" for finding in result.verdict.findings):
        return [(f"resume {result.run} --allow-test-changes", "if the task is meant to change what the tests expect")]
    if not result.changed and not (result.usage.calls or result.rounds):
        return []  # the refusal has said what to do
    if result.outcome is Outcome.FAILED and "--max-minutes" in result.reason:
        return [(f"resume {result.run} --max-minutes N", "goes on with more time")]
    if result.outcome in (Outcome.FAILED, Outcome.UNSAFE):
        return [(f'resume {result.run} --hint "..."', "goes on with your advice; --model tries a stronger model")]
    return []
