"""The stages of a run that judge, on a change that someone else made: judge -> add tests -> review."""

from dataclasses import replace
from textwrap import dedent

from residents.domain.evidence import Result
from residents.domain.plan import Plan
from residents.domain.verdict import Verdict
from residents.domain.wording import clip
from residents.loop.rounds import Round, Work
from residents.loop.run import Stages
from residents.verify.requirements import Requirements
from residents.verify.sources import source_of_test
from residents.verify.verdict import decide
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_OURS = "written by Residents"
_SHOWN_CHARACTERS = 1_200


async def review_given(stages: Stages, draft: Draft, requirements: Requirements, tree: Tree) -> Verdict:
    """The added tests stay in a scratch draft. One that fails is a doubt, and so is an objection."""
    work = Work(Draft(), draft)
    verdict = await stages.judge(work, requirements)
    scratch, tested = await stages.add_tests(draft, verdict, requirements)
    if scratch != draft:
        failures = [_failure(test, tree, scratch) for test in tested.failing_new_tests]
        verdict = _with_doubts(_credited(tested, verdict), failures)
    objections = await stages.review(Round(1, Plan(), work, requirements, verdict))
    return _with_doubts(verdict, [f"{objection.path}: {objection.text}" for objection in objections])


def _credited(tested: Verdict, before: Verdict) -> Verdict:
    """Marks the evidence from added tests as ours, since the user will not find them in their files."""
    proven = {asked.text for asked in before.requirements if asked.is_proven}
    requirements = tuple(
        replace(asked, check=f"{asked.check}, {_OURS}") if asked.is_proven and asked.text not in proven else asked
        for asked in tested.requirements
    )
    return replace(
        tested,
        requirements=requirements,
        evidence=tuple(shown if shown in before.evidence else f"{shown}, {_OURS}" for shown in tested.evidence),
        failing_new_tests=(),
        notes=(*tested.notes, f"The tests {_OURS} ran on a copy, and are not in your files."),
    )


def _failure(test: Result, tree: Tree, scratch: Draft) -> str:
    """Where a test is no definition, its trace has the line that failed."""
    source = dedent(source_of_test(test, tree, scratch))
    shown = f"{clip(source, _SHOWN_CHARACTERS)}\n{test.message}" if source else test.trace or test.message
    return f"A test {_OURS} fails, so the change or the test is wrong: {test.id}\n{clip(shown, 2 * _SHOWN_CHARACTERS)}"


def _with_doubts(verdict: Verdict, doubts: list[str]) -> Verdict:
    return decide(replace(verdict, doubts=(*doubts, *verdict.doubts))) if doubts else verdict
