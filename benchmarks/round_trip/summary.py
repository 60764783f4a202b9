"""The share of operations that were carried out and left the project green, by project, kind and tool.

python -m benchmarks.round_trip.summary FILE... [--beside TOOL]
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.releases import rows_of

Row = dict[str, Any]


def _operation(row: Row) -> tuple[object, ...]:
    return row["project"], row["seed"], row["number"]


def table(rows: Sequence[Row], key: str) -> Iterator[str]:
    tools = sorted({row["tool"] for row in rows})
    yield f"{key:<24}" + "".join(f"{tool:>11}" for tool in tools)
    for value in sorted({row[key] for row in rows}):
        cells = [[row["result"] for row in rows if (row[key], row["tool"]) == (value, tool)] for tool in tools]
        shares = [f"{cell.count('green')}/{len(cell)}" if cell else "" for cell in cells]
        yield f"{value:<24}" + "".join(f"{share:>11}" for share in shares)


def totals(rows: Sequence[Row]) -> Iterator[str]:
    for tool in sorted({row["tool"] for row in rows}):
        own = [row for row in rows if row["tool"] == tool]
        counts = Counter(row["result"] for row in own)
        parts = [f"{counts['green']} of {len(own)} green ({counts.pop('green', 0) / len(own):.1%})"]
        parts += [f"{count} {result}" for result, count in sorted(counts.items())]
        if verified := [row["result"] for row in own if row.get("outcome") == "autonomous_verified_success"]:
            parts.append(f"{len(verified)} reported as verified, {verified.count('broken')} of them broken")
        if restored := [row["restored"] for row in own if "restored" in row]:
            parts.append(f"{sum(restored)} of {len(restored)} inverses restore every byte")
        yield f"{tool}: {', '.join(parts)}, median {median(row['seconds'] for row in own):.2f} s"


def summary(rows: Sequence[Row], beside: str = "") -> Iterator[str]:
    """The last line for an operation and a tool counts."""
    rows = list({(*_operation(row), row["tool"]): row for row in rows}.values())
    shared = {_operation(row) for row in rows if row["tool"] == beside or not beside}
    for name in sorted({row["set"] for row in rows}):
        part = [row for row in rows if row["set"] == name and _operation(row) in shared]
        yield from (f"{name.title()} projects", "", *table(part, "project"), "", *table(part, "kind"), "")
        yield from (*totals(part), "")


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--beside", default="", metavar="TOOL", help="only the operations that this tool was given")
    given = parser.parse_args()
    print(*summary([row for file in given.files for row in rows_of(file)], given.beside), sep="\n")


if __name__ == "__main__":
    main()
