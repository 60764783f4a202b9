"""Who uses a symbol or a file: code, tests, mock targets, configuration and docs."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from os.path import commonpath
from pathlib import PurePosixPath
from typing import NamedTuple

from residents.domain.paths import is_document, is_test
from residents.index.facts import Facts
from residents.index.graph import ImportBinding
from residents.index.lead import Lead
from residents.index.members import MemberMatcher
from residents.index.terms import parts_of, words_of
from residents.index.uses import are_same_language, is_by_name, lineage, resolved, same_elsewhere
from residents.syntax.languages.language import Edge
from residents.syntax.lexer import line_at
from residents.syntax.outline import language_of, references_of
from residents.syntax.symbols import Reference, last_part, owner_of

_NAME = re.compile(r"[\w.]+")
_DOTTED = re.compile(r"(?<![\w./-])[^\W\d]\w*+(?:[.:]\w++)*+")
_QUOTED_DOTTED = re.compile(r"""(?<=["'`~])[^\W\d]\w*+(?:[.:]\w++)++""")
_MEMBER_BY_NAME = re.compile(r"""(?:object|attr)\(\s*([\w.]++),\s*["'](\w+)["']""")  # patch.object, setattr, getattr
_FIXTURE = re.compile(r"@(\w+\.)?fixture\b")


class _Use(NamedTuple):
    why: str
    line: int
    certain: bool = True


def users_of(facts: Facts, path: str, symbol: str, most: int | None) -> list[Lead]:
    definitions = facts.outline(path).find(symbol)
    if len({definition.name for definition in definitions}) == 1:
        symbol = owner_of(definitions[0].name) if definitions[0].is_constructor else definitions[0].name
    search = _Search(facts, path, symbol, most)
    leads = [lead for user in search.candidates if (lead := search.lead(user))]
    return sorted(leads, key=lambda lead: (not lead.certain, not language_of(lead.path), is_test(lead.path), lead.path))


class _Search:
    def __init__(self, facts: Facts, path: str, symbol: str, most: int | None) -> None:
        self._facts = facts
        self._graph = facts.graph
        self._path = path
        self._symbol = symbol
        self._label = symbol or path
        self._owner = owner_of(symbol)
        self._module = facts.module_name(path)
        self._file_name = path.rpartition("/")[2]
        suffix = PurePosixPath(path).suffix  # a C module is called as its file
        self._word = last_part(symbol) or [self._file_name, *words_of(self._module.removesuffix(suffix))][-1]
        self._twins = same_elsewhere(facts, path, symbol)
        # In Go, a method may lie in another file than its type.
        self._classes = {(edge.path, edge.symbol) for edge in resolved(facts, path, self._owner) if self._owner}
        self._classes |= {(file, self._owner) for file in (path, *self._twins)}
        self._reason_to_guess = cache(MemberMatcher(facts, path, symbol).reason_to_guess)
        self._is_unique = len([symbol for symbol in facts.symbols(self._word) if not is_test(symbol.path)]) <= 1
        self._by_name = is_by_name(facts, path)
        self._words = {self._word} if symbol else self._words_for_file()
        self.candidates = self._nearest(most) if most else self._candidates()
        self._holds_a_word = re.compile("|".join(map(re.escape, self._words))).search

    def _words_for_file(self) -> set[str]:
        tops = [name for name in self._graph.defined(self._path) if self._by_name and not owner_of(name)]
        return {self._word, self._file_name, *tops}

    def _candidates(self) -> list[str]:
        """The files that hold the name, or a name under which another file hands it on."""
        found = set[str]() if self._symbol else self._facts.importers(self._path)
        fresh, searched = set(found), set[str]()
        while fresh or self._words - searched:
            self._words.update(word for user in fresh for word in self._handed_on(user))
            fresh = {user for word in self._words - searched for user in self._facts.mentions(word)} - found
            if "default" in self._words - searched:  # its importers may call it anything
                fresh |= {user for path in [self._path, *found] for user in self._facts.importers(path)} - found
            searched |= self._words
            found |= fresh
        return sorted(found - {self._path})

    def _nearest(self, most: int) -> list[str]:
        """A sample, where reading every user of a common name would take minutes: named like the file, then nearest."""
        found = {user for word in self._words for user in self._facts.mentions(word)} - {self._path}
        found |= set() if self._symbol else self._facts.importers(self._path)
        if len(found) <= most // 2:
            return self._candidates()
        stem = self._file_name.partition(".")[0]
        return sorted(found, key=lambda user: (stem not in user, -len(commonpath([user, self._path])), user))[:most]

    def lead(self, user: str) -> Lead | None:
        text = self._facts.text(user)
        lines = {n: line for n, line in enumerate(text.split("\n"), 1) if self._holds_a_word(line)}
        uses = list(self._written(user, text, lines))
        if self._is_worth_parsing(user, lines.values()):
            uses = [*self._imports(user), *self._references(user, text), *self._overrides(user), *uses]
        uses += [*self._as_fixture(user, text), *self._destructured(user, text)]
        uses[:0] = [_Use(f"also declares {self._label}", n) for n in self._twins.get(user, ())]
        if not uses:
            return None
        best = max(uses, key=lambda use: use.certain)
        outline = self._facts.outline(user)
        around = (outline.at(use.line) for use in sorted(uses, key=lambda use: (not use.certain, use.line)))
        names = tuple(dict.fromkeys(definition.name for definition in around if definition))
        return Lead(user, best.why, names, score=1 if best.certain else 0.5, certain=best.certain)

    def _is_worth_parsing(self, user: str, lines: Iterable[str]) -> bool:
        """Most files that hold a common word have nothing to do with it, and the graph can tell so quickly."""
        if not (is_same_language := are_same_language(self._facts, user, self._path)) or language_of(user) != "python":
            return is_same_language
        names = {name for line in lines for name in _NAME.findall(line) if self._holds_a_word(name)}
        if self._owner:
            return any(f".{self._word}." in f"{name}." for name in [*names, *self._graph.defined(user)])
        return self._path in self._graph.imports(user) or any(self._hits(self._graph.trail(user, n)) for n in names)

    def _handed_on(self, user: str) -> Iterator[str]:
        for binding in self._graph.bindings(user):
            if binding.top_level and binding.name and self._hits(self._graph.trail_of_import(user, binding)):
                if binding.alias == "*":
                    yield from (name for name in self._graph.defined(self._path) if not owner_of(name))
                elif self._symbol or binding.alias in self._facts.outline(user).reexports:
                    yield binding.alias

    def _hits(self, trail: Iterable[Edge]) -> list[Edge]:
        here = (edge for edge in trail if edge.path == self._path or edge.path in self._twins)
        return [edge for edge in here if not self._symbol or f"{edge.symbol}.".startswith(f"{self._symbol}.")]

    def _imports(self, user: str) -> Iterator[_Use]:
        for statement in self._facts.outline(user).imports:
            for imported in statement.names:
                binding = ImportBinding(
                    statement.module, imported.name, imported.alias, statement.top_level, not statement.start
                )
                for edge in self._hits(self._graph.trail_of_import(user, binding)):
                    verb = "uses" if binding.implicit else "imports"
                    yield _Use(f"{verb} {self._label}", statement.start, edge.certain)

    def _references(self, user: str, text: str) -> Iterator[_Use]:
        trails: dict[str, list[Edge]] = {}
        aliases = {b.alias for b in self._graph.bindings(user) if last_part(b.name) in self._words} | self._words
        for reference in references_of(user, text):
            root, *members = reference.name.split(".")
            if self._symbol and aliases.isdisjoint([root, *members]):
                continue
            if reference.name not in trails:
                trails[reference.name] = self._graph.trail(user, reference.name) if root else []
            if hits := self._hits(trails[reference.name]):
                yield _Use(f"uses {self._label}", reference.line, hits[0].certain)
            elif self._owner and self._word in members:
                yield from self._member_use(user, text, reference, trails[reference.name])
            elif self._by_name and not trails[reference.name] and (name := self._namesake(user, reference)):
                yield _Use(f"probably uses {self._label}: it has the name {name}", reference.line, False)

    def _namesake(self, user: str, reference: Reference) -> str:
        """Where imports do not tell, a name means what another file of that language defines under it."""
        parts = reference.name.split(".")
        names = [name for name in parts if name in self._words and not self._has_its_own(user, name)]
        return names[0] if names and (parts[0] or self._owner or reference.on_self) else ""

    def _has_its_own(self, user: str, name: str) -> bool:
        """An `extern` declaration is another file's name."""
        is_declared = re.search(rf"^\s*extern\b[^;{{]*\b{re.escape(name)}\b", self._facts.text(user), re.MULTILINE)
        return name in self._graph.defined(user) and not is_declared

    def _destructured(self, user: str, text: str) -> Iterator[_Use]:
        """JavaScript may load a module whole, and pick the name out of it later."""
        if self._owner or not self._symbol or language_of(user) not in ("javascript", "typescript"):
            return
        word = re.escape(self._word)
        whole = [b.alias for b in self._graph.bindings(user) if not b.name and b.alias not in ("", "*")]
        picks = [rf"\{{[^{{}}]*\b{word}\b[^{{}}]*\}}\s*=\s*{re.escape(alias)}\b(?!\.)" for alias in whole]
        found = re.search("|".join([*picks, rf"\bimport\([^()]*\)\s*\.then\([^;]*?\b{word}\b"]), text)
        if found and self._path in self._graph.imports(user):
            yield _Use(f"probably takes {self._label} from the module", line_at(text, found.start()), False)

    def _member_use(self, user: str, text: str, reference: Reference, trail: list[Edge]) -> Iterator[_Use]:
        receiver = f"{reference.name}.".partition(f".{self._word}.")[0]
        around = self._facts.outline(user).at(reference.line)
        if reference.on_self and not receiver and around:
            if self._derives(user, owner_of(around.name) or around.name):
                yield _Use(f"uses {self._label}, which it inherits", reference.line)
        elif receiver and any(self._derives(e.path, e.symbol) for e in resolved(self._facts, user, receiver)):
            yield _Use(f"uses {self._label} through {receiver}", reference.line)
        elif self._may_be_ours(user, reference.name, trail) and (reason := self._reason_to_guess(user, text)):
            yield _Use(f"probably uses {self._label}: it has .{self._word} and {reason}", reference.line, False)

    def _may_be_ours(self, user: str, name: str, trail: list[Edge]) -> bool:
        """Whether its receiver is a local or an object of the repository, and no other definition explains it."""
        found = [self._graph.definition_at(edge) for edge in [Edge(user, name), *trail]]
        return name[0] == "." or ((any(found) or self._by_name) and self._word not in map(last_part, found))

    def _overrides(self, user: str) -> Iterator[_Use]:
        for definition in self._facts.outline(user).definitions if self._owner else ():
            if last_part(definition.name) == self._word and self._derives(user, owner_of(definition.name)):
                yield _Use(f"overrides {self._label}", definition.header)

    def _as_fixture(self, user: str, text: str) -> Iterator[_Use]:
        """Pytest gives a fixture to the tests that name it, below its conftest.py or anywhere for a plugin."""
        is_shared = self._file_name == "conftest.py" or not is_test(self._path)
        folder = self._path.removesuffix(self._file_name) if self._file_name == "conftest.py" else ""
        if self._is_fixture and is_shared and is_test(user) and user.startswith(folder):
            asks = rf"\bdef \w+\([^)]*?(?<=[(,\s]){self._word}\s*[,:)]|usefixtures\([^)]*[\"']{self._word}[\"']"
            for match in re.finditer(asks, text) if self._word not in self._graph.defined(user) else ():
                line = line_at(text, match.end())
                if (around := self._facts.outline(user).at(line)) and line < around.body:
                    yield _Use(f"asks for the fixture {self._label}", line)

    @cached_property
    def _is_fixture(self) -> bool:
        lines = self._facts.text(self._path).split("\n")
        found = self._facts.outline(self._path).find(self._symbol) if not self._owner else []
        heads = (lines[definition.start - 1 : definition.header] for definition in found)
        return any(_FIXTURE.match(line) for head in heads for line in head)

    def _derives(self, user: str, name: str) -> bool:
        return not self._classes.isdisjoint(lineage(self._facts, user, name))

    def _written(self, user: str, text: str, lines: dict[int, str]) -> Iterator[_Use]:
        """The uses in strings, settings and prose."""
        is_code = bool(language_of(user))
        for number, line in lines.items():
            for name in (_QUOTED_DOTTED if is_code else _DOTTED).findall(line):
                if re.search("[.:]", name) and self._hits(self._graph.trail_of_dotted(name, user if is_code else "")):
                    yield _Use(f"names {name}", number)
            if not self._symbol and self._names_file(user, line):
                yield _Use(f"names {self._path}", number)
            if self._symbol and is_document(user) and self._describes(line, text):
                yield _Use(f"probably describes {self._label}", number, certain=False)
        for match in _MEMBER_BY_NAME.finditer(text) if is_code else ():
            if self._hits(self._graph.trail(user, f"{match[1]}.{match[2]}")):
                yield _Use(f"names {self._label} in a string", line_at(text, match.start(2)))

    def _names_file(self, user: str, line: str) -> bool:
        is_unmistakable = "." in self._file_name and self._facts.files_called(self._file_name) == [self._path]
        beside = self._path.removeprefix(user.rpartition("/")[0] + "/")
        names = "|".join(map(re.escape, {self._path, self._file_name if is_unmistakable else beside}))
        return bool(re.search(rf"(?<![\w.-])({names})(?![\w-]|\.\w)", line))

    def _describes(self, line: str, text: str) -> bool:
        """The bare name is written as code, and cannot well mean another definition."""
        word = re.escape(self._word)
        is_plain = len(parts_of(self._word)) == 1
        as_code = rf"(`~?[\w.]*|\bimport .*|:: +)\b{word}(`|\(|,|$)|\b{word}\(" if is_plain else rf"\b{word}\b"
        return bool(re.search(as_code, line)) and (self._is_unique or (self._owner or self._module) in text)
