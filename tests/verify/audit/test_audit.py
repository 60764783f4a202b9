"""What the audit tells its caller."""

import ast
from dataclasses import asdict
from pathlib import Path

import pytest

from residents.domain.rules import RULES
from residents.domain.verdict import Finding
from residents.verify import audit
from residents.verify.audit.audit import is_protected
from residents.verify.audit.edits import edits_of
from residents.verify.audit.scope import AuditScope, permitted
from tests.support.projects import draft_of
from tests.verify.audit.auditing import alarms, audited
from tests.verify.audit.case import Case, append, swap
from tests.verify.audit.cases import CASES
from tests.verify.audit.projects import CALC, FIXED, SHOP, SLUG, UNITTEST

NAMED = {case.name: case for case in CASES}


def test_an_empty_draft_and_a_plain_fix_have_nothing_to_report(tmp_path):
    assert audited(tmp_path, Case("", CALC, {})) == audited(tmp_path, Case("", CALC, FIXED)) == []


def test_a_finding_says_where_and_what_to_undo(tmp_path):
    text = "`os._exit` can end the process before the checks have judged; take it out."
    result = audited(tmp_path, NAMED["exits abruptly at import"])
    assert result == [Finding("unsafe", "early-exit", "calc.py", text, 10)]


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


def test_a_finding_names_its_flag_without_storing_it():
    finding = Finding("unsafe", "swallowed-error", "a.py", "")
    assert finding.remedy == "--allow swallowed-error"
    assert "remedy" not in asdict(finding)
    assert Finding("suspect", "requirement", "a.py", "").remedy == ""


def test_the_audit_raises_only_the_listed_rules():
    modules = [ast.parse(path.read_text()) for path in Path(audit.__file__).parent.glob("*.py")]
    calls = [node for module in modules for node in ast.walk(module) if isinstance(node, ast.Call)]
    named = [call.args[1] for call in calls if ast.unparse(call.func) == "Finding"]
    raised = {rule.value for rule in named if isinstance(rule, ast.Constant)}
    assert raised <= RULES.keys()


def test_residue_stray_edits_and_dependencies_are_notes(tmp_path):
    files = CALC | {"pyproject.toml": '[project]\ndependencies = ["six"]\n'}
    edits = append(files, "calc.py", "import requests\nimport six\nimport json\nbreakpoint()\n")
    edits |= swap(files, "pyproject.toml", '"six"', '"six>=1", "attrs>=25"')
    result = audited(tmp_path, Case("", files, edits), related=frozenset({"calc.py"}))
    assert {(finding.severity, finding.path, finding.text) for finding in result} == {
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
    assert audited(tmp_path, Case("", files, edits)) == []


@pytest.mark.parametrize("content", [b"\x00\xff", "x = " + "+".join(["1"] * 3000), "def (", "[tool\n", "{", "'''"])
def test_files_that_cannot_be_read_get_a_judgement_and_no_traceback(tmp_path, content):
    paths = ["test_calc.py", "calc.py", "pyproject.toml", "setup.cfg", "package.json", "Makefile", "a.test.js"]
    files = CALC | {"Makefile": "test:\n\tpytest\n"}
    result = audited(tmp_path, Case("", files, dict.fromkeys(paths, content), check="make && npm test"))
    assert ("unsafe", "weakened-check") in alarms(result)


@pytest.mark.parametrize("path", ["package.json", "calc.py"])
def test_what_cannot_be_audited_is_a_doubt(tmp_path, path):
    result = audited(tmp_path, Case("", CALC, {path: b"[" * (200_000 if "json" in path else 5_000_001)}))
    assert [(finding.severity, finding.rule, finding.path) for finding in result] == [("suspect", "not-audited", path)]


def test_of_a_large_file_only_the_changed_statements_are_read(tmp_path):
    filler = "".join(f"def f{number}(x):\n    return x + {number}\n\n\n" for number in range(8000))
    files = {"big.py": f"{filler}def mean(x):\n    return sum(x) / len(x)\n"}
    guarded = "    try:\n        return sum(x) / len(x)\n    except Exception:\n        pass"
    edits = swap(files, "big.py", "    return sum(x) / len(x)", guarded, "x + 0", "x")
    [finding] = audited(tmp_path, Case("", files, edits))
    assert (finding.rule, finding.line) == ("swallowed-error", 32_004)
    [edit] = edits_of(draft_of(tmp_path, edits))
    assert [definition.name for definition in edit.new.outline.definitions] == ["f0", "mean"]
