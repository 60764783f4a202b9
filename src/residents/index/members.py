"""Whether `x.total` means one class's member, where the type of `x` is not known. Each answer is a guess."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from residents.domain.paths import is_test
from residents.index.facts import Facts
from residents.index.terms import parts_of
from residents.index.uses import is_by_name, within_reach
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of

_OF_BUILTINS = {name for kind in (dict, list, set, str, io.StringIO) for name in dir(kind)}
_MOST_RELATIVES = 40
_CALL = r"(?:\((?:[^()]|\([^()]*\))*+\)|\[[^][]*\])?"
_TYPE_BEFORE = r"""[\w.\["'|&* ]{0,60}"""  # `Optional["shop.`
_ASSIGNED = (
    rf"\b(\w++) :?= (?:new |await |&)?(?:\w++{_CALL}\.)*KNOWN{_CALL}(?![.\w(\[])",
    rf"KNOWN{_CALL} as (\w+)",
)
_DECLARED = (
    rf"\b(\w++): {_TYPE_BEFORE}KNOWN(?!\.)",
    r"^func (\w++)\([^()]*\) \(?\*?KNOWN",
    rf"\b(\w++)\((?:[^()]|\([^()]*\))*+\)(?: ->|:) {_TYPE_BEFORE}KNOWN",
)


class MemberMatcher:
    def __init__(self, facts: Facts, path: str, symbol: str) -> None:
        self._facts = facts
        self._path = path
        self._owner = last_part(owner_of(symbol))
        self._word = last_part(symbol)
        self._namesakes = [
            namesake for namesake in facts.symbols(self._word) if owner_of(namesake.name) and not is_test(namesake.path)
        ]

    def reason_to_guess(self, user: str, text: str) -> str:
        """Empty where it more likely is another class's."""
        receivers = set(re.findall(rf"\b(\w+){_CALL}\s*(?:\??\.|->|::){re.escape(self._word)}\b", text))
        if held := sorted(receivers & _holders_in([text], self._holders, _ASSIGNED)):
            return f"{held[0]} can be a {self._owner}"
        if any(_is_named_like(receiver, self._owner) for receiver in receivers):
            return f"an object named like {self._owner}"
        is_anothers = any(
            _is_named_like(receiver, owner_of(other.name)) for receiver in receivers for other in self._namesakes
        )
        if is_anothers or self._word in _OF_BUILTINS:
            return ""
        is_unique = len(self._namesakes) <= 1
        if self._path in self._facts.graph.imports(user) and (is_unique or self._owner in text):
            return f"imports {self._path}"
        if is_by_name(self._facts, user) and self._owner in text:
            return f"names {self._owner}"
        if is_unique and self._path in within_reach(self._facts, user):
            return f"imports a file that imports {self._path}"
        return "nothing else defines that name" if is_unique and len(parts_of(self._word)) > 1 else ""

    @cached_property
    def _holders(self) -> set[str]:
        """The class and its subclasses, and the names that any file declares or makes as one of them."""
        classes, texts = [self._owner], dict[str, str]()
        for name in classes:
            for path in filter(language_of, self._facts.mentions(name)):
                texts[path] = self._facts.text(path)
                subclasses = re.findall(rf"\bclass (\w+)[^\n{{]*\b{re.escape(name)}\b", texts[path])
                classes += [
                    subclass for subclass in subclasses if subclass not in classes and len(classes) < _MOST_RELATIVES
                ]
        return _holders_in(texts.values(), set(classes), _ASSIGNED + _DECLARED)


def _holders_in(texts: Iterable[str], known: set[str], forms: tuple[str, ...]) -> set[str]:
    """The known names, and those that one of these forms ties to them."""
    names = rf"\b(?:{'|'.join(map(re.escape, sorted(known)))})\b"
    patterns = [re.compile(form.replace("KNOWN", names)) for form in forms]
    is_there = re.compile(names).search
    lines = {line for text in texts for line in _lines_holding(is_there, text)}
    return known | {name for line in lines for pattern in patterns for name in pattern.findall(line)} - {"self", "this"}


def _lines_holding(is_there: Callable[[str], object], text: str) -> Iterator[str]:
    """One that closes a bracket comes with the line that opened it, as the end of a long signature does."""
    opening = ""
    for line in text.split("\n"):
        opening = line if line.endswith("(") else opening
        if is_there(line):
            yield opening + line if line.lstrip().startswith(")") else line


def _is_named_like(receiver: str, owner: str) -> bool:
    return "".join(parts_of(receiver)).endswith("".join(parts_of(last_part(owner))))
