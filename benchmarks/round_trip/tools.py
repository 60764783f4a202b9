"""Residents as a tool of the benchmark: the real command, or its engine alone."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.round_trip.generator import Exercise
from benchmarks.round_trip.judge import run
from residents.domain.errors import ResidentsError
from residents.domain.operation import parse_operation
from residents.index.index import Index
from residents.refactoring.engine import refactor
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


class RefusedError(Exception):
    """A tool declines an operation, and says why."""


def write_files(root: Path, files: dict[str, bytes | None]) -> None:
    """None removes a file, and the folders that this leaves empty."""
    for path, data in files.items():
        file = root / path
        if data is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            continue
        file.unlink()
        while not any((file := file.parent).iterdir()):
            file.rmdir()


def by_command(exercise: Exercise, root: Path, state: Path, check: str, flags: Sequence[str]) -> dict[str, Any]:
    command = [sys.executable, "-m", "residents", "refactor", "--json", "--yes", "--no-memory", "--check", check]
    output = run([*command, *flags, "--", exercise.line], root, RESIDENTS_HOME=str(state)).output
    try:
        result = json.JSONDecoder().raw_decode(output, f"\n{output}".index("\n{"))[0]
    except ValueError:
        return {"outcome": "error", "cause": output[-600:]}
    cause = "" if result.get("applied") else result.get("reason") or result.get("error") or ""
    findings = result.get("findings", ())
    doubts = {finding["path"]: finding["text"] for finding in findings if finding["rule"] == "doubtful-place"}
    reported = {"outcome": result.get("outcome"), "reason": str(result.get("reason"))[:400], "doubts": doubts}
    return reported | {"cause": cause, "output": output}


def by_engine(exercise: Exercise, root: Path, state: Path) -> dict[str, Any]:
    with _opened(root, state) as (tree, index):
        done = _refactored(exercise.line, tree, index, Draft())
        result: dict[str, Any] = {"doubts": done.doubts}
        if exercise.inverse:
            try:
                result["restored"] = not _refactored(exercise.inverse, tree, index, done.draft).draft
            except RefusedError:
                result["restored"] = False
    changes = done.draft.changes
    write_files(root, {path: change.after and change.after.data for path, change in changes.items()})
    for path, change in changes.items():
        if change.after:
            (root / path).chmod(change.after.mode)
    return result


@contextmanager
def _opened(root: Path, state: Path) -> Iterator[tuple[Tree, Index]]:
    state.mkdir(parents=True, exist_ok=True)
    with closing(Index(tree := Tree(root), state / "index.db", lambda _event: None)) as index:
        yield tree, index


def _refactored(line: str, tree: Tree, index: Index, draft: Draft) -> Any:
    if not (operation := parse_operation(line)):
        raise RefusedError("It is not an operation.")
    try:
        return refactor([operation], tree, index, draft)
    except ResidentsError as error:
        raise RefusedError(str(error)) from error
