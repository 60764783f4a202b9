"""Tells a failure of the set-up, which goes to the user, from a failure of the code, which goes to a resident."""

import os
import posixpath
import re
import shlex
from pathlib import Path, PurePosixPath

from residents.checks.declarations import dependencies_in
from residents.checks.managers import install_command
from residents.checks.probes.recorder import OTHER_COPY
from residents.checks.subprojects import SubProject, folder_of
from residents.checks.toolchain_faults import toolchain_fault
from residents.domain.errors import SetupError
from residents.domain.evidence import CheckRun, Evidence, Result, Status
from residents.domain.wording import first_line
from residents.workspace.document import text_of
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_NOT_STARTED = re.compile(r"^.*(?:not found|No such file or directory|Permission denied|not executable).*", re.M)
_NO_RUNNER = re.compile(r"No module named '?(pytest|mypy|pyright|ruff|tox|nox|coverage)'?$", re.MULTILINE)
_USAGE = re.compile(
    r"^(?:ERROR: (?:file or directory not found|file not found|not found|Unknown config option|Missing required).*"
    r"|(?:\S*pytest|__main__\.py|python\S* -m (?:pytest|unittest)|mypy): error: .*"
    r"|mypy: can't read file.*|ImportError: Start directory is not importable.*"
    r"|make: \*\*\* No (?:rule to make target '[^']*'\.|targets specified).*|npm (?:error|ERR!) Missing script.*"
    r"|(?:/\S+/)?(?:ba|da)?sh: (?:-c: line )?\d+: [Ss]yntax error.*)",
    re.MULTILINE,
)
_NO_MODULE = re.compile(r"No module named '(\w+)'")
_DEPENDENCY_FILE = re.compile(
    r"(.*/)?(pyproject\.toml|setup\.(py|cfg)|Pipfile|tox\.ini|environment\.ya?ml)|.*requirements.*\.(txt|in)"
)
_DISTRIBUTIONS = {  # well-known modules, which need not be declared to be known as third-party
    **{name: name for name in ("django", "flask", "hypothesis", "numpy", "pandas", "pydantic", "requests", "scipy")},
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Network is unreachable|Name or service not known|nodename nor servname"
    r"|Could not resolve host|\bEAI_AGAIN\b|\bENETUNREACH\b|\bENOTFOUND\b|dns error|UnknownHostException"
)
_REFUSED = re.compile(r"Connection refused|ECONNREFUSED|Can't connect to|Is the server running", re.IGNORECASE)
_DATABASE = re.compile(r"\b(?:5432|3306|6379|27017|11211)\b|postgres|psycopg|PGSQL|mysql|redis|mongo", re.IGNORECASE)
_VARIABLE = re.compile(
    r"KeyError: '([A-Z][A-Z0-9_]+)'|\b([A-Z][A-Z0-9_]{2,})\b'?:? (?:environment variable|is not set)"
)
_PATH = re.compile(r"""(?<![\w>.])/[^\s'":]+""")


class NoTestsError(SetupError):
    """The check finds nothing to run. The task may be to write it."""


def setup_fault(run: CheckRun, tree: Tree) -> SetupError | None:
    """For a baseline that failed for a reason that no edit can fix. In doubt, None."""
    if run.exit_code is None:
        return None
    if fault := _other_copy(run) or toolchain_fault(run, tree):
        return fault
    judged = [result for result in run.results if result.kind != "exit"]
    if not judged and (fault := _never_started(run)):
        return fault
    failures = Evidence((run,)).failures
    tests_ran = any(result.kind == "test" and result.status is not Status.SKIPPED for result in judged)
    remedies = [
        sandbox_hint(failure) or ("" if tests_ran else _module_hint(failure, tree, run.command)) for failure in failures
    ]
    if not remedies or not all(remedies):
        return None
    cause = f"`{run.command}` fails because of its set-up: {first_line(failures[0].message, 300).rstrip('.')}."
    return SetupError(cause, " ".join(list(dict.fromkeys(remedies))[:3]))


def _other_copy(run: CheckRun) -> SetupError | None:
    for result in (result for result in run.results if result.message.startswith(OTHER_COPY)):
        home = posixpath.relpath(
            PurePosixPath(result.path.removesuffix("/__init__.py")).parent, folder_of(run.command) or "."
        )
        path = f"$PWD/{home}".removesuffix("/.")
        cause = f"`{run.command}` does not test this tree: it imports{result.message.removeprefix(OTHER_COPY)}."
        return SetupError(cause, f'Put PYTHONPATH="{path}" before the test runner in --check, or install this tree.')
    return None


def sandbox_hint(result: Result) -> str:
    """The remedy, if the sandbox plainly caused this failure."""
    if result.status is not Status.FAILED or result.kind == "diagnostic":
        return ""
    # An assertion that compares such words did not meet them.
    text = "" if re.match(r"AssertionError|assert ", result.message) else result.message
    if "Invalid cross-device link" in text or re.search(r"\bEXDEV\b", text):
        return "The sandbox's overlay cannot rename a project folder: pass --sandbox bubblewrap-copy."
    if "<tmp>/<tmp>" in result.message and re.search(rf"{re.escape(str(Path.home()))}(?![\w-])", result.message):
        return "The sandbox has an empty home of its own: pass --allow-env HOME."
    if NO_NETWORK.search(text):
        return "The sandbox has no network: pass --allow-network."
    if _REFUSED.search(text) and _DATABASE.search(f"{text}\n{result.trace}"):
        return "The sandbox cannot reach this machine's servers: start the database, and pass --allow-network."
    for name in (key or named for key, named in _VARIABLE.findall(text)):
        if name in os.environ:
            return f"The sandbox does not pass on {name}: pass --allow-env {name}."
    return next((hint for line in text.split("\n") if (hint := _path_hint(line))), "")


def _path_hint(line: str) -> str:
    """The root was stripped from the line, so an absolute path lies outside the tree."""
    quoted = re.findall(r"""['"](/[^'"]+)['"]""", line)
    paths = quoted or _PATH.findall(line)[-1:]
    if re.search(r"Read-only file system|\bEROFS\b", line, re.IGNORECASE):
        folder = shlex.quote(_nearest_existing(paths[0])) if paths else "PATH"
        return f"The sandbox lets checks write only in the tree: pass --allow-write {folder}."
    if not paths:
        return ""
    nearest = _nearest_existing(paths[0])
    if re.search(r"No such file or directory|\bENOENT\b|: not found", line) and nearest == paths[0]:
        return f"The sandbox hides {nearest}: pass --allow-read {shlex.quote(nearest)}."
    if re.search(r"Permission denied|Operation not permitted", line) and os.access(nearest, os.W_OK):
        return f"The sandbox denies access to {nearest}: pass --allow-read or --allow-write {shlex.quote(nearest)}."
    return ""


def _nearest_existing(path: str) -> str:
    return next(str(place) for place in (Path(path), *Path(path).parents) if os.access(place, os.F_OK))


def _never_started(run: CheckRun) -> SetupError | None:
    command = f"`{run.command}`"
    if run.exit_code in (0, 5) and run.complete and run.tools and {*run.tools} <= {"pytest", "unittest"}:
        return NoTestsError(f"{command} found no tests.", "Give the command that runs them with --check.")
    if {"jest", "vitest", "ctest"} & {*run.tools} and re.search(r"^No test(?:s| files|s were) found", run.output, re.M):
        return NoTestsError(f"{command} found no tests.", "Give the command that runs them with --check.")
    if run.exit_code == 0:
        return None
    if NO_NETWORK.search(run.output):  # as tox, nox and Corepack do
        remedy = "Pass --allow-network, or name the test command inside its environment with --check."
        return SetupError(f"{command} downloads something before it tests, and the sandbox has no network.", remedy)
    if missing := _NO_RUNNER.search(run.output):
        remedy = f"Install {missing[1]} in that Python, or give another command with --check."
        return SetupError(f"{command} could not start: its Python has no {missing[1]}.", remedy)
    if run.exit_code in (126, 127) or re.search(r"^make.*\] Error 12[67]$", run.output, re.MULTILINE):
        reason = first_line((_NOT_STARTED.findall(run.output) or [f"exit status {run.exit_code}"])[-1], 300)
        remedy = "Install the program or correct --check. If the sandbox hides it, pass --allow-read PATH."
        return SetupError(f"{command} could not start: {reason}.", _path_hint(reason) or remedy)
    if (crash := re.findall(r"^INTERNALERROR> (\S.*)", run.output, re.MULTILINE)) and not run.results[-1].frames:
        return SetupError(f"{command} crashed: {first_line(crash[-1], 300)}", "Reinstall the runner and its plugins.")
    if usage := _USAGE.search(run.output):
        reason = first_line(usage[0], 300).rstrip(".")
        kind = NoTestsError if "not found: " in reason else SetupError
        return kind(f"{command} was refused: {reason}.", "Correct the command, or give another with --check.")
    return None


def _module_hint(failure: Result, tree: Tree, command: str) -> str:
    """A module that is neither in the tree nor known as a dependency may be one that the task is to create."""
    missing = _NO_MODULE.search(failure.message)
    if not missing or failure.kind == "diagnostic":
        return ""
    module, files = missing[1], tree.files()
    for folder in ("src/", ""):
        if f"{folder}{module}/__init__.py" in files and not any(f.path.startswith("src/") for f in failure.frames):
            return f"{module} is not installed: install it, or begin --check with PYTHONPATH={folder[:-1] or '.'}."
    if any(module in PurePosixPath(path).with_suffix("").parts for path in files if path.endswith(".py")):
        return ""
    declared = "\n".join(text_of(path, tree.read(path)) for path in files if _DEPENDENCY_FILE.fullmatch(path))
    if _is_own_name(module, declared) or not (module in _DISTRIBUTIONS or _is_required(module, declared)):
        return ""
    if install := install_command(SubProject(tree, folder_of(command))):
        return f"That Python lacks {module}. Run `{install}`, or name the project's Python with --check."
    return f"Install {_DISTRIBUTIONS.get(module, module)} where the check runs, or name another Python with --check."


def module_of(package: str) -> str:
    return next((module for module, known in _DISTRIBUTIONS.items() if known == package), package.replace("-", "_"))


def is_declared(package: str, tree: Tree, draft: Draft) -> bool:
    """As a dependency, in the draft's manifests."""
    paths = (path for path in {*tree.files(), *draft.changes} if _DEPENDENCY_FILE.fullmatch(path))
    declared = "\n".join(text_of(path, tree.current(path, draft)) for path in paths)
    packages = (path for path in {*tree.files(), *draft.changes} if posixpath.basename(path) == "package.json")
    if any(package in dependencies_in(text_of(path, tree.current(path, draft))) for path in packages):
        return True
    names = (package, _DISTRIBUTIONS.get(package, package))
    return (
        package.isidentifier() and not _is_own_name(package, declared) and any(_is_required(n, declared) for n in names)
    )


def _is_required(module: str, declared: str) -> bool:
    name = rf"(?:python-|py)?{module.replace('_', '[-_.]')}"
    return bool(
        re.search(rf"""(?:^\s*|["']){name}(?:\[.*\])? *(?:[<>=~!;@]|["'][,\]]|["']?$)""", declared, re.I | re.M)
    )


def _is_own_name(module: str, declared: str) -> bool:
    setting = rf"""\b(?:name|packages|py.modules|source|include|pythonpath) *=.*\b{module.replace("_", "[-_.]")}\b"""
    return bool(re.search(setting, declared, re.IGNORECASE))
