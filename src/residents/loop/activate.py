"""Finding the few files that a task concerns, and giving each its objective."""

from dataclasses import dataclass, replace

from residents.domain.chat import Request
from residents.domain.errands import asks_for_commands, asks_for_tests, is_about_what_runs, is_report
from residents.domain.paths import is_test
from residents.domain.plan import Plan
from residents.domain.requests import paths_in, renames_in
from residents.domain.wording import clip, listed, mentions
from residents.families.advice import assignments_in
from residents.families.file.strict.reading.intent import intent_of
from residents.families.prompting import describe_failures, house_rules, render
from residents.index.lead import Lead, likeliest_definitions
from residents.index.locate import locate, neighbours
from residents.index.suspects import suspects
from residents.loop.patterns import Patterns
from residents.loop.planner import Planner
from residents.loop.specialists import Composition
from residents.loop.spread import with_likeliest
from residents.syntax.outline import outline_of
from residents.verify.baseline import Baseline
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

_CANDIDATES = 12
_MOST_NAMED = 6
_SMALL_TREE = 60


@dataclass
class Activation:
    planner: Planner
    patterns: Patterns
    baseline: Baseline  # a reproduction's failures stand in for its targets

    def __post_init__(self) -> None:
        self.composition = Composition(self.planner)
        self._leads: dict[object, list[Lead]] = {}

    async def __call__(self, draft: Draft) -> Plan:
        if self.planner.task.files:
            return self.without_model(self.leads(draft), draft)
        notices, unexplained = await self.patterns.removed_apis(self.baseline.targets, draft)
        if notices and not unexplained:
            return Plan(notices=tuple(notices))
        plan = await self._chosen(self.leads(draft), draft)
        return replace(plan, notices=(*notices, *plan.notices))

    async def _chosen(self, leads: list[Lead], draft: Draft) -> Plan:
        planner, targets = self.planner, self.baseline.targets
        facts, alone = self._files_by_facts(leads, draft), self.composition.instead_of_files(leads)
        if (await planner.policy("activation")).small_questions:
            is_settled = alone or planner.context.shell in facts.addresses
            plan = facts if is_settled else await self._for_a_small_model(facts, leads, draft)
            return alone or self.composition.joined(plan)
        owners = planner.owners(
            targets, self.baseline.traced, planner.context.tree.recently_changed() if targets else ()
        )
        leads = planner.usable([*leads[:3], *owners.values(), *leads], draft)
        reply = await planner.advice(await self.request(leads, draft), draft)
        chosen = planner.assign(assignments_in(reply), leads, targets, draft)
        notices = self.patterns.named_in(reply, draft, is_required=planner.task.job == "run")
        otherwise = alone or self.composition.joined(Plan(planner.with_owners(facts.assignments, owners, draft)))
        return Plan(chosen, True, tuple(notices)) or otherwise

    def leads(self, draft: Draft) -> list[Lead]:
        """The index's candidates, best first, then their callers, callees, configuration and tests."""
        key = self.baseline.targets, tuple(draft.paths)
        if key not in self._leads:
            self._leads[key] = self._find_leads(draft)
        return self._leads[key]

    def _find_leads(self, draft: Draft) -> list[Lead]:
        task, tree, index = self.planner.task, self.planner.context.tree, self.planner.context.index
        found = locate(index, task.wording, _CANDIDATES) if task.job != "fix" or task.hints else []
        blamed: list[Lead] = []
        if failures := self.baseline.targets or (() if found else self.baseline.other_failures):
            blamed = suspects(index, failures, self.baseline.traced, tree.recently_changed(), _CANDIDATES)
        given = [Lead(path, "given with --file", named=True) for path in task.files]
        named = self._subjects([lead for lead in found if lead.named], draft)
        first = [*given, *named, *self._new_files(draft), *blamed[:3], *found[:3]]
        near = [neighbour for lead in first[:2] for neighbour in neighbours(index, lead, 4)]
        earlier = [Lead(path, "part of the earlier task") for path, _ in task.earlier_diffs]
        earlier += [
            Lead(path, f"changed together with {lead.path} before")
            for lead in first[:3]
            for path in self.planner.context.recall.partners_of(lead.path)[:_MOST_NAMED]
        ]
        further = found[:6] if is_report(task.text) else []  # a long text ranks better than a file's neighbours do
        leads = self.planner.usable([*first, *earlier, *further, *near, *blamed, *found], draft)
        # What the task names is to be changed; the index's guesses in the same file are not.
        exact = {lead.path: lead.definitions for lead in named if lead.definitions}
        certain = {lead.path for lead in first if lead.named and (lead in named or lead not in found)}
        return [
            replace(lead, definitions=exact.get(lead.path, lead.definitions), named=lead.path in certain)
            for lead in leads
        ]

    def without_model(self, leads: list[Lead], draft: Draft) -> Plan:
        files = self._files_by_facts(leads, draft)
        if self.planner.task.files:
            return files
        return self.composition.instead_of_files(leads) or self.composition.joined(files)

    def _files_by_facts(self, leads: list[Lead], draft: Draft) -> Plan:
        task, targets = self.planner.task, self.baseline.targets
        named = [lead.path for lead in leads if lead.named and not (targets and is_test(lead.path))]
        blamed = [target.path for target in targets if target.kind == "diagnostic"]
        paths = (
            task.files
            or [*named[:_MOST_NAMED], *blamed]
            or [lead.path for lead in leads[: 2 if task.job == "ask" else 1]]
        )
        if (shell := self.planner.context.shell) and not task.files:
            is_asked = task.job == "ask" and is_about_what_runs(task.text)
            paths = [shell] if is_asked or asks_for_commands(task.text) or not paths else paths
        return Plan(self.planner.assign(dict.fromkeys(paths, task.text), leads, targets, draft))

    async def request(self, leads: list[Lead], draft: Draft) -> Request:
        planner, task = self.planner, self.planner.task
        most, files = (await planner.policy("activation")).shortlist, planner.context.tree.files()
        rest = (Lead(path, "the project is small") for path in files if len(files) <= most)
        shortlist = planner.usable([*leads, *rest], draft)[:most]
        others = sorted(set(files) - {lead.path for lead in shortlist})

        def prompt(room: int) -> str:
            return render(
                "residents.loop",
                "activation",
                job=task.job,
                task=clip(task.wording, room // 3),
                earlier=clip("".join(diff for _, diff in task.earlier_diffs), room // 8),
                rules=house_rules("", planner.context.tree, room // 16),
                failures=describe_failures(
                    self.baseline.targets, planner.context.tree, draft, min(room // 5, 6_000), self.baseline.traced
                ),
                untested=[one.text for one in self.patterns.demands.stated if not one.check],
                wants_tests=asks_for_tests(task.text),
                checks=planner.context.checks,
                other_failures=describe_failures(self.baseline.other_failures, planner.context.tree, draft, room // 16),
                candidates=planner.describe(shortlist, draft, room * 2 // 5),
                library=planner.context.roster.offer(task.wording),
                remembered=planner.context.recall.about([lead.path for lead in shortlist], is_planning=True),
                others=clip(listed(others, _SMALL_TREE), room // 16) if len(others) <= _SMALL_TREE else "",
            )

        return await planner.request("activation", prompt)

    async def _for_a_small_model(self, facts: Plan, leads: list[Lead], draft: Draft) -> Plan:
        """It is asked only where neither the task's words nor the failures say where to begin."""
        planner, task, targets = self.planner, self.planner.task, self.baseline.targets
        intent = intent_of(task.text, planner.context.index)
        if task.job == "fix" or (intent.is_about_a_fault and targets and not intent.subjects):
            return Plan(with_likeliest(planner, facts.assignments, likeliest_definitions(leads), targets, draft))
        places = intent.places() if task.job == "run" else {}
        if not any(places.values()) and not intent.homes and not intent.reshaping.is_all:
            return await self._with_pick(facts, leads[: (await planner.policy("activation")).shortlist])
        named = [one.address for one in facts.assignments if one.address.endswith(tuple(paths_in(task.text)))]
        first = (*intent.homes, *intent.reshaping.moves.values())
        return Plan(
            tuple(
                replace(
                    one, focus=tuple(places.get(one.address, one.focus)), after=() if one.address in first else first
                )
                for one in planner.assign(dict.fromkeys([*places, *named], task.text), leads, targets, draft)
            )
            or facts.assignments
        )

    async def _with_pick(self, facts: Plan, leads: list[Lead]) -> Plan:
        """A small model's pick joins the facts, and displaces nothing that the task names."""
        task, targets = self.planner.task, self.baseline.targets
        named = [lead for lead in leads if lead.named]
        situation = f"{targets[0].name} fails: {targets[0].message}" if task.job == "fix" else task.wording
        sources = [lead for lead in named or leads if not is_test(lead.path)]
        if not (picked := await self.planner.pick("activation", situation, sources)):
            return facts
        return Plan(self.planner.joined(facts.assignments, picked, targets), by_model=True)

    def _subjects(self, named: list[Lead], draft: Draft) -> list[Lead]:
        """What the task is about. A field that it mentions beside a function is only something to use."""
        text, paths = self.planner.task.wording, tuple(paths_in(self.planner.task.wording))
        subjects: list[Lead] = []
        for lead in named:
            defined = outline_of(lead.path, source_of(lead.path, self.planner.context.tree, draft)).definitions
            said = [one for one in defined if mentions(text, one.name.rpartition(".")[2])]
            names = [one.name for one in said if one.kind != "variable" or "." not in one.name]
            if names or lead.path.endswith(paths):
                subjects.append(replace(lead, definitions=tuple(name for name in lead.definitions if name in names)))
        return subjects or named

    def _new_files(self, draft: Draft) -> list[Lead]:
        text, files = self.planner.task.text, self.planner.context.tree.files()
        paths = [path for path in paths_in(text) if path not in renames_in(text).values() and path not in draft.changes]
        unknown = [path for path in paths if not any(f"/{known}".endswith(f"/{path}") for known in files)]
        creates = any(mentions(text.lower(), verb) for verb in ("add", "create", "write", "new", "move", "extract"))
        creates &= not self.patterns.demands.stated  # the paths in a report are those of its writer's own project
        return [Lead(path, "named by the task; it does not exist yet", named=True) for path in unknown[:3] if creates]
