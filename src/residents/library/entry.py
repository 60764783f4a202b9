"""One stored resident: a folder `FAMILY/NAME` of plain files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue

from residents.domain.addresses import NAME
from residents.domain.errors import SetupError
from residents.library.stored import Stored, bytes_in

Scope = Literal["project", "repo", "user", "built-in"]  # where two have one address, the earlier one is used
CARD = "entry.json"


class Card(Stored):
    kind: str  # within its family: folder, mcp, openapi ...
    description: str
    source: dict[str, JsonValue] = Field(default_factory=dict[str, JsonValue])  # the family's own way to reach it
    keywords: str = ""  # what it is ranked by, beside its name and description
    read_only: tuple[str, ...] = ()  # patterns for the operations that a person says write nothing
    versions: tuple[int, ...] = Field(default=(1,), min_length=1)  # of its instructions; the last is in use


@dataclass(frozen=True)
class Entry:
    family: str
    name: str
    scope: Scope
    folder: Path
    card: Card
    is_trusted: bool = True

    @property
    def address(self) -> str:
        return f"{self.family}:{self.name}"

    @property
    def version(self) -> int:
        return self.card.versions[-1]

    def says_reads(self, operation: str) -> bool:
        return any(fnmatchcase(operation, pattern) for pattern in self.card.read_only)

    @property
    def instructions(self) -> str:
        return (bytes_in(self.folder / instructions_file(self.version)) or b"").decode("utf-8-sig", "replace").strip()


@dataclass(frozen=True)
class NewEntry:
    name: str
    card: Card
    summary: str  # what was found, for the person who adds it
    instructions: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict[str, bytes])  # beside its card


def instructions_file(version: int) -> str:
    return f"instructions/{version}.md"


def name_from(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:48]


def checked_name(name: str) -> str:
    if not name:
        raise SetupError("A name cannot be derived from that source.", "Give one with --name.")
    if not re.fullmatch(NAME, name) or name.endswith("."):
        raise SetupError(f"{name!r} cannot be a name.", "Give a --name of up to 64 letters, digits, dots and hyphens.")
    return name
