"""What a task's text points at: paths, traceback frames, names and messages."""

import re
from dataclasses import dataclass

from residents.domain.evidence import Frame
from residents.index.terms import parts_of

_MOST = 300  # of each kind
_FRAME = re.compile(
    r'File "([^"\n]{1,500})", line (\d{1,9})(?:, in (\S+))?.*(?:\n {4,}(?!File ")\S.*)?'
    r"|^([^\s:]{1,500}):(\d{1,9}): in (\S+)(?:\n {4,}\S.*)?",
    re.MULTILINE,
)
_PATH = re.compile(r"(?<![\w./\\@+~-])[\w./\\@+~-]{2,500}+")
_QUOTED = re.compile(r"""[`"']([^`"'\n]{1,200}\.\w{1,10})[`"']""")
_NAME = re.compile(r"(?<![\w/\\])[^\W\d]\w*+(?:(?:\.|::)[^\W\d]\w*+)*+(?![/\\]\w)")
_SPAN = re.compile(r"(?<!`)(``?)([^`\n]{1,200})\1(?!`)")
_FENCED = re.compile(r"```.*?```", re.DOTALL)
_KIND = "function|method|class|constant|variable|helper|fixture|decorator"
_VERB = "remove|delete|move|fix|make|change|update|refactor|split|replace|test|calls?|calling|uses?"
_PART = "parameter|argument|keyword|docstring|tests?|callers?|calls?|uses"
_DOES = "takes?|accepts?|returns?|raises?|handles?|crashes"
_GOES_ON = rf"\s*(?:$|[,.;:!?\n])|\s+(?:to|into|from|in|so|and|with|instead|by|async|{_DOES})\b"
# A plain word is used like a name where the words before it, and those after it, fit one of these.
_NAMING = [
    (re.compile(f"(?:{before})$", re.IGNORECASE), re.compile(after, re.IGNORECASE))
    for before, after in [
        (rf"\b(?:{_KIND}|def|rename|renaming|inline|deprecate)\s+", ""),
        ("", rf"\s+(?:{_KIND})\b"),
        (rf"\b(?:{_VERB})\s+", _GOES_ON),
        (rf"\b(?:{_PART})\b[^.\n]*\s(?:to|of|for|from)\s+", _GOES_ON),
        (r"(?:^|[.:\n]|\b(?:when|that|but|and))\s*", rf"\s+(?:should |must |now )?(?:{_DOES})\b"),
    ]
]
_CONTEXT = 60
_BRIEF_LINE, _BRIEF_LINES = 400, 200  # characters
_MESSAGE = re.compile(
    r"""(?i:error|exception|warning): +(.+)|"([^"\n]{12,300})"|(?<!\w)'([^'\n]{12,300})'(?!\w)|`([^`\n]{12,300})`"""
)
_PLAIN_WORDS = re.compile(r"\b[A-Za-z][a-z-]*+(?:,? [A-Za-z][a-z-]*+\b){2,}")
_PHRASE_WORDS = 4
_CODE_LINE_LENGTHS = range(20, 160)
_SETTINGS = re.compile(
    r"(?>^[\w*`# .-]{1,40}(?:[:=]+ *| +)(?:v?\d+\.\d[^\n]{0,80}|[\w.-]{1,25})\s*\n){4,}", re.MULTILINE
)
_IN_A_REPOSITORY = re.compile(r"(?<=/blob/)[^/\s]{1,100}/([\w./-]{1,500})")


@dataclass(frozen=True)
class Clues:
    paths: tuple[str, ...]  # anything that may be one
    frames: tuple[Frame, ...]  # outermost first, with their paths as written
    code_names: tuple[str, ...]  # written as code; may be dotted
    plain_names: tuple[str, ...]  # plain words that are used like names


def clues_in(text: str) -> Clues:
    frames = [Frame(m[1] or m[4], int(m[2] or m[5]), m[3] or m[6] or "") for m in _FRAME.finditer(text)]
    text = _FRAME.sub("", text)
    paths = [path.rstrip(".") for path in _IN_A_REPOSITORY.findall(text) + _PATH.findall(text) + _QUOTED.findall(text)]
    spanned = {name for match in _SPAN.finditer(text) for name in _NAME.findall(match[2])[:1]}
    code = [m[0].replace("::", ".") for m in _NAME.finditer(text) if m[0] in spanned or _looks_like_code(m)]
    prose = _FENCED.sub("", text)
    plain = [match[0] for match in _NAME.finditer(prose) if _is_used_like_a_name(match)]
    return Clues(tuple(dict.fromkeys(paths)), tuple(frames[-_MOST:]), _first(code), _first(plain))


def without_version_lists(text: str) -> str:
    """A report's list of what is installed names many modules, and says nothing of the fault."""
    return _SETTINGS.sub(lambda lines: "" if len(re.findall(r"\d\.\d", lines[0])) >= 3 else lines[0], text)


def is_brief(text: str) -> bool:
    """A task or a bare traceback means what it names. A report names much that is only its setting."""
    said = _FRAME.sub("", text).strip()
    return len(said) <= (_BRIEF_LINES if "\n" in said else _BRIEF_LINE)


def code_lines_in(text: str) -> tuple[str, ...]:
    """Lines that may be pasted from a source, also as part of a diff or a traceback."""
    lines = (line.strip(" \t\r+->") for line in text.split("\n") if not line.lstrip().startswith(("File ", ">>>")))
    return _first([line for line in lines if len(line) in _CODE_LINE_LENGTHS and re.search(r"[=(\[]", line)])


def phrases_in(text: str) -> tuple[str, ...]:
    """Short runs of words from error messages and quotations. A source seldom holds a message as it is shown."""
    runs = [run.split(" ") for groups in _MESSAGE.findall(text) for run in _PLAIN_WORDS.findall("".join(groups))]
    starts = ((words, start) for words in runs for start in range(max(len(words) - _PHRASE_WORDS, 0) + 1))
    return _first([" ".join(words[start : start + _PHRASE_WORDS]) for words, start in starts])


def _first(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))[:_MOST]


def _looks_like_code(match: re.Match[str]) -> bool:
    name, after = match[0], match.string[match.end() : match.end() + 3]
    return bool(re.search("[._:]", name)) or len(parts_of(name)) > 1 or (after.startswith("(") and after != "(s)")


def _is_used_like_a_name(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - _CONTEXT, 0) : match.start()]
    after = match.string[match.end() : match.end() + _CONTEXT]
    is_proper = match[0][0].isupper() and bool(re.search(r"\w,? $", before))
    return is_proper or any(following.match(after) and preceding.search(before) for preceding, following in _NAMING)
