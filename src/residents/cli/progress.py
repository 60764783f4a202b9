"""A run as it happens: a line for each event and, on a terminal, a live table of the residents."""

import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from types import TracebackType

from rich.console import Group, RenderableType
from rich.filesize import decimal
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from residents.app.result import tally_of
from residents.cli.plain import printable
from residents.cli.terminal import err, is_interactive, say
from residents.domain.addresses import HARNESS
from residents.domain.evidence import CheckRun
from residents.domain.usage import Usage
from residents.domain.verdict import Outcome
from residents.domain.wording import counted, first_line, listed
from residents.episode import events

_MOST_ROWS = 8
_QUIET_PURPOSES = ("re-run", "trace", "candidate", "experiment", "seeded fault")
_SECONDS_BETWEEN_PLAIN_UPDATES = 5


class Progress:
    """A listener of the event log."""

    def __init__(self) -> None:
        self._began = self._last_plain_update = time.monotonic()
        self._working = events.Working("starting")
        self._awake: dict[str, str] = {}
        self._usage = Usage()
        self.answer = ""  # as far as a model has written it
        self._spinner = Spinner("line")
        self._live = self._new_live()

    def __enter__(self) -> "Progress":
        if err.is_terminal:
            self._live.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        self._live.stop()

    def __call__(self, event: events.Event) -> None:
        self._track(event)
        for label, text, style in _lines(event):
            words = Text(printable(text), style)
            for number, line in enumerate(words.wrap(err, max(err.width - 10, 20)) if err.is_terminal else [words]):
                err.print(Text.assemble((f"{'' if number else label:<10}", f"bold {style}".strip()), line))

    def confirm(self, question: str) -> bool:
        if not is_interactive():
            return False
        with self.paused(), suppress(EOFError):
            question = printable(question if question.endswith("?") else f"{question} Go on?")
            return err.input(Text(f"{question} [y/N] ")).strip().lower() in ("y", "yes")
        return False

    def ask(self, question: str) -> str:
        """Empty where there is nobody to ask, or no answer."""
        if not is_interactive():
            return ""
        with self.paused(), suppress(EOFError):
            say(f"\n{question}", "bold", err)
            return err.input(Text("Your answer (Enter to stop): ")).strip()
        return ""

    @contextmanager
    def paused(self) -> Generator[None]:
        was_live = self._live.is_started
        self._live.stop()
        try:
            yield
        finally:
            if was_live:
                self._live = self._new_live()  # the old one would erase as many lines as it last had
                self._live.start()

    def _new_live(self) -> Live:
        return Live(console=err, get_renderable=self._panel, transient=True, refresh_per_second=4)

    def _track(self, event: events.Event) -> None:
        match event:
            case events.Working():
                self._working = event
                is_due = time.monotonic() - self._last_plain_update > _SECONDS_BETWEEN_PLAIN_UPDATES
                if event.total and is_due and not err.is_terminal:
                    self._last_plain_update = time.monotonic()
                    say(f"{'':<10}{event.text}: {_amount(event)}", to=err)
            case events.Woke():
                self._awake = {**self._awake, event.address: first_line(event.objective)}
            case events.Acted():
                self._awake = {address: doing for address, doing in self._awake.items() if address != event.address}
            case events.Called():
                self._usage += event.reply.usage
            case events.Checked() | events.Planned():
                self._working = events.Working("working")
            case _:
                pass

    def _panel(self) -> RenderableType:
        residents = Table.grid(padding=(0, 2))
        residents.add_column(style="cyan", no_wrap=True)
        residents.add_column(style="dim", no_wrap=True, overflow="crop", max_width=max(err.width - 40, 20))
        for address, doing in list(self._awake.items())[:_MOST_ROWS]:
            residents.add_row(Text(f"  {printable(address)}"), Text(printable(doing)))
        working = self._working
        state = (
            f"{counted(len(self._awake), 'resident')} at work"
            if working.text == "working" and self._awake
            else working.text
        )
        cost = f" | {self._usage}" * bool(self._usage.calls)
        self._spinner.text = Text(f"{printable(state)} | {time.monotonic() - self._began:.0f} s{cost}")
        bar = Table.grid(padding=(0, 2))
        if working.done < working.total:
            bar.add_row(ProgressBar(working.total, working.done, width=40), _amount(working))
        answer = Text(printable(self.answer)).wrap(err, err.width)[-max(err.height // 2, 1) :] if self.answer else []
        return Group("", *answer, self._spinner, bar, residents)


def _lines(event: events.Event) -> list[tuple[str, str, str]]:
    """Label, text and style."""
    match event:
        case events.Noted(text, level):
            return [("warning", text, "yellow") if level == "warning" else ("", text, "dim")]
        case events.Checked("new tests", run):
            return [("", f"on the old code, to see which new tests fail there: {_describe_check(run)}", "dim")]
        case events.Checked("old tests", run):
            return [("", f"with the tests as they were: {_describe_check(run)}", "dim")]
        case events.Checked(purpose, run) if purpose not in _QUIET_PURPOSES:
            return [(purpose.rpartition(" ")[2] if "baseline" in purpose else "check", _describe_check(run), "")]
        case events.Interpreted(spec):
            return [("" if number else "reading", line, "") for number, line in enumerate(spec.lines())]
        case events.Targeted(targets) if targets:
            return [("targets", listed(targets, 3), "")]
        case events.Planned(number, plan):
            return [(f"round {number}", listed(plan.recipients, 8) or "no resident is needed", "magenta")]
        case events.Acted(address, summary) if address == HARNESS:
            return [("program", summary, "cyan")]
        case events.Acted(address, summary):
            return [("resident", f"{address}: {summary}", "cyan")]
        case events.Sent(message, refused) if not _is_routine(event):
            text = f"{message.sender} -> {message.recipient}: {first_line(refused or message.text)}"
            return [("not sent", text, "yellow") if refused else ("message", text, "blue")]
        case _:
            return _conclusions(event)


def _conclusions(event: events.Event) -> list[tuple[str, str, str]]:
    match event:
        case events.Looked(address, request):
            return [("looks", f"{address}: {first_line(request)}", "dim")]
        case events.Guarded(_, command, decision, reason, is_approved=False) if decision != "allow":
            return [("refused", f"{first_line(command)}: {reason}", "yellow")]
        case events.Ran(_, command, exit_code):
            return [("shell", f"{first_line(command)} ({'stopped' if exit_code is None else f'exit {exit_code}'})", "")]
        case events.Operated(address, call, state) if state != "sent":
            return [("tool", f"{address}: {first_line(call)} ({state})", "")]
        case events.Steered(address, model, policy, reason, is_escalation=True):
            return [("escalate", f"{address} moves to {model}, under {policy}: {reason}.", "yellow")]
        case events.Steered(address, model, policy, reason):
            return [("policy", f"{address or model} now works under {policy}: {reason}.", "yellow")]
        case events.Judged(_, verdict):
            return [
                ("verdict", verdict.reason, "red" if verdict.outcome in (Outcome.FAILED, Outcome.UNSAFE) else "green")
            ]
        case events.Diagnosed(diagnosis):
            return [("diagnosis", first_line(diagnosis.cause, 240), "")]
        case _:
            return []


def _is_routine(sent: events.Sent) -> bool:
    """There may be hundreds, and one line has told of them all."""
    return sent.message.sender == HARNESS or (sent.message.kind == "interface" and "--max-residents" in sent.refused)


def _describe_check(run: CheckRun) -> str:
    return f"{tally_of(run)} ({run.seconds:.1f} s): {first_line(run.command, 80)}"


def _amount(working: events.Working) -> str:
    if working.unit == "bytes":
        return f"{decimal(working.done)} of {decimal(working.total)}"
    return f"{working.done:,} of {working.total:,} files"
