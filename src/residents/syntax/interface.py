"""What an edit changed that other files may rely on."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator

from rapidfuzz.distance import Indel

from residents.domain.turn import InterfaceChange
from residents.syntax.lexer import bracketed
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import OR, Definition, last_part, owner_of

_LIKE_BODY = 0.7
_RENAME_CANDIDATES = 50  # the nearest by line, so that a rewritten table of constants stays quick
_COMPARED_TOKENS = 2_000
_VISIBILITY = re.compile(r"(export|public|protected|internal|private|pub(?:\([^()]*\))?) ")
_REACH = {"export": 2, "public": 2, "pub": 2, "private": -1}
_COMMON_TOKENS = {
    "(",
    ")",
    "&",
    "*",
    "self",
    "cls",
    "def",
    "fn",
    "func",
    "function",
    "void",
    "static",
    "const",
    *_REACH,
}
_OPTIONAL = re.compile(r"\*|\.\.\.|\w+\?|.*=(?!>)")
_TOKEN = re.compile(r'"[^"\n]*"|[\w.]+|[^\s,]')


def interface_changes(path: str, before: str, after: str) -> list[InterfaceChange]:
    """Removed and renamed names and changed signatures. Each `name` is as it was before the edit."""
    old, new = _Version(path, before), _Version(path, after)
    changes = [change for owner in ["", *old.foreign_owners] for change in _member_changes(old, new, owner, owner)]
    return [*changes, *_reexport_changes(old, new)]


def is_compatible(change: InterfaceChange) -> bool:
    """Whether a signature has only gained parameters that callers may leave out, after those that it had."""
    (old, old_end), (new, new_end) = bracketed(change.before), bracketed(change.after)
    if change.kind != "signature" or change.before.partition("(")[0] != change.after.partition("(")[0]:
        return False
    is_same = [*map(_tokens, old), change.before[old_end:]] == [*map(_tokens, new[: len(old)]), change.after[new_end:]]
    return is_same and all(map(_OPTIONAL.match, new[len(old) :]))


class _Version:
    def __init__(self, path: str, text: str) -> None:
        self.outline = outline_of(path, text)
        self._lines = text.split("\n")
        self.members: dict[str, dict[str, list[Definition]]] = defaultdict(dict)  # by owner, then by last part
        for definition in self.outline.definitions:
            self.members[owner_of(definition.name)].setdefault(last_part(definition.name), []).append(definition)
        names = {definition.name for definition in self.outline.definitions}
        self.foreign_owners = sorted(self.members.keys() - names - {""})  # types of other files that get methods here
        statements = (statement for statement in self.outline.imports if statement.top_level and statement.start)
        self.imported = {imported.alias: statement.module for statement in statements for imported in statement.names}
        # Only in Python can others import whatever a file imports.
        is_open = language_of(path) == "python"
        self.handed_on = {name for name in self.imported if is_open or name in self.outline.reexports}

    def visible(self, owner: str) -> dict[str, list[Definition]]:
        """The members of a class, with those that it inherits within this file."""
        lineage = [owner]
        for name in lineage:
            classes = self.members[owner_of(name)].get(last_part(name), [])
            lineage += [base for definition in classes for base in definition.bases if base not in lineage]
        return {name: found for ancestor in reversed(lineage) for name, found in self.members[ancestor].items()}

    def body(self, definition: Definition) -> list[str]:
        first = definition.body if definition.body <= definition.end else definition.header
        tokens = _tokens("\n".join(self._lines[first - 1 : definition.end]))[:_COMPARED_TOKENS]
        return [token for token in tokens if token not in (last_part(definition.name), "=")]


def _member_changes(old: _Version, new: _Version, old_owner: str, new_owner: str) -> Iterator[InterfaceChange]:
    was, now = old.members[old_owner], new.visible(new_owner)
    kept = now.keys() | (set[str]() if old_owner else new.handed_on)
    gone = [found[-1] for name, found in was.items() if name not in kept]
    added = [found[-1] for name, found in new.members[new_owner].items() if name not in was]
    renames = _renames(old, new, gone, added)
    for name, definitions in was.items():
        before = definitions[-1]
        if before.is_constructor or name == "__all__":
            continue  # the first is told as its class's signature; the second is no name to use
        after = now[name][-1] if name in now else renames.get(name)
        if name in now:
            yield from _signature_change(definitions, now[name])
        elif after:
            yield InterfaceChange("renamed", before.name, after.name, _shown(before), _shown(after))
        elif name not in kept:
            yield InterfaceChange("removed", before.name, before=_shown(before))
        if after and before.kind == after.kind == "class":
            yield from _member_changes(old, new, before.name, after.name)


def _signature_change(was: list[Definition], now: list[Definition]) -> Iterator[InterfaceChange]:
    """A new overload or setter breaks nobody, so only a contract that is lost counts."""
    if not all(definition.contract for definition in was + now):
        return  # a variable, an alias, or a header that does not parse
    before, after = _contracts(was), _contracts(now)
    if lost := [old for old in before if not any(_still_allows(new, old) for new in after)]:
        gained = [new for new in after if not any(_still_allows(new, old) for old in before)]
        yield InterfaceChange("signature", was[-1].name, before=lost[-1], after=(gained or after)[-1])


def _contracts(definitions: list[Definition]) -> list[str]:
    return [contract for definition in definitions for contract in definition.contract.split(OR)]


def _still_allows(new: str, old: str) -> bool:
    """Whether the new contract is the same call, and visible to no fewer callers."""
    (new_reach, new_call), (old_reach, old_call) = _reach_and_rest(new), _reach_and_rest(old)
    return new_reach >= old_reach and _tokens(new_call) == _tokens(old_call)


def _reach_and_rest(contract: str) -> tuple[int, str]:
    word = _VISIBILITY.match(contract)
    return (_REACH.get(word[1], 1), contract[word.end() :]) if word else (0, contract)


def _renames(old: _Version, new: _Version, gone: list[Definition], added: list[Definition]) -> dict[str, Definition]:
    """Pair what went with what came, the most alike first."""
    bodies = {after.name: new.body(after) for after in added} if gone else {}
    pairs: list[tuple[float, Definition, Definition]] = []
    for before in gone:
        body = old.body(before)
        for after in _nearest(before, added):
            likeness = Indel.normalized_similarity(body, bodies[after.name])
            same_call = _call(before) == _call(after) and bool(set(_call(before)) - _COMMON_TOKENS)
            if likeness >= _LIKE_BODY or same_call:
                pairs.append((likeness + same_call / 4, before, after))
    renames: dict[str, Definition] = {}
    taken: set[str] = set()
    for _, before, after in sorted(pairs, key=lambda pair: -pair[0]):
        if last_part(before.name) not in renames and after.name not in taken:
            renames[last_part(before.name)] = after
            taken.add(after.name)
    return renames


def _nearest(before: Definition, added: list[Definition]) -> list[Definition]:
    alike = (after for after in added if after.kind == before.kind and not after.is_constructor)
    return heapq.nsmallest(_RENAME_CANDIDATES, alike, key=lambda after: abs(after.start - before.start))


def _reexport_changes(old: _Version, new: _Version) -> Iterator[InterfaceChange]:
    gone = (
        (old.outline.reexports & old.imported.keys()) - new.handed_on - new.members[""].keys() - old.members[""].keys()
    )
    added = (new.outline.reexports & new.imported.keys()) - old.imported.keys()
    for name in sorted(gone):
        module = old.imported[name]
        successors = [candidate for candidate in added if new.imported[candidate] == module]
        if len(successors) == 1 and sum(old.imported[other] == module for other in gone) == 1:
            yield InterfaceChange("renamed", name, successors[0], name, successors[0])
        else:
            yield InterfaceChange("removed", name, before=name)


def _shown(definition: Definition) -> str:
    return definition.contract or definition.signature


def _call(definition: Definition) -> list[str]:
    return [token for token in _tokens(definition.contract) if token != last_part(definition.name)]


def _tokens(code: str) -> list[str]:
    """Equal for code that differs only in spacing, quotes and commas."""
    return _TOKEN.findall(code.replace("'", '"'))
