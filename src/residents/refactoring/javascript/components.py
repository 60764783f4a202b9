"""Files that hold scripts among other text: Vue, Svelte and Astro components, MDX and HTML."""

import re
from collections.abc import Iterator
from posixpath import splitext

from residents.refactoring.source import Source

_TAG = rb"""(?s)<script\b(?![^>]*\btype=["']?(?!module|\w+/(?:java|type)script)\w)(?:"[^"]*"|[^>"])*>(.*?)</script"""
_SCRIPTS = {
    **dict.fromkeys((".vue", ".svelte", ".html", ".htm"), (_TAG,)),
    ".astro": (rb"(?s)\A\s*---\n(.*?\n)---", _TAG),
    ".mdx": (rb"(?ms)^```.*?^```|^((?:import|export)\s.*?)(?:\n\n|\Z)",),
}
_VUE_EXPRESSION = re.compile(r"""(?:\{\{(?:(?!\}\}).)*|\s(?:[:@]|v-)[\w:.-]*="[^"]*)\Z""", re.DOTALL)
_EXPRESSION = re.compile(r"\{[^{}]*\Z")


def is_component(path: str) -> bool:
    return splitext(path)[1] in _SCRIPTS


def script_spans(source: Source) -> list[tuple[int, int]]:
    matches = (match for pattern in _SCRIPTS[splitext(source.path)[1]] for match in re.finditer(pattern, source.data))
    return [match.span(1) for match in matches if match[1] is not None]


def script_only(source: Source) -> Source:
    """All else is blanked out, so that offsets and lines stay."""
    data = bytearray(re.sub(rb"[^\n]", b" ", source.data))
    for start, end in script_spans(source):
        data[start:end] = source.data[start:end]
    has_jsx = source.path.endswith(".mdx") or re.search(r"<script[^>]*lang=.[jt]sx", source.text)
    return Source("_.tsx" if has_jsx else "_.ts", data.decode())


def in_template(source: Source, word: str) -> Iterator[tuple[int, int, bool]]:
    """Each place of a word outside the scripts, and whether it is surely a variable of theirs."""
    spans = script_spans(source) if is_component(source.path) else [(0, len(source.data))]
    places = [(start, end) for start, end in source.find(word) if not any(a <= start < b for a, b in spans)]
    is_vue = source.path.endswith(".vue")
    sees_script = re.search(r"<script[^>]*\bsetup", source.text) if is_vue else ".htm" not in source.path
    declares = (
        r"""v-for="[^"]*(?= (?:in|of) )|(?:v-slot|#)[\w:-]*="[^"]*|\{[#:@](?:each.* as |then|catch|const)[^}=]*"""
    )
    own = re.findall(rf"{declares}|let:\w+|\([^()]*\)\s*=>|\w+\s*=>", source.text) if places else []
    is_shadowed = any(word in re.findall(r"[\w$]+", text) for text in own)
    for start, end in places:
        before, after = source.between(max(0, start - 500), start), source.after(end)
        code = (_VUE_EXPRESSION if is_vue else _EXPRESSION).search(before)
        is_plain = code and not code[0].count("'") % 2 and not re.search(r"[.$`-]$", before) and after[:1] != ":"
        # In `{ total }` and Svelte's `<Row {total}>`, the word is a key too.
        is_key = re.search(r"(?:[=(,:]\s*\"?|<[^<>]*\s|=\{)\{(?:[^{}()]*,)?\s*$", before) and re.match(
            r"\s*[,}]", after
        )
        is_tag = before.endswith(("<", "</")) and word[0].isupper()
        yield start, end, bool(sees_script and not is_shadowed and (is_tag or (is_plain and not is_key)))
