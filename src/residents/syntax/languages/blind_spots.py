"""Valid code that a grammar cannot parse, and what to put in its place, line for line, to judge the rest."""

import re

_JAVASCRIPT = (
    (r"(?<!&)&(?=[ \w])", "+"),  # in the text and attributes of JSX
    (r"""(?<=["']) +with +\{[^{}\n]*\}""", ""),
    (r"\b(?:accessor|defer) (?=[\w#*])", ""),
)
_STAND_INS = {
    "javascript": _JAVASCRIPT,
    "typescript": (
        (r"""(?<=[\w"'] )&(?= \w[^<>{};\n]*</)|(?<=\w)&(?=\w)""", "|"),
        *_JAVASCRIPT[1:],
        (r"\bexport type \*", "export *"),
        (r"""(?<!await )\bimport\(["'][^"'\n]*["']\)(?=[.>])""", "module_"),
        (r"(?<=[<,]) ?(?:in out|in|out) (?=[A-Z])", ""),
        (r"(?m)^( +)global \{", r"\1namespace global_ {"),
        (r"(?m)^( +)<[A-Z].*>\(", r"\1call("),
        (r"\b(using|abstract)(?= *[=:?),.])", r"\1_"),
        (r"\bdefault abstract class", "default class"),
    ),
    "go": ((r"\bnew\((?!\[\]|map\[|\*?[\w.]+\))", "new_("), (r"(?m)^(func \([^()\n]*\) \w+)\[.*?\]\(", r"\1(")),
    "rust": (
        (r"\b(?:safe (?=fn|static)|unsafe (?=static|extern[^\n(]*\{))", ""),
        (r"#\[[^][\n]*\]", ""),
        (r"'static \+ ", ""),
        (r"~|\$ ", ""),
    ),
    "java": (
        (r"\bimport module ", "import "),
        (r"(?<=[;}])(\s*(?:super|this))\(", r"\1_("),
        (r"(?:(?<=case )|(?<=instanceof ))(?:final )?(?:\w+\.)*", ""),
        (r" _,(\s*)(?=[\w.]+ _)", r".\1"),
        (r"@\w+ *(?=\.\.\.)", ""),
    ),
}


def without_blind_spots(grammar: str, text: str) -> str:
    for pattern, stand_in in _STAND_INS.get(grammar, ()):
        text = re.sub(pattern, stand_in, text)
    return text
