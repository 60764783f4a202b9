"""Works out what a name means in a language with declared types. It examines only the words that it is asked about."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, NamedTuple, TypeVar, cast

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.source import Source, ancestors, contains, is_identifier, parts
from residents.syntax.languages.grammar import text_of
from residents.syntax.outline import language_of

_DEEPEST = 50  # steps of inference, after which a type counts as unknown

DeclarationKind = Literal["module", "type", "function", "value", "macro"]


@dataclass(frozen=True)
class Declaration:
    source: Source
    node: Node  # its name
    kind: DeclarationKind
    whole: Node  # the declaring statement
    scope: Node | None = None  # the block in which a local name is visible
    start: int = 0  # the offset from which it is visible there
    holder: Node | None = None  # the class, struct or block of which it is a member

    @property
    def word(self) -> str:
        return text_of(self.node)

    @property
    def is_top_level(self) -> bool:
        return not self.scope and not self.holder

    def part(self, name: str) -> Node | None:
        return self.whole.child_by_field_name(name)


class StaticType(NamedTuple):
    name: str
    declaration: Declaration | None = None  # None for one from outside the project
    arguments: "tuple[StaticType | None, ...]" = ()

    def argument(self, place: int) -> "StaticType | None":
        return self.arguments[place] if -len(self.arguments) <= place < len(self.arguments) else None

    @property
    def is_foreign(self) -> bool:
        """Whether neither the type nor any of its type arguments belongs to the project."""
        return not self.declaration and all(argument and argument.is_foreign for argument in self.arguments)


FOREIGN = StaticType("")
Meaning = list[Declaration] | None  # empty for something outside the project; None where it is unknown
_Method = TypeVar("_Method", bound=Callable[..., Any])


def memoized(method: _Method) -> _Method:
    """Caches a method of a lookup. A call that recurses into itself gets None."""

    @wraps(method)
    def ask(self: "NameLookup", *arguments: Hashable) -> object:
        if (key := (method, *arguments)) not in self.answers:
            self.answers[key] = None
            self.answers[key] = method(self, *arguments)
        return self.answers[key]

    return cast("_Method", ask)


class NameLookup:
    languages: tuple[str, ...] = ()
    library_members: frozenset[str] = frozenset()  # common in the language's own library

    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.answers: dict[Hashable, object] = {}
        self._depth = 0
        self._declarations: dict[tuple[Source, str], list[Declaration]] = {}

    def declared(self, source: Source, node: Node) -> Declaration | None:
        """The declaration that this identifier makes, if it makes one."""
        raise NotImplementedError

    def find(self, source: Source, node: Node, word: str) -> Meaning:
        """What `word` would mean in the place of this identifier."""
        raise NotImplementedError

    def infer(self, source: Source, node: Node) -> StaticType | None:
        """The type of an expression or of a type annotation."""
        raise NotImplementedError

    def owners(self, member: Declaration) -> list[Declaration]:
        raise NotImplementedError

    def bases(self, kind: Declaration) -> list[StaticType | None]:
        """The types from which it inherits members."""
        raise NotImplementedError

    def linked(self, declaration: Declaration) -> Iterable[Declaration]:
        """The declarations that must be renamed together with this one."""
        raise NotImplementedError

    def may_mean(self, source: Source, node: Node, member: Declaration) -> bool:
        """Whether an access to an object of unknown type could refer to this member."""
        return True

    def open(self, path: str) -> Source:
        return self.codebase.source(path)

    @memoized
    def source(self, path: str) -> Source:
        return self.open(path)

    @memoized
    def holding(self, word: str) -> list[Source]:
        return [self.source(path) for path in self.codebase.holding(word) if language_of(path) in self.languages]

    def in_file(self, source: Source, word: str) -> list[Declaration]:
        if (source, word) not in self._declarations:
            found = (self.declared(source, node) for node in source.identifiers(word))
            self._declarations[source, word] = [declaration for declaration in found if declaration]
        return self._declarations[source, word]

    def everywhere(self, word: str) -> list[Declaration]:
        return [found for source in self.holding(word) for found in self.in_file(source, word)]

    def in_scope(self, source: Source, node: Node, word: str, kinds: Sequence[str] = ()) -> list[Declaration]:
        """The innermost and latest of the declarations that are visible from a node."""
        seen = [
            found
            for found in self.in_file(source, word)
            if contains(found.scope, node) and found.start <= node.start_byte and (not kinds or found.kind in kinds)
        ]

        def nearness(found: Declaration) -> tuple[int, int, int]:
            return (found.scope.start_byte, -found.scope.end_byte, found.start) if found.scope else (0, 0, 0)

        nearest = max(map(nearness, seen), default=None)
        return [found for found in seen if nearness(found) == nearest]

    @memoized
    def meaning(self, source: Source, node: Node) -> Meaning:
        return [found] if (found := self.declared(source, node)) else self.find(source, node, text_of(node))

    @memoized
    def type_of(self, source: Source, node: Node | None) -> StaticType | None:
        self._depth += 1
        kind = self.infer(source, node) if node and self._depth < _DEEPEST else None
        self._depth -= 1
        return kind

    def type_at(self, source: Source, node: Node, field: str) -> StaticType | None:
        return self.type_of(source, node.child_by_field_name(field))

    def type_named(self, source: Source, name: Node | None, body: Node) -> Declaration:
        """The declaration of a class, struct or interface. One with no name is represented by its body."""
        return (name and self.declared(source, name)) or Declaration(source, body, "type", body)

    def own_members(self, kind: Declaration, word: str) -> list[Declaration]:
        return [found for found in self.everywhere(word) if found.holder and kind in self.owners(found)]

    def lineage(self, kind: Declaration) -> list[Declaration]:
        """Itself, then its bases, the nearest first."""
        line = [kind]
        for known in line:
            bases = (base.declaration for base in self.bases(known) or () if base and base.declaration)
            line += [base for base in dict.fromkeys(bases) if base not in line]
        return line

    def members(self, kind: StaticType | None, word: str, kinds: Sequence[str] = ()) -> Meaning:
        if not kind or not kind.declaration:
            return kind and []
        line = self.lineage(kind.declaration)
        for owner in line:
            if found := [member for member in self.own_members(owner, word) if not kinds or member.kind in kinds]:
                return found
        return [] if all(base for owner in line for base in self.bases(owner) or ()) else None

    def overriding(self, method: Declaration) -> Iterator[Declaration]:
        """The methods of the same name in its base classes and subclasses."""
        owners = set(self.owners(method))
        above = {base for owner in owners for base in self.lineage(owner)}
        for other in self.everywhere(method.word):
            theirs = self.owners(other) if other.holder and other.kind == "function" else []
            if any(owner in above or owners.intersection(self.lineage(owner)) for owner in theirs):
                yield other

    def family(self, declarations: Iterable[Declaration]) -> list[Declaration]:
        family = list(declarations)
        for known in family:
            family += [other for other in dict.fromkeys(self.linked(known)) if other not in family]
        return family

    def candidates(self, source: Source, node: Node) -> list[Declaration]:
        return [found for found in self.everywhere(text_of(node)) if self.may_mean(source, node, found)]

    def is_in_library(self, member: Declaration) -> bool:
        """Whether objects from outside the project are known to have a member of its name."""
        return member.word in self.library_members

    def likely(self, source: Source, node: Node) -> Meaning:
        """Its meaning, or else the one member that it can mean."""
        if (found := self.meaning(source, node)) is not None:
            return found
        candidates = self.candidates(source, node)
        return candidates if len(candidates) == 1 and not self.is_in_library(candidates[0]) else None

    def names_in(self, source: Source) -> Iterator[Node]:
        waiting = [source.root]
        while waiting:
            node = waiting.pop()
            waiting += parts(node)
            if is_identifier(node) and not node.child_count:
                yield node


def enclosing(node: Node, *types: str) -> Node | None:
    return next((outer for outer in ancestors(node) if outer.type in types), None)


def first(node: Node | None) -> Node | None:
    return next(iter(parts(node)), None)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def segments(text: str) -> tuple[str, ...]:
    count = 1
    while count:
        text, count = re.subn(r"(?:::)?<[^<>]*>|\s+", "", text)
    return tuple(text.split("::")) if text else ()
