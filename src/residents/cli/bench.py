"""The work of `residents bench`."""

import signal
from dataclasses import asdict
from pathlib import Path

from rich import box
from rich.table import Column, Table
from rich.text import Text
from typer import Exit

from residents.bench.report import summary_of
from residents.bench.results import FORMAT, BenchResult, Results
from residents.bench.run import run_bench
from residents.bench.summary import BenchSummary
from residents.bench.tables import preface, tables_of
from residents.bench.tasks import load_tasks
from residents.cli.options import Flags
from residents.cli.plain import printable, say_json
from residents.cli.progress import Progress
from residents.cli.terminal import err, out, report_stop, say
from residents.domain.errors import ResidentsError

_WIDTH_OF_A_FILE = 200


def bench(
    sources: list[Path],
    folder: Path,
    variants: list[str],
    first: int | None,
    only: list[str],
    flags: Flags,
    *,
    reuse: bool,
    as_json: bool,
) -> None:
    results = Results(folder)
    interrupt_on_signals()
    try:
        tasks = load_tasks(sources, first, only)
        run_bench(tasks, variants, flags, results, reuse=reuse, tell=say_result, preparing=Progress())
        summary = summary_of(results, tasks)
    except (ResidentsError, KeyboardInterrupt) as error:
        reason, status = report_stop(error, "The same command goes on from here.")
        if as_json:
            say_json({"error": reason})
        raise Exit(status) from None
    if as_json:
        say_json({"format": FORMAT, **asdict(summary)})
    else:
        show_tables(summary)
        say(f"\nThe report on all tasks in the folder is {folder / 'report.md'}.")


def interrupt_on_signals() -> None:
    """`kill` and a closed terminal act as Ctrl-C does, so the task in hand is cleaned up."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda _number, _frame: signal.raise_signal(signal.SIGINT))


def say_result(result: BenchResult, number: int, total: int) -> None:
    figures = [result.error or result.outcome, f"{result.seconds:.0f} s", str(result.usage)]
    line = f"[{number}/{total}] {result.task}, {result.arm.variant}: {'solved' if result.solved else 'not solved'}"
    say(f"{line} ({', '.join(filter(None, figures))})", "green" if result.solved else "", err)


def show_tables(summary: BenchSummary) -> None:
    if not out.is_terminal:
        out.width = _WIDTH_OF_A_FILE
    say(preface(summary))
    for table in tables_of(summary):
        shown = Table(*(Column(name, overflow="fold") for name in table.head), box=box.SIMPLE_HEAD, show_edge=False)
        for row in table.rows:
            shown.add_row(*(Text(printable(cell)) for cell in row))
        say(f"\n{table.title}", "bold")
        out.print(shown)
