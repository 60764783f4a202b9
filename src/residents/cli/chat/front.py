"""What a session shows in the terminal, and asks there. All output is inline, so that scrollback works."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from rich.table import Table
from rich.text import Text

from residents.app.place import Place
from residents.app.result import RunResult
from residents.app.session.commands import completions, continue_last, handle
from residents.app.session.front import Decision, Offer, Tone
from residents.app.session.session import Session
from residents.app.session.worker import Worker
from residents.app.setup.setting_sources import load_settings
from residents.cli.chat import reviewing
from residents.cli.chat.keyboard import Keyboard
from residents.cli.options import Flags
from residents.cli.plain import printable
from residents.cli.progress import Progress
from residents.cli.setup import list_models, pick_model
from residents.cli.summary import show_diff, show_verdict
from residents.cli.terminal import out, say, say_wrapped
from residents.domain.errors import ResidentsError
from residents.domain.verdict import Outcome
from residents.episode.events import Acted, Checked, Event, Interpreted
from residents.episode.objects import write_whole
from residents.index.index import Index
from residents.models.discover import discover
from residents.workspace.draft import Draft

_STYLES: dict[Tone, str] = {"plain": "", "aside": "dim", "good": "green", "doubt": "yellow", "bad": "red"}
_KEYS = {
    "/exit": "leave, as Ctrl-D does",
    "!COMMAND": "run a command of your own, with no sandbox",
    "@NAME": "complete a file or a definition",
    "Alt-Enter": "begin a new line",
    "Ctrl-C": "stop the turn, and keep its draft",
}
_LONG_TURN_SECONDS = 10
_MOST_DIFF_LINES = 400


class TerminalFront:
    """The session's thread prints, and leaves each question to the main thread, which has the keyboard."""

    def __init__(self, root: Path, files: list[str], flags: Flags, keyboard: Keyboard, worker: Worker) -> None:
        self._keyboard = keyboard
        self._worker = worker
        self._progress = Progress()
        self._questions = SimpleQueue[tuple[str, Future[str | None]] | None]()  # None: the turn has ended
        self._quiet_since = time.monotonic()
        self._index: Index | None = None
        self._session = Session(root, files, flags, self)
        if not self._has_model():
            with suppress(OSError, ValueError):
                self._session.flags |= json.loads(Place(root).chat_model_file.read_bytes())
        Thread(target=self._open_index, args=[root], daemon=True).start()

    @property
    def awaits_answer(self) -> bool:
        return bool(self._session.awaited)

    def offer_models(self) -> None:
        if self._has_model() or not (offers := self._worker.start(discover).result()):
            return
        say("\nWhich model do you want to use here? /model changes it later.")
        list_models(offers)
        with suppress(EOFError, KeyboardInterrupt):
            chosen = pick_model(offers, self._keyboard.answer)
            self._session.flags |= chosen
            write_whole(self._session.project().chat_model_file, json.dumps(chosen).encode())

    def continue_last(self) -> None:
        continue_last(self._session)

    def complete(self, typed: str) -> list[str]:
        return completions(self._index, typed) if self._index else []

    def handle(self, line: str) -> None:
        """Returns when the turn has ended. Ctrl-C stops it."""
        if not line:
            self._session.awaited = ""
            return
        if line.lower() in (*reviewing.YES, *reviewing.NO) and not self.awaits_answer:
            self.say("Nothing is waiting for a yes or a no. Ctrl-D leaves.", "aside")
            return
        self._quiet_since = time.monotonic()
        with Progress() as self._progress:
            turn = self._worker.start(lambda: handle(self._session, line))
            turn.add_done_callback(lambda _: self._questions.put(None))
            while True:
                try:
                    if not (question := self._questions.get()):
                        break
                    self._put_to_user(*question)
                except KeyboardInterrupt:
                    self._worker.interrupt()
        self._ring_if_long()

    def close(self) -> Future[None]:
        self._worker.interrupt()
        return self._worker.start(self._session.aclose)

    def mask(self, line: str) -> str:
        return self._session.project().secrets.mask(line)

    def show(self, event: Event) -> None:
        match event:
            case Checked("cached baseline"):
                pass
            case Interpreted(spec) if spec.question:  # it is asked below
                pass
            case _:
                self._progress(event)

    def show_edit(self, acted: Acted, changes: Callable[[], Draft]) -> None:
        self._progress(acted)

    def stream(self, answer: str) -> None:
        self._progress.answer = answer

    def say(self, text: str, tone: Tone = "plain") -> None:
        with self._progress.paused():
            say_wrapped(text, _STYLES[tone])

    def show_table(self, rows: Mapping[str, str]) -> None:
        table = Table.grid(padding=(0, 2))
        for name, text in {**rows, **_KEYS}.items():
            table.add_row(Text(name, "bold"), Text(text))
        with self._progress.paused():
            out.print(table, soft_wrap=False)

    def show_diff(self, diff: str, *, is_asked_for: bool = False) -> None:
        with self._progress.paused():
            if diff:
                say()
                show_diff(diff, None if is_asked_for else _MOST_DIFF_LINES)

    def show_result(self, result: RunResult) -> None:
        self._progress.answer = ""
        if result.answer:
            self.say(f"\n{result.answer}")
        with self._progress.paused():
            if result.outcome is not Outcome.ANSWERED:
                show_verdict(result.verdict)
            if result.usage.calls:
                say(str(result.usage), "dim")

    def show_applied(self, text: str, tone: Tone) -> None:
        self.say(text, tone)

    def confirm(self, question: str) -> bool:
        if not self._keyboard.is_terminal:
            self.say(f"{question} Only a person at a terminal can say yes, so the answer is no.", "doubt")
            return False
        *above, last = (question if question.endswith("?") else f"{question} Go on?").split("\n")
        for line in above:
            self.say(line)
        return (self._ask(f"{printable(last)} [y/N] ") or "").lower() in reviewing.YES

    def correct_reading(self) -> str | None:
        return reviewing.correction(self._ask, self)

    def review(self, offer: Offer) -> Decision:
        return reviewing.review(offer, self._ask, self)

    def unsaved(self, paths: Sequence[str]) -> list[str]:
        return []

    def _ask(self, prompt: str) -> str | None:
        """None if the user has stopped the turn instead."""
        self._questions.put((prompt, answer := Future[str | None]()))
        return answer.result()

    def _put_to_user(self, prompt: str, answer: Future[str | None]) -> None:
        text = None
        try:
            with self._progress.paused(), suppress(EOFError):
                self._ring_if_long()
                text = self._keyboard.answer(prompt)
        except KeyboardInterrupt:
            self._worker.interrupt()  # before the turn can go on
        finally:
            self._quiet_since = time.monotonic()
            answer.set_result(text)

    def _ring_if_long(self) -> None:
        if time.monotonic() - self._quiet_since > _LONG_TURN_SECONDS:
            out.bell()

    def _has_model(self) -> bool:
        settings = load_settings(self._session.project(), self._session.flags)
        return bool(settings.model or settings.base_url)

    def _open_index(self, root: Path) -> None:
        """For completion. The turns keep its database up to date, and the first finds it built."""
        with suppress(ResidentsError, OSError):
            place = Place(root)
            self._index = Index(place.tree, place.index_file, lambda _: None)
