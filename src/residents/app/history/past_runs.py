"""Choosing among past runs, their statistics, and the brief that another agent can start from."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from residents.app.history.summaries import GOING, STATES, STOPPED, UNREADABLE, RunSummary, summaries
from residents.app.project import Project
from residents.domain.errors import SetupError
from residents.domain.task import BY_OTHERS, REVIEWS
from residents.domain.usage import Usage, totals
from residents.domain.verdict import Outcome
from residents.domain.wording import first_line, listed

_GROUPS = {
    "verified": (Outcome.VERIFIED, Outcome.ASSISTED),
    "unverified": (Outcome.UNVERIFIED,),
    "unsafe": (Outcome.UNSAFE,),
}
_UNITS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_RECENT, _SEARCHED_FOR_FAILURES, _MOST_OPEN, _MOST_FACTS = 8, 50, 5, 12


def chosen_runs(
    project: Project, words: str = "", outcomes: Sequence[str] = (), since: str = ""
) -> Iterator[RunSummary]:
    """Every word must occur in the id, the task, the reason, a changed path, a failing test or a model's name."""
    for unknown in {*outcomes} - {*STATES, *_GROUPS}:
        raise SetupError(f"{unknown!r} is not an outcome.", f"Give one of: {listed([*_GROUPS, *STATES], 20)}.")
    wanted, earliest = {state for name in outcomes for state in _GROUPS.get(name, [name])}, _moment(since)

    def fits(run: RunSummary) -> bool:
        text = " ".join([run.run, run.job, run.task, run.reason, *run.changed, *run.failing, *dict(run.by_model)])
        has_words = all(word in text.casefold() for word in words.casefold().split())
        return has_words and run.started >= earliest and (not wanted or run.outcome in wanted)

    return filter(fits, summaries(project))


def _moment(text: str) -> float:
    if span := re.fullmatch(r"([0-9]{1,6})([mhdw])", text):
        return time.time() - int(span[1]) * _UNITS[span[2]]
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text).timestamp() if text else 0
    raise SetupError(f"--since cannot be {text!r}.", "Give a date such as 2026-03-01, or a span such as 12h, 7d or 2w.")


@dataclass(frozen=True)
class Statistics:
    runs: int
    outcomes: dict[str, int]
    failure_types: dict[str, int]  # in how many runs each occurs
    failing_tests: dict[str, int]  # those that most often were left failing
    needed_a_person: int
    usage: Usage
    by_model: dict[str, Usage]
    by_role: dict[str, Usage]

    @staticmethod
    def of(runs: Sequence[RunSummary]) -> "Statistics":
        return Statistics(
            len(runs),
            _commonest(run.outcome for run in runs),
            _commonest(kind for run in runs for kind in sorted({*run.failures})),
            _commonest((test for run in runs for test in run.failing), 5),
            sum(bool(run.interventions) for run in runs),
            sum((run.usage for run in runs), Usage()),
            totals(pair for run in runs for pair in run.by_model),
            totals(pair for run in runs for pair in run.by_role),
        )


def _commonest(items: Iterable[str], most: int | None = None) -> dict[str, int]:
    return dict(Counter(items).most_common(most))


def change_state(project: Project) -> Callable[[RunSummary], str]:
    """Says where a run's change is now."""
    done = project.journal.runs()
    return lambda run: "" if not run.changed or run.job in REVIEWS else "applied" if run.run in done else "not applied"


def brief(project: Project) -> dict[str, list[str]]:
    runs, where = list(islice(summaries(project), _SEARCHED_FOR_FAILURES)), change_state(project)
    work = [run for run in runs if run.outcome not in (UNREADABLE, Outcome.NO_CHANGE)]
    work = [run for run in work if run.job not in BY_OTHERS or run.changed or run.was_checked]

    def line(run: RunSummary) -> str:
        files = f"; {where(run)}: {listed(run.changed, 4)}" if run.changed else ""
        return f"{first_line(run.task, 120)} [{run.outcome}{files}; run {run.run}]"

    def trouble(run: RunSummary) -> str:
        failing = f" Failing: {listed(run.failing, 3)}." if run.failing else ""
        return f"{first_line(run.task, 120)} [run {run.run}] {first_line(run.reason, 200)}{failing}"

    facts = [fact for fact in project.memory.facts() if fact.checked(project.text_of)]
    facts.sort(key=lambda fact: fact.kind not in ("note", "check"))
    return {
        "recent_work": list(map(line, work[:_RECENT])),
        "open_failures": list(map(trouble, islice(_still_open(runs, where), _MOST_OPEN))),
        "memory": [
            project.secrets.mask(f"This check works: {fact.text}" if fact.kind == "check" else fact.text)
            + (f" ({listed(fact.paths, 3)})" if fact.kind == "note" and fact.paths else "")
            for fact in facts[:_MOST_FACTS]
        ],
    }


def _still_open(newest_first: Sequence[RunSummary], where: Callable[[RunSummary], str]) -> Iterator[RunSummary]:
    """A later run closes a failure if it had the same task, or saw every test pass that was left failing."""
    tasks, fixed, is_green = set[str](), set[str](), False
    for run in newest_first:
        is_failure = run.outcome in (Outcome.FAILED, Outcome.UNSAFE, STOPPED)
        is_idle = run.job in BY_OTHERS and not run.failing and run.outcome != Outcome.UNSAFE
        is_fixed = run.failing and (is_green or fixed.issuperset(run.failing))
        if is_failure and not is_idle and run.task not in tasks and not is_fixed:
            yield run
        if run.outcome != GOING and where(run) != "not applied":
            fixed.update(run.mended)
            is_green |= run.is_green
        if is_failure or where(run) != "not applied":
            tasks.add(run.task)
