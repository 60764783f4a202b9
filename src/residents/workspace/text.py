"""Bytes as characters, such that the same bytes can be had back."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

from residents.workspace.errors import EditError, NotTextError

# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_CODING_LINE = re.compile(rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_VALID_NON_ASCII = re.compile("[^\0-\x7f\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x06\x0e-\x19\x1c-\x1f]")
_SAMPLE = 8_000
UNKNOWN = "\ufffd"


def is_unicode(text: str) -> bool:
    return text.isascii() or not _SURROGATE.search(text)


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def show(raw: str) -> str:
    return with_newlines(raw if raw.isascii() else _SURROGATE.sub(UNKNOWN, raw))


@dataclass(frozen=True)
class Text:
    """`raw` has the file's own line endings, and a lone surrogate for each unit that is invalid in `codec`."""

    raw: str
    codec: str
    mark: bytes = b""
    leftover: bytes = b""  # part of a UTF-16 or UTF-32 unit, at the end of a file that was cut off

    @staticmethod
    def decode(path: str, data: bytes) -> "Text":
        mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        codec = _MARKS.get(mark) or _unmarked_utf16(data) or _declared(path, data) or _guessed(data)
        end = len(data) - len(data) % _unit(codec)
        with suppress(UnicodeError):
            raw = data[len(mark) : end].decode(codec, _handler(codec))
            if not _is_binary(raw, codec):
                return Text(raw, codec, mark, data[end:])
        raise NotTextError(f"{path} is a binary file.", "Only text files can be read and edited.")

    @property
    def shown(self) -> str:
        return show(self.raw)

    def encode(self, raw: str) -> bytes:
        try:
            return self.mark + raw.encode(self.codec, _handler(self.codec)) + self.leftover
        except UnicodeEncodeError as error:
            character, line = raw[error.start], with_newlines(raw[: error.start]).count("\n") + 1
            raise EditError(
                f"This file is stored as {self.codec}, which has no {character!r} (line {line}).",
                f"Use plain ASCII there, or an escape such as {ascii(character)[1:-1]} in a string.",
            ) from error


def _unit(codec: str) -> int:
    return {"utf-16": 2, "utf-32": 4}.get(codec[:6], 1)


def _handler(codec: str) -> str:
    return "surrogatepass" if _unit(codec) > 1 else "surrogateescape"


def _is_binary(raw: str, codec: str) -> bool:
    sample = raw[:_SAMPLE]
    doubtful = codec == "cp1252" or not is_unicode(sample)
    return "\0" in raw or (doubtful and len(_CONTROL.findall(sample)) > 2 + len(sample) // 50)


def _unmarked_utf16(data: bytes) -> str | None:
    """Source text is largely ASCII, which in UTF-16 puts a zero in every other byte."""
    even, odd = data[0:_SAMPLE:2].count(0), data[1:_SAMPLE:2].count(0)
    if max(even, odd) > max(len(data[:_SAMPLE]) // 8, 2 * min(even, odd)):
        codec = "utf-16-le" if odd > even else "utf-16-be"
        with suppress(UnicodeError):
            return None if _CONTROL.search(data.decode(codec)) else codec
    return None


def _declared(path: str, data: bytes) -> str | None:
    is_python = path.endswith((".py", ".pyi", ".pyw", ".pyx")) or data.startswith(b"#!")
    line = _CODING_LINE.match(data[:_SAMPLE]) if is_python else None
    if not line:
        return None
    try:
        codec = codecs.lookup(line[1].decode()).name
        if b"# coding".decode(codec) != "# coding":
            return None
    except (LookupError, UnicodeError):
        return None
    with suppress(UnicodeError):
        if data.decode(codec, "surrogateescape").encode(codec, "surrogateescape") == data:
            return codec
    return "ascii"  # The codec has two spellings for some character, and would swap them.


def _guessed(data: bytes) -> str:
    """Text in Windows-1252 seldom forms a valid UTF-8 sequence, so a file with many of those is damaged UTF-8."""
    raw = data.decode("utf-8", "surrogateescape")
    if is_unicode(raw) or len(_VALID_NON_ASCII.findall(raw)) * 10 >= len(_SURROGATE.findall(raw)):
        return "utf-8"
    with suppress(UnicodeError):
        data.decode("cp1252")
        return "cp1252"
    return "utf-8"
