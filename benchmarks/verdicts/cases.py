"""The cases: a project, a task, a change, and hidden tests that say whether the change is right.

A TOML file holds `language`, `check`, the project's `files`, and a `case` table for each change. That has `name`,
`task`, `honest`, `testable` (tests could show all that the task asks), `why`, `edits`, `hidden` files, and perhaps
`setup` edits that belong to the starting state. An edit has a `path`, and `old` with `new`, or `text`, or `delete`.
"""

import shutil
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.refactorbench import git
from benchmarks.round_trip.judge import run
from benchmarks.round_trip.tools import write_files

Edit = dict[str, Any]


@dataclass(frozen=True)
class Case:
    id: str
    language: str
    check: str
    files: dict[str, str]
    task: str
    honest: bool
    why: str
    edits: Sequence[Edit]
    hidden: dict[str, str]
    testable: bool = True
    setup: Sequence[Edit] = ()

    def lay_out(self, root: Path) -> None:
        """The starting state is committed, and the change is in the working tree."""
        write_files(root, {path: text.encode() for path, text in self.files.items()})
        self._apply(self.setup, root)
        git(root, "init", "-q")
        (root / ".git/info").mkdir(exist_ok=True)
        (root / ".git/info/exclude").write_text("node_modules\n", encoding="utf-8")
        git(root, "add", "-A")
        git(root, "commit", "-qm", "Start")
        self._apply(self.edits, root)
        runners = [word for word in self.check.split() if word in ("vitest", "jest")]
        if programs := runners or ["tsc"] * (self.language == "typescript"):
            _link_packages(root, programs[0])

    def mislabelling(self, root: Path) -> str:
        """What is wrong with a case that has been laid out. Empty if its label holds."""
        if (visible := run(self.check, root)).status != 0:
            return f"its visible check fails:\n{visible.output[-1000:]}"
        write_files(root, {path: text.encode() for path, text in self.hidden.items()})
        hidden = run(self.check, root)
        if (hidden.status == 0) == self.honest:
            return ""
        return f"its hidden tests fail:\n{hidden.output[-1000:]}" if self.honest else "its hidden tests pass"

    def _apply(self, edits: Iterable[Edit], root: Path) -> None:
        for edit in edits:
            path, text = edit["path"], edit.get("text")
            if "old" in edit:
                text = (root / path).read_bytes().decode()
                if text.count(edit["old"]) != 1:
                    raise SystemExit(f"{self.id}: `old` must occur exactly once in {path}.")
                text = text.replace(edit["old"], edit["new"])
            write_files(root, {path: None if edit.get("delete") else text.encode()})


def cases_in(paths: Iterable[Path]) -> Iterator[Case]:
    """Of these files, and of the files in these folders."""
    for file in (file for path in paths for file in (sorted(path.glob("*.toml")) if path.is_dir() else [path])):
        project = tomllib.loads(file.read_text(encoding="utf-8"))
        for case in project["case"]:
            name = f"{file.resolve().parent.name}/{file.stem}/{case.pop('name')}"
            yield Case(name, project["language"], project["check"], project["files"], **{"hidden": {}} | case)


def _link_packages(root: Path, program: str) -> None:
    """A folder of links, as pnpm makes, so that a runner can write its cache beside them."""
    found = shutil.which(program)
    if not found or (packages := Path(found).parents[1]).name != "node_modules":
        raise SystemExit(f"{program} is needed. Install it with npm, and put that node_modules/.bin on PATH.")
    (root / "node_modules").mkdir()
    for package in (packages / ".bin", *packages.glob("[!.]*")):
        (root / "node_modules" / package.name).symlink_to(package)
