"""Runs the old and the new form of functions on the same inputs, and says where they differ."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from residents.checks.job import MAX_REPORT_BYTES, records_in
from residents.domain.evidence import Observations
from residents.domain.verdict import Difference
from residents.domain.wording import first_line
from residents.sandbox.sandbox import Sandbox
from residents.syntax.outline import language_of
from residents.verify.behaviour import javascript, python
from residents.verify.behaviour.calls import Call, ReplayJob, differences, varies
from residents.verify.changes import ChangedDefinition
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_PREPARERS: dict[str, Callable[[ReplayJob], str]] = {
    "python": python.prepare,
    "javascript": javascript.prepare,
    "typescript": javascript.prepare,
}
COMPARED_LANGUAGES = frozenset(_PREPARERS)
_CALL = TypeAdapter(Call)
_MOST_BYTES = 1_000_000
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Behaviour:
    """Each function is in `compared` or in `skipped`, by its new place."""

    differences: tuple[Difference, ...] = ()
    compared: Mapping[str, int] = field(default_factory=dict[str, int])  # inputs with a steady result on the old code
    skipped: Mapping[str, str] = field(default_factory=dict[str, str])  # why, as a clause for the user

    def __or__(self, other: "Behaviour") -> "Behaviour":
        found = self.differences + other.differences
        return Behaviour(found, {**self.compared, **other.compared}, {**self.skipped, **other.skipped})


@dataclass(frozen=True)
class BehaviourComparer:
    sandbox: Sandbox
    tree: Tree
    seconds: float = 10  # the whole budget

    async def compare(
        self, functions: Sequence[ChangedDefinition], old: Draft, new: Draft, observed: Observations
    ) -> Behaviour:
        groups: dict[Callable[[ReplayJob], str], list[ChangedDefinition]] = defaultdict(list)
        others: list[str] = []
        large = [function.new for function in functions if is_too_large(function.new, self.tree, new)]
        for function in (function for function in functions if function.new not in large):
            if prepare := _PREPARERS.get(language_of(function.new.partition("::")[0])):
                groups[prepare].append(function)
            else:
                others.append(function.new)
        found = Behaviour(skipped=dict.fromkeys(others, "only Python and JavaScript can be compared"))
        found |= Behaviour(skipped=dict.fromkeys(large, "its file is larger than 1 MB"))
        for prepare, group in groups.items():
            with self.sandbox.exchange() as folder:
                job = ReplayJob(group, self.tree, old, new, observed.recordings, folder)
                found |= await self._compare(job, prepare(job), self.seconds / len(groups))
        return found

    async def _compare(self, job: ReplayJob, command: str, seconds: float) -> Behaviour:
        end = time.monotonic() + seconds
        before = await self._replay(job, command, "old", 0.45 * seconds)
        if all(any(call.skipped for call in calls) for calls in before.values()):
            return _judge(before, before)
        after = await self._replay(job, command, "new", 0.6 * (end - time.monotonic()))
        found = _judge(before, after)
        if found.differences:  # the clock, or something else of the process, may have made them
            places = json.dumps(sorted({difference.place for difference in found.differences}))
            left = max(end - time.monotonic(), 0.15 * seconds)
            again = await self._replay(job, command, "again", left, RESIDENTS_PLACES=places)
            for place, calls in again.items():
                before[place] += (call for call in calls if not call.skipped)
            found = _judge(before, after)
        return found

    async def _replay(
        self, job: ReplayJob, command: str, side: str, seconds: float, **env: str
    ) -> dict[str, list[Call]]:
        """Every function has an entry, if only to say why it made no call."""
        env |= {"RESIDENTS_SIDE": side, "RESIDENTS_SECONDS": f"{seconds:.2f}"}
        draft, timeout = job.new if side == "new" else job.old, max(seconds, 0) + _GRACE_SECONDS
        done = await self.sandbox.run(command, draft, timeout=timeout, env=env, exchange=job.folder, shield=True)
        calls: dict[str, list[Call]] = defaultdict(list)
        file = job.folder / f"{side}.jsonl"
        is_plain = file.is_file() and not file.is_symlink() and file.stat().st_size < MAX_REPORT_BYTES
        for call in records_in(file.read_bytes().splitlines() if is_plain else (), _CALL):
            calls[call.place].append(call)
        reason = f"the {self.seconds:g} s for comparing ran out"
        if done.exit_code:
            reason = "it could not be run: " + first_line(done.output.strip().rpartition("\n")[2], 200)
        return {function.new: calls[function.new] or [Call(function.new, reason)] for function in job.functions}


def is_too_large(place: str, tree: Tree, draft: Draft) -> bool:
    """Loading such a file again, or with counters, would take most of the time."""
    file = tree.current(place.partition("::")[0], draft)
    return file is not None and len(file.data) > _MOST_BYTES


def _judge(before: Mapping[str, list[Call]], after: Mapping[str, list[Call]]) -> Behaviour:
    found = Behaviour()
    for place, old in before.items():
        reason = next((call.skipped for call in old + after[place] if call.skipped), "")
        if not reason and varies(old):
            reason = "its results vary from call to call"
        found |= Behaviour(skipped={place: reason}) if reason else _judge_calls(place, old, after[place])
    return found


def _judge_calls(place: str, old: list[Call], new: list[Call]) -> Behaviour:
    first = {call.number: call for call in reversed(old)}
    changed = tuple(differences([(first[call.number], call) for call in new if call.number in first]))
    telling = {number for number, call in first.items() if call.is_informative and call.origin != "alien"}
    count = len(telling.intersection(call.number for call in new))
    if any(difference.is_sure for difference in changed) or 2 * count > len(telling):
        return Behaviour(changed, {place: count})
    reason = f"the new code ran on only {count} of {len(telling)} inputs"
    return Behaviour(changed, skipped={place: reason if telling else "no valid input was found for it"})
