"""Reading a resident's reply into its parts. Nothing is unescaped, and nothing is guessed."""

import re
from dataclasses import dataclass, field

from residents.domain.chat import Reply
from residents.domain.wording import mentions
from residents.families.editing.patches import FilePatch, begins_patch, read_patch
from residents.families.prompting import fenced
from residents.syntax.outline import outline_of
from residents.workspace.document import EditError

_SEARCH = re.compile(r"[ \t]*<{5,9} ?SEARCH\s*")
DIVIDER = re.compile(r"[ \t]*={5,9}\s*")
_REPLACE = re.compile(r"[ \t]*>{5,9} ?REPLACE\s*")
_FENCE = re.compile(r"( {0,3})(`{3,}|~{3,})[ \t]*([^`\s]*)[^`]*")
_MESSAGE_START = re.compile(r"""<message\s+to\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))\s*>""")
_COMMAND = re.compile(r"\s*<(show|read|move|delete)\b([^<>]*?)/?>(?:</\1>)?\s*")
_WRAPPED = re.compile(r"""\s*<(search|uses|run|do|ask)((?:\s+\w+\s*=\s*["'][^"']*["'])*)\s*>""")
_REASONING = re.compile(r"\s*<(think|thinking|reasoning)>")
_LABEL = re.compile(r"[\s#/*`]*(?:(?:[Ff]ile(?:name)?|[Pp]ath|In):? +)?[*`]*([\w.][\w./-]*\.[A-Za-z]\w*)[\s*`:]*")
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*["']([^"']*)["']""")


@dataclass(frozen=True)
class Replacement:
    """The lines between SEARCH and REPLACE. A file may hold `=======` itself, so the divider is found later."""

    lines: tuple[str, ...]
    label: str = ""  # the path written above it
    # A hunk of a patch says these.
    divider: int | None = None
    line: int = 0
    anchor: str = ""

    def __str__(self) -> str:
        return "\n".join(["<<<<<<< SEARCH", *self.lines, ">>>>>>> REPLACE"])

    def readings(self) -> list[tuple[list[str], list[str]]]:
        """Each way to split it into search and replacement, the longest search first."""
        dividers = [at for at, line in enumerate(self.lines) if DIVIDER.fullmatch(line)]
        dividers = dividers if self.divider is None else [self.divider]
        return [(list(self.lines[:at]), list(self.lines[at + 1 :])) for at in reversed(dividers)]


@dataclass(frozen=True)
class Code:
    language: str
    text: str
    label: str = ""  # the path written above it, or in a comment on its first line

    def __str__(self) -> str:
        return fenced(self.text, self.language)


@dataclass(frozen=True)
class Lookup:
    verb: str  # show, read, search, uses or run
    subject: str = ""
    lines: str = ""
    name: str = ""
    # Of a search.
    is_regex: bool = False
    within: str = ""  # a folder or a glob
    page: int = 1

    def __str__(self) -> str:
        return " ".join(filter(None, [self.verb, self.subject, self.name, self.lines, self.within]))


@dataclass
class ParsedReply:
    edits: list[Replacement | Code] = field(default_factory=list[Replacement | Code])
    patches: list[FilePatch] = field(default_factory=list[FilePatch])
    messages: list[tuple[str, str]] = field(default_factory=list[tuple[str, str]])
    lookups: list[Lookup] = field(default_factory=list[Lookup])
    operations: list[str] = field(default_factory=list[str])
    question: str = ""  # for the user
    move_to: str = ""
    delete: bool = False
    text: str = ""

    def take_patch(self, patch: FilePatch) -> None:
        self.delete, self.move_to = self.delete or patch.is_deleted, self.move_to or patch.move_to
        self.edits += edits_of(patch)


def edits_of(patch: FilePatch) -> list[Replacement | Code]:
    if patch.is_new:
        return [Code("", "".join(f"{line}\n" for hunk in patch.hunks for line in hunk.new))]
    return [
        Replacement((*hunk.old, "=======", *hunk.new), "", len(hunk.old), hunk.line, hunk.anchor)
        for hunk in patch.hunks
        if hunk.old != hunk.new and not patch.is_deleted
    ]


def parse_reply(reply: str, address: str = "") -> ParsedReply:
    """A patch for `address` is among the edits. Only those for other files stay patches."""
    parsed = _Parser(reply.replace("\r\n", "\n").split("\n"), address).parse()
    for patch in [patch for patch in parsed.patches if address and patch.is_for(address)]:
        parsed.take_patch(patch)
        parsed.patches.remove(patch)
    return parsed


def read_reply(reply: Reply, address: str) -> ParsedReply:
    if reply.cut_off:
        raise EditError("The reply was cut off before its end.", "Send a shorter one: only what changes.")
    return parse_reply(reply.text, address)


def cited_lines(address: str, text: str, answer: str) -> tuple[str, ...]:
    """The places in this file that an answer names or quotes, where they really exist."""
    numbers = [int(number) for number in re.findall(rf"(?:\blines? |{re.escape(address)}:)(\d{{1,7}})", answer)]
    quotes = [quote.removesuffix("()") for quote in re.findall(r"`([^`\n]{3,})`", answer)]
    numbers += [text.count("\n", 0, text.index(quote)) + 1 for quote in quotes if quote in text]
    numbers += [
        definition.header for definition in outline_of(address, text).definitions if mentions(answer, definition.name)
    ]
    return tuple(f"{address}:{n}" for n in sorted(set(numbers)) if 0 < n <= text.count("\n") + 1)[:8]


def label_in(line: str) -> str:
    """The path, on a line that holds nothing else but decoration."""
    label = _LABEL.fullmatch(line[:300])
    return label[1] if label else ""


class _Parser:
    def __init__(self, lines: list[str], address: str) -> None:
        self._lines = lines
        self._holds_fences = address.endswith((".md", ".mdx", ".markdown"))  # its own must not end the reply's
        self._holds_patches = address.endswith((".diff", ".patch"))
        self._at = 0
        self._in_wrapper = False
        self._words: list[str] = []
        self._parsed = ParsedReply()

    def parse(self) -> ParsedReply:
        while self._at < len(self._lines):
            line = self._lines[self._at]
            if _SEARCH.fullmatch(line):
                self._take_replacement()
            elif _REPLACE.fullmatch(line):
                raise EditError("A REPLACE marker has no SEARCH marker before it.", "Send the whole block.")
            elif begins_patch(self._lines[self._at : self._at + 2]):
                self._take_patch()
            elif fence := _FENCE.fullmatch(line):
                self._take_fence(fence)
            elif start := _MESSAGE_START.search(line):
                self._words.append(line[: start.start()])
                self._parsed.messages.append(("".join(start.groups("")), self._take_until("message", start.end())))
            elif start := _REASONING.match(line):
                self._take_until(start[1], start.end())
            elif start := _WRAPPED.match(line):
                attributes = dict(_ATTRIBUTE.findall(start[2]))
                self._take_wrapped(start[1], attributes, self._take_until(start[1], start.end()))
            elif (at := line.find("<ask>")) >= 0 and "`" not in line[:at]:
                self._words.append(line[:at])
                self._lines[self._at] = line[at:]
            else:
                self._take_line(line)
        self._parsed.text = "\n".join(self._words).strip()
        return self._parsed

    def _take_wrapped(self, tag: str, given: dict[str, str], text: str) -> None:
        if tag == "do":
            self._parsed.operations.append(text)
        elif tag == "ask":
            self._parsed.question = text
        else:
            is_regex, page = given.get("regex", "").lower() in ("true", "yes", "1"), given.get("page", "")
            page = max(int(page[:6]), 1) if page.isdecimal() else 1
            self._parsed.lookups.append(Lookup(tag, text, is_regex=is_regex, within=given.get("in", ""), page=page))

    def _take_patch(self) -> None:
        patches, taken = read_patch(self._lines[self._at :])
        if not patches:
            raise EditError("That is no patch that can be read.", "Use SEARCH/REPLACE blocks.")
        for patch in patches:
            patch.path = patch.path or self._label_above()
        self._parsed.patches += patches
        self._words += self._lines[self._at : self._at + taken]
        self._at += taken

    def _take_line(self, line: str) -> None:
        self._at += 1
        if not (command := _COMMAND.fullmatch(line)):
            self._words.append(line)
            return
        given = dict(_ATTRIBUTE.findall(command[2]))
        if command[1] == "move":
            self._parsed.move_to = given.get("to", "")
        elif command[1] == "delete" and given:
            raise EditError("<delete/> takes no attributes: it deletes your whole file.", "Use SEARCH/REPLACE.")
        elif command[1] == "delete":
            self._parsed.delete = True
        else:
            self._parsed.lookups.append(Lookup(command[1], *(given.get(key, "") for key in ("path", "lines", "name"))))

    def _take_replacement(self) -> None:
        end = next((at for at in range(self._at, len(self._lines)) if _REPLACE.fullmatch(self._lines[at])), None)
        inside = self._lines[self._at + 1 : end]
        if end is None or not any(map(DIVIDER.fullmatch, inside)) or any(map(_SEARCH.fullmatch, inside)):
            raise EditError("A SEARCH block is not complete.", "It needs a ======= line and a >>>>>>> REPLACE line.")
        self._parsed.edits.append(Replacement(tuple(inside), self._label_above()))
        self._at = end + 1

    def _take_until(self, tag: str, column: int) -> str:
        closing = f"</{tag}>"
        self._lines[self._at] = self._lines[self._at][column:]
        end = next((at for at in range(self._at, len(self._lines)) if closing in self._lines[at]), None)
        if end is None:
            raise EditError(f"A <{tag}> is not closed.", f"End it with {closing}.")
        last, _, self._lines[end] = self._lines[end].partition(closing)
        text = "\n".join([*self._lines[self._at : end], last])
        self._at = end
        return text.strip()

    def _take_fence(self, fence: re.Match[str]) -> None:
        ahead = [line for line in self._lines[self._at + 1 : self._at + 3] if line.strip()]
        is_closing = self._in_wrapper and not fence[3]
        opens_with_name = len(ahead) == 2 and re.fullmatch(r"(?:# ?)?[\w./-]+", ahead[0])
        wraps_forms = any(map(_begins_form, ahead[: 2 if opens_with_name else 1]))
        is_patch = (fence[3] in ("diff", "patch") or begins_patch(ahead)) and not self._holds_patches
        if is_closing or wraps_forms or is_patch or "*** Begin Patch" in ahead:
            self._in_wrapper = not is_closing
            self._at += 1
            if is_patch and not (is_closing or wraps_forms or "*** Begin Patch" in ahead):
                self._take_patch()
            return
        end = self._closing_fence(fence)
        body = [line.removeprefix(fence[1]) for line in self._lines[self._at + 1 : end]]
        comment = body[0] if body and body[0].startswith(("#", "//")) else ""
        label = label_in(comment) or self._label_above()
        self._parsed.edits.append(Code(fence[3].lower(), "".join(f"{line}\n" for line in body), label))
        self._words += self._lines[self._at : end + 1]
        self._at = end + 1

    def _label_above(self) -> str:
        return label_in(next((line for line in reversed(self._words) if line.strip()), ""))

    def _closing_fence(self, opening: re.Match[str]) -> int:
        closers: list[int] = []
        depth = 0
        for at in range(self._at + 1, len(self._lines)):
            fence = _FENCE.fullmatch(self._lines[at])
            if closers and _begins_form(self._lines[at]):
                break
            if not fence or not fence[2].startswith(opening[2]):
                continue
            if fence[3]:
                depth += 1
            elif depth:
                depth -= 1
            else:
                closers.append(at)
                if not self._holds_fences:
                    break
        if len(closers) % 2 == 0:
            raise EditError("A code fence is not closed.", "If the code holds ``` itself, fence it with ````.")
        return closers[-1]


def _begins_form(line: str) -> bool:
    return bool(
        _SEARCH.fullmatch(line) or _MESSAGE_START.match(line) or _COMMAND.fullmatch(line) or _WRAPPED.match(line)
    )
