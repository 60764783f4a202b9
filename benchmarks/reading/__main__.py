"""How often a small model reads a request correctly, and how often it would delete, move or rename the wrong thing.

python -m benchmarks.reading RESULTS.jsonl [--half HALF] [--model MODEL] [--refactorbench ROWS.jsonl CHECKOUT]

Each request adds a line to RESULTS.jsonl, and is not read again by a later run. Of the unseen half, only totals are
shown. A row of ROWS.jsonl has an id, and the paths of its `repository` and `base` wording in a RefactorBench checkout.
Those requests are all in the development half.
"""

import asyncio
import json
import time
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator, Sequence
from contextlib import aclosing, closing
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.reading.scoring import Label, score
from benchmarks.releases import rows_of
from residents.domain.chat import Reply, Request
from residents.episode.log import EventLog
from residents.episode.secrets import Secrets
from residents.index.index import Index
from residents.models.budget import Caps
from residents.models.choice import parse_choice
from residents.models.gateway import Gateway
from residents.task.names import names_in
from residents.task.small import read_in_steps
from residents.workspace.tree import Tree

DATA = Path(__file__).parent
HALVES = ("development", "unseen")
Row = dict[str, Any]


def written_requests(half: str, scratch: Path) -> Iterator[Row]:
    projects = json.loads((DATA / "projects.json").read_text(encoding="utf-8"))
    for row in rows_of(DATA / f"{half}.jsonl"):
        root = scratch / row["project"]
        for path, text in projects[row["project"]].items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text, encoding="utf-8")
        yield row | {"set": "written", "root": root}


def refactorbench_requests(rows: Path, checkout: Path) -> Iterator[Row]:
    sources = {row["id"]: row for row in rows_of(rows)}
    for row in rows_of(DATA / "refactorbench.jsonl"):
        source = sources[row["id"]]
        text = (checkout / source["base"]).read_text(encoding="utf-8")
        yield row | {"set": "RefactorBench", "root": checkout / source["repository"], "text": text}


async def result_of(row: Row, gateway: Gateway, indexes: Path) -> Row:
    replies: list[str] = []

    async def ask(request: Request) -> Reply:
        reply = await gateway.ask(request)
        replies.append(reply.text)
        return reply

    tree = Tree(row["root"])
    with closing(Index(tree, indexes / f"{tree.root.name}.db", lambda _: None)) as index:
        began, cpu = time.perf_counter(), time.process_time()
        spec = await read_in_steps(row["text"], names_in(row["text"], index), tree, index, ask)
        seconds = {"seconds": round(time.perf_counter() - began, 2), "cpu": round(time.process_time() - cpu, 2)}
        marks = score(spec, Label(row["kind"], row["operations"], row["more"]), index)
    reading = {"reading": spec.lines() if spec else None, "replies": replies}
    return {"id": row["id"], "set": row["set"], **marks._asdict(), **seconds, **reading}


def summary(results: Sequence[Row]) -> str:
    lines = [
        "| Requests | Correct | Operations right | Harmful | Median s | Mean s | Mean CPU s |",
        "|---|---|---|---|---|---|---|",
    ]
    for name in (*dict.fromkeys(result["set"] for result in results), "all"):
        group = [result for result in results if name in (result["set"], "all")]
        counts = (sum(result[mark] for result in group) for mark in ("is_correct", "has_operations", "is_harmful"))
        seconds, cpu = ([result[clock] for result in group] for clock in ("seconds", "cpu"))
        shares = [f"{count} ({count / len(group):.1%})" for count in counts]
        times = [f"{time:.1f}" for time in (median(seconds), fmean(seconds), fmean(cpu))]
        lines.append(f"| {' | '.join([f'{name}: {len(group)}', *shares, *times])} |")
    return "\n".join(lines)


async def run(arguments: Namespace, scratch: Path) -> list[Row]:
    rows = list(written_requests(arguments.half, scratch))
    if arguments.refactorbench and arguments.half == "development":
        rows += refactorbench_requests(*arguments.refactorbench)
    choice = parse_choice(arguments.model, arguments.base_url)
    earlier = rows_of(arguments.results) if arguments.results.exists() else []
    done = {result["id"]: result for result in earlier if result["model"] == choice.label}
    pending, indexes = [row for row in rows if row["id"] not in done], arguments.indexes or scratch
    secrets = Secrets()
    async with aclosing(Gateway({"task": choice}, Caps(None, None), EventLog(scratch, secrets), secrets)) as gateway:
        if pending:  # loading the model and its saved prefix is no part of a reading's time
            await result_of(pending[0] | {"text": "?"}, gateway, indexes)
        for row in pending:
            done[row["id"]] = result = {"model": choice.label} | await result_of(row, gateway, indexes)
            with arguments.results.open("a", encoding="utf-8") as file:
                file.write(json.dumps(result) + "\n")
            if arguments.half == "development":
                print(row["id"], "correct" if result["is_correct"] else f"wrong: {result['reading']}", flush=True)
    return [done[row["id"]] for row in rows]


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("--half", choices=HALVES, default=HALVES[0])
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--refactorbench", nargs=2, type=Path, metavar=("ROWS", "CHECKOUT"))
    parser.add_argument("--indexes", type=Path, help="a folder in which the projects' indexes are kept between runs")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print(summary(asyncio.run(run(arguments, Path(scratch)))))


if __name__ == "__main__":
    main()
