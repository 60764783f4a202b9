"""Files of tasks, and what a batch makes of them."""

import json

from tests.support.scenario import COMMAND, UNITTEST


def write_tasks(folder, rows):
    """A row that is text stays as it is. The others get a check and the file to start from."""
    known = {"check": UNITTEST, "files": "calc.py"}
    lines = (row if isinstance(row, str) else json.dumps(known | row) for row in rows)
    (folder / "tasks.jsonl").write_text("\n".join(lines) + "\n")


def batch_words(folder, server, *flags):
    model = ["--model", "scripted", "--base-url", server.url]
    return ["batch", str(folder / "tasks.jsonl"), "--out", str(folder / "out"), *model, *map(str, flags)]


def batch_command(folder, server, *flags):
    return [*COMMAND, *batch_words(folder, server, *flags)]


def results_in(folder, name="results.jsonl"):
    path = folder / "out" / name
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
