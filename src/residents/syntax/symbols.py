"""What a source file declares and uses, in terms that fit every language."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["function", "class", "variable"]
OR = "  or  "  # between the contracts of a class with several constructors; one line never has two spaces


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def owner_of(name: str) -> str:
    return name.rpartition(".")[0]


@dataclass(frozen=True)
class Definition:
    """Lines count from 1."""

    name: str  # qualified: `Cart.total`
    kind: Kind
    start: int  # decorators included
    end: int  # inclusive
    header: int  # the line of `def`
    body: int  # the first line after the header and docstring; past `end` where there is none
    signature: str  # on one line; for a variable, its name
    contract: str = ""  # what callers rely on; for a class, how it is constructed
    bases: tuple[str, ...] = ()
    is_constructor: bool = False
    is_method: bool = False  # it takes `self` or a receiver, or is written as only a member of a class can be


@dataclass(frozen=True)
class ImportedName:
    name: str  # "" for the module itself, "*" for all that it holds
    alias: str  # what this file calls it, with or without `as`


@dataclass(frozen=True)
class Import:
    """`import a, b` is two of these, on the same lines."""

    module: str  # as written: `..shop.cart`
    names: tuple[ImportedName, ...]
    start: int  # 0 for what holds without an import statement
    end: int
    top_level: bool = True  # outside every function and class


@dataclass(frozen=True)
class Reference:
    name: str  # dotted: `cart.total`. Where the receiver is a local or an expression, `.total`
    line: int
    on_self: bool = False  # its first part is a member of the enclosing class


@dataclass(frozen=True)
class SyntaxProblem:
    """A syntax error."""

    message: str
    line: int = 0


@dataclass(frozen=True)
class Outline:
    definitions: tuple[Definition, ...] = ()  # in the order of the file
    imports: tuple[Import, ...] = ()
    reexports: frozenset[str] = frozenset()  # imported names that are meant for other files

    def at(self, line: int) -> Definition | None:
        """The innermost definition around a line."""
        return next((d for d in reversed(self.definitions) if d.start <= line <= d.end), None)

    def find(self, name: str) -> list[Definition]:
        """By qualified name, else by last part. Overloads and property setters share one name."""
        exact = [d for d in self.definitions if d.name == name]
        return exact or [d for d in self.definitions if d.name.endswith(f".{name}")]
