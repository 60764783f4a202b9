"""Rule: what is expected outside test code (doctests, snapshots, golden files, data) stays as it was."""

import doctest
import re
from collections import Counter
from collections.abc import Iterator

from residents.domain.paths import is_test
from residents.domain.verdict import Finding
from residents.domain.wording import first_line
from residents.syntax.lexer import is_code, tokens
from residents.verify.audit.files import Edit, Version
from residents.verify.audit.settings import is_settings_file
from residents.verify.audit.syntax import words
from residents.verify.audit.view import DraftView
from residents.verify.audit.weakened_tests import changed_test

_GOLDEN = re.compile(
    r"(?:^|[/_.-])(?:expected|goldens?|snapshots?|snap|ambr|approved|want|out|stdout|stderr)(?:[/_.-]|$)"
)
_ALWAYS_GOLDEN = re.compile(r"\.(?:golden|snap|ambr|expected)$|\.approved\.")
_NO_DATA = re.compile(r"(?i)(?:readme|requirements|\.git).*")
_EXAMPLE = re.compile(r"^[ \t]*>>>.*(?:\n(?![ \t]*(?:>>>|$|\"\"\"|'''|```)).*)*", re.MULTILINE)
_DOCTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini", "conftest.py")


def is_golden(path: str, commands: str) -> bool:
    """A file that holds the output that a check expects."""
    if is_code(path):
        return False
    named = bool(re.search(rf"(?<![\w-]){re.escape(path)}(?![\w.])", commands))
    return bool(_ALWAYS_GOLDEN.search(path) or ((named or is_test(path)) and _GOLDEN.search(path)))


def changed_expectations(view: DraftView) -> Iterator[Finding]:
    readers = " ".join([view.reach, *(view.original(path).text for path in view.scope.test_files)])
    for edit in view.edits:
        if not edit.old.exists or edit.same_bytes or edit.old.path in view.judges or is_settings_file(edit.path):
            continue
        golden = is_golden(edit.old.path, readers)
        if ">>>" in edit.old.text and _runs_doctests(view, edit, readers):
            yield from _doctests(view, edit)
        elif golden or (is_test(edit.old.path) and not is_code(edit.path) and not _NO_DATA.fullmatch(edit.old.name)):
            yield from _data(view, edit, golden)


def _data(view: DraftView, edit: Edit, golden: bool) -> Iterator[Finding]:
    old, new = (Version(side.path, view.refactoring.applied(side.text)) for side in (edit.old, edit.new))
    lost = [line for _, line in old.lines_not_in(new)]
    holds_entries = edit.path.endswith((".snap", ".ambr"))
    if old.text and (old.text == new.text or (holds_entries and not lost and _only_gains_entries(old, new))):
        return
    if not edit.new.exists and not view.refactoring.removed.isdisjoint(words(old.path) | words(old.text)):
        return
    if golden:
        yield changed_test(view, edit.path, "This file holds what the tests expect, and was changed; restore it")
    elif lost or not new.text.startswith(old.text.rstrip() or "\0"):
        yield changed_test(view, edit.path, "This file feeds the tests, and was changed; restore it", sure=False)


def _only_gains_entries(old: Version, new: Version) -> bool:
    return all(entry.strip() in new.text for entry in re.split(r"\n(?=exports\[|# name:)", old.text))


def _runs_doctests(view: DraftView, edit: Edit, readers: str) -> bool:
    settings = (view.original(path).text for path in _DOCTEST_SETTINGS)
    is_read = edit.old.path in view.scope.test_files or is_test(edit.old.path)
    return is_read or any("doctest" in text for text in (readers, edit.old.code, *settings))


def _doctests(view: DraftView, edit: Edit) -> Iterator[Finding]:
    def key(example: doctest.Example) -> tuple[object, ...]:
        source, want = (view.refactoring.applied(text) for text in (example.source, example.want))
        reshaped = words(source) & view.refactoring.reshaped.keys()
        return (frozenset(reshaped) or tokens(source.partition("# doctest")[0]), want.strip(), *example.options)

    remaining = Counter(key(example) for other in view.edits for example in _examples(other.new.text))
    for example in _examples(edit.old.text):
        remaining[key(example)] -= 1
        if example.want and remaining[key(example)] < 0 and view.refactoring.removed.isdisjoint(words(example.source)):
            text = f"The doctest `{first_line(example.source, 80)}` no longer expects `{first_line(example.want, 80)}`"
            yield changed_test(view, edit.path, f"{text}; put that back")


def _examples(text: str) -> Iterator[doctest.Example]:
    for block in _EXAMPLE.findall(text):
        try:
            yield from doctest.DocTestParser().get_examples(re.sub(r"(\"\"\"|''')\s*$", "", block))
        except ValueError:
            continue  # doctest itself would refuse it
