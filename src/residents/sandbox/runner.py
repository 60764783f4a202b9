"""Puts a view, a wall and the user's grants together for one command."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Event

from residents.domain.errors import SetupError
from residents.sandbox.command import Completed, Grants
from residents.sandbox.environment import allowed_environment, interactive_environment, link_back
from residents.sandbox.host import home, host_mounts, outside_paths, repository_top, uncover_safely
from residents.sandbox.mounts import Mount, arrange, itself, real
from residents.sandbox.process import Launch, default_memory_mb, execute
from residents.sandbox.scratch import Scratch
from residents.sandbox.toolchains import Toolchains
from residents.sandbox.views.view import ViewSetup
from residents.sandbox.walls import Wall
from residents.workspace.tree import Tree


class Runner:
    def __init__(self, tree: Tree, state: Path, scratch: Scratch, grants: Grants) -> None:
        if grants.memory_mb is not None and grants.memory_mb < 1:
            raise SetupError(f"No command can run in {grants.memory_mb} MB.", "Raise --max-memory.")
        self._root = tree.root
        self._scratch = scratch
        self._memory_mb = grants.memory_mb or default_memory_mb()
        self._environment = allowed_environment(grants.variables, grants.network)
        self._granted = grants.variables
        self._host = [*host_mounts(tree, state, grants), itself("hide", scratch.folder)]
        toolchains = Toolchains(outside_paths(tree, grants))
        toolchains.add_named_in(self._environment)
        toolchains.add_usual({tree.root, repository_top(tree)})
        self._searched = toolchains.paths
        mounts = arrange(self._host, uncover_safely(toolchains.paths))
        self._visible = [mount for mount in mounts if mount not in self._host]
        # A copy, since the tree may be this very package, with a draft written into it.
        self._launcher = shutil.copytree(Path(__file__).with_name("launcher"), scratch.folder / "launcher")
        self._cache = scratch.folder / "cache"
        self._cache.mkdir()
        link_back(self._cache, real(home()) / ".cache", _visible_in(mounts))

    def run(
        self,
        command: str,
        shown: ViewSetup,
        wall: Wall,
        stop: Event,
        timeout: float,
        env: Mapping[str, str],
        exchange: Path | None = None,
        later: Sequence[str] = (),
        descriptors: Sequence[int] = (),
    ) -> Completed:
        """The programs named by the commands in `later` are visible too. `descriptors` make the command interactive."""
        toolchains = Toolchains(self._searched)
        toolchains.add_named_in(env)
        toolchains.add_run_by("\n".join([command, *later]), self._root)
        with self._scratch.fresh() as own_home, self._scratch.temporary() as temporary:
            writable = [own_home, temporary, self._cache, *([real(exchange)] if exchange else [])]
            required = [*shown.mounts, *self._host, *(itself("write", path) for path in writable)]
            mounts = arrange(required, [*self._visible, *uncover_safely(toolchains.paths - self._searched)])
            (own_home / ".cache").symlink_to(self._cache)  # all else in home lasts for one command
            link_back(own_home, real(home()), _visible_in(mounts))
            folder = shown.folder or self._root
            private = {"HOME": str(own_home), "TMPDIR": str(temporary), "PWD": str(folder)}
            own = interactive_environment(self._environment, self._granted) if descriptors else self._environment
            environment = {**private, **shown.environment, **own, **env}
            plan = wall.plan(mounts, folder)
            launch = Launch(self._launcher, plan, command, folder, environment, timeout, self._memory_mb, descriptors)
            return execute(launch, stop)


def _visible_in(mounts: list[Mount]) -> list[Path]:
    return [mount.target for mount in mounts if mount.access != "hide"]
