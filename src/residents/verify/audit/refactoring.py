"""The draft's own renames, signature changes and removals: what tests may honestly follow."""

import ast
import builtins
import keyword
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import PurePosixPath

from residents.domain.paths import is_test
from residents.syntax.interface import interface_changes
from residents.verify.audit.files import Edit, Version
from residents.verify.audit.lexing import tokens
from residents.verify.audit.scope import Scope
from residents.verify.audit.syntax import WORD, Definition, Function, bound, dotted, last, parameters, words

_COMPARED_TOKENS = 10_000
_LITERALS = {"true", "false", "null", "nil", "undefined", "None"}
_RESERVED = {*keyword.kwlist, *dir(builtins), *_LITERALS}
_STATED_RENAME = re.compile(r"(?=\b(\w+)[`'\"()]*\s+(?:\w+\s+)?(?:to|as|with|->|→)\s+[`'\"]?(?:\w+\.)*(\w+))")
_REMOVE = r"remov\w+|delet\w+|drop\w*|retir\w+|get rid of|(?:rip|take|strip) out|eliminat\w+|stop supporting"
_REMOVED_THING = re.compile(
    rf"\b(?:{_REMOVE})\b(.*?)(?=\b(?:from|in|inside|so|when|if|but|that|which|because|to|keep\w*)\b|[.;:!?](?:\s|$)|$)",
    re.IGNORECASE | re.MULTILINE,
)
_REMOVED_EARLIER = re.compile(rf"\b(?:(?:{_REMOVE}) (?:it|them)|be (?:{_REMOVE})|no longer needed)\b", re.IGNORECASE)
_FORBIDDEN = re.compile(rf"\b(?:not|don't|never|without) (?:be )?(?:{_REMOVE})\b", re.IGNORECASE)
_FILLER = words("the and all its for any def return self test file function method class module code import with not")


class Refactoring:
    def __init__(self, edits: Sequence[Edit], scope: Scope) -> None:
        source = [edit for edit in edits if edit.is_source]
        self.moves = {edit.old.path: edit.path for edit in edits if edit.old.path != edit.path}
        renames = [pair for edit in edits if edit.is_source or is_test(edit.path) for pair in _renames(edit, scope)]
        tests = [
            name for edit in edits if not edit.is_source for name in _declared(edit.old)[0] | _declared(edit.new)[0]
        ]
        fixed = _RESERVED if any(edit.is_python for edit in edits) else _LITERALS
        fixed = fixed | {name for name in tests if name.lower().startswith("test")}  # those are followed as tests
        self.renames = dict(pair for pair in renames if fixed.isdisjoint(pair) and all(map(_is_renameable, pair)))
        before, after = self._signatures([e.old for e in source]), self._signatures([e.new for e in source])
        # Name to (old parameters, new parameters). None stands for a property.
        self.reshaped = {name: (old, after[name]) for name, old in before.items() if after.get(name, old) != old}
        self.removed = _removed_as_asked(source, scope) - self.renames.keys()

    def applied(self, text: str) -> str:
        """The text in the draft's new names. Both sides of a comparison go through this, so a name that was left as
        it was compares equal too."""
        for old, new in self.moves.items():
            text = re.sub(rf"(?<![\w-]){re.escape(old)}\b", new.replace("\\", r"\\"), text) if old in text else text
        return WORD.sub(lambda word: self.renames.get(word[0], word[0]), text) if self.renames else text

    def _signatures(self, versions: Sequence[Version]) -> dict[str, list[str] | None]:
        found: dict[str, list[str] | None] = {}
        for node in (node for version in versions for node in ast.walk(version.module)):
            if isinstance(node, Function):
                is_property = any(dotted(mark).endswith("property") for mark in node.decorator_list)
                found[self.applied(node.name)] = None if is_property else list(map(self.applied, parameters(node)))
            elif isinstance(node, ast.ClassDef):
                made = [
                    parameters(each) for each in node.body if isinstance(each, Function) and each.name == "__init__"
                ]
                fields = [dotted(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]
                found[self.applied(node.name)] = list(map(self.applied, made[0] if made else fields))
        return found


def _is_renameable(name: str) -> bool:
    return bool(WORD.fullmatch(name)) and not re.match(r"assert[A-Z]|expect$|__", name)


def _renames(edit: Edit, scope: Scope) -> Iterator[tuple[str, str]]:
    fresh = edit.new.words - edit.old.words
    kinds = [(edit.old.words - edit.new.words, fresh)] if edit.is_source and not edit.is_python else []
    sides = zip(_declared(edit.old), _declared(edit.new), strict=True) if edit.is_python else ()
    kinds += [(old - new, new - old) for old, new in sides][: None if edit.is_source else 1]
    if any(gone and came for gone, came in kinds):
        swaps = _swapped_words(edit)
        yield from ((old, new) for old, new in swaps if any(old in gone and new in came for gone, came in kinds))
    if edit.is_source:
        changes = interface_changes(edit.path, edit.old.text, edit.new.text)
        yield from ((last(change.name), last(change.new_name)) for change in changes if change.kind == "renamed")
        if scope.asks(r"renam|replac|->|→"):  # here the old name may live on, as an alias
            stated: list[tuple[str, str]] = _STATED_RENAME.findall(scope.task.wording)
            yield from ((old, new) for old, new in stated if old in edit.old.words and new in fresh)


@lru_cache(maxsize=64)
def _declared(version: Version) -> tuple[set[str], set[str], set[str]]:
    """Its definitions, attributes and parameters. One word may be renamed as one of these and stay as another."""
    nodes = list(ast.walk(version.module))
    fields = {name for node in nodes if isinstance(node, ast.ClassDef) for each in node.body for name in _field(each)}
    return (
        _defined_at_top(version) | {node.name for node in nodes if isinstance(node, Definition)},
        fields | {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)},
        {node.arg for node in nodes if isinstance(node, ast.arg)},
    )


def _field(statement: ast.stmt) -> list[str]:
    return [dotted(statement.target)] if isinstance(statement, ast.AnnAssign) else bound(statement)


def _defined_at_top(version: Version) -> set[str]:
    return {name for statement in version.module.body for name in bound(statement)}


def _swapped_words(edit: Edit) -> Iterator[tuple[str, str]]:
    """Words that took the place of others, in lines that are otherwise much the same."""
    sides = [edit.old.lines_not_in(edit.new), edit.new.lines_not_in(edit.old)]
    old, new = (tokens("\n".join(line for _, line in side))[:_COMPARED_TOKENS] for side in sides)
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "replace" and end - start == new_end - new_start == 1:
            yield old[start], new[new_start]


def _removed_as_asked(source: Sequence[Edit], scope: Scope) -> set[str]:
    """The words that the draft takes out of the source, where the task asks for the removal of that."""
    asked = _asked_to_remove(scope.task.wording)
    plain = {part for word in asked if len(_parts(word)) == 1 for part in _parts(word)} - _FILLER
    remaining = {word for edit in source for word in edit.new.words}
    defined = {name for edit in source for name in _declared(edit.new)[0]}
    removed: set[str] = set()
    for edit in source:
        gone = (edit.old.words - remaining) | (_defined_at_top(edit.old) - defined)
        removed |= {word for word in gone - _FILLER if word in asked or plain.intersection(_parts(word))}
        path = PurePosixPath(edit.old.path)
        places = {path.stem, path.parent.name}
        if not edit.new.exists and any(place in asked or plain.intersection(_parts(place)) for place in places):
            removed |= {path.stem} | (_defined_at_top(edit.old) - defined)
    return removed - _RESERVED


def _asked_to_remove(wording: str) -> set[str]:
    wording = _FORBIDDEN.sub("keep", wording)
    earlier = _REMOVED_EARLIER.search(wording)
    return words(" ".join([*_REMOVED_THING.findall(wording), wording[: earlier.start()] if earlier else ""]))


def _parts(word: str) -> list[str]:
    """`apply_coupons` and `applyCoupon` both give `apply` and `coupon`."""
    return [part.lower().removesuffix("s") for part in re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])", word)]
