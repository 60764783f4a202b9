"""Reads the literal inputs and expected values out of a test's source, in any language, for `hard_coding.py`."""

import re
from dataclasses import dataclass, field
from typing import Literal

from residents.domain.evidence import Result
from residents.syntax.lexer import STRING, is_code, without_comments
from residents.verify.audit.commands import expand_commands, judge_scripts
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

Value = str | float | None  # true is 1, and false is 0

_WORDS: dict[str, Value] = {"true": 1, "false": 0, "none": None, "null": None, "nil": None, "undefined": None}
_LITERAL = re.compile(
    rf"(?:\b[rbuf]{{1,2}})?(?:{STRING})|(?<![\w.])(?:(?<![\])])-)?(?:0[xX][\da-fA-F]+|\d[\d_]*(?:\.\d+)?(?:e-?\d+)?)"
    r"|\b(?:[Tt]rue|[Ff]alse|None|null|nil|undefined)\b|§"
)
MASK = re.compile(r"§(\d+)")
_TOKEN = re.compile(r"§\d+|\w+|[=!]==?|=>|\S|\n")
_ASSERTS = re.compile(
    r"(?i:assert|expect|equal|should|check|verify|same|close|near|delta|parametrize|each)|^(?:to[A-Z]|is$|Is$|eql?$)"
)
_WRAPS = re.compile(r"approx|abs|Decimal|Some|Ok|if|in|not|and|or|return|for|_")
_DOCTEST = re.compile(r">>> (.*)\n[ \t]*+(?!>>>|\.{3}|\"{3})(.+)")
_EXPECTED = re.compile(r"(?i)expect|want")


class Masked:
    """Code in which each literal is replaced by `§` and its index in `values`."""

    def __init__(self, code: str) -> None:
        self.values: list[Value] = []
        self.text = _LITERAL.sub(self._mask, code)

    def values_in(self, text: str | None) -> tuple[Value, ...]:
        return tuple(self.values[int(index)] for index in MASK.findall(text or ""))

    def _mask(self, found: re.Match[str]) -> str:
        self.values.append(_value(found[0]))
        return f"§{len(self.values) - 1}" + "\n" * found[0].count("\n")


@dataclass
class Example:
    """One assertion, or one row of a table of cases."""

    test: Result
    is_target: bool
    inputs: set[Value] = field(default_factory=set[Value])
    expected: set[Value] = field(default_factory=set[Value])


@dataclass
class _Bracket:
    kind: Literal["block", "call", "assertion", "data"]
    example: Example
    is_expected: bool = False  # the statement or the element that is being read
    element: list[Value] = field(default_factory=list[Value])  # the literals since the last comma
    earlier: list[Value] = field(default_factory=list[Value])


def examples_in(test: Result, source: str, is_target: bool, tree: Tree, base: Draft) -> list[Example]:
    if test.kind != "exit":
        doctests = (f"assert {call} == {result}" for call, result in _DOCTEST.findall(source))
        return _read_test(test, "\n".join([*doctests, without_comments(test.path, source)]), is_target)
    commands = expand_commands([test.id.removeprefix("$ ")], lambda path: source_of(path, tree, base))
    named = set(re.findall(r"[\w./-]+", commands)).intersection(tree.files())
    texts = [source_of(path, tree, base) for path in named if not is_code(path) or path in judge_scripts(commands)]
    # In a command or a file of expected output, nothing tells an input from an answer.
    lines = [line for text in (commands, *texts) for line in text.split("\n")]
    loose = [{*Masked(line).values, *numbers_in(line), line.strip()} for line in lines]
    return [*_read_test(test, source, is_target), *(Example(test, is_target, values, values) for values in loose)]


def _read_test(test: Result, source: str, is_target: bool) -> list[Example]:
    """What is passed to the code is an input. What is asserted, named as expected, or ends a row is expected."""
    masked, examples = Masked(source), list[Example]()

    def fresh() -> Example:
        examples.append(Example(test, is_target))
        return examples[-1]

    stack, before = [_Bracket("block", fresh())], ("", "")
    for token in _TOKEN.findall(masked.text):
        top = stack[-1]
        if token[0] == "§":
            top.element += masked.values_in(token)
            (top.example.expected if top.is_expected else top.example.inputs).update(masked.values_in(token))
        elif token in "([{":
            stack.append(_opened(token, before, top))
            stack[-1].example = fresh() if stack[-1].kind == "block" else top.example
        elif token in ")]}" and len(stack) > 1:
            stack.pop()
            last = top.element or top.earlier[-1:]
            if top.kind == stack[-1].kind == "data" and top.earlier:
                row = fresh()
                row.inputs, row.expected = set(top.earlier), set(last)
            stack[-1].element += [*top.earlier, *top.element] if top.kind == "data" else []
        elif token == "\n" and top.kind == "block":
            stack[-1] = _Bracket("block", fresh())
        elif token == ",":
            top.earlier, top.element = [*top.earlier, *top.element][-50:], []
        elif top.kind != "call" and (_EXPECTED.search(token) or token in ("assert", "==", "!=", "===", "!==")):
            top.is_expected = True
        if top.kind == "block" and token.startswith(("assert", "expect")):
            top.example.expected |= {0, 1}  # of a bare `assert f(x)` or `assert not f(x)`
        before = (before[1], token) if token != "!" else before
    prepared = {value for example in examples if not example.expected for value in example.inputs}
    for example in examples:
        example.inputs = example.inputs or prepared
    return [example for example in examples if example.expected]


def _opened(token: str, before: tuple[str, str], outer: _Bracket) -> _Bracket:
    word = before[1]
    is_name = word.isidentifier() and not _WRAPS.fullmatch(word)
    is_value = before[0] in ("==", "!=", "===")  # as in `== Money(180)`
    if token == "{" and (word in (")", "=>", "else", "try") or (outer.kind == "block" and word[:1] == "§")):
        return _Bracket("block", outer.example)
    if token == "(" and is_name and _ASSERTS.search(word):
        return _Bracket("assertion", outer.example, word not in ("parametrize", "each"))
    if token != "{" and is_name and not is_value:
        return _Bracket("call", outer.example)
    is_block = token == "{" and outer.kind == "block" and is_name and before[0] != "]"
    return _Bracket("block" if is_block else "data", outer.example, outer.is_expected and not is_block)


def _value(text: str) -> Value:
    if text[-1] in "\"'`":
        return text.lstrip("rbuf").strip(text[-1]).removesuffix("\\n")
    if text.lower() in _WORDS or text == "§":
        return _WORDS.get(text.lower())
    return float.fromhex(text[:200]) if "x" in text.lower() else float(text.replace("_", ""))


def numbers_in(text: str) -> set[float]:
    """A comma may group thousands, mark decimals, or part two numbers."""
    readings = (text, re.sub(r"(?<=\d)[,_. ](?=\d{3}\b)", "", text), text.replace(",", "."))
    return {float(number) for reading in readings for number in re.findall(r"\d+(?:\.\d+)?", reading)}
