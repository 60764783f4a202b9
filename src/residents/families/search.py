"""Exact search through a draft's files, for a model."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from itertools import groupby
from typing import NamedTuple

import regex

from residents.domain.errors import ResidentsError
from residents.domain.paths import is_document, is_test
from residents.domain.wording import counted, listed
from residents.families.context import RunContext
from residents.families.editing.reply import Lookup
from residents.syntax.lexer import statement_at
from residents.syntax.outline import outline_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

PAGE = 40
_LONGEST_LINE = 160
_SECONDS_A_FILE = 2  # a model's pattern may backtrack for ever, which `re` could not be made to give up


class Hit(NamedTuple):
    path: str
    number: int
    line: str


def search(lookup: Lookup, draft: Draft, context: RunContext) -> str:
    globs = (lookup.within or "*", f"*/{lookup.within}", f"{lookup.within.rstrip('/')}/*")
    paths = [path for path in {*context.tree.files(), *draft.paths} if any(fnmatch(path, glob) for glob in globs)]
    pattern = lookup.subject if lookup.is_regex else regex.escape(lookup.subject)
    try:
        hits = list(hits_of(pattern, paths, draft, context))
    except (regex.error, TimeoutError) as error:
        raise ResidentsError(f"That regular expression cannot be used: {error}.") from error
    named = sorted(path for path in paths if lookup.subject in path and not draft.is_deleted(path))
    page = hits[(lookup.page - 1) * PAGE :][:PAGE]
    rest = hits[lookup.page * PAGE :]
    parts = [
        f"In the names of files: {listed(named, 10)}" if named and lookup.page == 1 else "",
        show_hits(page, draft, context) or ("No line holds that." if not hits else "There is no such page."),
        f'({counted(len(rest), "more line")}, in {files_of(rest)}. Add page="{lookup.page + 1}".)' if rest else "",
    ]
    return "\n".join(filter(None, parts))


def hits_of(pattern: str, paths: Iterable[str], draft: Draft, context: RunContext) -> Iterator[Hit]:
    """Sources first, then tests, then documents."""
    compiled = regex.compile(pattern, regex.MULTILINE)
    for path in sorted(paths, key=lambda path: (is_document(path), is_test(path), path)):
        text, number, counted_to, line_end = _text(path, draft, context), 1, 0, -1
        for found in compiled.finditer(text, timeout=_SECONDS_A_FILE):
            if (at := found.start()) > line_end:
                number, counted_to = number + text.count("\n", counted_to, at), at
                start, line_end = text.rfind("\n", 0, at) + 1, text.find("\n", at) % (len(text) + 1)
                start = start if at - start < _LONGEST_LINE else at - _LONGEST_LINE // 2
                yield Hit(path, number, text[start : min(line_end, start + _LONGEST_LINE)])


def show_hits(hits: Iterable[Hit], draft: Draft, context: RunContext, most_lines: int = 1) -> str:
    """By file, each line as it stands, so that an edit can quote it. A call may run on for `most_lines`."""
    lines: list[str] = []
    for path, own in groupby(hits, lambda hit: hit.path):
        text = _text(path, draft, context)
        outline, source, last = outline_of(path, text), text.split("\n"), None
        lines.append(path)
        for hit in own:
            holder = outline.at(hit.number)
            lines += [f" in {holder.name}"] if holder and holder != last and holder.header < hit.number else []
            following = source[hit.number :][: most_lines - 1] if hit.line.endswith("(") else []
            is_use = not holder or holder.header != hit.number
            rest = statement_at("\n".join(["(", *following]), 0).split("\n")[1:] if is_use else []
            lines += [f" {number}:{line[:_LONGEST_LINE]}" for number, line in enumerate([hit.line, *rest], hit.number)]
            last = holder
    return "\n".join(lines)


def files_of(hits: Iterable[Hit]) -> str:
    return listed(dict.fromkeys(hit.path for hit in hits), 6)


def _text(path: str, draft: Draft, context: RunContext) -> str:
    """Unchanged files come from the index, since the tree would keep every one in memory."""
    return source_of(path, context.tree, draft) if path in draft.changes else context.index.text(path)
