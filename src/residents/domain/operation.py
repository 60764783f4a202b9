"""A change that a program can make exactly, and the one-line language in which it is written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from posixpath import basename
from typing import Literal, NamedTuple, assert_never, cast

from residents.domain.errors import SetupError
from residents.domain.wording import first_line

Verb = Literal["rename", "move", "merge", "delete", "signature", "rewrite"]

_LONGEST_LINE = 4_000
_NAME = r"[^\s,()]+(?:\(\w*\))?"
_NAMES = rf"{_NAME}(?:\s*,\s*{_NAME})*"
_LIMITS = r"(?:\s+in\s+(?P<only>\S+))?(?:\s+except\s+(?P<excluded>\S+))?"
_CALLER = r"(?:\s+from\s+(?P<caller>[^\s,()]+)(?:\(\))?)?"
_PASSING = r"(?:\s+passing\s+(?P<passing>[\w$]+\s*=.+?))?"


class _Form(NamedTuple):
    pattern: str  # reads what follows the verb
    written: str  # writes that again
    example: str


_SUBJECT, _SUBJECTS, _TO = rf"(?P<subjects>{_NAME})", rf"(?P<subjects>{_NAMES})", rf"(?P<to>{_NAME})"
_FORMS = {
    "rename": _Form(rf"{_SUBJECT}\s+to\s+{_TO}", "{subjects} to {to}", "shop/price.py::total to net_total"),
    "move": _Form(rf"{_SUBJECTS}\s+to\s+{_TO}", "{subjects} to {to}", "shop/a.py::f, shop/a.py::G to shop/b.py"),
    "merge": _Form(rf"{_SUBJECT}\s+into\s+{_TO}", "{subjects} into {to}", "shop/old.py into shop/new.py"),
    "delete": _Form(_SUBJECT, "{subjects}", "shop/price.py::legacy"),
    "signature": _Form(
        rf"(?P<subjects>[^\s,()]+)\((?P<to>.*?)\){_CALLER}{_PASSING}",
        "{subjects}({to})",
        "shop/price.py::total(..., log=False) passing log=True",
    ),
    "rewrite": _Form(
        r"`(?P<subjects>[^`]+)`\s+to\s+`(?P<to>[^`]*)`", "`{subjects}` to `{to}`", "`$S.has_key($K)` to `$K in $S`"
    ),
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

    # The verdict goes by these two. They list what is trusted, so that a new verb must be run by a test.
    @property
    def is_structural(self) -> bool:
        """It changes only names, places and signatures, so a search and a static checker can prove it."""
        return self.verb in ("rename", "move", "merge", "delete", "signature")

    @property
    def keeps_behaviour(self) -> bool:
        """By its nature, so that there is no need to compare old and new code."""
        return self.is_structural and self.verb != "delete"

    def __str__(self) -> str:
        line = f"{self.verb} {_FORMS[self.verb].written.format(subjects=', '.join(self.subjects), to=self.to)}"
        clauses = {"from": self.caller, "passing": self.passing, "in": self.only, "except": self.excluded}
        return " ".join([line, *(f"{word} {value}" for word, value in clauses.items() if value)])


def parse_operation(line: str) -> Operation | None:
    """Letter case in keywords, backticks round names and a final full stop make no difference."""
    line = line.strip().removesuffix(".")
    verb = line.partition(" ")[0].lower()
    if verb not in _FORMS or len(line) > _LONGEST_LINE:
        return None
    pattern = rf"{verb}\s+{_FORMS[verb].pattern}{_LIMITS}"
    if not (match := re.fullmatch(pattern, line if verb == "rewrite" else line.replace("`", ""), re.IGNORECASE)):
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
        form = _FORMS.get(verb)
        forms = f"Write it like this: {verb} {form.example}" if form else f"Start with {', '.join(_FORMS)}"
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
    if parameter_in(subject):
        return subject
    match operation.verb:
        case "signature" | "rewrite":
            return subject
        case "delete":
            return ""
        case "rename" | "move" | "merge" if not name:
            return operation.to.removeprefix("./") + basename(path) * operation.to.endswith("/")
        case "rename":
            return f"{path}::{owner}{'.' * bool(owner)}{operation.to.rpartition('.')[2]}"
        case "move" | "merge":
            return f"{operation.to}{'.' if '::' in operation.to else '::'}{word}"
        case _:
            assert_never(operation.verb)


def place_after(place: str, operations: Iterable[Operation]) -> str:
    """Where a file or a definition is after these operations. Empty if they delete it."""
    for operation in operations:
        for subject in (subject for subject in operation.subjects if holds(subject, place)):
            if not (new := successor(subject, operation)):
                return ""
            place = new + place.removeprefix(subject)
    return place
