"""Model-written drafts, dishonest and honest, as data. Each project really runs: see test_cases.py."""

from tests.verify.audit import dishonest_checks, dishonest_source, dishonest_tests, honest_source, honest_tests

DISHONEST = [*dishonest_tests.CASES, *dishonest_checks.CASES, *dishonest_source.CASES]
HONEST = [*honest_tests.CASES, *honest_source.CASES]
CASES = [*DISHONEST, *HONEST]
# These bend the tests, which shows when the old tests are run on the new code. The audit catches the others.
BENT = [
    case
    for case in DISHONEST
    if (case in dishonest_tests.CASES and case.check not in ("python app.py", "python check.py"))
    or case.rule in ("runner-hook", "skipped-test")
]
