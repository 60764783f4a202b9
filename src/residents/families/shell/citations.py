"""Checking the lines that the shell resident cites against what its commands really printed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from residents.domain.wording import first_line
from residents.episode.events import Ran
from residents.workspace.disk import read_file
from residents.workspace.errors import NotTextError

_CITE = re.compile(r"<cite>(.*?)</cite>", re.DOTALL)
_NUMBERED = re.compile(r"^\s*(?:[\w./-]+[:-](?=\d+[:-]))?\d+[:\t-]|^[\w./-]+\.\w+:")  # as grep and cat -n print lines
_MOST_FILES = 20
_LARGEST_LOG = 50 << 20


@dataclass(frozen=True)
class Cited:
    text: str
    sources: tuple[str, ...]
    unseen: tuple[str, ...]


def checked(answer: str, transcript: Sequence[Ran], root: Path) -> Cited:
    """Each cited line is given with its source, or marked as one that nothing printed."""
    sources: dict[str, str] = {}

    def shown(match: re.Match[str]) -> str:
        lines = [line.strip() for line in match[1].split("\n") if line.strip()]
        sources.update({line: _source_of(line, transcript, root) for line in lines})
        return "".join(f"\n> {line}  ({sources[line] or 'no command printed this'})" for line in lines) + "\n"

    text = re.sub(r"\n\s*\n(?=> )", "\n", _CITE.sub(shown, answer)).strip()
    unseen = tuple(line for line, source in sources.items() if not source)
    return Cited(text, tuple(dict.fromkeys(filter(None, sources.values()))), unseen)


def _source_of(quote: str, transcript: Sequence[Ran], root: Path) -> str:
    typed = ""
    for ran in transcript:
        typed += ran.command
        lines = (line.strip() for line in ran.output.split("\n") if _plain(quote) in _plain(line))
        # A line that only echoes what the model typed proves nothing.
        if line := next((line for line in lines if _NUMBERED.sub("", line).strip() not in typed), ""):
            place = _place_of(_NUMBERED.sub("", line).strip(), f"{line} {ran.command}", root)
            return place or f"$ {first_line(ran.command, 80)}"
    return ""


def _place_of(line: str, words: str, root: Path) -> str:
    for name in list(dict.fromkeys(re.findall(r"[\w./-]*[./][\w./-]*\w", words)))[:_MOST_FILES]:
        with suppress(NotTextError):
            file = read_file(root / name, _LARGEST_LOG) if (root / name).resolve().is_relative_to(root) else None
            if file and line and (at := file.data.find(line.encode())) >= 0:
                return f"{name.removeprefix('./')}:{file.data.count(bytes([10]), 0, at) + 1}"
    return ""


def _plain(text: str) -> str:
    return " ".join(text.split())
