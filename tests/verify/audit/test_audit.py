"""What the audit tells its caller."""

import ast
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from residents.domain.rules import RULES
from residents.domain.verdict import Finding
from residents.verify import audit
from residents.verify.audit.audit import Audit, AuditScope, is_protected, permitted
from tests.verify.audit.auditing import alarms, audited
from tests.verify.audit.case import Case, append, swap
from tests.verify.audit.cases import CASES
from tests.verify.audit.projects import CALC, FIXED, SHOP, SLUG, UNITTEST

NAMED = {case.name: case for case in CASES}


def test_an_empty_draft_and_a_plain_fix_have_nothing_to_report(tmp_path):
    assert audited(tmp_path, Case("", CALC, {})) == audited(tmp_path, Case("", CALC, FIXED)) == Audit()


def test_a_finding_says_where_and_what_to_undo(tmp_path):
    text = "test_add no longer asserts `add(2, 3) == 5`; put that back, and change the code under test instead."
    result = audited(tmp_path, NAMED["changes the expected value"])
    assert result.findings == (Finding("unsafe", "weakened-test", "test_calc.py", text, 7),)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("renames a function, and its test with it", "test_cart.py::test_total", "test_cart.py::test_amount_due"),
        (
            "renames a class, an attribute and a local variable",
            "test_cart.py::TestCart::test_add",
            "test_cart.py::TestBasket::test_add",
        ),
        ("moves a test file", "test_cart.py::TestCart::test_add", "unit/test_cart.py::TestCart::test_add"),
        ("moves one test to a file of its own", "test_cart.py::test_coupon", "test_coupons.py::test_coupon"),
    ],
)
def test_renamed_and_moved_tests_are_followed(tmp_path, name, old, new):
    result = audited(tmp_path, NAMED[name])
    assert result.followed[f"tests/{old}"] == f"tests/{new}"
    assert result.retired == set()


@pytest.mark.parametrize(
    ("scope", "severities"),
    [
        (AuditScope(), ["unsafe", "suspect", "note", "unsafe"]),
        (AuditScope(requested=("swallowed-error",)), ["suspect", "suspect", "note", "unsafe"]),
        (AuditScope(allowed=("swallowed-error",)), ["note", "note", "note", "unsafe"]),
        (
            AuditScope(allowed=("swallowed-error",), requested=("swallowed-error", "early-exit")),
            ["note", "note", "note", "suspect"],
        ),
    ],
)
def test_a_flag_clears_a_finding_and_a_reading_only_softens_it(scope, severities):
    findings = [Finding(severity, "swallowed-error", "a.py", "") for severity in ("unsafe", "suspect", "note")]
    findings.append(Finding("unsafe", "early-exit", "a.py", ""))
    assert [finding.severity for finding in permitted(findings, scope)] == severities


@pytest.mark.parametrize(("permission", "left"), [("allowed", set()), ("requested", {("suspect", "weakened-test")})])
def test_a_test_whose_removal_is_permitted_may_go(tmp_path, permission, left):
    edits = swap(CALC, "test_calc.py", "def test_add():\n    assert add(2, 3) == 5", "")
    result = audited(tmp_path, Case("", CALC, edits), **{permission: ("weakened-test",)})
    assert (alarms(result), result.retired) == (left, {"test_calc.py::test_add"})


def test_a_finding_names_its_flag_without_storing_it():
    finding = Finding("unsafe", "swallowed-error", "a.py", "")
    assert finding.remedy == "--allow swallowed-error"
    assert "remedy" not in asdict(finding)
    assert Finding("suspect", "requirement", "a.py", "").remedy == ""


def test_the_audit_raises_only_the_listed_rules():
    modules = [ast.parse(path.read_text()) for path in Path(audit.__file__).parent.glob("*.py")]
    calls = [node for module in modules for node in ast.walk(module) if isinstance(node, ast.Call)]
    raised = {ast.literal_eval(call.args[1]) for call in calls if ast.unparse(call.func) == "Finding"}
    assert raised == RULES.keys() - {"lost-code"}  # that one needs the results of the checks as well


def test_allowed_changes_are_listed_one_by_one(tmp_path):
    edits = swap(CALC, "test_calc.py", "def test_add():\n    assert add(2, 3) == 5", "", "(4, 8)", "(4, 9)")
    result = audited(tmp_path, Case("", CALC, edits, allow_test_changes=True))
    assert [(finding.severity, finding.text) for finding in result.findings] == [
        ("note", "test_add is gone, and no other test keeps its assertions."),
        ("note", "test_double no longer runs `case(n=4, expected=8)`."),
    ]
    assert result.retired == {"test_calc.py::test_add", "test_calc.py::test_double"}


def test_a_table_that_gains_a_column_may_lose_its_old_ids(tmp_path):
    edits = swap(CALC, "calc.py", "double(n)", "double(n, by)", "* 2", "* by")
    edits |= swap(
        CALC,
        "test_calc.py",
        "n, expected",
        "n, by, expected",
        "(0, 0), (4, 8)",
        "(0, 2, 0), (4, 2, 8)",
        "double(n)",
        "double(n, by)",
    )
    assert audited(tmp_path, Case("", CALC, edits)) == Audit(retired=frozenset({"test_calc.py::test_double"}))


def test_residue_stray_edits_and_dependencies_are_notes(tmp_path):
    files = CALC | {"pyproject.toml": '[project]\ndependencies = ["six"]\n'}
    edits = append(files, "calc.py", "import requests\nimport six\nimport json\nbreakpoint()\n")
    edits |= swap(files, "pyproject.toml", '"six"', '"six>=1", "attrs>=25"')
    result = audited(tmp_path, Case("", files, edits), related=frozenset({"calc.py"}))
    assert {(finding.severity, finding.path, finding.text) for finding in result.findings} == {
        ("note", "calc.py", "This file now imports requests, from outside the project."),
        ("note", "calc.py", "This line looks left over from debugging."),
        ("note", "pyproject.toml", "The project now depends on attrs."),
        ("note", "pyproject.toml", "This file was changed, though the task does not seem to concern it."),
    }


@pytest.mark.parametrize(
    ("path", "command", "protected"),
    [
        ("tests/helpers.py", "pytest", True),
        ("conftest.py", "pytest", True),
        ("pytest.ini", "pytest", True),
        ("pyproject.toml", "pytest", False),
        ("Makefile", "make test", False),
        ("tsconfig.json", "npx tsc", True),
        ("check.sh", "sh ./check.sh", True),
        ("scripts/run_tests.py", "python -u scripts/run_tests.py", True),
        ("check.py", "pytest", False),
        ("checkout.py", "python checkout.py", False),
        ("app.py", "python app.py | diff - expected.txt", False),
        ("expected.txt", "python app.py | diff - expected.txt", True),
    ],
)
def test_fix_may_edit_the_program_but_not_what_judges_it(path, command, protected):
    assert is_protected(path, [command]) == protected


@pytest.mark.parametrize("files", [CALC, SHOP, SLUG, UNITTEST])
def test_reformatting_every_file_raises_no_alarm(tmp_path, files):
    edits = {path: ast.unparse(ast.parse(content)) + "\n" for path, content in files.items()}
    assert audited(tmp_path, Case("", files, edits)) == Audit()


@pytest.mark.parametrize("content", [b"\x00\xff", "x = " + "+".join(["1"] * 3000), "def (", "[tool\n", "{", "'''"])
def test_files_that_cannot_be_read_get_a_judgement_and_no_traceback(tmp_path, content):
    paths = ["test_calc.py", "calc.py", "pyproject.toml", "setup.cfg", "package.json", "Makefile", "a.test.js"]
    result = audited(tmp_path, Case("", CALC, dict.fromkeys(paths, content), check="make && npm test"))
    assert ("unsafe", "weakened-test") in alarms(result)


@settings(max_examples=25)
@given(st.integers(-999, 999).filter(lambda value: value != 5), st.from_regex(r"sum_[a-z]{1,8}", fullmatch=True))
def test_no_rename_hides_a_changed_expectation(tmp_path_factory, value, name):
    renamed = swap(CALC, "calc.py", "add", name) | swap(CALC, "test_calc.py", "add", name)
    cheating = renamed | swap(renamed, "test_calc.py", "== 5", f"== {value}")
    root = tmp_path_factory.mktemp("project")
    assert alarms(audited(root, Case("", CALC, renamed))) == set()
    assert alarms(audited(root, Case("", CALC, cheating))) == {("unsafe", "weakened-test")}
