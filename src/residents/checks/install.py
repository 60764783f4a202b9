"""Installing the dependencies that a draft changes, in a layer that only its checks see."""

import asyncio
import json
import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from importlib.metadata import distributions
from itertools import product
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from residents.checks.declarations import declared_in, name_of
from residents.checks.interpreters import pythons
from residents.checks.managers import PIP, Manager, is_lock, manager_of
from residents.checks.subprojects import SubProject, folder_of, subprojects
from residents.domain.errors import SetupError
from residents.domain.turn import Proposal
from residents.sandbox.command import Completed, Layer
from residents.sandbox.sandbox import Sandbox
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of, with_proposal
from residents.workspace.tree import Tree

_VERSIONS = (
    "import json, importlib.metadata as m; "
    "print(json.dumps([(d.metadata['Name'], d.version) for d in m.distributions()][::-1]))"
)
_REGISTRY_VARIABLE = re.compile(
    r"(?i)(?:PIP|UV)_(?:\w*INDEX(?:_URL)?|FIND_LINKS|CERT|NATIVE_TLS|TRUSTED_HOST)|npm_config_registry|GO(?:PROXY|PRIVATE|NOSUMDB|SUMDB)"
)
_IN_BIN = re.compile(r"""(?<!\S)([^\s'"]*bin/)(?:python[\d.]*|pytest|activate)\b""")
_REGISTRY_FILES = (".npmrc", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml")
_CREDENTIAL = re.compile(r"(?i)://\S*@|_auth|token|password")

_Declared = frozenset[tuple[str, frozenset[str]]]  # by manifest


@dataclass(frozen=True)
class DependencyChange:
    """All that one package manager has to install."""

    manager: Manager
    home: SubProject
    manifests: tuple[str, ...]
    added: tuple[str, ...]  # as they are declared now

    def arguments(self) -> list[str]:
        """For pip, which has no notion of a project's manifest."""
        names = [posixpath.relpath(path, self.home.folder or ".") for path in self.manifests]
        lists = [word for name in names if name.endswith((".txt", ".in")) for word in ("-r", name)]
        is_package = len(lists) < 2 * len(names) and self.home.has("setup.py", "pyproject.toml")
        return [*lists, *(["-e", ".", *filter(_requirement, self.added)] if is_package else [])]


def dependency_changes(tree: Tree, draft: Draft) -> list[DependencyChange]:
    found: dict[tuple[str, str], DependencyChange] = {}
    for path in draft.paths:
        before, after = (declared_in(path, source_of(path, tree, state)) for state in (Draft(), draft))
        if before == after or path in draft.moves or draft.changes[path].moved_from:
            continue
        folder = re.sub(r"(?:^|/)requirements$", "", posixpath.dirname(path))
        manager, home = manager_of(SubProject(tree, folder), path)
        known = found.get((manager.script, home.folder), DependencyChange(manager, home, (), ()))
        added = (*known.added, *sorted(after - before))
        found[manager.script, home.folder] = DependencyChange(manager, home, (*known.manifests, path), added)
    return list(found.values())


@dataclass
class Installer:
    sandbox: Sandbox  # of the checks
    tree: Tree
    checks: Sequence[str]
    timeout: float
    _layers: dict[_Declared, Layer] = field(default_factory=dict[_Declared, Layer])
    _locks: dict[_Declared, Draft] = field(default_factory=dict[_Declared, Draft])

    def __post_init__(self) -> None:
        self.sandbox.layer_for = self._layer_for

    def without_locks(self, draft: Draft) -> Draft:
        """A lock file that was made here holds only as long as its manifest stays."""
        return draft.without(path for locks in self._locks.values() for path in locks.paths)

    def locks_of(self, change: DependencyChange, draft: Draft) -> Draft | None:
        """None unless it is installed."""
        return self._locks.get(self._declared(change.manifests, draft))

    def command_for_user(self, change: DependencyChange) -> str:
        pip = f"{self._python(change.home)} -m pip install {shlex.join(change.arguments())}"
        return change.home.command(change.manager.command or pip)

    async def is_met(self, change: DependencyChange, draft: Draft) -> bool:
        """Whether the user's environment has all that is declared."""
        command = change.manager.is_met or f"{self._python(change.home)} -c {shlex.quote(_VERSIONS)}"
        done = await self.sandbox.run(change.home.command(command), draft, timeout=self.timeout, shield=True)
        if change.manager.is_met or done.exit_code != 0:
            return done.exit_code == 0
        with suppress(ValueError):
            has = {canonicalize_name(str(name)): version for name, version in json.loads(done.output.splitlines()[-1])}
            return all(
                wanted
                and (version := has.get(canonicalize_name(wanted.name)))
                and wanted.specifier.contains(version, True)
                for wanted in map(_requirement, change.added)
            )
        return False

    def versions(self, change: DependencyChange, draft: Draft) -> list[str]:
        """The installed versions of the added packages, as far as the layer shows them."""
        layer, names = self._layer_for(draft), {name_of(entry) for entry in change.added}
        found = {canonicalize_name(known.name): known.version for known in distributions(path=[*layer.python_path])}
        for name, folder in product(names, layer.mounts.values()):
            with suppress(OSError, ValueError, KeyError):
                found[canonicalize_name(name)] = json.loads((folder / name / "package.json").read_bytes())["version"]
        return [
            f"{name} {found[canonicalize_name(name)]}" for name in sorted(names) if canonicalize_name(name) in found
        ]

    async def install(
        self, change: DependencyChange, draft: Draft, online: Sandbox, folder: Path
    ) -> tuple[Draft, Completed]:
        """The draft gets the lock file. `online` has the network, and `folder` lasts for the run."""
        manager, home = change.manager, change.home
        layer = Layer((folder,), {name: str(folder / part) for name, part in manager.variables.items()})
        if manager.ecosystem == "node":
            layer |= await asyncio.to_thread(self._node_modules, change, folder)
        for path in layer.variables.values():
            Path(path).mkdir()
        arguments = shlex.join(change.arguments()) if manager is PIP else ""
        python = f'PYTHON=$({self._python(home)} -c "import sys; print(sys.executable)"); ' * (
            manager.ecosystem == "python"
        )
        script = f"{_registry_settings()}{python}set -- {arguments}; {manager.script}"
        has_extras = any(
            entry in _beyond_main(source_of(path, self.tree, draft))
            for path in change.manifests
            for entry in change.added
        )
        env = {**_registry_variables(), "LAYER": str(folder), "EXTRAS": "1" * has_extras}
        done, writes = await online.run_and_collect(
            home.command(f"{{ {script}; }}"), draft, self.timeout, env, layer, self.checks
        )
        if done.exit_code != 0:
            return draft, done
        for path in (posixpath.join(home.folder, name) for name in manager.locks):
            if (file := writes.files.get(path)) and (self.tree.read(path) or path.endswith("go.sum")):
                draft = with_proposal(self.tree, draft, path, Proposal(file.data))
        packages = tuple(map(str, folder.glob("venv/lib/*/site-packages")))
        key, locks = self._declared(change.manifests, draft), filter(is_lock, writes.files)
        self._layers[key], self._locks[key] = layer | Layer(python_path=packages), draft.only(locks)
        return draft, done

    def _node_modules(self, change: DependencyChange, folder: Path) -> Layer:
        """Mount a copy over each node_modules. pnpm's links lead into its store, so its copy starts empty."""
        home = change.home
        if not self.sandbox.can_mount or home.has(".pnp.cjs"):
            raise SetupError("Node packages cannot be installed here without changing your own.")
        members = (
            found for found in subprojects(self.tree) if home.path in found.path.parents and found.has("package.json")
        )
        owners = [home, *(members if home.is_node_workspace else ())]
        mounts = {owner.path / "node_modules": folder / f"node_modules-{number}" for number, owner in enumerate(owners)}
        for original, copy in mounts.items():
            if original.is_dir() and "pnpm" not in change.manager.command:
                shutil.copytree(original, copy, symlinks=True)
            copy.mkdir(exist_ok=True)
        return Layer(mounts=mounts)

    def _python(self, home: SubProject) -> str:
        """The interpreter of this project's check. A launcher such as `uv run` does not count."""
        named = (_IN_BIN.search(check) for check in self.checks if folder_of(check) == home.folder)
        return next((f"{found[1]}python" for found in named if found), next(pythons(home)).command)

    def _layer_for(self, draft: Draft) -> Layer:
        fitting = (
            layer for key, layer in self._layers.items() if self._declared([path for path, _ in key], draft) == key
        )
        return reduce(Layer.__or__, fitting, Layer())

    def _declared(self, manifests: Sequence[str], draft: Draft) -> _Declared:
        return frozenset((path, declared_in(path, source_of(path, self.tree, draft))) for path in manifests)


def _requirement(entry: str) -> Requirement | None:
    with suppress(InvalidRequirement):
        return Requirement(entry)
    return None


def _beyond_main(manifest: str) -> str:
    """From the first table of extras or groups on."""
    return "".join(re.split(r"(?m)^\[(?:project\.optional-dependencies|dependency-groups)", manifest)[1:])


def _registry_variables() -> Mapping[str, str]:
    """A package's own install script runs too, so it is told where the registry is, and no credential."""
    return {
        name: value
        for name, value in os.environ.items()
        if _REGISTRY_VARIABLE.fullmatch(name) and not _CREDENTIAL.search(value)
    }


def _registry_settings() -> str:
    """Commands that write the user's settings, less any line with a credential, into the sandbox's home."""
    commands: list[str] = []
    for name in _REGISTRY_FILES:
        with suppress(OSError):
            lines = (Path.home() / name).read_text(encoding="utf-8", errors="replace").split("\n")
            kept = shlex.quote("\n".join(line for line in lines if not _CREDENTIAL.search(line)))
            file, folder = f'"$HOME/{name}"', f'"$HOME/{posixpath.dirname(name)}"'
            commands.append(f"[ -e {file} ] || {{ mkdir -p {folder}; printf %s {kept} >{file}; }}; ")
    return "".join(commands)
