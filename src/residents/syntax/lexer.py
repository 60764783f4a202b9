"""The one lexer: strings, comments and tokens in any language, also in fragments and in text that does not parse."""

import re

_SHORT_STRING = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+\'"""
STRING = rf"""(?s:\"{{3}}(?:\\.|[^\\])*?\"{{3}}|'{{3}}(?:\\.|[^\\])*?'{{3}}|{_SHORT_STRING})|`[^`]*+`"""
LITERAL = rf"{_SHORT_STRING}|(?<![\w.])-?\d+(?:\.\d+)?|\btrue\b|\bfalse\b"
# These two may lack their end, so that a syntax check reads a broken file in one pass.
JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_OPEN_BLOCK_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)"

_HASH = re.compile(rf"{STRING}|(?P<comment>#.*)")
_SLASH = re.compile(rf"{STRING}|(?P<comment>//.*|/\*(?s:.*?)\*/)")
_JSON = re.compile(rf"{JSON_STRING}|(?P<comment>//.*|{_OPEN_BLOCK_COMMENT})")
# C has raw strings, quotes within numbers, and comments that go on after a backslash.
_C = re.compile(
    rf"""\b(?:u8|[uUL])?R"(?P<mark>[^\s()\\]{{0,16}})\((?s:.*?)\)(?P=mark)"|\b\d[\w.']*+|(?s:{_SHORT_STRING})"""
    rf"|(?P<comment>//(?:\\\n|.)*|{_OPEN_BLOCK_COMMENT})"
)
_TOKEN = re.compile(rf"{_SHORT_STRING}|\d+\.\d+|\w+|\S")

_LONGEST_CALL = 300

_HASH_SUFFIX = re.compile(r"\.(py[iw]?|ipynb|rb|rake|gemspec|sh|bash|bats)$")
_C_SUFFIX = re.compile(r"\.([ch]|cc|hh|[ch](pp|xx|\+\+)|inl|ipp)$")
_SLASH_SUFFIX = re.compile(r"\.([cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|cs|php|swift|dart)$")


def is_code(path: str) -> bool:
    return any(suffix.search(path) for suffix in (_HASH_SUFFIX, _C_SUFFIX, _SLASH_SUFFIX))


def comment_mark(path: str) -> str:
    return "#" if _scanner(path) is _HASH else "//"


def comments(path: str, text: str) -> list[tuple[int, str]]:
    """Each comment, with its line."""
    return [(line_at(text, found.start()), found[0]) for found in _scanner(path).finditer(text) if found["comment"]]


def without_comments(path: str, text: str) -> str:
    """Line numbers stay the same."""
    return _scanner(path).sub(lambda found: "\n" * found[0].count("\n") if found["comment"] else found[0], text)


def without_strings(path: str, text: str) -> str:
    """Line numbers stay the same."""
    return _scanner(path).sub(lambda found: found[0] if found["comment"] else "\n" * found[0].count("\n"), text)


def blanked(path: str, text: str) -> str:
    """With spaces in place of every string and comment, line breaks included. Offsets stay the same."""
    return _scanner(path).sub(lambda found: found[0] if found[0][0].isdigit() else " " * len(found[0]), text)


def tokens(text: str) -> tuple[str, ...]:
    """The same for any layout, style of quotes, and trailing commas or semicolons."""
    found = [f'"{token[1:-1]}"' if token[0] == "'" and len(token) > 1 else token for token in _TOKEN.findall(text)]
    pairs = zip(found, [*found[1:], ")"], strict=False)
    return tuple(token for token, following in pairs if token != ";" and not (token == "," and following in ")]}"))


def statement_at(text: str, start: int) -> str:
    """From `start` to the end of its statement: past open brackets, and lines that go on with a dot."""
    depth, end = 0, start
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        new_line = "\n" in text[end : token.start()] and token[0] not in ".)]}"
        outside = depth - (token[0] in "([{") == 0
        if depth < 0 or (outside and (new_line or token[0] in ";{")):
            break
        end = token.end()
    return text[start:end]


def bracketed(text: str) -> tuple[list[str], int]:
    """The items between the first bracket and its partner, such as parameters, and the offset after the partner."""
    items, depth, start = list[str](), 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        is_last = token[0] in ")]}" and not depth
        if is_last or (depth == 1 and token[0] == ","):
            items.append(text[start : token.start()].strip())
        if depth == 1 and token[0] in "([{,":
            start = token.end()
        if is_last:
            return list(filter(None, items)), token.end()
    return [], len(text)


def parameter_names(signature: str) -> list[str]:
    return [name for item in bracketed(signature)[0] for name in re.findall(r"\w+", item)[:1]]


def calls_in(text: str) -> dict[str, list[str]]:
    """The arguments of each call that is written out, by the name called. The first call that has any counts."""
    calls: dict[str, list[str]] = {}
    for call in re.finditer(r"\b\w++(?=\()", text):
        calls[call[0]] = calls.get(call[0]) or bracketed(text[call.end() : call.end() + _LONGEST_CALL])[0]
    return calls


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _scanner(path: str) -> re.Pattern[str]:
    if _C_SUFFIX.search(path):
        return _C
    if path.endswith((".json", ".jsonc")):
        return _JSON
    return _SLASH if _SLASH_SUFFIX.search(path) else _HASH
