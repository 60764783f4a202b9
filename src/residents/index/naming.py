"""The files and definitions that a clue can mean."""

import re
from collections.abc import Iterator

from residents.domain.evidence import Frame
from residents.domain.paths import is_test
from residents.index.facts import Facts, Symbol
from residents.index.ranking import SignalHit
from residents.index.terms import parts_of
from residents.syntax.symbols import last_part, owner_of

_INSTALLED = re.compile(r".*/(?:(?:site|dist)-packages|lib/python[\d.]*)/", re.IGNORECASE)
_FROM_OUTSIDE = re.compile(r"[/~]|[ab]/|\w:/")  # absolute, or from a diff
_DOCUMENT_SUFFIXES = (".md", ".rst", ".txt")
_MOST_MEANINGS = 10


def files_meant(facts: Facts, written: str) -> list[str]:
    """For a path that may be partial, absolute, from another machine, or of an installed copy."""
    written = written.replace("\\", "/").removeprefix("./").removeprefix(f"{facts.root}/")
    name = written.rpartition("/")[2]
    if not re.search("[./]", written) and not written[:1].isupper():
        return []  # a plain word, even if a script has that name
    if written in facts.paths:
        return [written]
    if written.isupper() and (documents := [written + s for s in _DOCUMENT_SUFFIXES if written + s in facts.paths]):
        return documents
    candidates = facts.files_called(name)
    if installed := _INSTALLED.match(written):
        inside = written[installed.end() :]
        return [path for path in candidates if _as_installed(facts, path) == inside]
    ending = [path for path in candidates if path.endswith(f"/{written}")]
    ended = [path for path in candidates if written.endswith(f"/{path}")] if _FROM_OUTSIDE.match(written) else []
    return ending or sorted(ended, key=len)[-1:]


def definition_of(facts: Facts, frame: Frame) -> str:
    """A frame may come from another version of its file, so its function counts for more than its line."""
    outline = facts.outline(frame.path)
    around = outline.at(frame.line)
    called = outline.find(frame.function)
    if called and around not in called:
        return min(called, key=lambda definition: abs(definition.header - frame.line)).name
    return around.name if around else ""


def code_name_hits(facts: Facts, name: str, named_files: set[str]) -> Iterator[SignalHit]:
    """For a name that is written as code. It is unmistakable when one file is left that it can mean."""
    if facts.files_called(name) or name.startswith("__"):
        return
    graph = facts.graph
    trail = graph.trail_of_dotted(name) if "." in name else []
    if defining := [(edge.path, found) for edge in trail if (found := graph.definition_at(edge))]:
        yield from (SignalHit(path, found, 1, f"defines {found}", len(defining) == 1) for path, found in defining)
        return
    if modules := [edge.path for edge in trail if not edge.symbol]:
        yield from (SignalHit(path, "", 1, f"is the module {name}", len(modules) == 1) for path in modules)
        return
    symbols, is_plain = _symbols_meant(facts, name)
    symbols = [s for s in symbols if s.path in named_files] or [s for s in symbols if not is_test(s.path)] or symbols
    symbols = [symbol for symbol in symbols if symbol.name == name] or symbols
    files = {symbol.path for symbol in symbols}
    for symbol in symbols if len(files) <= _MOST_MEANINGS else ():
        strength = (1 if is_plain else 0.5) / len(files)
        yield SignalHit(symbol.path, symbol.name, strength, f"defines {symbol.name}", is_plain and len(files) == 1)


def plain_name_hits(facts: Facts, word: str) -> Iterator[SignalHit]:
    """For a plain word that is used like a name. It must be that of one top-level definition."""
    symbols = [symbol for symbol in facts.symbols(word) if not is_test(symbol.path)]
    top_level = [symbol for symbol in symbols if symbol.name == word]
    meant = top_level or symbols
    for symbol in meant if len(meant) <= _MOST_MEANINGS else ():
        yield SignalHit(symbol.path, symbol.name, 1 / len(meant), f"defines {symbol.name}", len(top_level) == 1)


def _symbols_meant(facts: Facts, name: str) -> tuple[list[Symbol], bool]:
    """The definitions, and whether the name plainly means them. `x.get` may be of any `x`, also a library's."""
    receiver, _, member = name.rpartition(".")
    if (symbols := facts.symbols(name)) or not receiver:
        return symbols, True
    symbols = facts.symbols(member)
    holder = parts_of(last_part(receiver))
    if held := [s for s in symbols if parts_of(last_part(owner_of(s.name) or facts.module_name(s.path))) == holder]:
        return held, True
    if classes := [symbol for symbol in facts.symbols(name.partition(".")[0]) if symbol.kind == "class"]:
        return classes, True
    return [symbol for symbol in symbols if owner_of(symbol.name)], len(parts_of(member)) > 1


def _as_installed(facts: Facts, path: str) -> str:
    depth = facts.module_name(path).count(".") + 1 + ("/__init__." in path)
    return "/".join(path.split("/")[-depth:])
