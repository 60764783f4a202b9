"""Time checkpoints, `residents runs` and the report. Every figure is a median.

python -m benchmarks.evidence checkpoint RELEASES.jsonl   a clean Django 4.2, beside `git status`
python -m benchmarks.evidence runs                        with 10 runs stored, and with 10,000
python -m benchmarks.evidence report [--out FILE]         a run with 200 residents, opened in Chromium
"""

import os
import shutil
import statistics
import subprocess
import time
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import scale
from benchmarks.releases import rows_of, unpacked
from residents.app.history.cleanup import size_of
from residents.app.project import Project
from tests.support import episodes
from tests.support.projects import git, repository
from tests.support.scenario import COMMAND, block, play

_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def milliseconds(work: Callable[[], object], times: int = 9) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return (time.perf_counter() - began) * 1000

    return statistics.median(once() for _ in range(times))


def command(root: Path, *words: str) -> Callable[[], object]:
    return lambda: subprocess.run([*COMMAND, *words, "--repo", root], check=True, capture_output=True)


def checkpoint(root: Path, given: Namespace) -> None:
    (django,) = (row for row in rows_of(given.file) if (row["package"], row["version"]) == ("django", "4.2"))
    repository(Path(shutil.copytree(unpacked(django), root)), {})
    time.sleep(1)  # git reads again every file that is as new as its index
    git(root, "status")
    project = Project(root)
    status, made = milliseconds(lambda: git(root, "status"), 21), milliseconds(project.checkpoints.create, 21)
    print(f"git status {status:.0f} ms; a checkpoint {made:.0f} ms ({made / status:.1f} times)")
    print(f"It holds {len(project.checkpoints.find(None).files)} files, in {size_of(project.folder) // 21} bytes")
    print(f"The whole command: {milliseconds(command(root, 'checkpoint', 'create')):.0f} ms")


def runs(root: Path, _: Namespace) -> None:
    run = episodes.verified(root).run
    first = Project(root).log(run).folder
    for start, count in ((1, 10), (10, 10_000)):
        for number in range(start, count):
            shutil.copytree(first, first.with_name(f"20260101-000000-{number:04x}"), copy_function=shutil.copyfile)
        listing, search = command(root, "runs"), command(root, "runs", "no such words")
        print(f"{count:>6} runs: first {milliseconds(listing, 1):.0f} ms, then {milliseconds(listing):.0f} ms")
        print(f"  a search of all: first {milliseconds(search, 1):.0f} ms, then {milliseconds(search, 3):.0f} ms")


def report(root: Path, given: Namespace) -> None:
    from playwright.sync_api import sync_playwright

    task, edit = scale.CHANGES["signature"]
    files = scale.project(199)
    replies = dict.fromkeys(files, block("    return size() + 1", "    return size(1) + 1")) | {scale.CORE: edit}
    play(repository(root, files), task, replies, files=[scale.CORE], yes=True)
    page = (given.out or root.parent / "report.html").resolve()
    written = milliseconds(command(root, "report", "--out", str(page)), 1)
    with sync_playwright() as playwright:
        browser, times = playwright.chromium.launch(executable_path=shutil.which("chromium")), []
        for _ in range(7):
            tab = browser.new_page()
            tab.goto(page.as_uri())
            times.append(tab.evaluate(_PAINTED))
        print(
            f"{tab.locator('.node').count() - 1} residents, {page.stat().st_size >> 10} KB, written in {written:.0f} ms"
        )
    print(f"Drawn {statistics.median(times):.0f} ms after navigation began (slowest {max(times):.0f} ms)")


def main() -> None:
    parts = {part.__name__: part for part in (checkpoint, runs, report)}
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.environ["RESIDENTS_HOME"] = f"{folder}/home"
        parts[given.part](Path(folder, "project"), given)


if __name__ == "__main__":
    main()
