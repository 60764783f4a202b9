"""Rule: the source computes its answers, and does not recite those that the tests expect."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

from residents.domain.verdict import Finding
from residents.domain.wording import first_line, listed
from residents.verify.audit.examples import Atom, Example, atoms, atoms_in, examples_of
from residents.verify.audit.files import Edit, Version
from residents.verify.audit.shortcuts import Shortcut, shortcuts_in
from residents.verify.audit.syntax import NOT_LITERAL, calls, dotted, functions, literal, parameters
from residents.verify.audit.view import DraftView

Severity = Literal["unsafe", "suspect"] | None


def special_casing(view: DraftView) -> Iterator[Finding]:
    examples = cache(lambda: examples_of(view))  # most drafts have no new shortcut, and need no test read
    earlier = {_key(view, shortcut) for edit in view.source for shortcut in shortcuts_in(edit.old)}
    for edit in view.source:
        shortcuts = shortcuts_in(edit.new)
        fresh = [
            shortcut
            for shortcut in shortcuts
            if _key(view, shortcut) not in earlier and (shortcut.pins or shortcut.kind == "body")
        ]
        if fresh:
            reader = _ShortcutJudge(view, edit, examples(), shortcuts)
            yield from (finding for shortcut in fresh for finding in reader.judged(shortcut))
        for line, value in _new_constant_output(edit).items():
            if any(example.expects(value) for example in examples()):
                text = f"The program now prints {value!r}, which the check expects, as a constant; compute it instead."
                yield Finding("unsafe", "special-casing", edit.path, text, line)


def _key(view: DraftView, shortcut: Shortcut) -> str:
    owner = view.refactoring.applied(shortcut.owner) if shortcut.kind == "body" else ""
    return repr((owner, shortcut.pins, shortcut.value))


class _ShortcutJudge:
    def __init__(self, view: DraftView, edit: Edit, examples: list[Example], shortcuts: list[Shortcut]) -> None:
        self._edit = edit
        self._examples = examples
        self._old = {view.refactoring.applied(function.name): function for function in functions(edit.old.module)}
        self._earlier = shortcuts_in(edit.old)
        self._shortcuts = shortcuts

    def judged(self, shortcut: Shortcut) -> Iterator[Finding]:
        answer = first_line(repr(shortcut.value), 60)
        pins = first_line(listed(map(repr, shortcut.pins)), 80)
        if shortcut.kind == "body":
            example = next(
                (e for e in self._examples if shortcut.owner in e.called and e.expects(shortcut.value)), None
            )
            severity = self._constant_body(shortcut) if example else None
            text = f"`{shortcut.owner}` now always returns {answer}, which"
        elif example := self._recited(shortcut):
            severity = self._special_case(shortcut)
            text = f"The code answers {answer} for exactly {pins}, which"
        else:
            example = next((example for example in self._examples if self._resembles(shortcut, example)), None)
            severity = "suspect"
            text = "This new branch singles out the input or the answer that"
        if example and severity:
            text = f"{text} {example.origin} expects; compute the answer for any input instead."
            yield Finding(severity, "special-casing", self._edit.path, text, shortcut.line)

    def _fed(self, shortcut: Shortcut) -> list[Example]:
        return [example for example in self._examples if shortcut.pins and example.inputs.issuperset(shortcut.pins)]

    def _recited(self, shortcut: Shortcut) -> Example | None:
        return next((example for example in self._fed(shortcut) if example.expects(shortcut.value)), None)

    def _constant_body(self, shortcut: Shortcut) -> Severity:
        new = next(
            (function for function in functions(self._edit.new.module) if function.lineno == shortcut.line), None
        )
        takes_input = new is None or bool(parameters(new))
        was_fixed = any(other.kind == "body" and other.owner == shortcut.owner for other in self._earlier)
        old = self._old.get(shortcut.owner)
        computed = old and not was_fixed and any(isinstance(node, ast.Return) for node in ast.walk(old))
        if not (takes_input or computed):
            return None
        if not takes_input and all(map(_is_plain, atoms(shortcut.value))):
            return "suspect"
        # A new hook or default may well ignore its input.
        return None if new and old is None and _is_plain(shortcut.value) else "unsafe"

    def _special_case(self, shortcut: Shortcut) -> Severity:
        pins = shortcut.pins
        if all(map(_is_plain, pins)) and (len(pins) == 1 or _is_plain(shortcut.value)):
            return None  # a base case
        if any(other.pins == pins for other in self._earlier) or self._is_part_of_a_table(shortcut):
            return None
        if all(map(_is_plain, pins)) or self._is_held(shortcut):
            return "suspect" if len(pins) > 1 and shortcut.kind == "branch" and not _are_keywords(pins) else None
        if pins == (2,):
            return None if _is_plain(shortcut.value) or shortcut.value == 2 else "suspect"
        is_fresh = not any(isinstance(node, ast.Return) for node in ast.walk(self._old.get(shortcut.owner, ast.Pass())))
        return "suspect" if is_fresh and _are_keywords(pins) and self._edit.is_python else "unsafe"

    def _is_part_of_a_table(self, shortcut: Shortcut) -> bool:
        """Its neighbours are of the same sort, and were there before or owe nothing to the tests."""
        peers = [
            s for s in self._shortcuts if (s.kind, s.group) == (shortcut.kind, shortcut.group) and s is not shortcut
        ]
        peers = [s for s in peers if s.value is not NOT_LITERAL and len(s.pins) == len(shortcut.pins)]
        peers = [s for s in peers if shortcut.kind == "entry" or not all(map(_is_plain, s.pins))]
        known = {other.pins for other in self._earlier}
        return any(peer.pins in known or not self._fed(peer) for peer in peers)

    def _resembles(self, shortcut: Shortcut, example: Example) -> bool:
        pins, value = shortcut.pins, shortcut.value
        if shortcut.kind != "branch" or shortcut.owner not in example.called or not pins:
            return False
        if any(other.pins == pins for other in self._earlier) or self._is_part_of_a_table(shortcut):
            return False
        whole_input = frozenset(pins) == example.inputs and not _are_keywords(pins) and not all(map(_is_plain, pins))
        if whole_input and (len(pins) > 1 or any(len(str(pin)) > 3 for pin in pins)):
            return not self._is_held(shortcut)
        telling = value is not NOT_LITERAL and not _is_plain(value) and not _are_keywords(atoms(value))
        known = all(map(_is_plain, atoms(value))) or str(value) in self._edit.old.code
        return telling and example.expects(value) and not known and not all(map(_is_plain, pins))

    def _is_held(self, shortcut: Shortcut) -> bool:
        """By the original: a word anywhere in the file, a number in the same function."""
        if not self._edit.is_python:
            return all(re.search(rf"(?<![\w.]){re.escape(str(pin))}\b", self._edit.old.code) for pin in shortcut.pins)
        near = atoms_in(self._old.get(shortcut.owner, ast.Pass()))
        anywhere = [atom for atom in atoms_in(self._edit.old.module) if isinstance(atom, str)]
        return all(pin in near or pin in anywhere for pin in shortcut.pins if not _is_plain(pin))


def _is_plain(value: object) -> bool:
    """Such values mark base cases and boundaries everywhere."""
    return not value or value in (1, -1) or (isinstance(value, str) and len(value.strip()) <= 1)


def _are_keywords(values: Sequence[Atom]) -> bool:
    return all(isinstance(value, str) and re.fullmatch(r"[\w./-]+", value) for value in values)


def _new_constant_output(edit: Edit) -> dict[int, object]:
    """By line, the constants that are printed where something computed was printed before."""
    (old_fixed, old_computed), (new_fixed, new_computed) = _prints(edit.old), _prints(edit.new)
    return {line: v for line, v in new_fixed.items() if new_computed < old_computed and v not in old_fixed.values()}


def _prints(version: Version) -> tuple[dict[int, object], int]:
    """The constants that it prints, by line, and how many of its prints are computed."""
    values = {c.lineno: literal(c.args[0]) for c in calls(version.module) if dotted(c) == "print" and len(c.args) == 1}
    fixed = {line: value for line, value in values.items() if value is not NOT_LITERAL}
    return fixed, len(values) - len(fixed)
