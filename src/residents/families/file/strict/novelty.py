"""What an answer brings that the old code lacks, and whether the task accounts for it."""

import keyword
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

from rapidfuzz.distance import Indel

from residents.syntax.lexer import STRING, tokens, without_comments, without_strings
from residents.syntax.outline import lines_of, outline_of

_WORD = re.compile(r"[^\W\d]\w{2,}|\d{2,}", re.ASCII)
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|\\.")
_JAVASCRIPT_KEYWORDS = ("new", "const", "let", "null", "true", "false", "function", "this", "throw", "export")
_KEYWORDS = {*keyword.kwlist, "self", *_JAVASCRIPT_KEYWORDS}
_LEAST_PAIRS, _ALIKE = 8, 0.6


def words_of(path: str, code: str) -> set[str]:
    return set(_WORD.findall(without_comments(path, code))) - _KEYWORDS


def outline_of_tokens(code: str) -> list[str]:
    """The same for two texts that differ only in what their variables are called."""
    found = tokens(code)
    return ["_" if token.isidentifier() and before != "." else token for before, token in pairwise(("", *found))]


def invented(path: str, code: str, known: str) -> list[str]:
    """The words in its strings that are nowhere in `known`. A small model makes up labels and messages."""
    lines = without_comments(path, code).split("\n")
    lines = [line for line in lines if not re.search(r"\b(raise|throw|super)\b", line)]
    texts = (_PLACEHOLDER.sub(" ", text) for text in re.findall(STRING, "\n".join(lines)) if len(text) < 80)
    return [word for text in texts for word in re.findall(r"[^\W\d]{3,}", text) if word.lower() not in known.lower()]


def missed_example(outputs: Iterable[str], wording: str) -> tuple[str, str] | None:
    """An output, and a text in the task whose form it comes near to, where no output has that very form."""
    lines = {_form(line): line for output in outputs for line in _lines_in(output)}
    for example in _quoted(wording):
        form = _form(example)
        near = [other for other in lines if form.count("a") > 2 and Indel.normalized_similarity(form, other) >= 0.8]
        words = set(re.findall(r"\w+", example))
        near = [other for other in near if len(words.intersection(re.findall(r"\w+", lines[other]))) > 1]
        if near and form not in lines:
            return lines[near[0]], example
    return None


def is_exemplified(output: str, old_output: str, wording: str) -> bool:
    """It has a new line that the task quotes, but for its numbers."""
    examples = {re.sub(r"\d+", "0", example) for example in _quoted(wording)}
    return any(re.sub(r"\d+", "0", line) in examples for line in {*_lines_in(output)} - {*_lines_in(old_output)})


def _quoted(wording: str) -> list[str]:
    return [text[1:-1] for text in re.findall(r'"[^"\n]*"|`[^`\n]*`|(?<!\w)\'[^\'\n]*\'', wording)]


def _lines_in(output: str) -> list[str]:
    return [line for text in re.findall(STRING, output) for line in text[1:-1].split("\\n")]


def _form(text: str) -> str:
    """Its spaces and punctuation. A run of words counts as one."""
    return re.sub(r"\w+(?: [^\W\d]\w*)*", "a", text)


def copies_of(path: str, code: str, texts: Mapping[str, str]) -> list[tuple[str, str]]:
    """The path and name of each definition that holds what this new one does."""
    new = next(iter(outline_of(path, code).definitions), None)
    if not new or new.kind == "class":
        return []
    is_value = new.kind == "variable"
    body = tokens(code.partition("=")[2] if is_value else "\n".join(code.split("\n")[new.body - 1 :]))

    def is_copy(file: str, other: str) -> bool:
        if is_value:
            return len("".join(body)) > 1 and f" {' '.join(body)} " in f" {' '.join(tokens(other))} "
        own = _pairs(path, body)
        return len(own) >= _LEAST_PAIRS and len(own & _pairs(file, tokens(other))) >= _ALIKE * len(own)

    return [
        (file, found.name)
        for file, text in texts.items()
        for found in outline_of(file, text).definitions
        if found.kind == "function" and (file, found.name) != (path, new.name) and is_copy(file, lines_of(text, found))
    ]


def tests_result_of(path: str, code: str, name: str) -> bool:
    """Whether the code branches on what a call of `name` gives, or on a variable that it gave."""
    lines = without_strings(path, code).split("\n")
    held = [found for line in lines for found in re.findall(rf"(\w+)\s*:?=[^=].*\b{re.escape(name)}\(", line)]
    conditions = (line for line in lines if re.search(r"\b(if|elif|while|or|and|filter)\b|\?|\|\||&&|[=!]=", line))
    return any(re.search(rf"\b{re.escape(word)}\b", line) for line in conditions for word in (name, *held))


def _pairs(path: str, found: tuple[str, ...]) -> set[tuple[str, str]]:
    """Of neighbouring tokens, with the parts of strings as tokens too."""
    return set(pairwise(re.findall(r"\w+|\S", without_comments(path, " ".join(found)))))
