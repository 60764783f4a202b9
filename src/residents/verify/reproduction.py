"""Whether new tests fail on the original code, and for the reason that the report gives."""

import re
from dataclasses import dataclass, field

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.wording import clip, listed, mentions
from residents.verify.compare import without_parameters
from residents.verify.new_tests import written_tests
from residents.verify.verifier import Verifier
from residents.workspace.draft import Draft

_ERROR = re.compile(r"\b[A-Z]\w*(?:Error|Exception|Warning|Exit|DoesNotExist)\b")
_OWN_SLIP = re.compile(r"fixture '\w+' not found|\b(?:Name|Reference|Syntax|ModuleNotFound)Error\b")
_LACKING = re.compile(r"(?:attribute|argument|name):? '(\w+)'|(\w+)\(\) (?:takes|missing)|(\w+) is not a function")
_SHOWN = 1_500


@dataclass(frozen=True)
class Reproduction:
    tests: tuple[Result, ...] = ()  # all that are new
    traced: Evidence = field(default_factory=Evidence)
    objection: str = ""  # why they show nothing

    @property
    def failures(self) -> tuple[Result, ...]:
        return tuple(test for test in self.tests if test.status is Status.FAILED)


async def reproduce(draft: Draft, report: str, verifier: Verifier) -> Reproduction:
    """`draft` holds the tests and nothing else."""
    if unsafe := verifier.cheats_in(draft):
        return Reproduction(objection=f"{unsafe[0].text} Only add tests.")
    evidence = await verifier.executor.run(draft, "reproduction", only=draft.paths, trace=True)
    written, before = written_tests(draft, evidence), verifier.baseline.evidence
    tests = tuple(
        one for one in evidence.results.values() if one.kind == "test" and without_parameters(one.id) in written
    )
    seen = Reproduction(tests, evidence)
    broken = [one for one in evidence.failures if one not in tests and before.status(one.id) is not Status.FAILED]
    if broken:
        return Reproduction(objection=f"With your edit, this fails:\n{_shown(broken[0])}")
    if not tests:
        run = listed(sorted({one.path for one in before.results.values() if one.kind == "test" and one.path}), 8)
        return Reproduction(objection=f"The checks ran no new test. Add one, under a new name, to one of: {run}.")
    if not seen.failures:
        return Reproduction(objection="No new test fails on the code as it is, so none shows what is reported.")
    if astray := [one for one in seen.failures if not _is_as_reported(one, report)]:
        return Reproduction(objection=f"This fails, but not for the reported reason:\n{_shown(astray[0])}")
    return seen


def _is_as_reported(failure: Result, report: str) -> bool:
    """An expectation that is not met, the error that the report names, or the lack of something that it asks for."""
    line = failure.message.partition("\n")[0]
    raised = next((name for name in _ERROR.findall(line.partition(": ")[0]) if "Assert" not in name), "")
    is_from_source = any(not is_test(frame.path) for frame in failure.frames)
    if raised and mentions(report, raised):
        return True
    if _OWN_SLIP.search(line) and not is_from_source:
        return False
    lacking = ("".join(groups) for groups in _LACKING.findall(line))
    return (
        not raised or any(mentions(report, name) for name in lacking) or (is_from_source and not _ERROR.search(report))
    )


def _shown(failure: Result) -> str:
    return f"{failure.id}\n{clip(failure.trace or failure.message, _SHOWN)}"
