"""Which Python a project's tests run in. Its environment is found by reading, since a manager may run its plug-ins."""

import base64
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from residents.checks.subprojects import SubProject

_ASK_FOR_PYTEST = "import sys; del sys.path[0]; import importlib.util as u; sys.exit(0 if u.find_spec('pytest') else 3)"


@dataclass(frozen=True)
class PythonInterpreter:
    command: str
    has_pytest: bool
    is_the_projects: bool = False


def pythons(project: SubProject) -> Iterator[PythonInterpreter]:
    """Likeliest first. A member of a workspace uses the environment above it."""
    for home in (project, *project.above):
        for venv in environments_of(home):
            is_inside = venv.is_relative_to(project.tree.root)
            command = f"{os.path.relpath(venv, project.path) if is_inside else venv}/bin/python"
            yield PythonInterpreter(shlex.quote(command), _venv_has_pytest(venv), is_the_projects=True)
    if (active := os.environ.get("VIRTUAL_ENV")) and Path(active, "bin/python").exists():
        yield PythonInterpreter(shlex.quote(f"{active}/bin/python"), _venv_has_pytest(Path(active)))
    for name in ("python3", "python"):
        if (found := shutil.which(name)) and (status := _ask(found, project.path)) in (0, 3):
            yield PythonInterpreter(name, has_pytest=status == 0)
    yield PythonInterpreter(shlex.quote(sys.executable), find_spec("pytest") is not None)


def environments_of(project: SubProject) -> list[Path]:
    """Its virtual environments: the usual folders first, then those of package managers, with pytest first."""
    folder = project.path
    usual = [
        folder / name for name in (os.environ.get("UV_PROJECT_ENVIRONMENT"), ".venv", "venv", "env", ".env") if name
    ]
    managed = [
        *_of_managers(project),
        *(found for tool in (".pixi/envs", ".tox", ".nox") for found in folder.glob(f"{tool}/[!.]*")),
    ]
    managed.sort(key=lambda venv: (not _venv_has_pytest(venv), "test" not in venv.name, venv))
    managed = [venv for venv in managed if _venv_has_pytest(venv) or venv.parent.name not in (".tox", ".nox")]
    return [venv for venv in (*usual, *managed) if (venv / "bin/python").exists()]


def _of_managers(project: SubProject) -> Iterator[Path]:
    """Poetry, Hatch and Pipenv name an environment by a hash of the project's path."""
    mark = _hashed(project.path)
    poetry = _folder("POETRY_CACHE_DIR", user_cache_path("pypoetry")) / "virtualenvs"
    yield from _folder("POETRY_VIRTUALENVS_PATH", poetry).glob(f"*-{mark}-py*")
    yield from _folder("HATCH_DATA_DIR", user_data_path("hatch")).glob(f"env/virtual/*/{mark}/*")
    yield from _folder("WORKON_HOME", Path.home() / ".local/share/virtualenvs").glob(
        f"*-{_hashed(project.path / 'Pipfile')}*"
    )
    if chosen := project.text(".pdm-python").strip():
        yield (project.path / chosen).parent.parent
    if name := re.search(
        r"^name: *[\"']?([\w.-]+)", project.text("environment.yml") + project.text("environment.yaml"), re.M
    ):
        known = [os.environ.get("CONDA_PREFIX", ""), f"{os.environ.get('MAMBA_ROOT_PREFIX')}/envs/{name[1]}"]
        with suppress(OSError):
            known += (
                (Path.home() / ".conda/environments.txt").read_text(encoding="utf-8", errors="replace").splitlines()
            )
        yield from (Path(prefix) for prefix in known if Path(prefix).name == name[1])


def _hashed(path: Path) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]


def _folder(variable: str, usual: Path) -> Path:
    return Path(os.environ.get(variable) or usual)


def _venv_has_pytest(venv: Path) -> bool:
    settings = venv / "pyvenv.cfg"
    text = settings.read_text(encoding="utf-8", errors="replace") if settings.is_file() else ""
    sees_the_system = re.search(r"include-system-site-packages *= *true", text)  # then the baseline will tell
    return bool(sees_the_system) or any(venv.glob("lib/*/site-packages/_pytest"))


def _ask(python: str, root: Path) -> int | None:
    """0 if it has pytest, and 3 if not. It runs in the project's folder, so that pyenv picks as for the check."""
    try:
        command = [python, "-E", "-c", _ASK_FOR_PYTEST]
        return subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=20).returncode
    except (OSError, subprocess.TimeoutExpired):
        return None
