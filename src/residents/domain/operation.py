"""A change that a program can make exactly, and the one-line language in which it is written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from posixpath import basename
from typing import Literal, cast

from residents.domain.errors import SetupError
from residents.domain.wording import first_line

Verb = Literal["rename", "move", "merge", "delete", "signature", "rewrite"]

_LONGEST_LINE = 4_000
_NAME = r"[^\s,()]+(?:\(\w*\))?"
_NAMES = rf"{_NAME}(?:\s*,\s*{_NAME})*"
_LIMITS = r"(?:\s+in\s+(?P<only>\S+))?(?:\s+except\s+(?P<excluded>\S+))?"
_CALLER = r"(?:\s+from\s+(?P<caller>[^\s,()]+)(?:\(\))?)?"
_PASSING = r"(?:\s+passing\s+(?P<passing>[\w$]+\s*=.+?))?"
_FORMS = {
    verb: re.compile(rf"{verb}\s+{form}{_LIMITS}", re.IGNORECASE)
    for verb, form in {
        "rename": rf"(?P<subjects>{_NAME})\s+to\s+(?P<to>{_NAME})",
        "move": rf"(?P<subjects>{_NAMES})\s+to\s+(?P<to>{_NAME})",
        "merge": rf"(?P<subjects>{_NAME})\s+into\s+(?P<to>{_NAME})",
        "delete": rf"(?P<subjects>{_NAME})",
        "signature": rf"(?P<subjects>[^\s,()]+)\((?P<to>.*?)\){_CALLER}{_PASSING}",
        "rewrite": r"`(?P<subjects>[^`]+)`\s+to\s+`(?P<to>[^`]*)`",
    }.items()
}
_EXAMPLES = {
    "rename": "rename shop/price.py::total to net_total",
    "move": "move shop/a.py::f, shop/a.py::G to shop/b.py",
    "merge": "merge shop/old.py into shop/new.py",
    "delete": "delete shop/price.py::legacy",
    "signature": "signature shop/price.py::total(..., log=False) passing log=True",
    "rewrite": "rewrite `$S.has_key($K)` to `$K in $S`",
}


@dataclass(frozen=True)
class Operation:
    """A subject is `path`, `path::Class.method` or `path::function(parameter)`. Until it is resolved, it may be bare.

    `to` is the new name, the destination, the new list of parameters, or the pattern's replacement.
    """

    verb: Verb
    subjects: tuple[str, ...]
    to: str = ""
    passing: str = ""  # the arguments that callers add, as `log=True`
    only: str = ""  # globs that limit the uses to edit
    excluded: str = ""
    caller: str = ""  # the function from which new parameters are passed down

    @property
    def keeps_behaviour(self) -> bool:
        return self.verb not in ("rewrite", "delete")

    def __str__(self) -> str:
        subjects = ", ".join(self.subjects)
        line = {
            "merge": f"merge {subjects} into {self.to}",
            "delete": f"delete {subjects}",
            "signature": f"signature {subjects}({self.to})",
            "rewrite": f"rewrite `{subjects}` to `{self.to}`",
        }.get(self.verb, f"{self.verb} {subjects} to {self.to}")
        clauses = {"from": self.caller, "passing": self.passing, "in": self.only, "except": self.excluded}
        return " ".join([line, *(f"{word} {value}" for word, value in clauses.items() if value)])


def parse_operation(line: str) -> Operation | None:
    """Letter case in keywords, backticks round names and a final full stop make no difference."""
    line = line.strip().removesuffix(".")
    verb = line.partition(" ")[0].lower()
    if verb not in _FORMS or len(line) > _LONGEST_LINE:
        return None
    if not (match := _FORMS[verb].fullmatch(line if verb == "rewrite" else line.replace("`", ""))):
        return None
    parts = {name: text.strip() for name, text in match.groupdict("").items()}
    subjects, to = [parts["subjects"]], parts.get("to", "")
    if verb != "rewrite":
        subjects = [subject.strip().removesuffix("()") for subject in subjects[0].split(",")]
    only, excluded = (parts[name].strip("`") for name in ("only", "excluded"))
    to = to.removesuffix("()") if verb == "rename" else to
    passing, caller = parts.get("passing", ""), parts.get("caller", "")
    return Operation(cast("Verb", verb), tuple(subjects), to, passing, only, excluded, caller)


def parse_operations(text: str) -> tuple[Operation, ...]:
    """Empty unless every line is an operation."""
    parsed = [parse_operation(line) for line in text.split("\n") if line.strip()]
    return tuple(filter(None, parsed)) if all(parsed) else ()


def check_operation_lines(text: str) -> None:
    """Raises for the first line that is no operation."""
    for line in (line for line in text.split("\n") if line.strip() and not parse_operation(line)):
        verb = line.split()[0].lower()
        forms = f"Write it like this: {_EXAMPLES[verb]}" if verb in _EXAMPLES else f"Start with {', '.join(_EXAMPLES)}"
        quoting = " (in single quotes, for the shell)" if verb == "rewrite" else ""
        remedy = f"{forms}{quoting}. For a task in your own words, use `residents run`."
        raise SetupError(f"This is not an operation: {first_line(line, 200)}.", remedy)


def holds(outer: str, inner: str) -> bool:
    """Whether a place is that one, or lies inside it."""
    return inner == outer or inner.startswith((f"{outer}::", f"{outer}.", f"{outer}/", f"{outer}("))


def split_place(place: str) -> tuple[str, str]:
    """The path and the definition of `path::name` or `path::name(parameter)`. A file has no definition."""
    path, _, name = place.partition("::")
    return path, name.partition("(")[0]


def parameter_in(place: str) -> str:
    return place.partition("::")[2].partition("(")[2].removesuffix(")")


def successor(subject: str, operation: Operation) -> str:
    """What an operation makes of one of its subjects. Empty if it deletes it."""
    path, name = split_place(subject)
    owner, _, word = name.rpartition(".")
    if operation.verb in ("signature", "rewrite") or parameter_in(subject):
        return subject
    if operation.verb == "delete":
        return ""
    if not name:
        return operation.to.removeprefix("./") + basename(path) * operation.to.endswith("/")
    if operation.verb == "rename":
        return f"{path}::{owner}{'.' * bool(owner)}{operation.to.rpartition('.')[2]}"
    return f"{operation.to}{'.' if '::' in operation.to else '::'}{word}"


def place_after(place: str, operations: Iterable[Operation]) -> str:
    """Where a file or a definition is after these operations. Empty if they delete it."""
    for operation in operations:
        for subject in (subject for subject in operation.subjects if holds(subject, place)):
            if not (new := successor(subject, operation)):
                return ""
            place = new + place.removeprefix(subject)
    return place
