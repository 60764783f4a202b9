"""The functions that a task describes and does not name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from residents.domain.paths import is_test
from residents.index.index import Index
from residents.index.terms import keywords_of, terms_of
from residents.syntax.outline import lines_of
from residents.syntax.symbols import last_part

Place = tuple[str, str]  # a path, and a definition in it

_EMPTY_WORDS = "add make use return update both code value new there instead take read same function file call all py"
_MOST_FILES = 40
_MOST_PLACES = 8
_LEAST_TOKENS_OF_A_COPY = 8


@dataclass(frozen=True)
class _Candidate:
    place: Place
    code: str
    shared: int  # words of the task
    is_named: bool  # each part of its name is one of them


class Descriptions:
    def __init__(self, text: str, index: Index, anchors: Collection[str], helpers: Collection[str]) -> None:
        """`anchors` are literals and keys that mark the code; `helpers` are functions that the task only uses."""
        self._anchors, self._index = anchors, index
        words = stems_of(re.sub(r"\S+\.\w{2,4}\b", "", text)) - stems_of(" ".join([*anchors, _EMPTY_WORDS]))
        paths = sorted(
            {match.path for within in ("file", "path") for match in index.search(within, text)[:_MOST_FILES]}
        )
        found = (one for path in paths if not is_test(path) for one in _candidates(path, index, words))
        self._candidates = sorted(found, key=lambda one: -one.shared)
        self._candidates = [one for one in self._candidates if last_part(one.place[1]) not in helpers]

    def by_anchor(self) -> list[Place]:
        """A plain number or word counts only beside another word of the task."""
        return [
            one.place
            for one in self._candidates
            if any(holds(one.code, anchor) and (one.shared or "_" in anchor) for anchor in self._anchors)
        ][:_MOST_PLACES]

    def by_words(self) -> list[Place]:
        named = [one.place for one in self._candidates if one.is_named]
        return named[:_MOST_PLACES] or [one.place for one in self._candidates[:2] if one.shared > 1]

    def registries(self, module: str) -> list[Place]:
        """The tables elsewhere that list this module."""
        index, stem = self._index, module.rpartition("/")[2].partition(".")[0]
        users = [path for path in sorted(index.importers(module)) if not is_test(path)]
        tables = [(path, one) for path in users for one in index.outline(path).definitions if one.kind == "variable"]
        return [(path, one.name) for path, one in tables if holds(lines_of(index.text(path), one), stem)]

    def copies(self) -> dict[Place, list[str]]:
        """The functions that share the most code, names aside, each with its lines of that code."""
        holders: dict[str, dict[_Candidate, str]] = defaultdict(dict)
        for one in self._candidates:
            for line in one.code.split("\n") if one.shared else ():
                shape = re.sub(r"[A-Za-z_][\w.]*", "_", re.sub(r"^\s*(?:return|[\w.]+ =) ", "", line.strip()))
                holders[" ".join(re.findall(r"\w+|\S", shape))][one] = line.strip()
        groups: dict[frozenset[_Candidate], list[str]] = defaultdict(list)
        for shape in (shape for shape in holders if len(holders[shape]) > 1):
            groups[frozenset(holders[shape])].append(shape)
        sizes = {group: len(" ".join(shapes).split()) for group, shapes in groups.items()}
        best = max(sizes, key=lambda group: sizes[group] * min(one.shared for one in group), default=None)
        if not best or sizes[best] < _LEAST_TOKENS_OF_A_COPY:
            return {}
        return {one.place: [holders[shape][one] for shape in groups[best]] for one in self._candidates if one in best}


def holds(code: str, anchor: str) -> bool:
    """A number is not held by a longer one."""
    return re.search(rf"(?<!\w)(?<!\d\.){re.escape(anchor)}(?!\w|\.\d)", code) is not None


def _candidates(path: str, index: Index, words: set[str]) -> Iterator[_Candidate]:
    lines, stem = index.text(path).split("\n"), path.rpartition("/")[2].partition(".")[0]
    for one in (one for one in index.outline(path).definitions if one.kind == "function"):
        shared = words & stems_of(" ".join([stem, one.name, *lines[one.start - 1 : one.end]]))
        name = stems_of(last_part(one.name))
        code = "\n".join(lines[one.body - 1 : one.end])
        yield _Candidate((path, one.name), code, len(shared), bool(name) and name <= words)


def stems_of(text: str) -> set[str]:
    return {term for word in keywords_of(text) for term in terms_of(word)[: -1 if "_" in word else None]}
