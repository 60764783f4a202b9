"""The parts of the operations that differ between languages."""

import re
from collections.abc import Collection, Mapping, Sequence
from posixpath import basename, dirname, join, splitext
from typing import Protocol

from residents.domain.operation import Operation
from residents.refactoring import by_name
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError, UnsupportedError
from residents.refactoring.source import Source, Use
from residents.syntax.outline import language_of
from residents.syntax.symbols import owner_of

Place = tuple[str, str]  # a path, and a definition in it
Span = tuple[int, int]

_RESERVED = frozenset(
    "break case catch class const continue default do else enum false for if new null return static switch "  # noqa: SIM905
    "this throw true try void while".split()
)


class Parameters(Protocol):
    """The parameters of one function, with its overrides and calls. A `check_` method only raises `OperationError`."""

    def check_rename(self, old: str, new: str) -> None: ...

    def rename(self, old: str, new: str) -> None: ...

    def check_change(self, written: str, passing: str) -> None: ...

    def change(self, written: str, passing: str, forwarded_in: Collection[Place] = ()) -> None:
        """A bare `...` in `written` stands for the present parameters.

        Calls inside the functions `forwarded_in` hand on the variables that are named as the new parameters.
        """
        ...

    def added(self, written: str) -> str:
        """The parameters of `written` that are new, as they are written there."""
        ...

    def callers(self) -> set[Place]:
        """The named functions and methods that surely call it, or pass it on as a callback."""
        ...


class Refactorer:
    """The base of each language's refactorer. By itself it serves the languages in which uses are found by name."""

    languages: tuple[str, ...] = ("csharp", "ruby", "php", "shell")
    removes_listings = False  # whether `without` can take a name out of a list of imports or exports

    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase

    def uses(self, path: str, name: str, new: str = "") -> list[Use]:
        """The uses of a definition. With `new`, they are prepared for a rename to that name."""
        return by_name.uses_of(self.codebase, path, name, new)

    def check_name(self, path: str, name: str, new: str) -> None:
        """Raises `OperationError` if this definition, or a parameter of it, cannot be called so."""
        if not new.isidentifier() or (new in _RESERVED and not owner_of(name)):
            raise invalid_name(new)

    def ask_about_behaviour(self, path: str, name: str, new: str = "") -> None:
        """Before a rename, or with no `new` a deletion: records doubts where it may change what the program does."""

    def is_taken(self, path: str, name: str) -> bool:
        return any(definition.name == name for definition in self.codebase.outline(path).definitions)

    def file_after_rename(self, path: str, name: str, new: str) -> str:
        """The file's new path, if the language names a file after its definition. Otherwise `path`."""
        return path

    def spans(self, path: str, name: str) -> dict[str, list[Span]]:
        """By file, the whole lines of a definition and its declarations."""
        family = () if owner_of(name) else by_name.family_of(self.codebase, path, name)
        return {file: self._lines(file, name) for file in {path, *(file for file, _ in family)}}

    def _lines(self, path: str, name: str) -> list[Span]:
        source, definitions = self.codebase.source(path), self.codebase.outline(path).definitions
        lines = [(found.start, found.end) for found in definitions if found.name == name]
        others = (found for found in definitions if not f"{found.name}.".startswith(f"{name}."))
        if any(first <= found.header <= last for found in others for first, last in lines):
            raise not_alone(name)
        starts = [0, *(end for _, end in source.search("\n")), len(source.data)]
        return [source.block(starts[first - 1], starts[last]) for first, last in lines]

    def without(self, source: Source, listings: list[Use], spans: list[Span]) -> str:
        """The text of a file without these definitions, and these names in lists of imports and exports."""
        return source.spliced(source.cut(*span) for span in spans)

    def files_with(self, old: str, new: str) -> dict[str, str]:
        """The files that must move too when a file or folder does, such as its stub."""
        return {}

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        """Edits imports for a file or folder that is about to move. Files are still at their old paths.

        Each language is asked, whatever moves. Paths that are written out in full follow afterwards.
        """
        question = f"{old} is now {new}. Does this file import it? If so, make the import follow."
        # The index follows no imports in these languages. Ruby's have no suffix, so they are not found as paths.
        for stem in sorted({basename(path).removesuffix(".rb") for path in moves if path.endswith(".rb")}):
            loading = re.compile(rf"""\b(?:require|require_relative|autoload)\b.*["'/]{re.escape(stem)}["']""")
            for path in self.codebase.holding(stem):
                if self.serves(path) and path not in moves and loading.search(self.codebase.text(path)):
                    self.codebase.doubt(path, question)

    def without_file(self, path: str, old: str) -> str:
        """The text of `path` without the line that only declares the file `old` to be a part of the program."""
        return self.codebase.text(path)

    def serves(self, path: str) -> bool:
        return language_of(path) in self.languages

    def module_path(self, written: str, near: str) -> str:
        """The file that a destination with no folder means."""
        return join(dirname(near), written if splitext(written)[1] else written + splitext(near)[1])

    def check_path(self, old: str, new: str) -> None:
        """Raises `OperationError` if the code of `old` could not be imported from `new`."""

    def parameters(self, path: str, name: str) -> Parameters:
        raise _unsupported("Parameters can be changed", path)

    def move(self, path: str, names: Sequence[str], destination: str) -> None:
        """Moves top-level definitions. The destination may be new."""
        raise _unsupported("Definitions can be moved", path)

    def merge(self, path: str, destination: str) -> None:
        raise _unsupported("Files can be merged", path)

    def move_out_of_class(self, path: str, name: str) -> None:
        """A method becomes a function of the same file."""
        raise _unsupported("Methods can be moved", path)

    def move_into_class(self, path: str, name: str, owner: str) -> None:
        """A function becomes a method of a class in the same file."""
        raise _unsupported("Definitions can be moved", path)

    def tidy_imports(self, *, is_rename: bool) -> None:
        """After any operation: takes out the imports that it left unused. `codebase` reads the files as they were."""

    def ask_about_result(self, operation: Operation) -> None:
        """After any operation: records the doubts that can only be seen by comparing the files before and after."""


def invalid_name(name: str) -> OperationError:
    if name.isidentifier():
        return OperationError(f"{name} is a reserved word, and so not a valid name.", "Choose another.")
    remedy = "To put a definition in another file, use `move`." if {".", "/"} & set(name) else "Choose another."
    return OperationError(f"{name} is not a valid name.", remedy)


def renumbers(name: str) -> OperationError:
    return OperationError(
        f"The numbers of the members after {name} depend on it.", "Give the next one its value first."
    )


def not_alone(name: str) -> OperationError:
    return OperationError(f"{name} shares its statement or its line with other code.", "Remove it by hand.")


def _unsupported(what: str, path: str) -> UnsupportedError:
    cause = f"{what} by program only in Python, JavaScript and TypeScript, and {path} is in another language."
    return UnsupportedError(cause, "Describe the change in words, and a model will make it.")
