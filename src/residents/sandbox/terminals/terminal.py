"""What every terminal offers."""

from typing import Protocol

from residents.sandbox.command import Completed

POLL_SECONDS = 0.02


class Terminal(Protocol):
    async def run(self, command: str, timeout: float) -> Completed:
        """In the project's folder. It ends when its shell does: what it started in the background goes on."""
        ...
