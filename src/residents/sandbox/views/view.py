"""What every view offers."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Protocol

from residents.sandbox.mounts import Mount
from residents.sandbox.writes import Touched
from residents.workspace.draft import Draft

GIT_ABOVE_A_MOUNT = {"GIT_DISCOVERY_ACROSS_FILESYSTEM": "1"}  # the tree may be a sub-folder of its repository


class View(Protocol):
    """Creating one raises SetupError where it cannot serve the tree."""

    @property
    def protection(self) -> str: ...

    @property
    def gaps(self) -> tuple[str, ...]: ...

    def show(self, draft: Draft, stop: Event) -> AbstractContextManager["ViewSetup"]:
        """For one command. Slow work gives up with InterruptedError once `stop` is set."""
        ...


@dataclass(frozen=True)
class ViewSetup:
    mounts: list[Mount]
    environment: dict[str, str]
    # Call it before a command. The function that it returns tells afterwards what the command touched.
    watch: Callable[[], Callable[[], Touched]] = lambda: dict
    folder: Path | None = None  # where the command starts, if not in the tree
