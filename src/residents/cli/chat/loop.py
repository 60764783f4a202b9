"""The prompt, and what is done with each line. The session opens on its own thread while the user types."""

import signal
import subprocess
import sys
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from residents.app.place import Place
from residents.app.session.worker import Worker
from residents.cli.chat.keyboard import Keyboard
from residents.cli.options import Flags
from residents.cli.plain import printable

if TYPE_CHECKING:
    from residents.cli.chat.front import TerminalFront

_SECONDS_TO_CLOSE = 20


def converse(repo: Path, files: list[str], flags: Flags, *, follows: bool) -> None:
    place, worker = Place(repo), Worker()
    keyboard = Keyboard(
        place.folder / "chat-history",
        lambda typed: opening.result().complete(typed),
        lambda line: opening.result().mask(line),
    )
    print(printable(f"Residents, in {place.tree.root}\nAsk, or say what should change. /help lists the commands."))

    async def open_front() -> "TerminalFront":
        from residents.cli.chat.front import TerminalFront

        return TerminalFront(place.tree.root, files, flags, keyboard, worker)

    opening = worker.start(open_front)
    opening.add_done_callback(lambda done: done.exception() and keyboard.end())
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        if keyboard.is_terminal and not (place.chat_model_file.exists() or flags.keys() & {"model", "base_url"}):
            opening.result().offer_models()
        if follows:
            opening.result().continue_last()
        while (line := _next_line(keyboard, opening.done() and opening.result().awaits_answer)) is not None:
            with suppress(KeyboardInterrupt):
                if line.startswith("!"):
                    _run_in_shell(line[1:], place.tree.root)
                else:
                    opening.result().handle(line)
    finally:
        wait([opening.result().close()], _SECONDS_TO_CLOSE)


def _next_line(keyboard: Keyboard, is_answer: bool) -> str | None:
    """None when the user leaves. An empty one drops a question that waits for its answer."""
    while True:
        print()
        try:
            line = keyboard.message("answer, or Enter to skip> " if is_answer else "> ").strip()
        except KeyboardInterrupt:
            line = ""
            print("Ctrl-D leaves.")
        except EOFError:
            return None
        if line or is_answer:
            return None if line.lower() in ("/exit", "/quit") else line


def _run_in_shell(command: str, root: Path) -> None:
    """The user's own, so it has no sandbox."""
    stdin = None if sys.stdin.isatty() else subprocess.DEVNULL
    if status := subprocess.run(command, shell=True, cwd=root, stdin=stdin, check=False).returncode:
        print(f"It ended with status {status}.")
