"""Reading what the user types. Quick to import, so that the prompt comes before all else has loaded."""

import sys
import termios
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from residents.app.session.front import COMMANDS
from residents.cli.plain import printable

LOCAL_COMMANDS = {"exit": ("", "leave, as Ctrl-D does")}


class Keyboard:
    """Both ways of reading raise EOFError and KeyboardInterrupt, as `input` does. Piped lines are read plainly."""

    def __init__(self, history: Path, places: Callable[[str], list[str]], mask: Callable[[str], str]) -> None:
        self.is_terminal = sys.stdin.isatty()
        if self.is_terminal:
            history.touch(0o600)
            output = create_output(always_prefer_tty=True)
            self._answers = PromptSession[str](output=output)
            self._messages = PromptSession[str](
                history=_MaskedHistory(history, mask),
                completer=_Mentions(places),
                complete_in_thread=True,
                key_bindings=_new_line_keys(),
                prompt_continuation="  ",
                reserve_space_for_menu=6,
                output=output,
            )

    def message(self, prompt: str) -> str:
        return self._messages.prompt([("bold", prompt)]) if self.is_terminal else _piped_line(prompt)

    def answer(self, prompt: str) -> str:
        """What was typed before the question was seen does not answer it."""
        if not self.is_terminal:
            return _piped_line(prompt).strip()
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        clear_typeahead(self._answers.input)
        return self._answers.prompt([("bold", prompt)]).strip()

    def end(self) -> None:
        """From any thread: the message that is being typed ends as at Ctrl-D."""
        if self.is_terminal and (loop := (app := self._messages.app).loop):
            loop.call_soon_threadsafe(lambda: app.is_done or app.exit(exception=EOFError))


class _MaskedHistory(FileHistory):
    def __init__(self, path: Path, mask: Callable[[str], str]) -> None:
        super().__init__(path)
        self._mask = mask

    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):  # the line itself matters more
            super().store_string(self._mask(string))


class _Mentions(Completer):
    def __init__(self, places: Callable[[str], list[str]]) -> None:
        self._places = places

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        if word.startswith("@"):
            yield from (Completion(f"@{place}", -len(word), place) for place in self._places(word[1:]))
        elif word.startswith("/") and word == document.text_before_cursor:
            for name, (_, text) in (COMMANDS | LOCAL_COMMANDS).items():
                if name.startswith(word[1:]):
                    yield Completion(f"/{name}", -len(word), display_meta=text)


def _new_line_keys() -> KeyBindings:
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    keys = KeyBindings()
    keys.add("escape", "enter")(new_line)
    return keys


def _piped_line(prompt: str) -> str:
    if not (line := sys.stdin.buffer.readline().decode(errors="replace")):
        raise EOFError
    print(prompt + printable(line.strip()), flush=True)
    return line
