"""Whether the reproducer's tests show anything, or fail only by a mistake of their own."""

import re
from dataclasses import replace

from residents.domain.evidence import Result, Status
from residents.domain.paths import is_test
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Verdict
from residents.domain.wording import ERROR_NAME, clip, listed, mentions
from residents.verify.compare import without_parameters
from residents.verify.new_tests import written_tests
from residents.verify.requirements import Reproduction, Requirements
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft
from residents.workspace.errors import EditError

_OWN_MISTAKE = re.compile(r"fixture '\w+' not found|\b(?:Name|Reference|Syntax|ModuleNotFound)Error\b")
_LACKING = re.compile(r"(?:attribute|argument|name):? '(\w+)'|(\w+)\(\) (?:takes|missing)|(\w+) is not a function")
_SHOWN = 1_500


async def check_reproduction(draft: Draft, verifier: Verifier) -> Reproduction:
    """`draft` holds the tests and nothing else. An `EditError` says why they show nothing."""
    if unsafe := verifier.cheats_in(draft):
        raise EditError(f"{unsafe[0].text} Only add tests.")
    evidence = await verifier.executor.run(draft, "reproduction", only=draft.paths, trace=True)
    before = verifier.baseline.evidence
    written = written_tests(draft, evidence, before)
    tests = [
        test for test in evidence.results.values() if test.kind == "test" and without_parameters(test.id) in written
    ]
    reproduction = Reproduction(draft, tuple(tests), evidence)
    others = (failure for failure in evidence.failures if failure not in tests)
    if broken := [failure for failure in others if before.status(failure.id) is not Status.FAILED]:
        raise EditError(f"With your edit, this fails:\n{_shown(broken[0])}")
    if not tests:
        raise _no_test_ran(verifier)
    if not reproduction.failures:
        raise EditError("No new test fails on the code as it is, so none shows what is reported.")
    if unrelated := [failure for failure in reproduction.failures if not _is_as_reported(failure, verifier.spec)]:
        raise EditError(f"This fails, but not for the reported reason:\n{_shown(unrelated[0])}")
    return reproduction


async def check_added_tests(
    tested: Draft, draft: Draft, before: Verdict, requirements: Requirements, verifier: Verifier
) -> Verdict | None:
    """The verdict on `tested`, which is `draft` with more tests. None if they prove nothing and find nothing.

    An `EditError` names a mistake of their own. They are not the work under review, so their failure is no veto.
    """
    paths = tested.since(draft).paths
    verdict = await verifier.judge(tested, replace(requirements, is_given=False))
    if unsafe := [finding for finding in verdict.findings if finding.severity == "unsafe"]:
        raise EditError(f"{unsafe[0].text} Only add tests.")
    # A diagnostic in the source is not their fault: they only gave the behaviour comparison new inputs.
    broken = [
        problem
        for problem in (*verdict.regressions, *verdict.failing)
        if problem.kind != "diagnostic" or problem.path in paths
    ]
    broken += [test for test in verdict.failing_new_tests if test.kind != "test" or _is_own_mistake(test)]
    if broken:
        raise EditError(f"With your edit, this fails:\n{_shown(min(broken, key=lambda result: not result.trace))}")
    if verdict.problems:
        return verdict
    if verdict.passed <= before.passed:
        raise _no_test_ran(verifier)
    proven, earlier = (sum(asked.is_proven for asked in side.requirements) for side in (verdict, before))
    return verdict if proven > earlier and verdict.outcome.is_applicable else None


def _no_test_ran(verifier: Verifier) -> EditError:
    run = listed(sorted(verifier.baseline.test_files), 8) or "a file that they find"
    return EditError(f"The checks ran no new test. Add one, under a new name, to one of: {run}.")


def _is_own_mistake(failure: Result) -> bool:
    return bool(_OWN_MISTAKE.search(failure.message.partition("\n")[0])) and not _is_from_source(failure)


def _is_from_source(failure: Result) -> bool:
    return any(not is_test(frame.path) for frame in failure.frames)


def _is_as_reported(failure: Result, spec: TaskSpec) -> bool:
    """Whether it fails an assertion, raises the reported error, or lacks something that the task asks for."""
    line = failure.message.partition("\n")[0]
    raised = next((name for name in ERROR_NAME.findall(line.partition(": ")[0]) if "Assert" not in name), "")
    if raised in spec.errors:
        return True
    if _is_own_mistake(failure):
        return False
    asked = "\n".join(f"{requirement.text} {requirement.about}" for requirement in spec.requirements)
    is_asked_for = any(mentions(asked, "".join(groups)) for groups in _LACKING.findall(line))
    return not raised or is_asked_for or (_is_from_source(failure) and not spec.errors)


def _shown(failure: Result) -> str:
    return f"{failure.id}\n{clip(failure.trace or failure.message, _SHOWN)}"
