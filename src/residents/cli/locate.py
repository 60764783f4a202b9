"""`locate` and `impact`. They must start quickly, so the terminal library is loaded only for a progress bar."""

import gc
import sys
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from residents.app.locate import files_about, files_using
from residents.cli.plain import printable, say_json
from residents.domain.wording import listed
from residents.episode.events import Event, Working
from residents.index.lead import Lead
from residents.workspace.disk import MAX_FILE_BYTES
from residents.workspace.text import Text

_FILES_WORTH_A_BAR = 100


def locate(repo: Path, text: str, top: int, as_json: bool) -> None:
    if text == "-":
        text = Text.decode("Standard input", sys.stdin.buffer.read(MAX_FILE_BYTES)).shown
    with _progress() as notify:
        leads = files_about(repo, text, top, notify)
    if as_json:
        say_json({"files": [_fields(lead) for lead in leads]})
    else:
        _list(leads, "No file matches that text.")


def impact(repo: Path, target: str, as_json: bool) -> None:
    with _progress() as notify:
        leads = files_using(repo, target, notify)
    if as_json:
        say_json({"files": [_fields(lead) | {"certain": lead.certain} for lead in leads]})
    else:
        _list(leads, f"No other file uses {target}.")


def _fields(lead: Lead) -> dict[str, object]:
    return {"path": lead.path, "why": lead.why, "definitions": lead.definitions}


def _list(leads: list[Lead], otherwise: str) -> None:
    """Only paths start a line, so that `grep -v '^ '` leaves a list of files."""
    for lead in leads:
        details = [lead.why, f"in {listed(lead.definitions)}"] if lead.definitions else [lead.why]
        print(printable("\n    ".join([lead.path, *details])))
    if not leads:
        print(printable(otherwise), file=sys.stderr)


@contextmanager
def _progress() -> Generator[Callable[[Event], None]]:
    gc.set_threshold(50_000)  # a large tree makes many objects, and no garbage
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(_bar()))

        def notify(event: Event) -> None:
            if isinstance(event, Working) and event.total >= _FILES_WORTH_A_BAR and sys.stderr.isatty():
                bar()(event)

        yield notify


@contextmanager
def _bar() -> Generator[Callable[[Working], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), "files", TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as progress:
        task = progress.add_task("")
        yield lambda event: progress.update(task, description=event.text, completed=event.done, total=event.total)
