"""Plain look-ups in an indexed tree."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from residents.episode.events import Event
from residents.index.graph import Graph
from residents.index.importers import Importers
from residents.index.records import read_text
from residents.index.store import Store
from residents.index.terms import all_of, any_of
from residents.syntax.outline import outline_of
from residents.syntax.symbols import Definition, Kind, Outline, last_part
from residents.workspace.text import is_unicode
from residents.workspace.tree import Tree

_MATCHES = 400
_RANKED = "SELECT rowid, -bm25({0}_text) AS score FROM {0}_text WHERE {0}_text MATCH ? ORDER BY 2 DESC LIMIT ?"
_OF_FILES = "SELECT path, '', score FROM ({}) r JOIN files ON id = r.rowid"
_OF_DEFINITIONS = (
    "SELECT path, name, score FROM ({}) r JOIN definitions d ON d.id = r.rowid JOIN files f ON f.id = file"
)


class Symbol(NamedTuple):
    path: str
    name: str
    kind: Kind


class Match(NamedTuple):
    path: str
    definition: str
    score: float


class Facts:
    """The database says where to look. Text and line numbers come from the disk, or from before a rewind."""

    def __init__(self, tree: Tree, database: Path, notify: Callable[[Event], None]) -> None:
        paths = tree.files()
        self.root = tree.root
        self.paths = frozenset(paths)
        self._tree = tree
        rewound = {path: data for path in tree.rewound.changes if (data := self._rewound(path)) is not None}
        self._store = Store(database, tree.root, paths, rewound, notify)
        self.graph = Graph(self._store, self.paths, self.text)
        self._importers = Importers(self._store, self.graph)

    def close(self) -> None:
        self._store.close()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        """Any query of the tables in `store`."""
        return self._store.rows(sql, *parameters)

    def text(self, path: str) -> str:
        return read_text(self.root, path, self._rewound(path)) if path in self.paths else ""

    def outline(self, path: str) -> Outline:
        return outline_of(path, self.text(path))

    def symbols(self, name: str) -> list[Symbol]:
        """The definitions whose qualified name is `name`, or ends with it."""
        sql = "SELECT path, name, kind FROM definitions JOIN files f ON f.id = file WHERE last = ? ORDER BY path, name"
        rows = self._store.rows(sql, last_part(name)) if is_unicode(name) else []
        return [Symbol(*row) for row in rows if f".{row[1]}".endswith(f".{name}")]

    def definers(self, name: str) -> list[tuple[str, Definition]]:
        """One for each definition of that name. Those whose whole name it is come first."""
        symbols = sorted(self.symbols(name), key=lambda symbol: symbol.name != name)
        return [(s.path, d) for s in symbols for d in self.outline(s.path).definitions if d.name == s.name]

    def imports(self, path: str) -> set[str]:
        """The files that it imports, and those where the imported names are really defined."""
        return set(self.graph.imports(path))

    def importers(self, path: str) -> set[str]:
        return set(self._importers.of(path))

    def module_name(self, path: str) -> str:
        """How others import it, also for a path that does not exist yet. Empty for what is no module."""
        modules = self.graph.modules(path)
        return modules.name_of(path) if modules else ""

    def mentions(self, name: str) -> list[str]:
        """The files of any kind that hold that exact word."""
        if not name.strip():
            return []
        sql = "SELECT path FROM file_text JOIN files ON id = file_text.rowid WHERE file_text MATCH ?"
        query = all_of(name)
        candidates = [path for (path,) in self._store.rows(sql, query)] if query else self.paths
        word = re.compile(rf"{re.escape(name)}(?!\w)(?<!\w{re.escape(name)})")
        return sorted(path for path in candidates if word.search(self.text(path)))

    def search(self, within: Literal["file", "path", "definition"], text: str) -> list[Match]:
        """By BM25, best first. Any text is a query."""
        sql = (_OF_DEFINITIONS if within == "definition" else _OF_FILES).format(_RANKED.format(within))
        query = any_of(text)
        return (
            [Match(*row) for row in self._store.rows(f"{sql} ORDER BY 3 DESC, 1, 2", query, _MATCHES)] if query else []
        )

    def files_called(self, name: str) -> list[str]:
        return sorted(self._by_name.get(name, []))

    def _rewound(self, path: str) -> bytes | None:
        change = self._tree.rewound.changes.get(path)
        return change.before.data if change and change.before and path in self.paths else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for path in self.paths:
            found[path.rpartition("/")[2]].append(path)
        return found
