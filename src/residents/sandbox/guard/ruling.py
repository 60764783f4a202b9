"""What the guard is told, and what it answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Decision = Literal["allow", "ask", "deny"]
STRICTNESS: tuple[Decision, ...] = ("allow", "ask", "deny")


@dataclass(frozen=True)
class Ruling:
    decision: Decision
    reason: str
    is_contained: bool = False  # a wall keeps it from doing harm, so only a model's command is asked about


@dataclass(frozen=True)
class GuardScope:
    """What a command could affect if it ran."""

    root: Path
    has_network: bool = False
    sees_processes: bool = False  # those of the user
    is_machine: bool = False  # the user has given it the whole machine
    is_typed: bool = False  # by a person, who also reads its output
    is_walled: bool = False
    may_change_git: bool = False
