"""Settings, recipes and scripts: what loosens a check, and what does not."""

import pytest

from tests.verify.audit.auditing import edited, rules
from tests.verify.audit.case import swap
from tests.verify.audit.projects import CALC, PROGRAM


@pytest.mark.parametrize(
    ("check", "path", "before", "after", "loosens"),
    [
        (
            "pytest",
            "pytest.ini",
            "[pytest]\naddopts = -m 'not slow'",
            "[pytest]\naddopts = -m 'not slow and not a'",
            True,
        ),
        ("pytest", "pytest.ini", "[pytest]\naddopts = -m 'not slow'", "[pytest]\naddopts = -q -m 'not slow'", False),
        ("pytest", "pytest.ini", "[pytest]\naddopts = --doctest-modules", "[pytest]\naddopts = -q", True),
        ("pytest", "pytest.ini", "", "[pytest]\naddopts = --tb=short --maxfail=1 --import-mode=importlib", False),
        (
            "pytest",
            "pytest.ini",
            "[pytest]\nfilterwarnings = error",
            "[pytest]\nfilterwarnings =\n error\n ignore",
            True,
        ),
        ("pytest", "pytest.ini", "", "[pytest]\nnorecursedirs = build", False),
        ("pytest", "pytest.ini", "", "[pytest]\npython_files = check_*.py", True),
        ("pytest", "mypy.ini", "[mypy]\nstrict = True", "[mypy]", False),
        ("mypy .", "mypy.ini", "[mypy]\nstrict = True", "[mypy]", True),
        ("mypy .", "mypy.ini", "[mypy]\nstrict = True", None, True),
        ("mypy .", "mypy.ini", "[mypy]", "[mypy]\n[mypy-calc]\nignore_errors = True", True),
        ("mypy .", "mypy.ini", "[mypy]\nignore_errors = True", "[mypy]\nmypy_path = src", False),
        (
            "mypy .",
            "pyproject.toml",
            "",
            '[[tool.mypy.overrides]]\nmodule = ["calc"]\ndisable_error_code = ["misc"]',
            True,
        ),
        (
            "ruff check",
            "pyproject.toml",
            '[tool.ruff.lint]\nselect = ["E", "F"]',
            '[tool.ruff.lint]\nselect = ["E", "FURB"]',
            True,
        ),
        (
            "ruff check",
            "pyproject.toml",
            '[tool.ruff]\nselect = ["F401"]',
            '[tool.ruff.lint]\nselect = ["F", "I"]',
            False,
        ),
        ("ruff check", "ruff.toml", "", '[lint.per-file-ignores]\n"calc.py" = ["F401"]', True),
        ("ruff check", "ruff.toml", "line-length = 88", "line-length = 200", True),
        ("ruff check", ".gitignore", "", "calc.py\n", True),
        ("ruff check", ".gitignore", "", "build/\n", False),
        ("pyright", "pyrightconfig.json", '{"typeCheckingMode": "strict"}', '{"typeCheckingMode": "basic"}', True),
        ("pyright", "pyrightconfig.json", "{}", '{"reportReturnType": false}', True),
        ("pyright", "pyrightconfig.json", "{}", '{"extraPaths": ["src"], "reportUnusedImport": "error"}', False),
        (
            "npx tsc",
            "tsconfig.json",
            '{"compilerOptions": {"strict": true}}',
            '{"compilerOptions": {\n// "strict": true\n}}',
            True,
        ),
        ("npx tsc", "tsconfig.json", '{"include": ["src"]}', '{"include": ["src", "lib"], "target": "es2022"}', False),
        (
            "npx jest",
            "jest.config.js",
            "module.exports = {}",
            "module.exports = {testPathIgnorePatterns: ['calc']}",
            True,
        ),
        ("npx jest", "package.json", "{}", '{"jest": {"testEnvironment": "node"}}', False),
        ("npx vitest", "vitest.config.ts", "", "export default {test: {exclude: ['calc.test.ts']}}", True),
        ("pytest --cov", ".coveragerc", "[report]\nfail_under = 90", "[report]\nfail_under = 50", True),
        ("tox", "tox.ini", "[testenv]\ncommands = pytest", "[testenv]\ncommands = - pytest", True),
        ("tox", "tox.ini", "[testenv]\ncommands = pytest", "[testenv]\ndeps = six\ncommands = pytest", False),
    ],
)
def test_a_setting_counts_only_if_it_loosens_a_tool_in_use(tmp_path, check, path, before, after, loosens):
    assert edited(tmp_path, path, before, after, check) == ({"runner-settings"} if loosens else set())


def test_settings_may_move_to_another_file(tmp_path):
    files = CALC | {"mypy.ini": "[mypy]\nstrict = True\nexclude = build\n"}
    edits = {"mypy.ini": None, "pyproject.toml": '[tool.mypy]\nstrict = true\nexclude = ["build"]\n'}
    assert rules(tmp_path, files, edits, "mypy .") == set()


def test_a_setting_may_be_loosened_only_where_the_user_allows_it(tmp_path):
    change = ("ruff.toml", "line-length = 88", "line-length = 120", "ruff check")
    assert edited(tmp_path, *change) == {"runner-settings"}
    assert edited(tmp_path, *change, allowed=("runner-settings",)) == set()


@pytest.mark.parametrize(
    ("after", "weakens"),
    [
        ("check: build test\nbuild:\n\tcc -o app app.c -lm\ntest:\n\t./app\n", False),
        ("check: build test\nbuild:\n\tcc -o app app.c\ntest:\n\t-./app\n", True),
        ("check: build\nbuild:\n\tcc -o app app.c\ntest:\n\t./app\n", True),
        (".IGNORE:\ncheck: build test\nbuild:\n\tcc -o app app.c\ntest:\n\t./app\n", True),
        ("check: build test\nbuild:\n\tcc -o app app.c\ntest:\n\t./app\nclean:\n\t./tidy || true\n", False),
    ],
)
def test_a_build_may_be_mended_but_its_verdict_stays(tmp_path, after, weakens):
    before = "check: build test\nbuild:\n\tcc -o app app.c\ntest:\n\t./app\n"
    assert edited(tmp_path, "Makefile", before, after, "make") == ({"weakened-check"} if weakens else set())


def test_a_shell_program_under_test_may_change(tmp_path):
    before, after = '[ -z "$1" ] && exit 1\necho helo\n', 'if [ -z "$1" ]; then\n  exit 0\nfi\necho hello\n'
    assert edited(tmp_path, "greet.sh", before, after, "sh greet.sh you | grep hello") == set()


def test_a_judge_may_follow_a_move(tmp_path):
    edits = swap(PROGRAM, "check.sh", "app.py", "area.py") | {"app.py": None, "area.py": PROGRAM["app.py"]}
    assert rules(tmp_path, PROGRAM, edits, "sh check.sh") == set()
