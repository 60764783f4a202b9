"""The first plan: the few files that a task concerns, each with its objective."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from residents.domain.causes import Cause
from residents.domain.operation import split_place
from residents.domain.paths import is_document, is_test
from residents.domain.plan import Plan
from residents.families.advisor import Advisor
from residents.families.context import RunContext
from residents.families.prompting import render
from residents.index.clues import is_brief
from residents.index.lead import Lead, likeliest_definitions
from residents.index.locate import locate, neighbours
from residents.index.suspects import suspects
from residents.loop.migrations import Migrations, everywhere_in
from residents.loop.shortlist import Shortlist
from residents.loop.specialists import specialists_instead, with_named_specialists
from residents.loop.survey import survey
from residents.verify.baseline import Baseline
from residents.verify.requirements import Requirements
from residents.verify.sources import source_of_place
from residents.workspace.draft import Draft

_CANDIDATES = 12
_MOST_NAMED = 6
_MOST_CHOICES = 6


@dataclass(frozen=True)
class Planner:
    context: RunContext
    shortlist: Shortlist
    migrations: Migrations
    plan_reply: str | None = None  # the reply that read the task, where it planned too

    async def plan(self, draft: Draft, requirements: Requirements) -> Plan:
        baseline, reproduction = self.context.baseline, requirements.reproduction
        if reproduction.failures:  # they guide the plan as targets would
            baseline = replace(baseline, targets=reproduction.failures, traced=reproduction.traced)
        elif self.context.spec.is_assumed and not self.context.spec.subjects and not baseline.targets:
            baseline = replace(baseline, targets=tuple(baseline.failures))  # there is nothing else to go by
        if self.context.spec.is_only_operations:
            return self._advised(self.plan_reply or "", [], baseline, draft)
        leads = self.leads(draft, baseline)
        return replace(await self._from_leads(leads, baseline, draft), shortlisted=tuple(lead.path for lead in leads))

    async def _from_leads(self, leads: list[Lead], baseline: Baseline, draft: Draft) -> Plan:
        if self.context.task.files:
            return self.without_model(leads, baseline, draft)
        dropped, unexplained = await self.migrations.dropped_apis(baseline.targets, draft)
        if dropped and not unexplained:
            return dropped + self._advised(self.plan_reply or "", leads, baseline, draft)
        advisor, advice = Advisor(self.context, "activation"), self.plan_reply
        if not await advisor.is_capable():
            advised = self._advised(advice or "", leads, baseline, draft)
            return dropped + (advised or await self._without_advice(advisor, leads, baseline, draft))
        if advice is None:
            most_files = await advisor.most_files()
            request = await advisor.request(self.instructions, lambda room: self.survey(draft, most_files, room))
            advice = await advisor.consult(request, draft)
        if advised := self._advised(advice, leads, baseline, draft):
            return dropped + advised + self._forgotten_documents(advised, leads, draft)
        plan = self.without_model(leads, baseline, draft)
        return dropped + replace(plan, assignments=self.shortlist.with_owners(plan.assignments, self._owners(), draft))

    def _advised(self, advice: str, leads: list[Lead], baseline: Baseline, draft: Draft) -> Plan:
        assignments = self.shortlist.advised(advice, leads, baseline.targets, draft)
        everywhere = everywhere_in(advice, draft, self.context, is_required=self.context.task.job == "run")
        return Plan(assignments, by_model=bool(assignments or everywhere)) + everywhere

    def _forgotten_documents(self, plan: Plan, leads: list[Lead], draft: Draft) -> Plan:
        """No check would miss the edit that a requirement asks of a document."""
        asked: dict[str, str] = {}
        for wish in self.context.spec.requirements:
            path = split_place(wish.about)[0]
            asked[path] = f"{asked.get(path, '')}\n{wish.text}".strip()
        left = {
            path: asked[path] for path in asked if is_document(path) and path not in (*plan.addresses, *draft.paths)
        }
        return Plan(self.shortlist.assign(left, leads, (), draft) if left else ())

    def without_model(self, leads: list[Lead], baseline: Baseline, draft: Draft) -> Plan:
        """From the reading, the failures and the index alone."""
        context, task, targets = self.context, self.context.task, baseline.targets
        if context.spec.is_only_operations:
            return Plan()
        if not task.files and (specialists := specialists_instead(leads, context)):
            return specialists
        named = [lead.path for lead in leads if lead.named and not (targets and is_test(lead.path))]
        blamed = [target.path for target in targets if target.kind == "diagnostic"]
        likeliest = [lead.path for lead in leads[: 2 if task.job == "ask" else 1]]
        paths = [*named[:_MOST_NAMED], *blamed] or likeliest
        if context.shell and (context.spec.kind == "commands" or not paths):
            paths = [context.shell]
        assignments = self.shortlist.assign(dict.fromkeys(task.files or paths, task.text), leads, targets, draft)
        # What is yet to be written comes before its users, and so does a class that may gain a field.
        places = (place for place in context.spec.subjects if not context.spec.is_assumed)
        homes = tuple(split_place(place)[0] for place in places if not source_of_place(place, context.tree, draft))
        homes = tuple(path for path in homes if not is_test(path))
        classes = tuple(split_place(place)[0] for place in context.spec.subjects if self._is_class(place))
        first = {path: () if path in homes else homes if path in classes else (*homes, *classes) for path in paths}
        plan = Plan(
            tuple(replace(given, after=(*given.after, *first.get(given.address, homes))) for given in assignments)
        )
        return plan if task.files else with_named_specialists(plan, context)

    def _is_class(self, place: str) -> bool:
        path, name = split_place(place)
        return any(found.kind == "class" for found in self.context.index.outline(path).find(name))

    async def _without_advice(self, advisor: Advisor, leads: list[Lead], baseline: Baseline, draft: Draft) -> Plan:
        """A model that cannot plan is asked one thing, and only where nothing else says where to begin."""
        spec, plan, targets = self.context.spec, self.without_model(leads, baseline, draft), baseline.targets
        named = [lead for lead in leads if lead.named and not is_test(lead.path)]
        is_placed = any(lead.definitions for lead in named) and not (targets and spec.kind == "bug")
        if not any(lead.path in plan.addresses for lead in leads) or is_placed:
            return plan
        if targets and (spec.kind in ("checks", "bug") or spec.is_assumed):
            return Plan(self.shortlist.spread(plan.assignments, likeliest_definitions(leads), targets, draft))
        sources = [lead for lead in named or leads[: await advisor.most_files()] if not is_test(lead.path)]
        options = {f"{name} in {lead.path}": (lead.path, name) for lead in sources for name in lead.definitions[:2]}
        if len(options) < 2:
            return plan
        chosen = await advisor.choose(
            self.context.task.wording, "Which of these must change?", [*options][:_MOST_CHOICES]
        )
        picked = [options[chosen]] if chosen else []
        return Plan(self.shortlist.spread(plan.assignments, picked, targets, draft), by_model=bool(picked))

    def leads(self, draft: Draft, baseline: Baseline) -> list[Lead]:
        """What the task is about, and the index's candidates; then their callers, callees, configuration and tests."""
        context, task, index = self.context, self.context.task, self.context.index
        found = locate(index, task.wording, _CANDIDATES) if task.job != "fix" or task.hints else []
        blamed: list[Lead] = []
        if failures := baseline.targets or (() if found else baseline.other_failures):
            blamed = suspects(index, failures, baseline.traced, context.tree.recently_changed(), _CANDIDATES)
        named = [*(Lead(path, "given with --file", named=True) for path in task.files), *self._subjects(found)]
        first = [*named, *blamed[:3], *found[:3]]
        near = [neighbour for lead in first[:2] for neighbour in neighbours(index, lead, 4)]
        earlier = [Lead(path, "part of the earlier task") for path, _ in task.earlier_diffs]
        earlier += [
            Lead(path, f"changed together with {lead.path} before")
            for lead in first[:3]
            for path in context.recall.partners_of(lead.path)[:_MOST_NAMED]
        ]
        further = [] if is_brief(task.text) else found[:6]  # a long text ranks better than a file's neighbours do
        # What the task is about is to be changed; the index's guesses in the same file are not.
        exact = {lead.path: lead for lead in self.shortlist.usable(named, draft)}
        return [
            replace(lead, definitions=exact[lead.path].definitions or lead.definitions)
            if lead.path in exact
            else replace(lead, named=False)
            for lead in self.shortlist.usable([*first, *earlier, *further, *near, *blamed, *found], draft)
        ]

    def _subjects(self, found: list[Lead]) -> list[Lead]:
        """An unread task is about whatever its words match, so there the index must agree that they are names."""
        spec, tree = self.context.spec, self.context.tree
        definitions: dict[str, list[str]] = defaultdict(list)
        for path, name in map(split_place, map(spec.final_place, spec.subjects)):
            definitions[path] += [name] if name else []
        if not spec.is_assumed:
            return [Lead(path, "the task is about it", tuple(names), named=True) for path, names in definitions.items()]
        named = [lead for lead in found if lead.named]
        agreed = [
            replace(lead, definitions=tuple(name for name in lead.definitions if name in definitions[lead.path]))
            for lead in named
            if lead.path in definitions
        ]
        new = (path for path in definitions if not tree.read(path))
        return [
            *(agreed or named),
            *(Lead(path, "named by the task; it does not exist yet", named=True) for path in new),
        ]

    def _owners(self) -> dict[Cause, Lead]:
        baseline = self.context.baseline
        recent = self.context.tree.recently_changed() if baseline.targets else ()
        return self.shortlist.owners(baseline.targets, baseline.traced, recent)

    @property
    def instructions(self) -> str:
        is_question = self.context.task.job == "ask"
        return render("residents.loop", "activation_system", has_shell=bool(self.context.shell), asking=is_question)

    def survey(self, draft: Draft, most_files: int, room: int, guessed: Sequence[str] = ()) -> str:
        """What a model is shown in order to read the task and to plan it."""
        context, leads = self.context, self.leads(draft, self.context.baseline)
        if not is_brief(context.task.text) and not context.targets:  # a report names much in passing
            leads = [*locate(context.index, context.task.wording, 3), *leads]
        return survey(self.shortlist, [*leads[:3], *self._owners().values(), *leads], draft, most_files, room, guessed)
