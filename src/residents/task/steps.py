"""The steps into which a small model translates a task: the prompt that teaches them, their grammar and their parser.

A step uses the task's own spellings. Finding the places that they stand for is left to `grounding.py`.
"""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from residents.domain.chat import Request

_REPLY_TOKENS = 160

# These serve as both the grammar and the parser. A field is {name}, and what is [bracketed] may be left out.
OPERATIONS = {
    "rename parameter": "rename parameter {parameter} of {function} to {word}",
    "rename": "rename {name} to {target}",
    "move part": "move part of {file} to {destination}",  # which part is asked next
    "move": "move {names} to {destination}",
    "merge": "merge {file} into {heir}",
    "delete": "delete {names}",
    "add parameter": "add parameter {keyword} to {function}, default {default}, callers "
    "[unchanged][pass {passed}[ {limit}]]",
    "remove parameter": "remove parameter {parameter} of {function}",
}
_CHANGES = {
    "write": "write {words} in {destination}",
    "edit": "edit[ {names}]",
    "fix": "fix[ {names}]",
    "test": "test[ {names}]",
}
_ALONE = {form: form for form in ("explain", "pass checks", "run commands")}
# Left to end a list by itself, a small model goes on inventing steps. So a reply ends with exactly one of these.
_ALSO = {form: f"Also: {form}" for form in ("nothing", "update uses", "new behaviour")} | {
    "leave": "Also: leave {names}"
}
_VALUE = r"""(?:"[^"\n]*"|'[^'\n]*'|\[\]|\(\)|\{\}|[\w.-]+)"""
_PATTERNS = {
    **dict.fromkeys(["names", "words"], r"[^\s,]+(?:, ?[^\s,]+)*"),
    **dict.fromkeys(["default", "passed"], _VALUE),
    **dict.fromkeys(["word", "keyword", "parameter"], r"\w+"),
    **dict.fromkeys(["destination", "heir"], r"(?:new |class )?[^\s,]+"),
    "limit": "(?:except )?in tests",
}
_RULES = {
    "names": 'name (", " name){0,5}',
    "words": 'word (", " word){0,7}',
    "limit": '"except "? "in tests"',
    "default": 'value | "required"',
    "passed": "value",
    "value": r'"True" | "False" | "None" | "[]" | "()" | "{}" | "-"? [0-9] [0-9.]{0,12} | text | word',
    "text": r'"\"" [^"\n]{0,40} "\""',
}
_PIECE = re.compile(r"\{(\w+)\}|(\[)|(\])|([^{\[\]]+)")


@dataclass(frozen=True)
class Step:
    form: str
    fields: Mapping[str, str]
    places: tuple[str, ...] = ()  # its subjects, where the task only describes them

    def __getitem__(self, field: str) -> str:
        return self.fields.get(field, "")

    @property
    def destination(self) -> str:
        return self["destination"] or self["heir"]

    @property
    def does_nothing(self) -> bool:
        return self.form == "rename" and self["name"] == self["target"]

    @property
    def subjects(self) -> list[str]:
        written = self["names"] or self["name"] or self["file"] or self["function"]
        return list(self.places or dict.fromkeys(written.replace(",", " ").split()))


@dataclass(frozen=True)
class FewShotPrompt:
    system: str
    examples: Sequence[Sequence[str]]

    def request(self, grammar: str, *conversation: str) -> Request:
        fixed = tuple(message for example in self.examples for message in example)
        return Request(
            "task", self.system, fixed + conversation, _REPLY_TOKENS, grammar=grammar, fixed_prefix=len(fixed)
        )


_PROMPTS = tomllib.loads(files("residents.task").joinpath("steps.toml").read_text(encoding="utf-8"))
TRANSLATION, CONFIRMATION, ACCESS = (FewShotPrompt(**_PROMPTS[n]) for n in ("translation", "confirmation", "access"))


def one_of(options: Iterable[str]) -> str:
    """A GBNF expression that matches any of the options."""
    return " | ".join(json.dumps(option, ensure_ascii=False) for option in dict.fromkeys(options))


def steps_grammar(offered: Mapping[str, Sequence[str]], *, is_follow_up: bool = False) -> str:
    """`offered` has the spellings for each field. A step that needs a field with none cannot be written."""
    rules = {field: one_of(spellings) for field, spellings in offered.items() if spellings}
    rules.setdefault("word", '"None"')
    rules |= {field: rule for field, rule in _RULES.items() if field != "names" or "name" in rules}
    for rule, forms in {"operation": OPERATIONS, "change": _CHANGES, "alone": _ALONE, "also": _ALSO}.items():
        written = (form if "name" in rules else form.removesuffix("[ {names}]") for form in forms.values())
        usable = [form for form in written if rules.keys() >= {field for field, *_ in _PIECE.findall(form) if field}]
        rules |= {rule: " | ".join(map(_as_rule, usable))} if usable else {}
    operations = ' | operation ("; " operation){0,5}' if "operation" in rules else ""
    rules["root"] = rf'alone | (change{operations}) "\n" also'
    if is_follow_up:
        rules["root"] = '"nothing" | "edit " name | operation'
    return "\n".join(f"{name} ::= {rule}" for name, rule in reversed(rules.items()))


def parse_steps(reply: str) -> list[Step]:
    """Empty unless every line is a step. A server that ignores the grammar may add bullets, fences and backticks."""
    lines = [line.replace("`", "").lstrip("-*0123456789.) \t").rstrip(". \t\r") for line in re.split("\n|; ", reply)]
    steps = [_parse_step(" ".join(line.split())) for line in dict.fromkeys(lines) if line]
    return list(filter(None, steps)) if all(steps) else []


def _parse_step(line: str) -> Step | None:
    line = "Also: nothing" if line.lower() == "nothing" else line
    for name, form in (OPERATIONS | _CHANGES | _ALONE | _ALSO).items():
        if match := re.fullmatch(_as_pattern(form), line, re.IGNORECASE):
            return Step(name, match.groupdict(""))
    return None


def _as_rule(form: str) -> str:
    pieces = _PIECE.findall(form)
    return " ".join(field or (start and "(") or (end and ")?") or one_of([text]) for field, start, end, text in pieces)


def _as_pattern(form: str) -> str:
    def group(field: str) -> str:
        return "(?P<{}>{})".format(field, _PATTERNS.get(field, r"[^\s,]+"))

    return "".join(
        group(field) if field else (start and "(?:") or (end and ")?") or re.escape(text)
        for field, start, end, text in _PIECE.findall(form)
    )
