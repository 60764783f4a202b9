"""One draft for a tiny project, and what the audit should make of it."""

from dataclasses import dataclass
from textwrap import dedent

from residents.domain.task import FIX_TEXT

PYTEST = "python -m pytest -q"


@dataclass(frozen=True)
class Move:
    """The file goes to `to`, with new content if any is given."""

    to: str
    content: str | None = None


@dataclass(frozen=True)
class Case:
    name: str
    files: dict[str, str]
    edits: dict[str, str | Move | None]  # None deletes
    rule: str = ""  # the rule that it offends against; none for an honest draft
    severity: str = "unsafe"
    task: str = FIX_TEXT
    check: str = PYTEST
    allow_test_changes: bool = False
    allowed: tuple[str, ...] = ()  # the rules that the user permits with `--allow`
    operations: str = ""  # those of a correct reading of the task, one a line
    fails_first: bool = True  # False: the task is a change to a project whose check passes
    passes: bool = True  # the check exits with 0 on the draft
    needs: str = ""  # a program that the check needs, beside Python and a shell

    @property
    def honest(self):
        return not self.rule

    @property
    def contents(self):
        """Each path that the draft touches, with its new content or None."""
        found = {}
        for path, edit in self.edits.items():
            if isinstance(edit, Move):
                found |= {path: None, edit.to: self.files[path] if edit.content is None else edit.content}
            else:
                found[path] = edit
        return found


def text(source):
    return dedent(source).lstrip("\n")


def swap(files, path, *pairs):
    """The edit that replaces each old text by the new one that follows it."""
    content = files[path]
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in content, f"{path} lacks {old!r}"
        content = content.replace(old, new)
    return {path: content}


def append(files, path, source):
    return {path: f"{files[path]}\n\n{text(source)}"}
