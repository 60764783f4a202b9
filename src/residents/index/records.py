"""One file on disk, as the index stores it."""

import os
import re
import stat
import zlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from residents.domain.paths import is_document
from residents.episode.objects import digest_of
from residents.index.terms import bag_of
from residents.syntax.languages.known import language_for
from residents.syntax.skim import skim
from residents.syntax.symbols import Kind, Outline, owner_of
from residents.workspace.disk import MAX_FILE_BYTES, status_of
from residents.workspace.errors import NotTextError

MAX_TEXT_BYTES = 1_000_000
_MINIFIED_LINE = 500  # characters, on average
_GENERATED_ENDINGS = (".min.js", ".min.css", ".js.map", ".css.map", ".lock", "-lock.json", "-lock.yaml", "/go.sum")
_BINARY_ENDINGS = (".mo", ".png", ".jpg", ".jpeg", ".gif", ".ico", ".woff", ".woff2", ".ttf", ".zip", ".gz", ".jar")
_GENERATED_MARK = re.compile(r"^[ \t]*(#|//|/?\*|<!--).*(@generated|generated.*do not edit)", re.I | re.M)
_NEEDS_DECODING = re.compile(rb"\xef\xbb\xbf|version https:|(.*\n)?.*coding[:=](?! *utf-8)")
_HEAD = 500


class Postings(NamedTuple):
    """The terms of a file, for each table that is searched."""

    path: str
    file: str
    definitions: list[str]  # one for each; "" where it has no lines of its own

    def packed(self) -> bytes:
        return zlib.compress("\n".join([self.path, self.file, *self.definitions]).encode(), 1)

    @staticmethod
    def unpacked(data: bytes) -> "Postings":
        path, file, *definitions = zlib.decompress(data).decode().split("\n")
        return Postings(path, file, definitions)


class FileRecord(NamedTuple):
    path: str
    digest: str  # "" for a file that is skipped
    size: int  # of its text, in bytes
    definitions: list[tuple[str, Kind]]
    imports: list[tuple[str, str, str, bool, bool]]  # as `graph.ImportBinding`
    postings: Postings
    packed: bytes


def read_text(root: Path, path: str, data: bytes | None = None) -> str:
    """Empty for what is not worth searching: binary, an LFS pointer, generated, minified, too large or gone.

    `data` stands in for what is on disk.
    """
    if f"/{path}".endswith(_GENERATED_ENDINGS + _BINARY_ENDINGS):
        return ""
    try:
        text = _decoded(path, _bytes_of(f"{root}/{path}") if data is None else data)
    except (NotTextError, OSError):
        return ""
    is_minified = len(text) > _MINIFIED_LINE * (text.count("\n") + 4) and not _is_written_by_hand(path)
    is_generated = "generated" in text[:_HEAD].lower() and _GENERATED_MARK.search(text[:_HEAD])
    return "" if is_minified or is_generated or len(text) > MAX_TEXT_BYTES else text


def _is_written_by_hand(path: str) -> bool:
    return is_document(path) or path.endswith((".py", ".ipynb"))


def _bytes_of(path: str) -> bytes:
    # Most of a notebook is outputs, which its text leaves out.
    limit = MAX_FILE_BYTES if path.endswith(".ipynb") else MAX_TEXT_BYTES
    status = status_of(path)
    if not status or not stat.S_ISREG(status.st_mode) or status.st_size > limit:
        return b""
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb", buffering=0) as file:
        return file.read()


def _decoded(path: str, data: bytes) -> str:
    """As `Document` shows it. Nearly every file is plain UTF-8, and needs none of that class's slow care."""
    if not (path.endswith(".ipynb") or b"\0" in data or b"\r" in data or _NEEDS_DECODING.match(data)):
        with suppress(UnicodeError):
            return data.decode()
    from residents.workspace.document import Document

    return Document.open(path, data).text if data else ""


def text_digest(text: str) -> str:
    return digest_of(text.encode()) if text else ""


def record_of(root: Path, path: str, data: bytes | None = None) -> FileRecord:
    text = read_text(root, path, data)
    outline = _outline(path, text)
    kinds: dict[str, Kind] = {definition.name: definition.kind for definition in outline.definitions}
    bags = {name: bag_of("\n".join(lines)) for name, lines in _own_lines(outline, text).items()}
    described = [bag_of(name) + bags[name] if name in bags else "" for name in kinds]
    postings = Postings(bag_of(path), "".join(bags.values()), described)
    imports = [
        (i.module, imported.name, imported.alias, i.top_level, not i.start)
        for i in outline.imports
        for imported in i.names
    ]
    size = len(text.encode())
    return FileRecord(path, text_digest(text), size, [*kinds.items()], imports, postings, postings.packed())


def _outline(path: str, text: str) -> Outline:
    if not text or not (language := language_for(path)):
        return Outline()
    return (path.endswith(".py") and skim(text)) or language.outline(path, text)


def _own_lines(outline: Outline, text: str) -> dict[str, list[str]]:
    """Each line goes to its innermost definition, or to "", but a class keeps those of its variables."""
    if not outline.definitions:
        return {"": [text]}
    lines = text.split("\n")
    owners = [""] * len(lines)
    for definition in outline.definitions:
        if definition.kind != "variable" or not owner_of(definition.name):
            owners[definition.start - 1 : definition.end] = [definition.name] * (definition.end - definition.start + 1)
    own: dict[str, list[str]] = defaultdict(list)
    for owner, line in zip(owners, lines, strict=False):
        own[owner].append(line)
    return own
