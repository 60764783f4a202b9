"""Files that hold scripts among other text: Vue, Svelte and Astro components, MDX and HTML."""

import re
from collections.abc import Iterator
from dataclasses import replace
from posixpath import splitext

from residents.refactoring.source import Source, Use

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
    """The file with all but its scripts blanked out, so that offsets and lines stay the same."""
    data = bytearray(re.sub(rb"[^\n]", b" ", source.data))
    for start, end in script_spans(source):
        data[start:end] = source.data[start:end]
    has_jsx = source.path.endswith(".mdx") or re.search(r"<script[^>]*lang=.[jt]sx", source.text)
    return Source("_.tsx" if has_jsx else "_.ts", data.decode())


def sees_script(source: Source) -> bool:
    """Whether its template can use the variables of its scripts."""
    is_vue = source.path.endswith(".vue")
    return bool(re.search(r"<script[^>]*\bsetup", source.text)) if is_vue else ".htm" not in source.path


def in_template(source: Source, word: str, new: str = "") -> Iterator[Use]:
    """Each occurrence of a word outside the scripts. It is certain where it is one of their variables."""
    if not is_component(source.path):
        return
    spans, is_vue, is_seen = script_spans(source), source.path.endswith(".vue"), sees_script(source)
    declares = (
        r"""v-for="[^"]*(?= (?:in|of) )|(?:v-slot|#)[\w:-]*="[^"]*|\{[#:@](?:each.* as |then|catch|const)[^}=]*"""
    )
    own = re.findall(rf"{declares}|let:\w+|\([^()]*\)\s*=>|\w+\s*=>", source.text)
    is_shadowed = any(word in re.findall(r"[\w$]+", text) for text in own)
    for start, end in source.find(word):
        before, after = source.between(max(0, start - 500), start), source.after(end)
        is_store = source.path.endswith(".svelte") and re.search(r"(?<![\w$.])\$$", before)
        if any(a <= start < b for a, b in spans):
            yield from [Use(source, start, end)] if is_store else []
            continue
        code = (_VUE_EXPRESSION if is_vue else _EXPRESSION).search(before)
        is_plain = code and not code[0].count("'") % 2 and (is_store or not re.search(r"[.$`-]$", before))
        is_tag = before.endswith(("<", "</")) and word[0].isupper()
        use = Use(source, start, end, certain=bool(is_seen and not is_shadowed and (is_tag or is_plain)))
        use = replace(use, certain=False) if after.startswith(":") else use
        yield _with_key(use, word, code[0].removeprefix("{{") if is_vue else before) if code else use
    if is_vue and is_seen and "-" in (tag := _hyphenated(word)):
        opening = r"(?<=\s)" if tag.startswith("v-") and word[0] == "v" else "(?:(?<=<)|(?<=</))"
        form = _hyphenated(new) if "-" in _hyphenated(new) else "{}"
        for start, end in source.search(rf"{opening}{re.escape(tag)}(?![\w-])"):
            yield Use(source, start, end, certain=word[0] != "v" or form.startswith("v-"), form=form)


def _hyphenated(name: str) -> str:
    """Vue takes `<user-card>` for `UserCard`, and `v-focus` for `vFocus`."""
    return re.sub(r"\B(?=[A-Z][a-z])", "-", name).lower()


def _with_key(use: Use, word: str, before: str) -> Use:
    """In `{ total }` and Svelte's `<Row {total}>`, the word is a key too, and that stays."""
    if not re.search(r"(?:(?<!\$)\{|,)\s*$", before) or not re.match(rb"\s*[,}]", use.source.data[use.end :]):
        return use
    count = 1
    while count:
        before, count = re.subn(r"\([^(){}[\]]*\)|\[[^(){}[\]]*\]|\{[^{}]*\}", "", before)
    if re.findall(r"[({[]", before)[-1:] != ["{"]:
        return use
    if use.source.path.endswith(".vue") or before.count("{") > 1:
        return replace(use, form=f"{word}: {{}}")
    if re.search(r"<\w[^<>]*\s\{\s*$", before):
        return replace(use, start=use.source.data.rindex(b"{", 0, use.start), form=f"{word}={{{{}}")
    return use
