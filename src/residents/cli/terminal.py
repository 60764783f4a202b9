"""Reading from and writing to a terminal, or whatever stands in for one."""

import sys
import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

from residents.app.project import Project
from residents.app.request import MOST_TASK_CHARACTERS, task_from_bytes
from residents.cli.plain import printable

out = Console(highlight=False, soft_wrap=True)
err = Console(highlight=False, soft_wrap=True, stderr=True)


def say(text: str = "", style: str = "", to: Console = out) -> None:
    to.print(Text(printable(text), style))


def say_wrapped(text: str, style: str = "", to: Console = out, indent: int = 0) -> None:
    """On a terminal, lines break between words."""
    words = Text(printable(text), style)
    for line in words.wrap(to, max(to.width - indent, 20)) if to.is_terminal else [words]:
        line.rstrip()
        to.print(Text(" " * indent) + line)


def say_notes(project: Project) -> None:
    while project.notes:
        say(project.notes.pop(0), "yellow", err)


def report_stop(error: BaseException, if_interrupted: str) -> tuple[str, int]:
    """Prints why a command stopped. Gives that reason, and the exit status."""
    if isinstance(error, KeyboardInterrupt):
        say(reason := f"Interrupted. {if_interrupted}", "red", err)
        return reason, 130
    say(f"error: {error}", "red", err)
    return str(error), 2


def open_project(root: Path) -> Project:
    project = Project(root)
    say_notes(project)
    return project


def text_argument(given: str) -> str:
    return task_from_bytes(sys.stdin.buffer.read(MOST_TASK_CHARACTERS * 4 + 8)) if given == "-" else given


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def is_interactive() -> bool:
    return sys.stdin.isatty() and err.is_terminal
