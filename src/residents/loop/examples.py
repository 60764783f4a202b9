"""Where many files have the same job, a few go first, and an edit of theirs that passed is shown to the rest."""

from collections import Counter, defaultdict
from dataclasses import replace

from residents.domain.addresses import is_file
from residents.domain.wording import clip
from residents.families.advisor import Advisor
from residents.families.context import RunContext
from residents.families.resident import Briefing
from residents.verify.experiments import Experiments
from residents.workspace.draft import Draft
from residents.workspace.patch import readable_diff

_MANY = 5
# With this much of an example, and the shorter instructions that go with it, a prompt is no longer than without.
_LONGEST = 480

_Job = tuple[str, frozenset[str]]


class Examples:
    """Lives for one round only, since the edit that served as the example may turn out to be wrong."""

    def __init__(self, context: RunContext, experiments: Experiments) -> None:
        self._context, self._experiments = context, experiments
        self._chosen: dict[_Job, str] = {}
        self._first: dict[_Job, dict[str, Draft]] = defaultdict(dict)  # who went first, and from which draft

    async def batches(self, wave: list[Briefing]) -> list[list[Briefing]]:
        """The first batch is as large as the model serves at once, so splitting the wave costs no time."""
        sizes, context = Counter(map(_job_of, wave)), self._context
        many = {job for job, size in sizes.items() if size >= _MANY and job not in self._chosen}
        if not many or not context.checks or not await Advisor(context, "resident").is_capable():
            return [wave]
        slots, now, later = (await context.gateway.info("resident")).slots, list[Briefing](), list[Briefing]()
        for briefing in wave:
            job, address = _job_of(briefing), briefing.assignment.address
            is_kept_back = job in many and len(self._first[job]) >= slots
            (later if is_kept_back else now).append(briefing)
            if job in many and not is_kept_back and is_file(address):
                self._first[job][address] = briefing.draft
        return [batch for batch in (now, later) if batch]

    async def given_to(self, batch: list[Briefing], draft: Draft) -> list[Briefing]:
        for job in dict.fromkeys(map(_job_of, batch)):
            first = self._first.get(job, {})
            edited = [path for path, start in first.items() if draft.changes.get(path) != start.changes.get(path)]
            if edited and job not in self._chosen:
                passed = await self._experiments.cleared(edited, draft)
                self._chosen[job] = _changed_lines(draft.only(passed[:1]))
        return [replace(member, draft=draft, example=self._chosen.get(_job_of(member), "")) for member in batch]


def _job_of(briefing: Briefing) -> _Job:
    return briefing.assignment.objective, frozenset(message.text for message in briefing.inbox)


def _changed_lines(edit: Draft) -> str:
    lines = readable_diff(edit, 0).split("\n")
    return clip(
        "\n".join(line for line in lines if line[:1] in ("+", "-") and line[:4] not in ("+++ ", "--- ")), _LONGEST
    )
