"""A small model drops comments and adds its own. The user's stay, and so does the spelling of unchanged lines."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from residents.families.editing.replace import indent_of
from residents.syntax.lexer import STRING, comment_mark

_LINE_BREAK = "\ue000"


@dataclass(frozen=True)
class _CodeLine:
    above: tuple[str, ...]  # blank lines and comments
    code: str
    comment: str

    @property
    def essence(self) -> str:
        return indent_of(self.code) + "".join(re.findall(rf"{STRING}|\S", self.code)).replace("'", '"')


def joined(code: str) -> str:
    """Each string of several lines on one line, so that a change of indentation leaves its value alone."""
    return re.sub(rf"#.*|{STRING}", lambda match: match[0].replace("\n", _LINE_BREAK), code)


def parted(code: str) -> str:
    return code.replace(_LINE_BREAK, "\n")


def with_old_decoration(path: str, old: str, new: str) -> str:
    """For a Python definition that is written again whole: its decorators and docstring stay too."""
    form = re.compile(r"((?:@.*\n)*)(.*\n?)((?:\s+[rR]?(?:\"\"\"|''').*\n?)?)([\s\S]*)")
    was, now = (form.match(joined(code.strip("\n")) + "\n") for code in (old, new))
    assert was and now
    lines = [(parts[2] + parts[4]).rstrip("\n").split("\n") for parts in (was, now)]
    header, *body = with_old_comments(path, *lines)
    return parted("".join([now[1] or was[1], f"{header}\n", was[3], *(f"{line}\n" for line in body)]))


def with_old_comments(path: str, old: list[str], new: list[str]) -> list[str]:
    (before, trailing), (after, _) = _split(path, old), _split(path, new)
    matcher = SequenceMatcher(None, [line.essence for line in before], [line.essence for line in after], autojunk=False)
    lines: list[str] = []
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        gone, come = before[start:end], after[new_start:new_end]
        if kind == "equal" or len(gone) == len(come):
            for was, now in zip(gone, gone if kind == "equal" else come, strict=True):
                lines += [*was.above, now.code + was.comment]
        else:
            depth = indent_of((come or gone)[0].code)
            remarks = [remark for line in gone for remark in (*line.above, line.comment) if remark.strip()]
            lines += [depth + remark.strip() for remark in remarks] + [line.code for line in come]
    return lines + trailing


def _split(path: str, lines: list[str]) -> tuple[list[_CodeLine], list[str]]:
    """A string of several lines counts as part of one line."""
    mark = comment_mark(path)
    found: list[_CodeLine] = []
    above: list[str] = []
    for code, comment in re.findall(rf"((?:{STRING}|(?!{mark}).)*+)(.*)\n", "".join(f"{line}\n" for line in lines)):
        if code.strip():
            found.append(_CodeLine(tuple(above), code.rstrip(), code[len(code.rstrip()) :] + comment))
            above = []
        else:
            above.append(code + comment)
    return found, above
