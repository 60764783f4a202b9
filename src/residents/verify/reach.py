"""Which tests and functions run which code in a draft: from traces where there are any, and otherwise by name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from posixpath import dirname

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.wording import mentions
from residents.index.index import Index
from residents.syntax.lexer import line_at
from residents.syntax.outline import Definition, language_of, outline_of
from residents.syntax.symbols import last_part, owner_of
from residents.verify.sources import source_or_file
from residents.verify.targets import runs, uses
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MOST_CALLERS = 100
_MOST_FILES = 40  # for one name


@dataclass(frozen=True)
class Reach:
    tree: Tree
    index: Index
    draft: Draft
    evidence: Evidence = field(default_factory=Evidence)  # of the checks on the draft, with its changed lines watched
    traced: Evidence = field(default_factory=Evidence)
    _callers: dict[str, list[str]] = field(default_factory=dict[str, list[str]])

    def shows(self, test: Result, place: str) -> bool:
        """Whether that test runs this definition or file."""
        path, name = split_place(place)
        if test.kind == "collection":
            inside = (result for result in self.evidence.results.values() if result.path == test.path)
            return any(self.shows(result, place) for result in inside if result.kind == "test")
        kinds = {definition.kind for definition in self.definitions(place)}
        is_traced = path.endswith(".py") and bool(self.traced.results.get(test.id, test).reached)
        if is_traced and "function" in kinds and not is_test(path):
            return runs(test, place, self.traced)
        if self._was_missed(place):
            return False
        if runs(test, place, self.traced) or uses(test, place, self.tree, self.index, self.draft):
            return True
        if not name:
            return any(self.shows(test, f"{path}::{found.name}") for found in self._outline(path)[:_MOST_CALLERS])
        if is_traced:  # no trace shows who reads a value
            return any(runs(test, user, self.traced) for user in self.callers(place))
        return self.leads_to(source_or_file(test, self.tree, self.draft), place)

    def is_run(self, place: str) -> bool:
        """Whether any test runs this definition."""
        if self._lines_in(place, self.evidence.observed.ran.get(split_place(place)[0], ())):
            return True
        passed = (result for result in self.evidence.results.values() if result.status is Status.PASSED)
        files = {result.path for result in passed if result.kind == "test"}
        path, name = split_place(place)
        if (
            owner_of(name)
            and all(found.kind == "variable" for found in self.definitions(place))
            and not self.callers(place)
        ):
            place = f"{path}::{name.partition('.')[0]}"  # no code reads it, so it acts through its class
        return not self._was_missed(place) and any(self.leads_to(self._text(file), place) for file in files)

    def leads_to(self, code: str, place: str) -> bool:
        """Whether the code names this definition, or one that leads to it."""
        names = {name for caller in (place, *self.callers(place)) for name in self._names(caller)}
        return not names.isdisjoint(re.findall(r"[\w$]+", code))

    def callers(self, place: str) -> list[str]:
        """The definitions that name it, those that name them, and so on. Nearest first."""
        if place not in self._callers:
            found = [place]
            for callee in found:
                if len(found) < _MOST_CALLERS:
                    found += [user for user in dict.fromkeys(self.users(callee)) if user not in found]
            self._callers[place] = found[1:]
        return self._callers[place]

    def users(self, place: str) -> Iterator[str]:
        home = split_place(place)[0]
        near = self.index.importers(home)
        for name in self._names(place):
            holders = sorted(self.index.mentions(name), key=lambda p: (p not in near, dirname(p) != dirname(home)))
            edited = (path for path in self.draft.changes if name in self._text(path))
            for path in list(filter(language_of, dict.fromkeys([home, *edited, *holders])))[:_MOST_FILES]:
                text = self._text(path)
                for use in list(re.finditer(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text))[:_MOST_CALLERS]:
                    user = outline_of(path, text).at(line_at(text, use.start()))
                    if user and last_part(user.name) != name:
                        yield f"{path}::{user.name}"

    def definitions(self, place: str) -> list[Definition]:
        path, name = split_place(place)
        return outline_of(path, self._text(path)).find(name) if name else []

    def _names(self, place: str) -> list[str]:
        """A constructor or an operator is used through the name of its class."""
        name = split_place(place)[1]
        is_unspoken = last_part(name).startswith("__") or any(found.is_constructor for found in self.definitions(place))
        return list(filter(None, [last_part(owner_of(name)) if is_unspoken and "." in name else last_part(name)]))

    def _was_missed(self, place: str) -> bool:
        observed, path = self.evidence.observed, split_place(place)[0]
        missed = self._lines_in(place, observed.missed.get(path, ()))
        return bool(missed) and not self._lines_in(place, observed.ran.get(path, ()))

    def _lines_in(self, place: str, lines: Iterable[int]) -> list[int]:
        """A header runs when its file is loaded. Only Python's probe counts it, with its decorators, as a call."""
        functions = [found for found in self.definitions(place) if found.kind == "function"]
        is_python = language_of(split_place(place)[0]) == "python"
        spans = [(found.start if is_python else min(found.body, found.end), found.end) for found in functions]
        return [line for line in lines if any(start <= line <= end for start, end in spans)]

    def _outline(self, path: str) -> tuple[Definition, ...]:
        return outline_of(path, self._text(path)).definitions

    def _text(self, path: str) -> str:
        return source_of(path, self.tree, self.draft) if path else ""


def names_any(code: str, places: Iterable[str]) -> bool:
    return any(mentions(code, last_part(split_place(place)[1])) for place in places if "::" in place)
