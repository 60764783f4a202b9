"""The report that is kept beside the results."""

import re
from collections.abc import Iterable

from residents.bench.plot import plot_of
from residents.bench.results import Results
from residents.bench.summary import BenchSummary, summarise
from residents.bench.tables import Table, preface, tables_of
from residents.bench.tasks import BenchTask
from residents.episode.objects import write_whole

_MARKUP = re.compile(r"[\\`*_|<>&~$!#]|\](?=\()")


def write_report(results: Results, tasks: Iterable[BenchTask]) -> None:
    """The report covers every result in the folder, not only those of `tasks`."""
    summary = summarise(results.current({task.id: task.digest for task in tasks}))
    parts = ["# Bench", _plain(preface(summary)), "![Each arm, with 95% intervals](plot.svg)"]
    write_whole(results.folder / "plot.svg", plot_of(summary).encode())
    write_whole(
        results.folder / "report.md", "\n\n".join([*parts, *map(_markdown, tables_of(summary))]).encode() + b"\n"
    )


def summary_of(results: Results, tasks: Iterable[BenchTask]) -> BenchSummary:
    """Of these tasks alone, under every arm that has run them."""
    digests = {task.id: task.digest for task in tasks}
    return summarise([result for result in results.current(digests) if result.task in digests])


def _markdown(table: Table) -> str:
    rows = [table.head, ["---"] * len(table.head), *table.rows]
    return "\n".join([f"## {_plain(table.title)}\n", *(f"| {' | '.join(map(_plain, row))} |" for row in rows)])


def _plain(text: str) -> str:
    return _MARKUP.sub(lambda found: f"\\{found[0]}", " ".join(text.split()))
