"""Choose the commits and their faults. Only git and the projects' own tests decide: nothing is reviewed here.

python -m benchmarks.history.search CHECKOUT...

A commit counts if it changes a line of source code, its tests pass, and its parent's tests load. The most recent
first-parent commits that count are taken. A fault is one changed token in a commit's own lines, such that the code
compiles and the tests still pass. The lists are kept in `commits/`, and a search carries on where it stopped.
"""

import json
import random
import re
import shutil
import subprocess
import tomllib
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise, zip_longest
from pathlib import Path
from typing import Any

from tree_sitter import Node

from benchmarks.refactorbench import git
from benchmarks.releases import CACHE, rows_of
from benchmarks.round_trip.__main__ import git_says, reset
from benchmarks.round_trip.judge import Ran, errors_in, passed_in, run
from residents.domain.paths import is_test
from residents.syntax.languages.known import language_for
from residents.syntax.near_misses import near_misses
from residents.syntax.outline import outline_of

Row = dict[str, Any]
HERE = Path(__file__).parent
WORK = CACHE.with_name("history")
MOST_TRIED = 12
_MOST_COMMITS_READ = 200
_CPU_SECONDS = 30  # a fault may make a loop endless
_SUFFIXES = {"python": ".py", "typescript": ".ts", "go": ".go"}
_NOT_SOURCE = re.compile(r"(docs?|examples?|bench(marks)?|fuzz|scripts|bin)/|setup\.py$|.*\.config\.ts$")
_ONE_TOKEN = ("operator", "number", "name", "text", "negation")
_NOT_LOADED = re.compile(r"error(s)? during collection|Failed Suites|\[(build|setup) failed\]")


@dataclass(frozen=True)
class Project:
    name: str
    root: Path  # a copy of the checkout
    set: str
    repository: str
    head: str
    language: str
    count: int
    check: str
    bail: str
    types: str = ""

    @property
    def listing(self) -> Path:
        return HERE / "commits" / f"{self.name}.jsonl"

    def rows(self) -> list[Row]:
        return rows_of(self.listing) if self.listing.exists() else []

    def save(self, rows: list[Row]) -> None:
        self.listing.parent.mkdir(exist_ok=True)
        partial = self.listing.with_suffix(".partial")
        partial.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        partial.replace(self.listing)


def project_at(checkout: Path, work: Path) -> Project:
    name = checkout.resolve().name
    known = tomllib.loads((HERE / "projects.toml").read_text(encoding="utf-8"))
    if name not in known:
        raise SystemExit(f"{name} is not in projects.toml. Add it, or name the folder as one of: {', '.join(known)}.")
    if not (root := work / name).exists():
        shutil.copytree(checkout, partial := root.with_suffix(".partial"), symlinks=True, dirs_exist_ok=True)
        (partial / ".git/info").mkdir(exist_ok=True)
        # Older commits may not ignore today's folders.
        (partial / ".git/info/exclude").write_text("/.venv\n/node_modules\n.*_cache\n__pycache__\n", encoding="utf-8")
        partial.rename(root)
    return Project(name, root, **known[name])


def _syntax(path: str, text: str) -> Node:
    language = language_for(path)
    assert language
    return language.grammar_for(text).parse(text)


def code_lines(path: str, text: str) -> set[int]:
    """The lines that hold more than comments, docstrings and the release's number."""

    def leaves(node: Node) -> Iterator[Node]:
        if node.is_extra or (node.type == "expression_statement" and node.children[0].type == "string"):
            return
        if node.type == "assignment" and node.children[0].text == b"__version__":
            return
        yield from chain.from_iterable(map(leaves, node.children)) if node.children else [node]

    found = leaves(_syntax(path, text))
    return {row + 1 for leaf in found if leaf.text.strip() for row in (leaf.start_point.row, leaf.end_point.row)}


def text_at(root: Path, commit: str, path: str) -> str:
    return subprocess.check_output(["git", "show", f"{commit}:{path}"], cwd=root).decode(errors="replace")


def gained_lines(project: Project, old: str, new: str) -> dict[str, set[int]]:
    """The lines of source code that `new` has and `old` lacks, by path."""
    diff = git_says(project.root, "diff", "-U0", "-M", "--no-prefix", old, new, "--", f"*{_SUFFIXES[project.language]}")
    gained: dict[str, set[int]] = {}
    for part in re.split(r"^\+\+\+ ", diff, flags=re.MULTILINE)[1:]:
        path = part.partition("\n")[0]
        if path != "/dev/null" and not is_test(path) and not _NOT_SOURCE.match(path):
            hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", part, flags=re.MULTILINE)
            lines = {int(first) + step for first, count in hunks for step in range(int(count or 1))}
            gained[path] = lines & code_lines(path, text_at(project.root, new, path))
    return {path: lines for path, lines in gained.items() if lines}


@cache
def tests_at(project: Project, commit: str) -> Ran:
    reset(project.root, commit)
    return run(project.check, project.root)


def choose_commits(project: Project) -> None:
    rows = project.rows()
    line = git_says(project.root, "rev-list", "--first-parent", project.head).split()[: _MOST_COMMITS_READ + 1]
    for commit, parent in pairwise(line):
        if sum("skipped" not in row for row in rows) >= project.count:
            return
        if any(row["commit"] == commit for row in rows):
            continue
        if not gained_lines(project, parent, commit) and not gained_lines(project, commit, parent):
            continue
        row = {"commit": commit}
        if (tests := tests_at(project, commit)).status != 0 or not passed_in(tests.output):
            row["skipped"] = "its tests do not pass"
        elif not passed_in(output := tests_at(project, parent).output) or _NOT_LOADED.search(output):
            row["skipped"] = "its parent's tests do not load"
        project.save(rows := [*rows, row])
        print(project.name, row, flush=True)


def candidates(project: Project, commit: str) -> list[Row]:
    """In a seeded order. Kinds take turns, since changes of a name would outnumber the rest."""
    kinds: dict[str, list[Row]] = defaultdict(list)
    chance = random.Random(commit)
    changed = [(path, line) for path, lines in gained_lines(project, f"{commit}^", commit).items() for line in lines]
    for path, line in chance.sample(sorted(changed), min(len(changed), 4 * MOST_TRIED)):
        text = text_at(project.root, commit, path)
        syntax = _syntax(path, text)
        around = [item.start for item in outline_of(path, text).definitions if item.start <= line <= item.end]
        for miss in near_misses(path, text, max(around, default=line), range(line, line + 1)):
            old = text[miss.start : miss.end]
            if miss.kind in _ONE_TOKEN and "\n" not in old and not _names_parameter(syntax, text, miss.start):
                column = miss.start - text.rfind("\n", 0, miss.start)
                kinds[miss.kind].append({"path": path, "line": line, "column": column, "old": old, "new": miss.text})
    groups = [chance.sample(group, len(group)) for _, group in sorted(kinds.items())]
    chance.shuffle(groups)
    return [fault for fault in chain.from_iterable(zip_longest(*groups)) if fault]


def _names_parameter(syntax: Node, text: str, start: int) -> bool:
    """Another name there survives only where the parameter is unused, which is no fault."""
    offset = len(text[:start].encode())
    node = syntax.descendant_for_byte_range(offset, offset + 1)
    return (
        node.type == "identifier"
        and "parameter" in node.parent.type
        and node != node.parent.child_by_field_name("value")
    )


def plant(root: Path, fault: Row) -> None:
    file, start = root / fault["path"], fault["column"] - 1
    lines = file.read_bytes().decode().split("\n")
    line = lines[fault["line"] - 1]
    assert line.startswith(fault["old"], start), f"{fault} does not fit the file"
    lines[fault["line"] - 1] = line[:start] + fault["new"] + line[start + len(fault["old"]) :]
    file.write_bytes("\n".join(lines).encode())


def find_fault(project: Project, commit: str) -> Row:
    root, tried = project.root, 0
    for fault in candidates(project, commit):
        if tried == MOST_TRIED:
            break
        reset(root, commit)
        plant(root, fault)
        if not _parses(root / fault["path"]):
            continue
        tried += 1
        if run(f"ulimit -t {_CPU_SECONDS}; {project.check} {project.bail}", root).status != 0:
            continue
        if errors := errors_in(run(project.types, root).output):
            git(root, "checkout", "--", fault["path"])
            errors -= errors_in(run(project.types, root).output)
        if not errors:
            return {"tried": tried, "fault": fault}
    return {"tried": tried, "fault": None}


def _parses(file: Path) -> bool:
    text = file.read_text(encoding="utf-8")
    if file.suffix != ".py":
        return not _syntax(file.name, text).has_error
    try:
        compile(text, file.name, "exec")
    except SyntaxError:
        return False
    return True


def seed_faults(project: Project) -> None:
    for row in (rows := project.rows()):
        if "skipped" not in row and "fault" not in row:
            row |= find_fault(project, row["commit"])
            project.save(rows)
            print(project.name, row, flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, default=WORK / "search")
    given = parser.parse_args()
    projects = [project_at(checkout, given.work.resolve()) for checkout in given.checkouts]
    for step in (choose_commits, seed_faults):
        for project in projects:
            step(project)


if __name__ == "__main__":
    main()
