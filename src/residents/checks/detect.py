"""Finds the commands that run the tests of a tree's sub-projects. It reads them, and runs none of their code."""

import re
import shlex
import shutil
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePosixPath

from residents.checks.interpreters import PythonInterpreter, environments_of, pythons
from residents.checks.managers import install_command
from residents.checks.manifests import commands_of, last_resort
from residents.checks.subprojects import PYTHON_MANIFESTS, SubProject, subprojects
from residents.domain.errors import SetupError
from residents.workspace.tree import Tree

_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_PYTEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_HAS_TESTS = re.compile(r"^\s*(?:async +)?def test", re.MULTILINE)
_NEEDS_PYTEST = re.compile(
    r"^(?:(?:async +)?def test|(?:import|from) pytest\b|class Test\w*(?:\((?:object)?\))?:)", re.M
)
_PYTEST_SECTION = re.compile(r"^\[(?:tool[.:])?pytest\b", re.MULTILINE)
_CONFIGURATION = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_MOST_CHECKS = 20


def detect_checks(tree: Tree) -> list[str]:
    """A check whose tools are missing is left out, unless there is no other: then the baseline reports the cause."""
    projects, ready, faults = subprojects(tree), list[str](), list[SetupError]()
    for project in _python_projects(projects):
        try:
            ready += map(project.command, _python_checks(project))
        except SetupError as fault:
            if not project.folder:
                raise
            faults.append(fault)
    found = {project.command(command): is_ready for project in projects for command, is_ready in commands_of(project)}
    ready += [command for command, is_ready in found.items() if is_ready]
    if faults and not ready:
        raise faults[0]
    fallback = last_resort(projects[0])
    has_own = any(True for _ in commands_of(projects[0]))
    return ready[:_MOST_CHECKS] or (fallback if fallback and not has_own else list(found)[:1])


def first_checks(tree: Tree) -> list[str]:
    """For a project whose first tests are about to be written."""
    files = tree.files()
    if not any(path.endswith(".py") for path in files):
        return ["node --test"] if any(path.endswith((".js", ".mjs")) for path in files) and shutil.which("node") else []
    python = next(pythons(SubProject(tree)))
    return [f"{_prefix(files)}{python.command} -m {'pytest' if python.has_pytest else 'unittest'}"]


def _python_projects(projects: list[SubProject]) -> list[SubProject]:
    """A project inside another is tested separately only if it has its own environment."""
    apart = [
        project
        for project in projects[1:]
        if project.has(*PYTHON_MANIFESTS)
        and (environments_of(project) or not any(outer.has(*PYTHON_MANIFESTS) for outer in project.above))
    ]
    return [
        replace(project, apart=tuple(inner.folder for inner in apart if project.path in inner.path.parents))
        for project in (projects[0], *apart)
    ]


def _python_checks(project: SubProject) -> list[str]:
    files, text = project.files, project.text
    ignored = "".join(
        f" --ignore={shlex.quote(folder.removeprefix(project.folder).lstrip('/'))}" for folder in project.apart
    )
    configured = any(_PYTEST_SECTION.search(text(name)) for name in _CONFIGURATION)
    tests = [path for path in sorted(files) if _TEST_FILE.search(path) and _HAS_TESTS.search(text(path))]
    if not tests and not (configured and any(path.startswith(("test/", "tests/")) for path in files)):
        return []
    prefix = _prefix(files)
    is_needed = any(_PYTEST_FILE.search(path) and _NEEDS_PYTEST.search(text(path)) for path in tests)
    if is_needed or (configured and (not tests or not _lacks_pytest(project))):
        return [f"{prefix}{_with_pytest(project).command} -m pytest{ignored}"]
    tests = [path for path in tests if re.search(r"^class \w+\(", text(path), re.MULTILINE)]
    if not tests:
        return []
    python = next(pythons(project))
    managers = [path for path in files if re.fullmatch(r"([^/]+/)?manage\.py", path) and "django" in text(path).lower()]
    if manager := min(managers, key=lambda path: (len(path), path), default=""):
        return [f"{prefix}{python.command} {shlex.join([manager, 'test', *manager.split('/')[:-1]])}"]
    if python.has_pytest and all(_PYTEST_FILE.search(path) for path in tests):
        return [f"{prefix}{python.command} -m pytest{ignored}"]
    return [f"{prefix}{python.command} -m unittest {way}" for way in sorted({_discovery(p, files) for p in tests})]


def _prefix(files: Collection[str]) -> str:
    """Put the project's src/ on the path, ahead of any installed copy."""
    in_src = "src/__init__.py" not in files and any(path.startswith("src/") and path.endswith(".py") for path in files)
    return 'PYTHONPATH="$PWD/src" ' if in_src else ""


def _lacks_pytest(project: SubProject) -> bool:
    own = [*takewhile(lambda python: python.is_the_projects, pythons(project))]
    return bool(own) and not any(python.has_pytest for python in own)


def _with_pytest(project: SubProject) -> PythonInterpreter:
    found = pythons(project)
    first = next(found)
    if first.has_pytest:
        return first
    # No Python from elsewhere stands in for the project's own: it would lack the project's dependencies.
    others = takewhile(lambda python: python.is_the_projects or not first.is_the_projects, found)
    if other := next((python for python in others if python.has_pytest), None):
        return other
    install = install_command(project) or project.command(f"{first.command} -m pip install pytest")
    raise SetupError(
        f"The tests need pytest, which {first.command} does not have.",
        f"Install it (`{install}`), or give the command that runs them with --check.",
    )


def _discovery(test: str, files: set[str]) -> str:
    """The arguments that find this test. unittest searches only packages, so it starts at the nearest plain folder."""
    path = PurePosixPath(test)
    start = next((folder for folder in path.parents if f"{folder}/__init__.py" not in files), PurePosixPath())
    words = ["discover"]
    if start.parts:
        words += ["-s", str(start)]
    if not path.name.startswith("test"):
        words += ["-p", "*_test.py"]
    return shlex.join(words)
