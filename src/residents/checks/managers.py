"""Package managers: which one a project uses, and how each installs somewhere else than in the user's environment."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from residents.checks.subprojects import SubProject


@dataclass(frozen=True)
class Manager:
    """`script` runs in the folder of the lock file. It installs under $LAYER, for $PYTHON."""

    ecosystem: Literal["python", "node", "go", "rust"]
    command: str  # for the user
    script: str
    locks: tuple[str, ...] = ()  # what it writes that belongs in the draft
    is_met: str = ""  # succeeds, with no network, if what is declared is there already
    variables: Mapping[str, str] = field(default_factory=dict[str, str])  # each a folder of the layer


_VENV = '"$PYTHON" -m venv --without-pip "$LAYER/venv" && export VIRTUAL_ENV="$LAYER/venv" && '
# Through the .pth file pip sees what the user has, and so fetches only what differs.
_PIP = _VENV + (
    """"$PYTHON" -c 'import site; print(*site.getsitepackages(), sep="\\n")' """
    '>"$(echo "$LAYER"/venv/lib/*/site-packages)/user.pth" && own="$LAYER/venv/bin/python" && '
    'if "$own" -m pip --version || "$own" -m ensurepip; then "$own" -m pip install "$@"; else uv pip install "$@"; fi'
)
_UV = (
    'UV_PROJECT_ENVIRONMENT="$LAYER/venv" '
    'uv sync --no-install-workspace --python "$PYTHON" ${EXTRAS:+--all-extras --all-groups}'
)
_POETRY = "{ poetry lock --no-update 2>/dev/null || poetry lock; } && poetry install --no-root ${EXTRAS:+--all-extras}"
_PDM = "export PDM_IGNORE_SAVED_PYTHON=1 && pdm lock --update-reuse && pdm sync --no-self"
_CARGO = 'cp "$HOME"/.cargo/config* "$CARGO_HOME" 2>/dev/null; cargo fetch'

PIP = Manager("python", "", _PIP)
_BY_LOCK = (
    Manager("python", "uv sync", _UV, ("uv.lock",)),
    Manager("python", "poetry install", _VENV + _POETRY, ("poetry.lock",)),
    Manager("python", "pdm install", _VENV + _PDM, ("pdm.lock",)),
    Manager("python", "pipenv install --dev", _VENV + "pipenv install --dev", ("Pipfile.lock", "Pipfile")),
    Manager("node", "pnpm install", "pnpm install --no-frozen-lockfile", ("pnpm-lock.yaml",), "npm ls"),
    Manager("node", "yarn install", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install", ("yarn.lock",), "npm ls"),
    Manager("node", "bun install", "bun install", ("bun.lock", "bun.lockb"), "npm ls"),
    _NPM := Manager("node", "npm install", "npm install", ("package-lock.json", "npm-shrinkwrap.json"), "npm ls"),
    _GO := Manager(
        "go", "go mod download", "go mod tidy", ("go.mod", "go.sum"), "go list -deps ./...", {"GOMODCACHE": "go"}
    ),
    _RUST := Manager(
        "rust", "cargo fetch", _CARGO, ("Cargo.lock",), "cargo fetch --offline --locked", {"CARGO_HOME": "cargo"}
    ),
)
_WITHOUT_LOCK = {"package.json": _NPM, "go.mod": _GO, "Cargo.toml": _RUST}


def manager_of(project: SubProject, manifest: str) -> tuple[Manager, SubProject]:
    """The manager, and the project that holds its lock file, which for a workspace member is further up."""
    name = posixpath.basename(manifest)
    usual = _WITHOUT_LOCK.get(name, PIP)
    if name.endswith((".txt", ".in")):
        return PIP, project
    for home in (project, *project.above):
        for manager in _BY_LOCK:
            if manager.ecosystem == usual.ecosystem and home.has(*manager.locks):
                return manager, home
    return usual, project


def node_manager(project: SubProject) -> str:
    named = (
        re.search(r'"packageManager":\s*"(pnpm|yarn|bun|npm)@', home.text("package.json"))
        for home in (project, *project.above)
    )
    return next((found[1] for found in named if found), manager_of(project, "package.json")[0].command.split()[0])


def install_command(project: SubProject) -> str:
    """What sets up a Python project's environment. Empty where no manager says."""
    manager, home = manager_of(project, "pyproject.toml")
    if manager.command:
        return home.command(manager.command)
    if "[tool.poetry" in project.text("pyproject.toml"):
        return project.command("poetry install")
    if "[tool.hatch.envs" in project.text("pyproject.toml") or project.has("hatch.toml"):
        return project.command("hatch env create")
    return project.command("conda env create") if project.has("environment.y*ml") else ""


def is_lock(path: str) -> bool:
    return path.endswith((".lock", ".lockb", "-lock.json", "-lock.yaml", "shrinkwrap.json", "go.sum"))
