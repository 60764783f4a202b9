"""Takes out of a text what differs from run to run, so that equal failures make equal prompts."""

import re

_CHANGING = [
    (r"(?<= at )0x[0-9a-fA-F]{6,16}\b|\b0x0*[57f][0-9a-f]{11}\b", "0x..."),
    (r"(?<=\.\.\.)(?:(?: ?at |t )?0?x)?[0-9a-f]{4,12}(?=>)", ""),  # what pytest's shortening leaves of an address
    (r"(?<= id=')\d{6,}(?=')|(?<=\.\.\.)(?:(?:i?d)?=?')?\d{4,}(?='>)", "..."),  # a mock
    (r"(?<![\w./-])(?:/[\w.-]+){0,12}/pytest-of-[^/\s]+/pytest-\d+(?:/popen-gw\d+)?", "<tmp>"),
    (r"(?<![\w./-])(?:/[\w.-]+){1,12}/residents-[a-z0-9_]{8}(?![\w-])", "<tmp>"),  # the sandbox's TMPDIR
    (r"(?<=/)tmp[a-z0-9_]{8}(?![a-z0-9_])|(?<=/)tmp\.[A-Za-z0-9]{10}\b", "<tmp>"),
    (
        r"\b(in|took|after|Time:|Duration|duration_ms:?) +\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds)\b(?: \([\d:]+\))?",
        r"\1 ...s",
    ),
    (r"(?<=[(\s])\d+\.\d+ ?m?s(?=\)|$)|(?<=\()\d+ ?ms(?=\))", "...s"),
    (r"^(?:Test results|JSON report) written to.*\n?", ""),  # the report that we asked Jest or Vitest for
    (r"^([=_!-])\1{3,} (.*) \1{4,}$", r"\1\1\1 \2 \1\1\1"),  # the width of a rule depends on its text
]
_RULES = [(re.compile(pattern, re.MULTILINE), replacement) for pattern, replacement in _CHANGING]


def normalize(text: str, root: str, exchange: str = "") -> str:
    if exchange:
        text = text.replace(exchange, "<tmp>")
    text = re.sub(rf"(?<![\w.-]){re.escape(root)}(?:(/)|(?![\w.-]))", lambda match: "" if match[1] else ".", text)
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text
