import base64
import hashlib
import sys

import pytest

from residents.checks.detect import detect_checks
from residents.domain.errors import SetupError
from residents.workspace.tree import Tree
from tests.checks import samples
from tests.checks.runs import statuses
from tests.support.projects import write

PLAIN = "import calc\ndef test_one():\n    assert calc.ONE == 1\n"
CLASSIC = "import calc, unittest\nclass T(unittest.TestCase):\n    def test_one(self): assert calc.ONE == 1\n"


@pytest.fixture(autouse=True)
def no_active_venv(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


def venv(folder, *packages):
    write(folder, {"pyvenv.cfg": ""} | {f"lib/python3/site-packages/{name}/__init__.py": "" for name in packages})
    (folder / "bin").mkdir()
    (folder / "bin/python").symlink_to(sys._base_executable)


def detected(root, files):
    return detect_checks(Tree(write(root, files)))


def test_without_tests_there_is_no_check(root):
    assert detected(root, {"calc.py": "", "testing.py": "def test_connection(): pass\n", "tests/data.txt": ""}) == []


async def test_a_src_layout_tests_the_tree_and_not_an_installed_copy(root, check, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path / "installed", {"calc.py": "ONE = 0\n"})))
    commands = detected(root, {"src/calc/__init__.py": "ONE = 1\n", "tests/test_calc.py": PLAIN})
    assert commands == ['PYTHONPATH="$PWD/src" python3 -m pytest']
    assert statuses(await check(commands[0])) == {"tests/test_calc.py::test_one": "passed"}


@pytest.mark.parametrize(
    ("test", "others", "arguments"),
    [
        ("test_calc.py", [], "discover"),
        ("tests/test_calc.py", ["tests/__init__.py"], "discover"),
        ("tests/test_calc.py", [], "discover -s tests"),
        ("my tests/calc_test.py", [], "discover -s 'my tests' -p '*_test.py'"),
    ],
)
async def test_unittest_is_found_in_each_layout(root, check, test, others, arguments):
    venv(root / ".venv")
    commands = detected(root, {"calc.py": "ONE = 1\n", test: CLASSIC} | dict.fromkeys(others, ""))
    assert commands == [f".venv/bin/python -m unittest {arguments}"]
    assert statuses(await check(commands[0].replace(".venv/bin/", ""))) == {f"{test}::T::test_one": "passed"}


def test_the_projects_venv_comes_before_the_active_one(root, tmp_path, monkeypatch):
    venv(tmp_path / "active", "_pytest")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert detected(root, {"test_calc.py": PLAIN}) == [f"{tmp_path}/active/bin/python -m pytest"]
    venv(root / "venv", "_pytest")
    assert detected(root, {}) == ["venv/bin/python -m pytest"]


def test_our_own_python_is_the_last_resort(root, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert detected(root, {"test_calc.py": PLAIN}) == [f"{sys.executable} -m pytest"]


def test_a_project_venv_without_pytest_gets_a_remedy(root):
    venv(root / ".venv")
    with pytest.raises(SetupError, match=r"\.venv/bin/python -m pip install pytest"):
        detected(root, {"test_calc.py": PLAIN})


def test_django_has_its_own_command(root):
    assert detected(root, {"manage.py": "import django\n", "shop/tests.py": CLASSIC}) == ["python3 manage.py test"]


NO_SCRIPT = '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (samples.GO, "go test ./..."),
        (samples.RUST, "cargo test"),
        (samples.RUST | {"Cargo.toml": "[workspace]\n"}, "cargo test --workspace"),
        (samples.JAVA | {"pom.xml": ""}, "mvn --batch-mode test"),
        (samples.JEST, "npm test"),
        (samples.VITEST, "node_modules/.bin/vitest run"),
        (samples.NODE | {"package.json": NO_SCRIPT}, "node --test"),
        (samples.GO | {"Makefile": "test:\n"}, "go test ./..."),
        ({"Makefile": "lint test: build\n"}, "make test"),
        ({"package.json": '{"scripts": {"test": "mocha"}}'}, "npm test"),
        ({"package.json": NO_SCRIPT, "Makefile": "test := 1\n", "go.mod": "", "CMakeLists.txt": ""}, None),
        ({"package.json": '{"scripts": [1'}, None),
    ],
)
def test_other_languages_are_known_by_their_manifests(root, files, command):
    assert detected(root, files) == ([command] if command else [])


def test_a_second_language_is_checked_only_where_it_is_set_up(root, monkeypatch):
    venv(root / ".venv", "_pytest")
    monkeypatch.setattr("shutil.which", lambda name: f"/bin/{name}")
    assert detected(root, samples.JEST | {"test_calc.py": PLAIN}) == [".venv/bin/python -m pytest"]
    (root / "node_modules").mkdir()
    assert detected(root, {}) == [".venv/bin/python -m pytest", "npm test"]


@pytest.fixture
def all_installed(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: f"/bin/{name}" if "python" not in name else None)


TESTED = '{"scripts": {"test": "mocha"}}'
GO_MODULE = {"go.mod": "module a\n", "a_test.go": "func TestA() {}\n"}


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": TESTED, "yarn.lock": ""}, ["yarn test"]),
        ({"package.json": TESTED, "bun.lock": ""}, ["bun run test"]),
        ({"package.json": "{}", "a.test.ts": 'import { test } from "bun:test";'}, ["bun test"]),
        (
            {
                "package.json": "{}",
                "pnpm-lock.yaml": "",
                "packages/a/package.json": TESTED,
                "examples/package.json": TESTED,
            },
            ["cd packages/a && pnpm test"],
        ),
        ({"package.json": TESTED, "pnpm-workspace.yaml": "", "a/package.json": TESTED}, ["npm test"]),
        (
            {"go.work": "", **under("api", GO_MODULE), **under("my lib", GO_MODULE)},
            ["cd api && go test ./...", "cd 'my lib' && go test ./..."],
        ),
        ({"App.sln": "", "tests/App.Tests/T.csproj": "xunit"}, ["dotnet test --no-restore"]),
        ({"Gemfile": "", "spec/cart_spec.rb": ""}, ["bundle exec rspec"]),
        ({"phpunit.xml.dist": "", "vendor/bin/phpunit": ""}, ["vendor/bin/phpunit"]),
        ({"justfile": "test *args:\n  true\n"}, ["just test"]),
    ],
)
def test_each_sub_project_gets_its_own_tool(root, all_installed, files, commands):
    assert detected(root, files) == commands


def test_a_gradle_build_is_one_check(root, all_installed):
    files = {"settings.gradle": "", "gradlew": "", "app/build.gradle": "", "app/src/test/java/ATest.java": ""}
    (command,) = detected(root, files)
    assert "./gradlew --offline" in command


def test_a_monorepo_is_tested_in_each_environment(root, all_installed):
    venv(root / "backend/.venv", "_pytest")
    files = {"backend/pyproject.toml": "", "backend/tests/test_a.py": PLAIN, "web/package.json": TESTED}
    assert detected(root, files) == ["cd backend && .venv/bin/python -m pytest", "cd web && npm test"]


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        ("POETRY_CACHE_DIR", "virtualenvs/shop-{mark}-py3.12"),
        ("HATCH_DATA_DIR", "env/virtual/shop/{mark}/hatch-test.py3.12"),
        ("MAMBA_ROOT_PREFIX", "envs/shop"),
    ],
)
def test_an_environment_that_a_manager_keeps_elsewhere_is_found(root, tmp_path, monkeypatch, variable, place):
    mark = base64.urlsafe_b64encode(hashlib.sha256(bytes(root)).digest()).decode()[:8]
    venv(folder := tmp_path / "kept" / place.format(mark=mark), "_pytest")
    monkeypatch.setenv(variable, str(tmp_path / "kept"))
    assert detected(root, {"test_calc.py": PLAIN, "environment.yml": "name: shop\n"}) == [
        f"{folder}/bin/python -m pytest"
    ]


@pytest.mark.parametrize("tool", [".tox", ".nox"])
def test_of_the_environments_of_tox_or_nox_one_with_pytest_is_taken(root, tool):
    venv(root / tool / "lint")
    venv(root / tool / "py312", "_pytest")
    assert detected(root, {"test_calc.py": PLAIN, ".gitignore": tool}) == [f"{tool}/py312/bin/python -m pytest"]


def test_plain_unittest_needs_no_pytest_only_because_it_is_configured(root):
    venv(root / ".venv")
    assert detected(root, {"test.py": CLASSIC, "tox.ini": "[pytest]\n"}) == [".venv/bin/python -m unittest discover"]
