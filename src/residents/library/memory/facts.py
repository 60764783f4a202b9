"""A fact, and whether it still holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from residents.domain.wording import mentions
from residents.episode.objects import digest_of
from residents.syntax.outline import lines_of, outline_of

Kind = Literal["note", "together", "invariant", "check"]  # in the order in which a prompt takes them
TextOf = Callable[[str], str]  # empty for a file that is missing


@dataclass(frozen=True)
class Anchor:
    """Ties a fact to a file.

    Once the file changes, the fact holds only if `names` or `part` are given and still match.
    """

    path: str
    digest: str
    names: tuple[str, ...] = ()  # must still occur
    part: str = ""  # a definition that must be as it was
    part_digest: str = ""

    @staticmethod
    def to(path: str, text: str, names: tuple[str, ...] = (), part: str = "") -> "Anchor":
        part_digest = _digest_of_part(path, text, part)
        present = tuple(name for name in names if mentions(text, name))
        return Anchor(path, _digest(text), present, part if part_digest else "", part_digest)

    def checked(self, text: str) -> "Anchor | None":
        """The anchor updated for this text, or None if it no longer holds."""
        if _digest(text) == self.digest:
            return self
        has_names = all(mentions(text, name) for name in self.names)
        holds = (
            (self.names or self.part) and has_names and _digest_of_part(self.path, text, self.part) == self.part_digest
        )
        return replace(self, digest=_digest(text)) if holds else None


@dataclass(frozen=True)
class Fact:
    kind: Kind
    text: str  # of a check, its command
    evidence: str
    anchors: tuple[Anchor, ...] = ()
    run: str = ""  # empty for a person's note

    @property
    def id(self) -> str:
        """A fact that is learnt again gets the same id, and so replaces the older one."""
        about = self.paths if self.kind == "together" else (self.text, self.paths if self.kind == "note" else ())
        return digest_of(ascii((self.kind, about)).encode())[:6]

    @property
    def paths(self) -> list[str]:
        return sorted({anchor.path for anchor in self.anchors})

    def checked(self, text_of: TextOf) -> "Fact | None":
        anchors = tuple(filter(None, (anchor.checked(text_of(anchor.path)) for anchor in self.anchors)))
        return replace(self, anchors=anchors) if len(anchors) == len(self.anchors) else None


def _digest(text: str) -> str:
    return digest_of(text.encode(errors="replace"))


def _digest_of_part(path: str, text: str, name: str) -> str:
    found = outline_of(path, text).find(name) if name else []
    return _digest(lines_of(text, found[-1])) if found else ""
