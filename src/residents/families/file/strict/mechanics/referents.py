"""Whether a name in a file means one particular definition, or a namesake."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from residents.domain.paths import is_test
from residents.domain.wording import mentions
from residents.index.facts import Symbol
from residents.index.index import Index
from residents.index.terms import parts_of
from residents.index.uses import lineage, resolved
from residents.syntax.outline import lines_of, outline_of
from residents.syntax.symbols import last_part, owner_of

_SELVES = ("self", "cls", "this", "super()", "super", "Self")
_COMMON_MEMBERS = {name for kind in (dict, list, set, str, Path) for name in dir(kind)} | {"send", "close", "length"}


@dataclass(frozen=True)
class Referent:
    """The definition `name` of the file `home`, as the code of `path` may refer to it."""

    home: str
    name: str
    path: str
    index: Index

    def is_meant_by(self, dotted: str) -> bool:
        """For a top-level definition: a bare name, an alias, or a name after its module."""
        return any((one.path, one.symbol) == (self.home, self.name) for one in resolved(self.index, self.path, dotted))

    def is_of_its_class(self, definition: str) -> bool:
        """This member of a class in `path` belongs to the referent's class, or to one derived from it."""
        return (self.home, owner_of(self.name)) in lineage(self.index, self.path, owner_of(definition))

    def is_member_of(self, receiver: str, text: str, line: int) -> bool:
        """Where the name is shared, the code must show whose it is."""
        outline, owner = outline_of(self.path, text), last_part(owner_of(self.name))
        around = outline.at(line)
        if receiver in _SELVES:
            return around is not None and self.is_of_its_class(around.name)
        rivals = {last_part(owner_of(one.name)) for one in self._namesakes()} - {""}
        scope = "\n".join(text.split("\n")[around.start - 1 : around.end]) if around else text
        for place in (scope, text):
            if (kind := _class_of(receiver, place, {owner, *rivals})) is not None:
                return kind == owner
        root = re.split(r"\W", receiver)[0]
        imported = any(each.alias == root for one in outline.imports for each in one.names)
        if (imported or root[:1].isupper()) and not resolved(self.index, self.path, root):
            return "." in receiver and not rivals and bool(self.index.symbols(last_part(receiver)))  # a library's
        is_unique = not rivals and last_part(self.name) not in _COMMON_MEMBERS
        return is_unique or (not _resembles(receiver, rivals) and self._is_likelier(scope, receiver, rivals))

    def _is_likelier(self, scope: str, receiver: str, rivals: set[str]) -> bool:
        owner = last_part(owner_of(self.name))
        if _resembles(receiver, [owner]):
            return True
        others = set(re.findall(r"\.(\w+)", scope)) - {last_part(self.name)} - _COMMON_MEMBERS
        is_ducked = bool(others & self._members(self.home, self.name))
        if rivals and is_ducked and not any(others & self._members(one.path, one.name) for one in self._namesakes()):
            return True  # the function uses other members that only its class has
        is_only_one_here = mentions(scope, owner) and not any(mentions(scope, rival) for rival in rivals)
        return receiver.isidentifier() and (
            is_only_one_here or (not rivals and self.home in self.index.imports(self.path))
        )

    def _members(self, path: str, member: str) -> set[str]:
        classes = self.index.outline(path).find(owner_of(member))[:1] if owner_of(member) else []
        code = "".join(lines_of(self.index.text(path), one) for one in classes)
        return set(re.findall(r"(?:def |self\.|this\.)(\w+)", code))

    def _namesakes(self) -> list[Symbol]:
        found = self.index.symbols(last_part(self.name))
        kin = [one for one in found if Referent(self.home, self.name, one.path, self.index).is_of_its_class(one.name)]
        return [one for one in found if one not in kin and not is_test(one.path)]


def _class_of(receiver: str, code: str, known: set[str]) -> str | None:
    """As a constructor or an annotation shows it; "" for a literal, and None where nothing does."""
    if (made := re.match(r"(?:\w+\.)*([A-Z]\w*)(?:\(.*\))?$", receiver)) and made[1] in known:
        return made[1]
    name = rf"(?<![\w.]){re.escape(receiver)}"
    given = re.search(rf"{name}\s*(?::\s*[\"']?|=\s*(?:new )?)(?:\w+\.)*([A-Z]\w*|dict|list|set|str|(?=[\[{{]))", code)
    declared = re.search(rf"\b([A-Z]\w*) {name}\s*[=;,)]", code)
    kind = given[1] if given else declared[1] if declared else None
    return kind if kind in known or kind in ("", "dict", "list", "set", "str") else None


def _resembles(receiver: str, classes: Iterable[str]) -> bool:
    words = {part.removesuffix("s") for word in re.findall(r"\w+", receiver)[-1:] for part in parts_of(word)}
    return any(words.intersection(parts_of(name)[-1:]) for name in classes)
