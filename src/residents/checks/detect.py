"""Finds the command that runs a project's tests. It reads the project, and runs none of its code."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from residents.checks.manifests import Manifests
from residents.domain.errors import SetupError
from residents.workspace.document import text_of
from residents.workspace.tree import Tree

_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PYTEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_HAS_TESTS = re.compile(r"^\s*(?:async +)?def test", re.MULTILINE)
_NEEDS_PYTEST = re.compile(
    r"^(?:(?:async +)?def test|(?:import|from) pytest\b|class Test\w*(?:\((?:object)?\))?:)", re.M
)
_PYTEST_SECTION = re.compile(r"^\[(?:tool[.:])?pytest\b", re.MULTILINE)
_CONFIGURATION = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_ASK_FOR_PYTEST = "import sys; del sys.path[0]; import importlib.util as u; sys.exit(0 if u.find_spec('pytest') else 3)"


@dataclass(frozen=True)
class PythonInterpreter:
    command: str
    has_pytest: bool
    is_the_projects: bool = False


def detect_checks(tree: Tree) -> list[str]:
    files = set(tree.files())

    def text(path: str) -> str:
        return text_of(path, tree.read(path)) if path in files else ""

    manifests = Manifests(tree.root, files, text)
    python = _python_checks(tree, files, text)
    return [*python, *manifests.checks(beside_python=bool(python))] or manifests.last_resort()


def first_checks(tree: Tree) -> list[str]:
    """For a project whose first tests are about to be written."""
    files = tree.files()
    if not any(path.endswith(".py") for path in files):
        return ["node --test"] if any(path.endswith((".js", ".mjs")) for path in files) and shutil.which("node") else []
    python = next(_pythons(tree.root))
    return [f"{_prefix(files)}{python.command} -m {'pytest' if python.has_pytest else 'unittest'}"]


def _python_checks(tree: Tree, files: set[str], text: Callable[[str], str]) -> list[str]:
    configured = any(_PYTEST_SECTION.search(text(name)) for name in _CONFIGURATION)
    tests = [path for path in sorted(files) if _TEST_FILE.search(path) and _HAS_TESTS.search(text(path))]
    if not tests and not (configured and any(path.startswith(("test/", "tests/")) for path in files)):
        return []
    prefix = _prefix(files)
    if configured or any(_PYTEST_FILE.search(path) and _NEEDS_PYTEST.search(text(path)) for path in tests):
        return [f"{prefix}{_with_pytest(tree.root).command} -m pytest"]
    tests = [path for path in tests if re.search(r"^class \w+\(", text(path), re.MULTILINE)]
    if not tests:
        return []
    python = next(_pythons(tree.root))
    managers = [path for path in files if re.fullmatch(r"([^/]+/)?manage\.py", path) and "django" in text(path).lower()]
    if manager := min(managers, key=lambda path: (len(path), path), default=""):
        return [f"{prefix}{python.command} {shlex.join([manager, 'test', *manager.split('/')[:-1]])}"]
    if python.has_pytest and all(_PYTEST_FILE.search(path) for path in tests):
        return [f"{prefix}{python.command} -m pytest"]
    return [f"{prefix}{python.command} -m unittest {way}" for way in sorted({_discovery(p, files) for p in tests})]


def _prefix(files: Collection[str]) -> str:
    """Only the tree's own src/ comes before a copy that is installed."""
    in_src = "src/__init__.py" not in files and any(path.startswith("src/") and path.endswith(".py") for path in files)
    return 'PYTHONPATH="$PWD/src" ' if in_src else ""


def _with_pytest(root: Path) -> PythonInterpreter:
    pythons = _pythons(root)
    first = next(pythons)
    if first.has_pytest:
        return first
    # No other Python stands in for the project's own: it would lack the project's dependencies.
    if not first.is_the_projects and (other := next((python for python in pythons if python.has_pytest), None)):
        return other
    raise SetupError(
        f"The tests need pytest, which {first.command} does not have.",
        f"Install it (`{first.command} -m pip install pytest`), or give the command that runs them with --check.",
    )


def _pythons(root: Path) -> Iterator[PythonInterpreter]:
    """Likeliest first."""
    for name in (".venv", "venv"):
        if (root / name / "bin/python").exists():
            yield PythonInterpreter(f"{name}/bin/python", _venv_has_pytest(root / name), is_the_projects=True)
    if (active := os.environ.get("VIRTUAL_ENV")) and Path(active, "bin/python").exists():
        yield PythonInterpreter(shlex.quote(f"{active}/bin/python"), _venv_has_pytest(Path(active)))
    for name in ("python3", "python"):
        if (found := shutil.which(name)) and (status := _ask(found, root)) in (0, 3):
            yield PythonInterpreter(name, has_pytest=status == 0)
    yield PythonInterpreter(shlex.quote(sys.executable), find_spec("pytest") is not None)


def _venv_has_pytest(venv: Path) -> bool:
    settings = venv / "pyvenv.cfg"
    text = settings.read_text(encoding="utf-8", errors="replace") if settings.is_file() else ""
    sees_the_system = re.search(r"include-system-site-packages *= *true", text)  # then the baseline will tell
    return bool(sees_the_system) or any(venv.glob("lib/*/site-packages/_pytest"))


def _ask(python: str, root: Path) -> int | None:
    """In the project's folder, where a version manager chooses as it will for the check."""
    try:
        command = [python, "-E", "-c", _ASK_FOR_PYTEST]
        return subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=20).returncode
    except (OSError, subprocess.TimeoutExpired):
        return None


def _discovery(test: str, files: set[str]) -> str:
    """unittest looks only into packages, so it must start at the nearest folder that is none."""
    path = PurePosixPath(test)
    start = next((folder for folder in path.parents if f"{folder}/__init__.py" not in files), PurePosixPath())
    words = ["discover"]
    if start.parts:
        words += ["-s", str(start)]
    if not path.name.startswith("test"):
        words += ["-p", "*_test.py"]
    return shlex.join(words)
