"""Small helpers for text that people and models read."""

import re
from collections.abc import Iterable

ERROR_NAME = re.compile(r"\b[A-Z]\w*(?:Error|Exception|Warning|Exit|DoesNotExist)\b")
_CODE_NAME = re.compile(r"`([\w.]++)[^`]*+`|\b([A-Za-z_]\w*+)\(|\b(\w*[A-Za-z0-9]_\w+|_\w+|[A-Za-z]+[a-z][A-Z]\w*)\b")
_PATH = re.compile(r"(?<![\w./:-])((?:[\w.-]++/)*+[\w-][\w.-]*\.[A-Za-z]\w{0,5})(?![\w/(])")


def clip(text: str, limit: int) -> str:
    """Keep the start and the end, where commands and tracebacks say the most."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[... {len(text) - limit} characters cut ...]\n{text[len(text) - limit + head :]}"


def first_line(text: str, limit: int = 160) -> str:
    line = text.strip().partition("\n")[0]
    return line if len(line) <= limit else line[: limit - 3] + "..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], most: int = 5) -> str:
    names = list(items)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def mentions(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def code_names_in(text: str) -> list[str]:
    """Words that are written as code: in backticks, called, in snake_case or in CamelCase."""
    found = ("".join(groups).rpartition(".")[2] for groups in _CODE_NAME.findall(text))
    return list(dict.fromkeys(filter(None, found)))


def paths_in(text: str) -> list[str]:
    """Words that have the shape of a path."""
    return list(dict.fromkeys(_PATH.findall(text)))
