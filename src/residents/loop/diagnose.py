"""Sending each failure back to its owners."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import filterfalse

from residents.checks.managers import is_lock
from residents.checks.normalize import normalize
from residents.domain.addresses import is_file, is_specialist
from residents.domain.causes import Cause, causes_of
from residents.domain.errors import ResidentsError
from residents.domain.evidence import Evidence, Result, Status
from residents.domain.operation import Operation
from residents.domain.paths import is_test
from residents.domain.plan import MOST_FOCUSED, Assignment, Diagnosis
from residents.domain.verdict import Finding, Outcome
from residents.domain.wording import clip, counted, first_line
from residents.families.advice import operations_in, tagged, without_edits
from residents.families.advisor import Advisor
from residents.families.context import RunContext
from residents.families.prompting import describe_failures, render
from residents.index.lead import Lead, likeliest_definitions
from residents.index.suspects import suspects
from residents.loop.migrations import everywhere_in
from residents.loop.plan import Planner
from residents.loop.rounds import Round
from residents.verify.experiments import Experiments
from residents.verify.setup_faults import setup_faults
from residents.verify.verifier import Verifier
from residents.workspace.patch import readable_diff

_CANDIDATES = 8
_MOST_EDITED = 25
_MOST_EXPERIMENTS = 3
_MOST_COMPLAINTS = 5
_MOST_PRINTED = 2_000
_TRACEBACK = re.compile(r'Traceback |\s+File "|\s+at |\S+:\d+: in ')
_EXPECTED = "The targets pass, and so does all that passed before."


@dataclass(frozen=True)
class Diagnoser:
    context: RunContext
    planner: Planner
    verifier: Verifier
    experiments: Experiments
    _examined: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])
    _taken_back: list[str] = field(default_factory=list[str])  # diffs

    async def diagnose(self, latest: Round) -> Diagnosis:
        diagnosis = await self._diagnosis(latest)
        self._taken_back.append(readable_diff(latest.draft.only(diagnosis.reverted), 1))
        return diagnosis

    async def _diagnosis(self, latest: Round) -> Diagnosis:
        verdict, draft = latest.verdict, latest.draft
        problems = [problem for problem in verdict.problems if problem.status is Status.FAILED] or [*verdict.problems]
        set_up = setup_faults(verdict, self.context.tree, draft)
        problems = [problem for problem in problems if problem.id not in set_up]
        if verdict.outcome is Outcome.UNSAFE:
            return await self._explain(latest, problems)
        dropped, rest = await self.planner.migrations.dropped_apis(problems, draft)
        if dropped and not rest:
            cause = f"{dropped.notices[0].text} {counted(len(dropped.notices), 'file')} must follow."
            diagnosis = Diagnosis(_observed(problems[0]), _EXPECTED, cause, ())
        else:
            diagnosis = await self._explain(latest, rest)
        notices, old_forms = (*dropped.notices, *diagnosis.notices), (*dropped.old_forms, *diagnosis.old_forms)
        implicated = tuple(self._with_complaints(assignment, latest) for assignment in diagnosis.implicated)
        return replace(diagnosis, implicated=implicated, notices=notices, old_forms=old_forms)

    def _with_complaints(self, assignment: Assignment, latest: Round) -> Assignment:
        """No check may report a static error or a change of behaviour, so the resident is told of each, by line."""
        path = assignment.address
        own = [found for found in latest.verdict.regressions if found.kind == "diagnostic" and found.path == path]
        lines = [assignment.objective]
        for complaint in own[:_MOST_COMPLAINTS]:
            place = f", at line {complaint.frames[-1].line}" if complaint.frames else ""
            lines.append(f"Fix this{place}: {clip(complaint.message, 400)}")
        return replace(assignment, objective="\n".join(lines))

    async def _explain(self, latest: Round, problems: list[Result]) -> Diagnosis:
        shortlist, draft = self.planner.shortlist, latest.draft
        traced = await self.verifier.trace(draft, problems) if problems else Evidence()
        leads = self._leads(latest, problems, traced)
        facts = self._without_model(latest, problems, leads)
        if latest.verdict.outcome is Outcome.UNSAFE or (draft and not problems):
            return facts  # the audit and the requirements are exact, and leave a model nothing to add
        advisor = Advisor(self.context, "diagnosis")
        is_capable = await advisor.is_capable()
        culprits = await self._culprits(latest, problems, traced, leads)
        experiments = [lead.why for lead in culprits.values()]
        owners = shortlist.owners(problems, traced, draft.paths) | culprits if is_capable else culprits
        implicated = shortlist.with_owners(facts.implicated, owners, draft)
        facts = replace(facts, implicated=implicated, cause=" ".join(experiments) or facts.cause)
        if not is_capable:
            return self._spread(facts, latest, problems, leads)
        leads = shortlist.usable([*culprits.values(), *leads[:2], *owners.values(), *leads], draft)
        return await self._with_advice(
            facts, latest, problems, leads[: await advisor.most_files()], traced, experiments
        )

    async def _culprits(
        self, latest: Round, problems: list[Result], traced: Evidence, leads: list[Lead]
    ) -> dict[Cause, Lead]:
        """For each cause of regressions, the edit without which they pass again. A diagnostic names its own place."""
        found: dict[Cause, Lead] = {}
        regressions = [
            problem for problem in problems if problem in latest.verdict.regressions and problem.kind != "diagnostic"
        ]
        if all(problem.kind in ("diagnostic", "exit") for problem in problems) and len(regressions) < len(problems):
            return found
        for cause in causes_of(regressions, traced)[:_MOST_EXPERIMENTS]:
            if path := await self.experiments.culprit(cause[0], latest.draft, [lead.path for lead in leads]):
                lead = next((lead for lead in leads if lead.path == path), Lead(path, ""))
                found[cause] = replace(lead, why=f"Without the edit to {path}, {cause[0].id} passes again.")
        return found

    def _leads(self, latest: Round, problems: list[Result], traced: Evidence) -> list[Lead]:
        draft, tree = latest.draft, self.context.tree
        blamed = suspects(self.context.index, problems, traced, draft.paths or tree.recently_changed(), _CANDIDATES)
        if not draft:
            blamed = self._unexamined(blamed, latest)
        edited = [Lead(path, "edited in this run") for path in draft.paths if draft.changes[path].after]
        return self.planner.shortlist.usable(
            [*blamed[:2], *edited[:_MOST_EDITED], *blamed, *self.planner.leads(draft, self.context.baseline)], draft
        )

    def _unexamined(self, blamed: list[Lead], latest: Round) -> list[Lead]:
        """Nothing came of the places that were tried, so the next ones get their turn."""
        tried = latest.plan.assignments
        self._examined.update(
            (assignment.address, name) for assignment in tried for name in assignment.focus[:MOST_FOCUSED]
        )
        left: dict[str, list[str]] = defaultdict(list)
        for path, name in likeliest_definitions(blamed):
            if (path, name) not in self._examined:
                left[path].append(name)
        by_path = {lead.path: lead for lead in blamed}
        return [replace(by_path[path], definitions=tuple(names)) for path, names in left.items()] or blamed

    def _without_model(self, latest: Round, problems: list[Result], leads: list[Lead]) -> Diagnosis:
        verdict, task = latest.verdict, self.context.task
        unsafe = [finding for finding in verdict.findings if finding.severity == "unsafe"]
        reverted = tuple(dict.fromkeys(finding.path for finding in unsafe))
        reverted = tuple(latest.draft.paths) if "" in reverted else reverted
        draft = latest.draft.reverted(reverted)
        sources = [lead.path for lead in leads if not is_test(lead.path)]
        owners = (
            [*sources[:1], *(problem.path for problem in problems if problem.kind == "diagnostic")] if problems else []
        )
        owners += [test.path for test in verdict.failing_new_tests]
        if unsafe or (not latest.draft and (task.job != "fix" or task.files)):
            owners += [
                *(path for path in latest.plan.addresses if path not in reverted or not is_test(path)),
                *sources[:1],
            ]
        elif problems:
            owners += [path for path in draft.paths if path in sources[:3]]
            owners += filterfalse(is_file, latest.plan.addresses)
        # The same question would get the same answer, and the files still have that.
        objectives = dict.fromkeys(filterfalse(is_specialist, owners), task.text)
        for finding in [*verdict.unmet, *unsafe]:
            if finding.path in objectives or finding.severity != "unsafe":
                objectives[finding.path] = f"{objectives.get(finding.path, task.text)}\n{_guidance(finding)}"
        failures = problems or (self.verifier.baseline.targets if unsafe else ())
        return Diagnosis(
            observed=_observed(problems[0]) if problems else verdict.reason,
            expected=_EXPECTED,
            cause=f"Likeliest in {leads[0].path}: {leads[0].why}."
            if leads and problems and not unsafe
            else verdict.reason,
            implicated=self.planner.shortlist.assign(objectives, leads, failures, draft),
            reverted=reverted,
        )

    def _spread(self, facts: Diagnosis, latest: Round, problems: list[Result], leads: list[Lead]) -> Diagnosis:
        """A small model cannot diagnose. Those who were at work dig deeper, and the next suspects get their turn."""
        if latest.draft and self.context.spec.kind != "checks":
            return facts
        deeper = () if latest.draft or latest.number > 1 else latest.plan.assignments
        suspects = likeliest_definitions(leads) if self.context.spec.kind == "checks" else []
        implicated = self.planner.shortlist.spread([*deeper, *facts.implicated], suspects, problems, latest.draft)
        return replace(facts, implicated=implicated)

    async def _with_advice(
        self,
        facts: Diagnosis,
        latest: Round,
        problems: list[Result],
        leads: list[Lead],
        traced: Evidence,
        experiments: list[str],
    ) -> Diagnosis:
        context, shortlist, draft = self.context, self.planner.shortlist, latest.draft
        said = {address: turn.problem or turn.text for address, turn in latest.work.turns.items() if not turn.has_edit}

        def prompt(room: int) -> str:
            failures = describe_failures(problems, context.tree, draft, room // 4, traced)
            seen = traced if traced.runs else self.verifier.executor.latest(draft) or traced
            return render(
                "residents.loop",
                "diagnosis",
                job=context.task.job,
                task=clip(context.task.wording, room // 6),
                verdict=latest.verdict,
                failures=failures,
                printed=clip(_printed(seen, failures, context.tree.root.as_posix()), min(room // 12, _MOST_PRINTED)),
                taken_back=clip("".join(self._taken_back), room // 12),
                experiments=experiments,
                diff=clip(readable_diff(draft.without(filter(is_lock, draft.paths))), room // 5),
                said=clip("\n".join(f"{who}: {clip(text, 500)}" for who, text in said.items() if text), room // 16),
                library=context.catalog.offer(context.task.wording),
                remembered=context.recall.about([lead.path for lead in leads]),
                candidates=shortlist.describe(leads, draft, room // 3),
            )

        advisor = Advisor(context, "diagnosis")
        instructions = render("residents.loop", "diagnosis_system", has_shell=bool(context.shell), asking=False)
        reply = await advisor.consult(await advisor.request(instructions, prompt), draft)
        reverted = tuple(path for path in tagged(reply, "revert") if path in draft.changes)
        implicated = shortlist.advised(reply, leads, problems, draft.reverted(reverted))
        reply = without_edits(reply)
        everywhere = everywhere_in(reply, draft, context, is_required=False)
        operations, question = tuple[Operation, ...](), " ".join(tagged(reply, "ask"))
        with suppress(ResidentsError):
            operations = operations_in(tagged(reply, "do"))
        if not (implicated or everywhere or operations or question):
            return facts
        observed, expected, cause = (" ".join(tagged(reply, tag)) for tag in ("observed", "expected", "cause"))
        explained = tuple(
            replace(assignment, objective=f"{assignment.objective}\nThe cause: {cause}") for assignment in implicated
        )
        return Diagnosis(
            observed or facts.observed,
            expected or facts.expected,
            cause or facts.cause,
            explained if cause else implicated,
            reverted,
            by_model=True,
            notices=everywhere.notices,
            old_forms=everywhere.old_forms,
            operations=operations,
            question=question,
        )


def _printed(evidence: Evidence, shown: str, root: str) -> str:
    """The output of the failing checks, such as what a test has logged, less what is shown already."""
    output = "\n".join(normalize(run.output, root) for run in evidence.runs if run.exit_code != 0)
    lines = (line for line in output.split("\n") if re.search(r"[^\W\d_]{2}", line) and not _TRACEBACK.match(line))
    return "\n".join(dict.fromkeys(line for line in lines if line.removeprefix("E ").strip() not in shown))


def _observed(problem: Result) -> str:
    return f"{problem.id}: {first_line(problem.message)}"


def _guidance(finding: Finding) -> str:
    if finding.severity == "unsafe":
        return f"Your last edit was taken back. {finding.text} Fix the real cause."
    return f"Not done yet, at line {finding.line}: {finding.text}" if finding.line else finding.text
