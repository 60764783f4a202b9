"""Runs shell commands on a draft, in the best sandbox that this machine and this tree allow."""

import asyncio
import math
import shlex
import threading
from collections.abc import AsyncGenerator, Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, closing, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from types import MappingProxyType
from typing import TypeVar

from residents.domain.errors import SetupError
from residents.episode.events import Event, Noted
from residents.sandbox.command import Completed, Grants, Layer
from residents.sandbox.environment import NO_INSTALLS, allowed_environment
from residents.sandbox.guard.ruling import GuardScope
from residents.sandbox.interactive import InteractiveIO
from residents.sandbox.kinds import KINDS, why_no_better
from residents.sandbox.mounts import Mount, itself, real
from residents.sandbox.runner import Runner
from residents.sandbox.scratch import Scratch
from residents.sandbox.service import Service, started
from residents.sandbox.terminals.machine import MachineTerminal
from residents.sandbox.terminals.terminal import Terminal
from residents.sandbox.terminals.walled import walled_terminal
from residents.sandbox.views.backup import Backup
from residents.sandbox.views.in_place import InPlace
from residents.sandbox.views.mirror import Mirror
from residents.sandbox.views.overlay import Overlay
from residents.sandbox.views.view import GIT_ABOVE_A_MOUNT, View, ViewSetup
from residents.sandbox.walls import Bubblewrap, Landlock, Namespaces, NoWall, Seatbelt, Wall
from residents.sandbox.writes import Writes
from residents.workspace.draft import Draft
from residents.workspace.journal import Journal
from residents.workspace.tree import Tree

__all__ = ["KINDS", "Sandbox", "open_sandbox"]

_T = TypeVar("_T")
_WALLS: dict[str, Callable[[bool], Wall]] = {
    "bubblewrap": Bubblewrap,
    "namespaces": Namespaces,
    "landlock": Landlock,
    "seatbelt": Seatbelt,
    "none": NoWall,
}
_NO_GRANTS = Grants()
_NO_VARIABLES: Mapping[str, str] = MappingProxyType({})
_PROBE_SECONDS = 60
_RENAME_HINT = "\n[An overlay cannot rename a folder that was already in the tree. --sandbox bubblewrap-copy can.]\n"


class Sandbox:
    """Made by `open_sandbox`. Its scratch folder goes with `close`, with the object, or with the process."""

    name: str
    protection: str
    gaps: tuple[str, ...]
    wall: Wall
    _view: View

    def __init__(
        self,
        tree: Tree,
        journal: Journal,
        state: Path,
        scratch: Path,
        grants: Grants,
        warn: Callable[[str], None],
        kinds: list[str],
        stop: threading.Event,
    ) -> None:
        self.touched: set[str] = set()  # the files that commands changed in the tree itself
        self.passed_over: dict[str, str] = {}  # each better kind, and why it does not work here
        self.layer_for: Callable[[Draft], Layer] = lambda _: Layer()
        self._tree = tree
        self._grants = grants
        self._state = state
        self._new_scratch = partial(Scratch, scratch, lambda abandoned: Backup(abandoned, state, warn).salvage())
        self._scratch = own = self._new_scratch()
        self._runner = Runner(tree, state, own, grants)
        self._in_place = partial(InPlace, tree, journal, own, Backup(own.folder, state, warn), self.touched)
        self._turn = asyncio.Lock()
        self._choose(kinds, stop)

    @property
    def can_shield(self) -> bool:
        """Whether a command can be kept from writing to the user's files."""
        return not isinstance(self.wall, NoWall)

    @property
    def can_mount(self) -> bool:
        return isinstance(self.wall, Bubblewrap | Namespaces)

    @property
    def reach(self) -> GuardScope:
        has_network = self._grants.network or not self.can_mount
        return GuardScope(self._tree.root, has_network=has_network, sees_processes=not self.can_mount)

    def exchange(self) -> AbstractContextManager[Path]:
        """A fresh folder for `run`, removed afterwards."""
        return self._scratch.fresh()

    async def run(
        self,
        command: str,
        draft: Draft,
        *,
        timeout: float,
        env: Mapping[str, str] = _NO_VARIABLES,
        exchange: Path | None = None,
        shield: bool = False,
        later: Sequence[str] = (),
    ) -> Completed:
        """Raises SetupError where the command could not be started. `shield` makes a tree in place read-only."""

        def work(stop: threading.Event) -> Completed:
            with self._view.show(self._tree.over_disk(draft), stop) as shown:
                self._refuse_covered(draft, shown)
                if shield and isinstance(self._view, InPlace):
                    shown = replace(shown, mounts=[*shown.mounts, itself("read", self._tree.root)])
                shown = _with_layer(shown, layer)
                return self._runner.run(command, shown, self.wall, stop, timeout, layer.added_to(env), exchange, later)

        layer, env = self.layer_for(draft), {**NO_INSTALLS, **env}
        completed = await self._in_turn(work)
        if completed.exit_code and isinstance(self._view, Overlay) and "cross-device link" in completed.output:
            return replace(completed, output=completed.output + _RENAME_HINT)
        return completed

    async def run_and_collect(
        self,
        command: str,
        draft: Draft,
        timeout: float,
        env: Mapping[str, str] = _NO_VARIABLES,
        layer: Layer | None = None,
        later: Sequence[str] = (),
    ) -> tuple[Completed, Writes]:
        """Runs a command and returns the files that it wrote. None of them reaches the user's tree."""
        writes, layer, env = Writes(), layer or self.layer_for(draft), {**NO_INSTALLS, **env}

        def work(stop: threading.Event) -> Completed:
            with self._private_view.show(draft, stop) as shown:
                touched, setup = shown.watch(), _with_layer(shown, layer)
                completed = self._runner.run(command, setup, self.wall, stop, timeout, layer.added_to(env), None, later)
                writes.take(touched(), self._tree, draft)
                return completed

        return await self._in_turn(work), writes

    async def run_interactive(self, argv: Sequence[str], *, writes: bool, timeout: float) -> Completed:
        """Runs in the tree itself, with this process's streams, terminal and signals."""
        shown = ViewSetup([itself("write" if writes else "read", self._tree.root)], GIT_ABOVE_A_MOUNT)
        with InteractiveIO() as interactive:
            run = partial(self._runner.run, interactive.command_for(argv), shown, self.wall)
            later = [shlex.join(argv), *(argv[2:3] if argv[1:2] == ("-c",) else ())]
            done = await self._in_turn(lambda stop: run(stop, timeout, {}, None, later, interactive.descriptors))
        interactive.say(done.output)  # any error from the launcher itself
        return replace(done, output=interactive.output.text())

    @asynccontextmanager
    async def terminal(self, draft: Draft, writes: Writes, later: Sequence[str] = ()) -> AsyncGenerator[Terminal]:
        """When it closes, its processes end and `writes` is filled. It can run the programs named in `later`."""

        def work(driver: str, stop: threading.Event) -> Completed:
            with self._private_view.show(draft, stop) as shown:
                self._refuse_covered(draft, shown)
                touched, layer = shown.watch(), self.layer_for(draft)
                shown, env = _with_layer(shown, layer), layer.added_to({})
                completed = self._runner.run(driver, shown, self.wall, stop, math.inf, env, folder, later)
                writes.take(touched(), self._tree, draft)
                return completed

        with self.exchange() as folder:
            async with walled_terminal(folder, lambda driver: self._in_turn(partial(work, driver))) as terminal:
                yield terminal

    @asynccontextmanager
    async def machine(self, draft: Draft, writes: Writes) -> AsyncGenerator[Terminal]:
        """A terminal with no wall, in the tree itself. Needs a kind that works in place."""
        assert isinstance(self._view, InPlace)
        environment = allowed_environment(["HOME", "TMPDIR", *self._grants.variables], network=True)
        async with self._turn:
            with self._view.hand_over(draft, writes):
                yield MachineTerminal(self._tree.root, {"DEBIAN_FRONTEND": "noninteractive", **environment})

    @contextmanager
    def service(self, argv: Sequence[str], draft: Draft, env: Mapping[str, str]) -> Generator[Service]:
        """Runs beside other commands, with its own view and home. Only read grants apply; its writes are lost."""
        tree, kind = self._tree, KINDS[self.name]
        with closing(self._new_scratch()) as own, own.fresh() as exchange:
            runner = Runner(tree, self._state, own, Grants(self._grants.read, memory_mb=self._grants.memory_mb))
            view = self._separate_view(kind.view, own)
            with view.show(tree.over_disk(draft), threading.Event()) as shown:

                def run(command: str, stop: threading.Event) -> Completed:
                    wall, later = _WALLS[kind.wall](False), [shlex.join(argv)]
                    return runner.run(command, shown, wall, stop, math.inf, env, exchange, later)

                with started(argv, shown.folder or tree.root, exchange, run) as service:
                    yield service

    @cached_property
    def _private_view(self) -> View:
        """The view for collecting writes. In place, they could not be told from the user's own edits."""
        return self._separate_view("in place", self._scratch) if isinstance(self._view, InPlace) else self._view

    def _separate_view(self, view: str, scratch: Scratch) -> View:
        """A view that leaves the user's tree alone. A kind that works in place gets a copy at another path."""
        if view == "overlay":
            return Overlay(self._tree, scratch)
        return Mirror(self._tree, scratch, real(self._state), is_aside=view == "in place")

    async def _in_turn(self, work: Callable[[threading.Event], Completed]) -> Completed:
        async with self._turn:
            try:
                return await _in_thread(work)
            except (OSError, ValueError) as error:
                raise SetupError(
                    f"The {self.name} sandbox could not start the command: {error}",
                    "Fix that, or choose another kind with --sandbox KIND.",
                ) from error

    def close(self) -> None:
        self._scratch.close()

    def _choose(self, names: list[str], stop: threading.Event) -> None:
        """Take the first kind in which a command really runs on this tree."""
        for name in names:
            view, wall = KINDS[name]
            try:
                self.wall = _WALLS[wall](self._grants.network)
                self._view = self._in_place() if view == "in place" else self._separate_view(view, self._scratch)
                self._probe(stop)
            except (SetupError, OSError) as error:
                self.passed_over[name] = str(error)
            else:
                self.name = name
                self.protection = f"{self._view.protection}; {self.wall.protection}."
                self.gaps = (*self._view.gaps, *self.wall.gaps, *filter(None, [why_no_better(name, self.passed_over)]))
                return
        name = names[-1]
        raise SetupError(
            f"The {name} sandbox does not work here: {self.passed_over[name]}",
            "Leave out --sandbox to get the best kind that does." if len(names) == 1 else "",
        )

    def _probe(self, stop: threading.Event) -> None:
        def attempt(command: str, shown: ViewSetup) -> None:
            completed = self._runner.run(command, shown, self.wall, stop, _PROBE_SECONDS, {})
            if completed.exit_code != 0:
                raise SetupError(completed.output.strip() or "A trial command failed or timed out, with no output.")

        if isinstance(self._view, Overlay):
            with self._view.show(Draft(), stop) as shown:
                attempt(": > .residents-probe", shown)  # a faulty overlay may still mount, but read-only
        else:
            attempt("true", ViewSetup([itself("write", self._tree.root)], {}))  # copying the tree can wait

    def _refuse_covered(self, draft: Draft, shown: ViewSetup) -> None:
        """Refuses if a real folder is mounted over a part of the draft, since the old code would be tested."""
        root = self._tree.root
        granted = () if isinstance(self._view, InPlace) else (real(path.expanduser()) for path in self._grants.write)
        for folder in (*granted, *(mount.target for mount in shown.mounts)):
            if root in folder.parents and any((root / path).is_relative_to(folder) for path in draft.changes):
                raise SetupError(
                    f"The change edits {folder}, but commands would see the unedited version, "
                    "because --allow-write covers it or it is too big to copy.",
                    "Narrow --allow-write, or choose another kind with --sandbox KIND.",
                )


async def open_sandbox(
    tree: Tree,
    journal: Journal,
    state: Path,
    scratch: Path,
    *,
    kind: str = "auto",
    grants: Grants = _NO_GRANTS,
    notify: Callable[[Event], None],
) -> Sandbox:
    """`state` is all that Residents stores, and is hidden from commands. `scratch` lies under it and may be shared."""
    if kind != "auto" and kind not in KINDS:
        raise SetupError(f"There is no sandbox called {kind!r}.", f"Give --sandbox one of: auto, {', '.join(KINDS)}.")
    loop = asyncio.get_running_loop()

    def warn(text: str) -> None:
        loop.call_soon_threadsafe(notify, Noted(text, "warning"))

    kinds = list(KINDS) if kind == "auto" else [kind]
    try:
        return await _in_thread(partial(Sandbox, tree, journal, state, scratch, grants, warn, kinds))
    except OSError as error:
        raise SetupError(
            f"The sandbox cannot work in {scratch}: {error}.",
            "Make room there, or set RESIDENTS_HOME to another folder.",
        ) from error


def _with_layer(shown: ViewSetup, layer: Layer) -> ViewSetup:
    stand_ins = (Mount("write", target, source) for target, source in layer.mounts.items())
    return replace(shown, mounts=[*shown.mounts, *(itself("write", folder) for folder in layer.folders), *stand_ins])


async def _in_thread(work: Callable[[threading.Event], _T]) -> _T:
    """Runs blocking work in a thread. If cancelled, it tells the work to stop and waits for it to clean up."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            return await asyncio.get_running_loop().run_in_executor(pool, work, stop)
        finally:
            stop.set()
