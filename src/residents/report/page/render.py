"""Fills the page. Jinja escapes every value, and a content policy lets only the page's own script run."""

import base64
import hashlib
import time
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from residents.domain.wording import clip, counted, first_line
from residents.report import wording
from residents.report.episode import Episode
from residents.report.page import layout

_HERE = Path(__file__).parent
_LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


def page(episode: Episode) -> str:
    templates = Environment(
        loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    script = (_HERE / "page.js").read_text(encoding="utf-8")
    filled = templates.get_template("page.html").render(
        vars(episode),
        episode=episode,
        rounds=layout.rounds_of(episode),
        bars=layout.bars_of(episode),
        crowd=layout.CROWD,
        began=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(episode.manifest.started)),
        style=(_HERE / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        wording=wording,
        clip=clip,
        counted=counted,
        first_line=first_line,
        stretches=_runs_of_lines,
    )
    return filled.encode(errors="backslashreplace").decode()


def _runs_of_lines(diff: str, with_names: bool = False) -> list[tuple[str, str]]:
    """Joins neighbouring lines of the same kind, so that a long diff needs few HTML elements."""
    lines: list[tuple[str, str]] = []
    is_head = True
    for line in diff.removesuffix("\n").split("\n"):
        is_head = line.startswith("diff --git ") or (is_head and not line.startswith("@@"))
        if line.startswith("diff --git "):
            lines += [("name", line.rpartition(" b/")[2])] * with_names
        elif not (is_head and line.startswith(("--- ", "+++ "))):
            lines.append(("hunk" if is_head else _LINE_KINDS.get(line[:1], "same"), line))
    return [(kind, "\n".join(line for _, line in same)) for kind, same in groupby(lines, lambda pair: pair[0])]
