"""Which definitions and lines of the source a draft changes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import islice, product

from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.syntax.lexer import tokens, without_comments
from residents.syntax.outline import Definition, language_of, outline_of
from residents.syntax.symbols import Kind, last_part
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MOST_PAIRS = 2_500
_EXPORT_LISTS = ("__all__", "exports")
_DOCSTRING = re.compile(r"""^[ \t]*[rR]?("{3}|'{3}).*?\1\s*\Z""", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class ChangedDefinition:
    """Places are `path::Class.method`. They differ where it has moved to another file."""

    old: str  # empty for a new one
    new: str  # empty for one that is gone
    kind: Kind
    keeps_signature: bool = False

    @property
    def place(self) -> str:
        return self.new or self.old


@dataclass(frozen=True)
class SourceChanges:
    """Tests, documents and data are left out, and so are edits to comments and layout."""

    definitions: tuple[ChangedDefinition, ...]  # a class only where its own lines changed, and not just its members
    lines: Mapping[str, frozenset[int]]  # new or changed, by path; where lines were only removed, the next one
    renames: Mapping[str, str]  # old name to new; a definition that only follows them is not changed


def source_changes(tree: Tree, base: Draft, draft: Draft) -> SourceChanges:
    old, new, lines = dict[str, _Body](), dict[str, _Body](), dict[str, frozenset[int]]()
    for path in draft.since(base).paths:
        if language_of(path) and not is_test(path):
            before, after = (without_comments(path, source_of(path, tree, state)) for state in (base, draft))
            old |= _bodies(path, source_of(path, tree, base), before)
            new |= _bodies(path, source_of(path, tree, draft), after)
            lines[path] = frozenset(changed_lines(before, after))
    gone = [place for place in old if place not in new]
    renames = _renames({place: old[place] for place in gone}, {place: new[place] for place in new if place not in old})
    origins = {renamed(split_place(place)[1], renames): place for place in gone}
    found: list[ChangedDefinition] = []
    for place, body in new.items():
        earlier = place if place in old else origins.pop(split_place(place)[1], "")
        if not earlier:
            found.append(ChangedDefinition("", place, body.kind))
        elif earlier != place or not old[earlier].becomes(body, renames):
            keeps_signature = renamed(old[earlier].contract, renames) == body.contract
            found.append(ChangedDefinition(earlier, place, body.kind, keeps_signature))
    found += (ChangedDefinition(place, "", old[place].kind) for place in origins.values())
    return SourceChanges(tuple(found), {path: numbers for path, numbers in lines.items() if numbers}, renames)


def renamed(code: str, renames: Mapping[str, str]) -> str:
    return re.sub(r"[\w$]+", lambda word: renames.get(word[0], word[0]), code) if renames else code


def changed_lines(before: str, after: str) -> Iterator[int]:
    """Lines of `after`. The common ends are cut off first, since matching takes quadratic time."""
    old, new = ([line.rstrip() for line in text.split("\n")] for text in (before, after))
    start = _common(old, new)
    end = _common(old[start:][::-1], new[start:][::-1])
    matcher = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end])
    for action, old_first, old_last, first, last in matcher.get_opcodes():
        written = [number for number in range(start + first, start + last) if new[number]]
        if action != "equal" and (written or any(old[start + old_first : start + old_last])):
            yield from (number + 1 for number in written or [min(start + last, len(new) - 1)])


@dataclass(frozen=True)
class _Body:
    kind: Kind
    contract: str
    code: str
    is_indented: bool  # indentation has meaning

    def becomes(self, new: "_Body", renames: Mapping[str, str]) -> bool:
        """Whether the new body differs only in layout and these renames."""
        return self.code == new.code or new._shape in (
            self._shape,
            replace(self, code=renamed(self.code, renames))._shape,
        )

    @property
    def _shape(self) -> object:
        lines = [line for line in self.code.split("\n") if line.strip()]
        return [line.rstrip() for line in lines] if self.is_indented else tokens(self.code)


def _renames(gone: Mapping[str, _Body], added: Mapping[str, _Body]) -> dict[str, str]:
    """Old name to new, where a function or class was removed and one with the same code was added."""
    pairs = islice(product(gone.items(), added.items()), _MOST_PAIRS)
    names = ((old, new, *(last_part(split_place(p)[1]) for p in (was, now))) for (was, old), (now, new) in pairs)
    return {a: b for old, new, a, b in names if a != b and old.kind != "variable" and old.becomes(new, {a: b})}


def _bodies(path: str, text: str, code: str) -> dict[str, _Body]:
    """Overloads share a name, and are taken together."""
    lines, found = code.split("\n"), dict[str, _Body]()
    for definition in reversed(outline_of(path, text).definitions):  # members first, which are then cut out
        place, own = f"{path}::{definition.name}", _take(lines, definition)
        body = found.get(place, _Body(definition.kind, definition.contract, "", language_of(path) == "python"))
        if definition.name not in _EXPORT_LISTS or "(" in own:  # static diagnostics judge a mere list of names
            found[place] = replace(body, code=own + body.code)
    return dict(reversed(found.items()))


def _take(lines: list[str], definition: Definition) -> str:
    """The definition's code without its docstring. Its lines are blanked, so that its class does not repeat them."""
    span = slice(definition.start - 1, definition.end)
    own, documentation = (
        lines[span],
        slice(definition.header - definition.start + 1, definition.body - definition.start),
    )
    if len(own) > 1 or "." in definition.name:
        lines[span] = [""] * len(own)
    if definition.body <= definition.end:
        own[documentation] = [_DOCSTRING.sub("", "\n".join(own[documentation]))]
    return "\n".join(own)


def _common(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(first), len(second)))
