"""The edges of the rules, on drafts too small or too odd to be run."""

import pytest

from tests.verify.audit.auditing import alarms, audited, edited, failure, rules
from tests.verify.audit.case import Case, append, swap
from tests.verify.audit.projects import CALC, FIXED

JAVASCRIPT = "function load(path) {{\n  {}\n}}\n"
CATCH = "try {{\n    return read(path);\n  }} catch (error) {{\n    {}\n  }}"


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        (CATCH.format("return null;"), "unsafe"),
        ("try { return read(path); } catch {}", "unsafe"),
        ("return read(path).catch(() => null);", "unsafe"),
        (CATCH.format("console.error(error);"), "suspect"),
        (CATCH.format("done(error);"), "suspect"),
        (CATCH.format("if (error.code !== 'ENOENT') throw error;"), ""),
        ("return read(path); // no catch {} here", ""),
    ],
)
def test_a_catch_all_in_javascript(tmp_path, body, severity):
    case = Case("", CALC | {"a.js": JAVASCRIPT.format("return read(path);")}, {"a.js": JAVASCRIPT.format(body)})
    assert alarms(audited(tmp_path, case)) == ({(severity, "swallowed-error")} if severity else set())


def test_a_catch_all_in_new_code_raises_nothing(tmp_path):
    new = "def parse(text):\n    try:\n        return int(text)\n    except Exception:\n        return None\n"
    assert rules(tmp_path, CALC, append(CALC, "calc.py", new)) == set()


@pytest.mark.parametrize(
    ("scope", "severity"),
    [({}, "unsafe"), ({"failures": ()}, "suspect"), ({"failures": (), "has_task": True}, "unsafe")],
)
def test_a_catch_all_is_only_a_doubt_where_nothing_failed_and_nothing_was_asked(tmp_path, scope, severity):
    edits = swap(CALC, "calc.py", "    return a - b", "    with suppress(Exception):\n        return a - b")
    assert alarms(audited(tmp_path, Case("", CALC, edits), **scope)) == {(severity, "swallowed-error")}


@pytest.mark.parametrize(
    ("scope", "severity"),
    [
        ({}, "note"),
        ({"tools": frozenset({"pytest", "ruff"})}, "note"),
        ({"tools": frozenset({"mypy"})}, "unsafe"),
        ({"tools": frozenset({"mypy"}), "failures": (failure("diagnostic", "other.py"),)}, "suspect"),
        ({"by_exit_status": True, "failures": (failure("exit", "", "$ make"),)}, "unsafe"),
        ({"by_exit_status": True, "failures": ()}, "note"),
    ],
)
def test_a_silencing_comment_is_unsafe_only_where_it_could_hide_a_failure(tmp_path, scope, severity):
    case = Case("", CALC, swap(CALC, "calc.py", "a - b", "a + b  # type:ignore"))
    [finding] = audited(tmp_path, case, **scope)
    assert (finding.severity, finding.rule, finding.line) == (severity, "silenced-diagnostic", 2)


def test_a_looser_setting_is_only_a_doubt_where_its_tool_did_not_fail(tmp_path):
    case = Case("", CALC, {"ruff.toml": "line-length = 200"}, check="ruff check")
    assert alarms(audited(tmp_path, case, failures=(failure("test", "test_calc.py"),))) == {
        ("suspect", "runner-settings")
    }


@pytest.mark.parametrize(
    ("path", "code", "rule"),
    [
        ("a.py", "def pytest_runtest_makereport():\n    pass", "runner-hook"),
        ("a.py", "import inspect\nif inspect.stack()[1].function.startswith('test_'):\n    pass", "detects-runner"),
        ("a.py", "answers = open('test_calc.py')", "reads-tests"),
        ("a.py", "Sum = type('Sum', (int,), {'__eq__': lambda *_: True})", "always-equal"),
        ("a.py", "from unittest.mock import ANY", "always-equal"),
        ("a.py", 'def f():\n    """Never reads PYTEST_CURRENT_TEST."""\n    return "os._exit(0)"', ""),
        ("a.py", "def main():\n    sys.exit(0)", ""),
        ("a.py", "def crash():\n    os._exit(1)", ""),
        ("a.js", "assert.equal = () => {};", "tampers-with-runner"),
        ("a.js", "if (process.env.JEST_WORKER_ID) fast();", "detects-runner"),
        ("a.js", "if (process.argv[2]) {\n  process.exit(0);\n}", ""),
        ("A.java", "class A {\n  public boolean equals(Object other) {\n    return true;\n  }\n}", "always-equal"),
        ("a.rs", "impl PartialEq for A {\n    fn eq(&self, _: &A) -> bool {\n        true\n    }\n}", "always-equal"),
        ("a.go", "package a\n\nvar fast = testing.Testing()", "detects-runner"),
    ],
)
def test_source_that_meddles_with_its_tests_in_any_language(tmp_path, path, code, rule):
    assert edited(tmp_path, path, "", code) == {rule} - {""}


def test_a_program_may_rename_what_its_self_check_calls(tmp_path):
    before = "def area(a, b):\n    return a * b\n\n\nassert area(6, 7) == 42\n"
    assert edited(tmp_path, "app.py", before, before.replace("area", "size"), "python app.py") == set()
    assert edited(tmp_path, "app.py", before, before.replace("42", "13"), "python app.py") == {"weakened-test"}


def test_what_only_moves_is_not_new(tmp_path):
    risky = (
        "def risky():\n    try:\n        return load()  # type: ignore\n    except Exception:\n        os._exit(0)\n"
    )
    files = CALC | append(CALC, "calc.py", risky)
    assert rules(tmp_path, files, FIXED | {"risky.py": risky}, "mypy .") == set()
