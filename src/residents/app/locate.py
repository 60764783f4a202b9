"""The questions that the index answers alone. Nothing here loads a model, a log or the journal."""

import os
from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path

from residents.app.place import Place
from residents.domain.errors import SetupError
from residents.domain.wording import clip, listed
from residents.episode.events import Event
from residents.index.index import Index
from residents.index.lead import Lead
from residents.index.locate import locate
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part

_MOST_CHARACTERS = 200_000
_SUGGESTIONS = 3


def files_about(root: Path, text: str, top: int, notify: Callable[[Event], None]) -> list[Lead]:
    if not text.strip():
        raise SetupError("The text is empty.", "Give a task, an issue or a traceback.")
    with _opened(root, notify) as index:
        return locate(index, clip(text, _MOST_CHARACTERS).encode(errors="replace").decode(), top)


def files_using(root: Path, target: str, notify: Callable[[Event], None]) -> list[Lead]:
    """`target` is PATH::SYMBOL, PATH for the whole file, or a name that only one definition has."""
    name, _, symbol = target.partition("::")
    if not name:
        raise SetupError(f"{target!r} names no file.", "Write PATH::SYMBOL, or PATH for a whole file.")
    with _opened(root, notify) as index:
        if not symbol and not (index.root / name).exists() and (places := _places_of(index, name)):
            if len(places) > 1:
                raise SetupError(f"Several definitions are called {name}.", f"Name one of {listed(places)}.")
            name, _, symbol = places[0].partition("::")
        path = _file(index, name)
        symbol = symbol.strip().removesuffix("()").replace("::", ".")
        return index.users(path, symbol and _symbol(index, path, symbol))


def _opened(root: Path, notify: Callable[[Event], None]) -> closing[Index]:
    place = Place(root)
    return closing(Index(place.tree, place.index_file, notify))


def _places_of(index: Index, name: str) -> list[str]:
    found = (definition for definition in index.symbols(last_part(name)) if f".{definition.name}".endswith(f".{name}"))
    return sorted({f"{definition.path}::{definition.name}" for definition in found})


def _file(index: Index, name: str) -> str:
    """From the project's root, else from the current folder."""
    for written in (index.root / name, Path(name)):
        if (path := os.path.relpath(os.path.realpath(written), index.root)) in index.paths:
            return path
    nearest = _nearest(name, index.files_called(Path(name).name) or index.paths)
    raise SetupError(f"{name} is not among the files of {index.root} that are indexed.", nearest or "Check --repo.")


def _symbol(index: Index, path: str, symbol: str) -> str:
    outline = index.outline(path)
    meant = list(dict.fromkeys(definition.name for definition in outline.find(symbol)))
    if len(meant) > 1:
        raise SetupError(f"{path} has several definitions called {symbol}.", f"Name one of {listed(meant)}.")
    if (
        meant
        or symbol in outline.reexports
        or any(imported.alias == symbol for i in outline.imports for imported in i.names)
    ):
        return meant[0] if meant else symbol
    if not language_of(path):
        raise SetupError(f"The index knows no definitions in a file such as {path}.", f"Leave out ::{symbol}.")
    elsewhere = _places_of(index, last_part(symbol))
    nearest = _nearest(symbol, {definition.name for definition in outline.definitions})
    remedy = f"{nearest} {f'There is {listed(elsewhere, _SUGGESTIONS)}.' if elsewhere else ''}".strip()
    raise SetupError(f"{path} does not define {symbol}.", remedy or f"Leave out ::{symbol} for the whole file.")


def _nearest(name: str, known: Collection[str]) -> str:
    from rapidfuzz import fuzz, process

    found = [match for match, _, _ in process.extract(name, sorted(known), scorer=fuzz.ratio, limit=_SUGGESTIONS)]
    return f"Nearest: {listed(found)}." if found else ""
