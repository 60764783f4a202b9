"""Time the rename of a name that about 100 files of Django use: beside rope, and on ten times the files.

python -m benchmarks.rename_speed CHECKOUT [--place PATH::NAME] [--copies 10] [--runs N]

Both tools work out the edits and write nothing, and no check runs. Each of Residents' runs is a new process with a warm
index, and its time includes bringing the index up to date. rope keeps what it parsed in memory alone, so it is timed
twice: on a project just opened, and warm, on one that has already made the same rename. The larger tree has each top
folder ten times. The copies still import the original, so ten times as many files use the name.
"""

import multiprocessing
import shutil
import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.index_speed import committed
from benchmarks.round_trip.peers import located, text_before
from residents.domain.operation import Operation
from residents.index.index import Index
from residents.refactoring.engine import refactor
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

PLACE = "django/core/exceptions.py::ImproperlyConfigured"
NEW_NAME = "RenamedForTheBenchmark"


class Timing(NamedTuple):
    wall: float
    cpu: float
    files: int


def timed(rename: Callable[[], int]) -> Timing:
    wall, cpu = time.perf_counter(), time.process_time()
    files = rename()
    return Timing(time.perf_counter() - wall, time.process_time() - cpu, files)


def engine_timing(root: Path, place: str) -> Timing:
    def rename() -> int:
        with closing(Index(tree := Tree(root), root.with_suffix(".db"), lambda _event: None)) as index:
            return len(refactor([Operation("rename", (place,), NEW_NAME)], tree, index, Draft()).draft.paths)

    return timed(rename)


def engine_timings(root: Path, place: str, runs: int) -> list[Timing]:
    """The first run makes the index, and is left out."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        return [pool.submit(engine_timing, root, place).result() for _ in range(runs + 1)][1:]


def rope_timings(root: Path, place: str, runs: int) -> list[Timing]:
    """The first is cold."""
    from rope.base.project import Project
    from rope.refactor.rename import Rename

    item, name = located(place, root)
    with closing(Project(str(root), ropefolder=None, ignore_syntax_errors=True)) as project:
        subject = project.get_resource(item.module.path), len(text_before(item, name.start_byte))

        def rename() -> int:
            return len(Rename(project, *subject).get_changes(NEW_NAME).changes)

        return [timed(rename) for _ in range(runs + 1)]


def copied(checkout: Path, root: Path, copies: int) -> Path:
    ignore = shutil.ignore_patterns(".git", ".venv", "__pycache__")
    shutil.copytree(checkout, root, symlinks=True, ignore=ignore)
    for folder in [folder for folder in root.iterdir() if folder.is_dir()]:
        for number in range(1, copies):
            shutil.copytree(folder, f"{folder}{number}", symlinks=True)
    return committed(root)


def reported(label: str, timings: list[Timing]) -> float:
    wall, cpu, files = map(median, zip(*timings, strict=True))
    print(f"{label:<24}{wall:7.2f} s{cpu:7.2f} CPU s{files:6.0f} files edited", flush=True)
    return wall


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--place", default=PLACE)
    parser.add_argument("--copies", type=int, default=10, help="in the larger tree; 1 leaves it out")
    parser.add_argument("--runs", type=int, default=3, help="the median is reported")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        root = copied(given.checkout, Path(scratch, "once"), 1)
        ours = reported("Residents", engine_timings(root, given.place, given.runs))
        first, *later = rope_timings(root, given.place, given.runs)
        for label, timings in {"rope, its first rename": [first], "rope, warm": later}.items():
            print(f"{'':<24}Residents is {reported(label, timings) / ours:.1f} times as fast.", flush=True)
        if given.copies > 1:
            root = copied(given.checkout, Path(scratch, "larger"), given.copies)
            larger = reported(f"Residents, {given.copies} copies", engine_timings(root, given.place, given.runs))
            print(f"{given.copies} times the files take {larger / ours:.1f} times as long.")


if __name__ == "__main__":
    main()
