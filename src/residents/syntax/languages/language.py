"""What the index needs to know of a language."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from residents.syntax.languages.grammar import Grammar
from residents.syntax.symbols import Outline, Reference, SyntaxProblem

SyntaxCheck = Callable[[str], list[SyntaxProblem]]
Reader = Callable[[str], str]  # the text of a file of the repository, or ""


def read_nothing(_path: str) -> str:
    return ""


@dataclass(frozen=True)
class Edge:
    """A link to a file, or to a symbol in it."""

    path: str
    symbol: str = ""
    certain: bool = True


class Modules(Protocol):
    """How module names and the files of one repository map to each other.

    What a file sees without saying so, such as the rest of its Go or Java package, is a star import on line 0.
    """

    def name_of(self, path: str) -> str: ...

    def find(self, module: str, importer: str = "") -> list[Edge]:
        """The files of a module. A package may be many."""
        ...

    def inside(self, module: str, name: str) -> str:
        """What the module `name` within `module` is called."""
        ...

    def place_for(self, module: str) -> str:
        """The path that a missing module would have, or "" if it belongs to no package here."""
        ...


class NoModules:
    """For a language whose imports are not followed, and a base for those whose modules do not nest."""

    def __init__(self, paths: Collection[str], read: Reader = read_nothing) -> None:
        self._paths = paths
        self._read = read

    def name_of(self, path: str) -> str:
        return ""

    def find(self, module: str, importer: str = "") -> list[Edge]:
        return []

    def inside(self, module: str, name: str) -> str:
        return ""

    def place_for(self, module: str) -> str:
        return ""


class ModulesFactory(Protocol):
    def __call__(self, paths: Collection[str], read: Reader = ..., /) -> Modules:
        """Given every path of the repository, and a way to read settings such as tsconfig.json and go.mod."""
        ...


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: tuple[str, ...]
    outline: Callable[[str, str], Outline]  # of a path and its text
    references: Callable[[str], list[Reference]]
    syntax_checks: Callable[[str], Sequence[SyntaxCheck]]  # for a path, strictest first
    modules: ModulesFactory
    grammar_for: Callable[[str], Grammar]  # for a text
    class_opening: str = ""  # of a class `_`, where a method does not parse outside one
