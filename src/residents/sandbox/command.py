"""What a command may reach, and what came of it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Grants:
    """What the user allows beyond the default."""

    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    variables: tuple[str, ...] = ()
    network: bool = False
    memory_mb: int | None = None  # None: most of the machine's memory


@dataclass(frozen=True)
class Layer:
    """Packages that were installed for a draft, and hide the user's own from its commands."""

    folders: tuple[Path, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict[str, str])
    mounts: Mapping[Path, Path] = field(default_factory=dict[Path, Path])  # what stands in for each folder
    python_path: tuple[str, ...] = ()

    def __or__(self, other: "Layer") -> "Layer":
        variables, mounts = {**self.variables, **other.variables}, {**self.mounts, **other.mounts}
        return Layer(self.folders + other.folders, variables, mounts, self.python_path + other.python_path)

    def added_to(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` with this layer's variables. Variables ending in PYTHONPATH, such as a probe's copy, gain its path."""
        given = {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), **env} if self.python_path else {}
        paths = {name: [value, *self.python_path] for name, value in given.items() if name.endswith("PYTHONPATH")}
        return {**env, **self.variables, **{name: ":".join(filter(None, path)) for name, path in paths.items()}}


@dataclass(frozen=True)
class Completed:
    exit_code: int | None  # None: stopped at the deadline
    output: str  # both streams
    seconds: float
