"""Reading a reply that edits several files. It is lenient: a small model labels loosely, or not at all."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from textwrap import dedent

from residents.domain.chat import Reply
from residents.domain.errors import ResidentsError
from residents.families.editing.placing import outermost
from residents.families.editing.reply import Code, ParsedReply, Replacement, label_in, parse_reply
from residents.syntax.outline import lines_of, snippet_outline

_FENCE = re.compile(r" {0,3}(`{3,})[ \t]*([^`\s]*)[^`]*")
_PATH = re.compile(r"[\w.][\w./-]*\.[A-Za-z]\w*")


def edits_by_file(
    reply: Reply, texts: Mapping[str, str], address: Callable[[str], str]
) -> tuple[dict[str, list[ParsedReply]], list[str]]:
    """For each file, the readings of its edits in the order to try them; and what could not be read.

    `texts` are the files that were shown. What has no label, and fits no other, is for the first.
    """
    found: defaultdict[str, ParsedReply] = defaultdict(ParsedReply)
    faults = ["The reply was cut off. Send only the definitions that change."] if reply.cut_off else []
    for path, section in _sections(reply, texts, address):
        try:
            parsed = parse_reply(section, path)
        except ResidentsError as error:
            faults.append(f"{path}: {error}")
            continue
        if parsed.move_to or parsed.delete:
            found[path].move_to, found[path].delete = parsed.move_to, parsed.delete
        for patch in parsed.patches:
            if home := address(patch.path):
                found[home].take_patch(patch)
        for edit in parsed.edits:
            for home, placed in _placed(edit, path, texts):
                if placed not in found[home].edits:
                    found[home].edits.append(placed)
    return {path: [parsed, _without_loose_lines(path, parsed)] for path, parsed in found.items()}, faults


def _sections(reply: Reply, texts: Mapping[str, str], address: Callable[[str], str]) -> list[tuple[str, str]]:
    """Cut at each label: a path above a fence, after its backticks, or in a comment inside it."""
    sections: list[tuple[str, list[str]]] = [(next(iter(texts)), [])]
    opened, opened_at, in_block = "", 0, False
    for line in reply.text.replace("\r\n", "\n").split("\n"):
        path, lines = sections[-1]
        fence = None if in_block else _FENCE.fullmatch(line)
        in_block = (in_block or line.startswith("<<<<<")) and not line.startswith(">>>>>")
        if fence and not opened:
            if label := _path_of(label_in(fence[2].rpartition(":")[2]), address):
                sections.append((label, lines := []))
            opened, opened_at = fence[1] if label else line, len(lines)
            lines.append(opened)
        elif fence and not fence[2] and opened.strip().startswith(fence[1]) and f"{fence[1]}`" not in opened:
            opened = ""
            lines.append(line)
        elif opened and line.startswith(("#", "//")) and (label := _known(label_in(line), texts, address)):
            is_empty = not "".join(lines[opened_at + 1 :]).strip()
            lines[:] = lines[:opened_at] if is_empty else [*lines, _closing(opened)]
            sections.append((label, [opened]))
            opened_at = 0
        elif not opened and not in_block and (label := _label_outside(line, texts, address)) and label != path:
            sections.append((label, []))
        else:
            lines.append(line)
    if opened:  # a fence that was only left open is whole; one that was cut off is not
        lines = sections[-1][1]
        lines[:] = lines[:opened_at] if reply.cut_off else [*lines, _closing(opened)]
    return [(path, "\n".join(lines)) for path, lines in sections]


def _label_outside(line: str, texts: Mapping[str, str], address: Callable[[str], str]) -> str:
    """A path alone, or a sentence that leads to code and names one file."""
    if label := label_in(line.removesuffix(" (read-only)")):
        return _path_of(label, address)
    named = {_known(name, texts, address) for name in _PATH.findall(line)} - {""}
    return named.pop() if len(named) == 1 and (line.rstrip(" *").endswith(":") or line.startswith("#")) else ""


def _path_of(label: str, address: Callable[[str], str]) -> str:
    return address(label) if label else ""


def _known(label: str, texts: Mapping[str, str], address: Callable[[str], str]) -> str:
    path = _path_of(label, address)
    return path if path in texts or "/" in label else ""


def _closing(opening: str) -> str:
    return "`" * opening.count("`")


def _placed(edit: Replacement | Code, path: str, texts: Mapping[str, str]) -> Iterator[tuple[str, Replacement | Code]]:
    """A definition goes to the one file that has it, whatever its label."""
    if isinstance(edit, Replacement):
        search = "\n".join(edit.readings()[-1][0]).strip()
        yield _home([path for path, text in texts.items() if search and search in text], path, texts), edit
        return
    code = dedent(edit.text)
    outline = snippet_outline(path, code)
    homes = {definition: _home(_definers(texts, definition.name), path, texts) for definition in outermost(outline)}
    if not texts.get(path, "").strip() or set(homes.values()) <= {path}:
        yield path, edit
    elif len(set(homes.values())) == 1:
        yield next(iter(homes.values())), edit
    else:
        imports = _imports(path, code)
        for home in dict.fromkeys(homes.values()):
            sources = [lines_of(code, name) for name in homes if homes[name] == home]
            yield home, Code(edit.language, "\n\n".join([*(imports if home == path else []), *sources]) + "\n")


def _home(candidates: list[str], labelled: str, texts: Mapping[str, str]) -> str:
    return candidates[0] if len(candidates) == 1 and labelled in texts else labelled


def _definers(texts: Mapping[str, str], name: str) -> list[str]:
    return [path for path, text in texts.items() if snippet_outline(path, text).find(name)]


def _imports(path: str, code: str) -> list[str]:
    lines, imports = code.split("\n"), snippet_outline(path, code).imports
    spans = dict.fromkeys(
        (statement.start, statement.end) for statement in imports if statement.start and statement.top_level
    )
    return ["\n".join(lines[start - 1 : end]) for start, end in spans]


def _without_loose_lines(path: str, parsed: ParsedReply) -> ParsedReply:
    """Small models like to add an example of use, which has no place in the file."""

    def trimmed(edit: Code) -> Code:
        code = dedent(edit.text)
        definitions = [lines_of(code, definition) for definition in outermost(snippet_outline(path, code))]
        return replace(edit, text="\n\n".join([*_imports(path, code), *definitions]) + "\n") if definitions else edit

    return replace(parsed, edits=[trimmed(edit) if isinstance(edit, Code) else edit for edit in parsed.edits])
