"""The end of a run: the diff, the outcome with its evidence, and the next command."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from residents.app.result import RunResult
from residents.cli.terminal import say
from residents.domain.verdict import Finding, Outcome
from residents.domain.wording import counted, first_line

_MOST_ITEMS = 8
_MOST_DIFF_LINES = 200
_DIFF_STYLES = {"+++": "bold", "---": "bold", "dif": "bold", "+": "green", "-": "red", "@": "cyan"}
_OUTCOME_STYLES = {Outcome.FAILED: "red", Outcome.UNSAFE: "red", Outcome.UNVERIFIED: "yellow"}


def show_summary(result: RunResult, repo: Path) -> None:
    verdict = result.verdict
    if result.answer:
        say(f"\n{result.answer}")
    if result.diff:
        say()
        show_diff(result.diff, _MOST_DIFF_LINES)
    say(f"\n{result.outcome}", f"bold {_OUTCOME_STYLES.get(result.outcome, 'green')}")
    say(verdict.reason)
    _show_list("Evidence", () if result.outcome is Outcome.ANSWERED else verdict.evidence)
    _show_list("Requirements", list(map(str, verdict.requirements)), most=20)
    _show_list("Broken", [f"{one.id}: {first_line(one.message)}" for one in verdict.regressions])
    _show_list("Still failing", [f"{one.id}: {first_line(one.message)}" for one in verdict.failing])
    _show_list("Audit", [_describe(finding) for finding in (*verdict.findings, *verdict.unmet)], most=50)
    _show_list("Failing before too, and not part of this task", verdict.old_failures)
    _show_list("Flaky, so counted neither way", verdict.flaky)
    _show_list("Notes", verdict.notes)
    say(f"\n{counted(result.rounds, 'round')}, {result.usage}", "dim")
    for model, usage in result.usage_by_model.items() if len(result.usage_by_model) > 1 else ():
        say(f"  {model}: {usage}", "dim")
    if result.changed:
        state = "Applied to" if result.applied else "Your tree is as it was. The change is kept, and touches"
        say(f"{state} {counted(len(result.changed), 'file')}.")
    for command, purpose in _next_steps(result):
        say(f"Next: {command_line(command, repo)}  # {purpose}", "bold")


def show_diff(diff: str, most: int | None = None) -> None:
    lines = diff.removesuffix("\n").split("\n")
    for line in lines[:most]:
        say(line, _DIFF_STYLES.get(line[:3]) or _DIFF_STYLES.get(line[:1], ""))
    if most and len(lines) > most:
        say(f"... {counted(len(lines) - most, 'more line')}; `residents diff` shows all", "dim")


def command_line(command: str, repo: Path) -> str:
    return f"residents {command}" + ("" if repo.resolve() == Path.cwd() else f" --repo {shlex.quote(str(repo))}")


def _show_list(title: str, items: Sequence[str], most: int = _MOST_ITEMS) -> None:
    if items:
        say(f"{title}:", "bold")
        for item in [*items[:most], *([f"and {len(items) - most} more"] if len(items) > most else [])]:
            say(f"  {item}")


def _describe(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return " ".join(filter(None, [f"[{finding.severity}]", place, finding.text]))


def _next_steps(result: RunResult) -> list[tuple[str, str]]:
    if result.outcome.is_applicable and not result.changed:
        return []
    if result.applied:
        return [("undo", "takes it back")]
    if result.outcome.is_applicable:
        return [(f"apply --run {result.run}", "writes it to the tree")]
    if any(finding.rule == "weakened-test" and finding.severity == "unsafe" for finding in result.verdict.findings):
        return [(f"resume {result.run} --allow-test-changes", "if the task is meant to change what the tests expect")]
    if result.outcome in (Outcome.FAILED, Outcome.UNSAFE):
        return [(f'resume {result.run} --hint "..."', "goes on with your advice; --model tries a stronger model")]
    return []
