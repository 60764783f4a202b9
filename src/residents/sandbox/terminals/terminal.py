"""What every terminal offers."""

from typing import Protocol

from residents.sandbox.command import Completed

POLL_SECONDS = 0.02


class Terminal(Protocol):
    async def run(self, command: str, timeout: float) -> Completed:
        """Runs in the project's folder and returns when its shell exits. Background processes keep running."""
        ...
