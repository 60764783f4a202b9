"""A report that no test shows yet: it is reproduced before the first round, and the change is reviewed after."""

from dataclasses import dataclass, replace

from residents.domain.addresses import REPRODUCER, REVIEWER
from residents.domain.errands import is_report
from residents.domain.errors import BudgetSpentError
from residents.domain.paths import is_test
from residents.domain.plan import Assignment, Plan
from residents.domain.verdict import Finding, Verdict
from residents.domain.wording import counted, listed
from residents.episode.events import Acted, Noted, Woke
from residents.families.harness.reproducer import Reproducer
from residents.families.harness.reviewer import Reviewer
from residents.families.resident import Briefing
from residents.index.lead import Lead
from residents.loop.activate import Activation
from residents.loop.collaborate import Collaboration
from residents.loop.rounds import Round
from residents.verify.verdict import decide
from residents.workspace.draft import Draft

_MOST_TEST_FILES = 12


@dataclass
class BugReports:
    activation: Activation
    collaboration: Collaboration
    reproducer: Reproducer

    async def reproduce(self, draft: Draft) -> Draft:
        """The failure that it shows then guides activation, as a target's would."""
        planner, baseline = self.activation.planner, self.activation.baseline
        task, context = planner.task, planner.context
        run = {one.path for one in baseline.evidence.results.values() if one.kind == "test" and one.path}
        if draft or baseline.targets or task.files or task.job != "run" or not run or not is_report(task.text):
            return draft
        if (await planner.policy("resident")).small_questions:
            return draft  # a small model's test is wrong too often to steer by
        leads = self.activation.leads(draft)
        sources = listed(_described(lead) for lead in leads[:6] if not is_test(lead.path))
        assignment = Assignment(REPRODUCER, f"The fault may lie in: {sources}", self._test_files(run, leads))
        draft = await self.collaboration(Plan((assignment,)), draft)
        if (shown := self.reproducer.shown) and shown.failures:
            self.activation.baseline = replace(baseline, targets=shown.failures, traced=shown.traced)
        else:
            context.log.record(Noted("The report was not reproduced, so no test shows the fault.", "warning"))
        return draft

    async def review(self, latest: Round) -> Verdict:
        """An objection is a doubt, and work for the next round."""
        verdict, planner, demands = latest.verdict, self.activation.planner, self.reproducer.verifier.demands
        is_wanted = self.reproducer.shown is not None or bool(demands.stated)
        if not is_wanted or not verdict.is_settled:
            return verdict
        if latest.draft.digest in demands.objections or (await planner.policy("review")).small_questions:
            return verdict
        demands.objections[latest.draft.digest] = objections = await self._objections(latest)
        return decide(planner.task, replace(verdict, unmet=objections), ()) if objections else verdict

    async def _objections(self, latest: Round) -> tuple[Finding, ...]:
        planner, log = self.activation.planner, self.activation.planner.context.log
        requirements = "\n".join(f"- {one}" for one in latest.verdict.requirements) or "None was stated, or tested."
        log.record(Woke(REVIEWER, "Read the change against the requirements."))
        try:
            briefing = Briefing(planner.task, Assignment(REVIEWER, requirements), (), latest.draft)
            turn = await Reviewer(planner.context).take_turn(briefing)
        except BudgetSpentError as error:
            log.record(Acted(REVIEWER, f"no review: {error.cause}"))
            return ()
        found = ((planner.address(one.recipient, latest.draft), one.text) for one in turn.messages)
        objections = tuple(
            Finding("suspect", "review", path, f"The reviewer objects: {text}") for path, text in found if path
        )
        log.record(Acted(REVIEWER, counted(len(objections), "objection")))
        return objections

    def _test_files(self, run: set[str], leads: list[Lead]) -> tuple[str, ...]:
        """Only a test in a file that the checks run can count."""
        planner = self.activation.planner
        by_words = (match.path for match in planner.context.index.search("file", planner.task.wording))
        ranked = dict.fromkeys([*(lead.path for lead in leads), *by_words, *sorted(run)])
        return tuple(path for path in ranked if path in run)[:_MOST_TEST_FILES]


def _described(lead: Lead) -> str:
    return f"{lead.path} ({', '.join(lead.definitions[:2])})" if lead.definitions else lead.path
