"""What a task says of a function's signature and its result."""

import re

from residents.domain.wording import mentions
from residents.families.file.strict.reading.intent import SIGNATURE, Intent
from residents.syntax.symbols import last_part

OF_CALLERS = re.compile(
    r"\b(?:callers?|users of|its users|calls|call sites?|usages?|(?:wherever|where) it is (?:called|used))\b", re.I
)
_OF_ANOTHER_KIND = re.compile(
    r"\b(?:instead|rather|[Aa]dapt|[Aa]djust|[Uu]pdat\w+|\w*tuple|dict\w*|generator|keep|same)\b"
)
_PARAMETERS = r"(\((?:(?:\*|[a-z_]\w*(?: ?[:=][^`]+?)?)(?:, (?=\S)|(?=\))))+\))(?: ->[^`]*)?:?`"
_RESULT = re.compile(
    r"\b(?:(return|raise|yield|throw)|(?:should|must|now) (return|raise|yield|throw)s) (.*)", re.IGNORECASE
)
_SHAPE = re.compile(r"\b(?:have|want|with|to) (an? (?:\S+ )?(?:\w*tuple|dict\w*|dataclass|list|set|generator)\b.*)")


def changes_signature(name: str, intent: Intent) -> bool:
    """Pronouns carry a name over to the next sentence, so any sentence counts for the first definition named."""
    is_said = any(SIGNATURE.search(one) and (_is_first(name, intent) or mentions(one, name)) for one in intent.clauses)
    return is_said or name == "__init__" or bool(spelled_signature(name, intent))


def spelled_signature(name: str, intent: Intent) -> str:
    """The parameters, in brackets, that the task writes out for this function, where they are not its own."""
    places = [(path, each) for path, each in intent.subjects if last_part(each) == name]
    own = [_parameter_names(one.signature) for path, each in places for one in intent.index.outline(path).find(each)]
    for spelled in reversed(re.findall(rf"`(?:def )?(?:\w+\.)?{re.escape(name)}{_PARAMETERS}", intent.text)):
        names = _parameter_names(spelled)
        if own and (names != own[0] or "=" in spelled) and set(names) & set(own[0]):
            return spelled
    return ""


def is_only_an_example(name: str, intent: Intent) -> bool:
    """What is written out is a call, so its values are no defaults."""
    return (
        re.search(rf"\b(?:call|calling|write|like|as in|e\.g\.) `(?:\w+\.)?{re.escape(name)}\(", intent.text)
        is not None
    )


def new_result(name: str, intent: Intent) -> str:
    """What the task says that this function now returns or raises, as "returns a tuple"."""
    named = [at for at, clause in enumerate(intent.clauses) if mentions(clause, name)]
    clauses = [intent.clauses[at] for at in named]
    clauses += intent.clauses[named[-1] + 1 : named[-1] + 2] if named and _is_first(name, intent) else []
    for clause in clauses if name not in intent.fresh else ():
        said = _RESULT.search(clause)
        if said and not any(mentions(clause[: said.start()], new) for new in intent.fresh):
            return f"{(said[1] or said[2]).lower()}s {said[3]}"
    shapes = [found[1] for clause in clauses if not SIGNATURE.search(clause) and (found := _SHAPE.search(clause))]
    return f"returns {shapes[0]}" if shapes else ""


def concerns_users(intent: Intent) -> bool:
    """A result that is only made right leaves its users as they are."""
    return bool(OF_CALLERS.search(intent.text) or _OF_ANOTHER_KIND.search(intent.text))


def _is_first(name: str, intent: Intent) -> bool:
    return bool(intent.subjects) and last_part(intent.subjects[0][1]) == name


def _parameter_names(signature: str) -> list[str]:
    return [word for word in re.findall(r"[(,]\s*(\*|\w+)", signature) if word not in ("self", "cls")]
