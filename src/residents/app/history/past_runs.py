"""Choosing among past runs, their statistics, and the brief that another agent can start from."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from residents.app.history.summaries import GOING, STATES, STOPPED, UNREADABLE, Summary, summaries
from residents.app.project import Project
from residents.domain.errors import SetupError
from residents.domain.task import BY_OTHERS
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


def chosen_runs(project: Project, words: str = "", outcomes: Sequence[str] = (), since: str = "") -> Iterator[Summary]:
    """Every word must occur in the id, the task, the reason, a changed path, a failing test or a model's name."""
    for unknown in {*outcomes} - {*STATES, *_GROUPS}:
        raise SetupError(f"{unknown!r} is no outcome.", f"Give one of: {listed([*_GROUPS, *STATES], 20)}.")
    wanted, earliest = {one for name in outcomes for one in _GROUPS.get(name, [name])}, _moment(since)

    def fits(one: Summary) -> bool:
        text = " ".join([one.run, one.job, one.task, one.reason, *one.changed, *one.failing, *dict(one.by_model)])
        has_words = all(word in text.casefold() for word in words.casefold().split())
        return has_words and one.started >= earliest and (not wanted or one.outcome in wanted)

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
    def of(runs: Sequence[Summary]) -> "Statistics":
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


def standing(project: Project) -> Callable[[Summary], str]:
    """Says where a run's change is now."""
    done = project.journal.runs()
    return lambda one: "" if not one.changed or one.job == "verify" else "applied" if one.run in done else "not applied"


def brief(project: Project) -> dict[str, list[str]]:
    runs, where = list(islice(summaries(project), _SEARCHED_FOR_FAILURES)), standing(project)
    work = [one for one in runs if one.outcome not in (UNREADABLE, Outcome.NO_CHANGE)]
    work = [one for one in work if one.job not in BY_OTHERS or one.changed or one.was_checked]

    def line(one: Summary) -> str:
        files = f"; {where(one)}: {listed(one.changed, 4)}" if one.changed else ""
        return f"{first_line(one.task, 120)} [{one.outcome}{files}; run {one.run}]"

    def trouble(one: Summary) -> str:
        failing = f" Failing: {listed(one.failing, 3)}." if one.failing else ""
        return f"{first_line(one.task, 120)} [run {one.run}] {first_line(one.reason, 200)}{failing}"

    facts = [fact for fact in project.memory.facts() if fact.checked(project.text_of)]
    facts.sort(key=lambda fact: fact.kind not in ("note", "check"))
    return {
        "recent_work": list(map(line, work[:_RECENT])),
        "open_failures": list(map(trouble, islice(_still_open(runs, where), _MOST_OPEN))),
        "memory": [
            project.secrets.mask(f"This check works: {one.text}" if one.kind == "check" else one.text)
            + (f" ({listed(one.paths, 3)})" if one.kind == "note" and one.paths else "")
            for one in facts[:_MOST_FACTS]
        ],
    }


def _still_open(newest_first: Sequence[Summary], where: Callable[[Summary], str]) -> Iterator[Summary]:
    """A later run closes a failure if it had the same task, or saw every test pass that was left failing."""
    tasks, mended, is_green = set[str](), set[str](), False
    for one in newest_first:
        is_failure = one.outcome in (Outcome.FAILED, Outcome.UNSAFE, STOPPED)
        is_idle = one.job in BY_OTHERS and not one.failing and one.outcome != Outcome.UNSAFE
        is_mended = one.failing and (is_green or mended.issuperset(one.failing))
        if is_failure and not is_idle and one.task not in tasks and not is_mended:
            yield one
        if one.outcome != GOING and where(one) != "not applied":
            mended.update(one.mended)
            is_green |= one.is_green
        if is_failure or where(one) != "not applied":
            tasks.add(one.task)
