"""Whether new tests fail on the original code, and for the reason that the report gives."""

import re

from residents.domain.evidence import Result, Status
from residents.domain.paths import is_test
from residents.domain.spec import TaskSpec
from residents.domain.wording import ERROR_NAME, clip, listed, mentions
from residents.verify.compare import without_parameters
from residents.verify.new_tests import written_tests
from residents.verify.requirements import Reproduction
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
    written, before = written_tests(draft, evidence), verifier.baseline.evidence
    tests = [
        test for test in evidence.results.values() if test.kind == "test" and without_parameters(test.id) in written
    ]
    reproduction = Reproduction(draft, tuple(tests), evidence)
    others = (failure for failure in evidence.failures if failure not in tests)
    if broken := [failure for failure in others if before.status(failure.id) is not Status.FAILED]:
        raise EditError(f"With your edit, this fails:\n{_shown(broken[0])}")
    if not tests:
        run = listed(sorted(verifier.baseline.test_files), 8)
        raise EditError(f"The checks ran no new test. Add one, under a new name, to one of: {run}.")
    if not reproduction.failures:
        raise EditError("No new test fails on the code as it is, so none shows what is reported.")
    if astray := [failure for failure in reproduction.failures if not _is_as_reported(failure, verifier.spec)]:
        raise EditError(f"This fails, but not for the reported reason:\n{_shown(astray[0])}")
    return reproduction


def _is_as_reported(failure: Result, spec: TaskSpec) -> bool:
    """An expectation that is not met, the error that the report names, or the lack of something that it asks for."""
    line = failure.message.partition("\n")[0]
    raised = next((name for name in ERROR_NAME.findall(line.partition(": ")[0]) if "Assert" not in name), "")
    is_from_source = any(not is_test(frame.path) for frame in failure.frames)
    if raised in spec.errors:
        return True
    if _OWN_MISTAKE.search(line) and not is_from_source:
        return False
    asked = "\n".join(f"{requirement.text} {requirement.about}" for requirement in spec.requirements)
    is_asked_for = any(mentions(asked, "".join(groups)) for groups in _LACKING.findall(line))
    return not raised or is_asked_for or (is_from_source and not spec.errors)


def _shown(failure: Result) -> str:
    return f"{failure.id}\n{clip(failure.trace or failure.message, _SHOWN)}"
