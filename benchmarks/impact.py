"""`residents impact` against the references that Jedi finds.

python -m benchmarks.impact PATH/TO/releases.jsonl [--seed N] [--misses]

Symbols are drawn evenly from three releases, and uniformly within each, from what `ast` finds in the package's own
unignored `.py` files: top-level functions, classes and variables, and the methods of top-level classes. Left out are
dunder names, and names of under three letters, for which Jedi searches no other file. Compared are all `.py` files of
the release, tests too, other than the one that defines the symbol. Figures are over all pairs of symbol and file.
"""

import argparse
import ast
import json
import random
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import jedi
from jedi.inference import references

from benchmarks.releases import CACHE, rows_of, unpacked
from residents.episode.objects import write_whole
from residents.index.index import Index
from residents.index.lead import Lead
from residents.workspace.tree import Tree

SYMBOLS = 100
PACKAGE_FOLDERS = {("flask", "2.2.3"): "src", ("requests", "2.23.0"): "requests", ("pytest", "7.1.2"): "src"}


class Symbol(NamedTuple):
    path: str
    name: str
    kind: str
    line: int
    column: int


class Answer(NamedTuple):
    symbol: Symbol
    expected: set[str]
    leads: list[Lead]


def symbols_in(root: Path, file: Path) -> Iterator[Symbol]:
    source = file.read_text(encoding="utf-8")
    lines, path = source.split("\n"), file.relative_to(root).as_posix()
    functions = ast.FunctionDef, ast.AsyncFunctionDef

    def declared(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, kind: str, prefix: str = "") -> Symbol:
        column = lines[node.lineno - 1].index(f" {node.name}", node.col_offset) + 1
        return Symbol(path, prefix + node.name, kind, node.lineno, column)

    for node in ast.parse(source).body:
        if isinstance(node, functions):
            yield declared(node, "function")
        elif isinstance(node, ast.ClassDef):
            yield declared(node, "class")
            yield from (declared(each, "method", f"{node.name}.") for each in node.body if isinstance(each, functions))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from (Symbol(path, t.id, "variable", t.lineno, t.col_offset) for t in targets if type(t) is ast.Name)


def drawn(root: Path, folder: str, count: int, seed: int) -> list[Symbol]:
    files = [root / path for path in Tree(root).files() if path.startswith(f"{folder}/") and path.endswith(".py")]
    found: dict[tuple[str, str], Symbol] = {}
    for each in (each for file in files for each in symbols_in(root, file)):
        found.setdefault((each.path, each.name), each)
    words = {each: each.name.rpartition(".")[2] for each in found.values()}
    return random.Random(seed).sample([each for each, w in words.items() if len(w) > 2 and w[-2:] != "__"], count)


def jedi_files(root: Path, symbol: Symbol) -> set[str]:
    """Jedi is slow, so its answers are kept. It sees the release and the standard library, and nothing installed."""
    cache = CACHE.parent / "jedi" / jedi.__version__ / root.name / symbol.path / f"{symbol.name}-{symbol.line}.json"
    if not cache.exists():
        references._OPENED_FILE_LIMIT = references._PARSED_FILE_LIMIT = sys.maxsize
        project = jedi.Project(root, sys_path=[str(root / "src"), str(root), sysconfig.get_path("stdlib")])
        script = jedi.Script(path=root / symbol.path, project=project, environment=jedi.InterpreterEnvironment())
        files = {name.module_path for name in script.get_references(symbol.line, symbol.column, include_builtins=False)}
        inside = [file.relative_to(root).as_posix() for file in files if file and file.is_relative_to(root)]
        write_whole(cache, json.dumps(sorted(inside)).encode())
    return {path for path in json.loads(cache.read_text()) if path.endswith(".py")} - {symbol.path}


def answers(root: Path, symbols: list[Symbol]) -> Iterator[Answer]:
    with tempfile.TemporaryDirectory() as state, closing(Index(Tree(root), Path(state, "db"), _ignore)) as index:
        for symbol in symbols:
            leads = [lead for lead in index.users(symbol.path, symbol.name) if lead.path.endswith(".py")]
            yield Answer(symbol, jedi_files(root, symbol), leads)


def _ignore(_event: object) -> None:
    pass


def report(label: str, found: list[Answer], *, certain_only: bool = False) -> None:
    pairs = [(each.expected, {lead.path for lead in each.leads if lead.certain or not certain_only}) for each in found]
    both = sum(len(theirs & ours) for theirs, ours in pairs)
    theirs, ours = (sum(map(len, sets)) for sets in zip(*pairs, strict=True))
    print(
        f"{label:<14}{len(found):>4} symbols   recall {both / max(theirs, 1):6.1%} ({both}/{theirs})"
        f"   precision {both / max(ours, 1):6.1%} ({both}/{ours})"
    )


def show_misses(found: list[Answer]) -> None:
    for symbol, expected, leads in found:
        for path in sorted(expected - {lead.path for lead in leads}):
            print(f"missed {symbol.path}::{symbol.name} in {path}")
        for lead in leads:
            if lead.path not in expected:
                print(f"extra  {symbol.path}::{symbol.name} in {lead.path}: {lead.why}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("releases", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--symbols", type=int, default=SYMBOLS)
    parser.add_argument("--misses", action="store_true", help="list each disagreement")
    options = parser.parse_args()
    rows = {(row["package"], row["version"]): row for row in rows_of(options.releases)}
    found: list[Answer] = []
    for place, (release, folder) in enumerate(PACKAGE_FOLDERS.items()):
        root = unpacked(rows[release])
        count = len(range(place, options.symbols, len(PACKAGE_FOLDERS)))
        found += answers(root, drawn(root, folder, count, options.seed))
    if options.misses:
        show_misses(found)
    report("all", found)
    report("certain only", found, certain_only=True)
    report("top level", [each for each in found if each.symbol.kind != "method"])
    for kind in sorted({each.symbol.kind for each in found}):
        report(kind, [each for each in found if each.symbol.kind == kind])


if __name__ == "__main__":
    main()
