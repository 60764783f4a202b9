"""Checking the uses that our own search found against a language server, which knows types."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.servers.client import LanguageClient, Position
from residents.refactoring.servers.connection import RequestRefusedError
from residents.refactoring.source import Source, Use, ancestors, is_comment, is_identifier, parent_of
from residents.syntax.languages.grammar import field
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of

_FOLLOWED_BY_SCOPE = ("python", "javascript", "typescript")  # there, only a member's uses depend on types
_PAUSES = (0.3, 1, 2)  # seconds, before a server that left out uses is asked again
_INTERFACE_MEMBERS = ("method_signature", "property_signature", "method_elem")
_DEPENDENCY = re.compile(r"^/|(?:^|/)(?:node_modules|site-packages|vendor)/")


@dataclass(frozen=True)
class _Answer:
    renamed: dict[Position, str]  # what its rename edits, with the form
    found: set[Position]  # those, and its references
    targets: dict[Position, set[Position]]  # the definitions of each place on which it and we may differ
    refusal: str  # of the rename, with {} for the new name


def cross_checked(codebase: Codebase, path: str, name: str, uses: Sequence[Use], new: str = "") -> list[Use]:
    """The uses that we found, as the language server corrects them. With no usable answer they are unchanged."""
    servers = codebase.servers
    languages = servers.languages_with(path) if servers else ()
    check = _CrossCheck(codebase, path, name, uses, languages)
    if not servers or not check.is_worth_asking():
        return list(uses)
    key = (path, name, frozenset((place, use.certain) for place, use in check.ours.items()))
    if not (answer := servers.ask(name, key, check.paths, codebase.start, check.question)):
        return list(uses)
    if left_out := check.left_out(answer):
        cause = f"The language server does not find {name} in {left_out[0]}, so its answer is not used."
        servers.warn(f"{cause} Check that the project builds, and that its dependencies are installed.")
        return list(uses)
    if answer.refusal and new:
        reason = answer.refusal.replace("{}", new)
        servers.warn(f"The language server only lists the uses of {name}, and would not rename it: {reason}")
    return check.corrected(answer)


class _CrossCheck:
    def __init__(self, codebase: Codebase, path: str, name: str, uses: Sequence[Use], languages: Sequence[str]) -> None:
        self._codebase, self._path, self._name, self._word, self._uses = codebase, path, name, last_part(name), uses
        self._languages = languages
        self._sources = {use.source.path: use.source for use in uses}
        self.ours = {
            _position(use): use
            for use in uses
            if use.role not in ("string", "prose")
            and language_of(use.source.path) in languages
            and use.source.between(use.start, use.end) == self._word
        }
        self._certain = {place for place, use in self.ours.items() if use.certain}
        definitions = (place for place in self._certain if self.ours[place].role == "definition")
        self._definitions = sorted(definitions, key=lambda place: (place.path != path, place))

    @property
    def paths(self) -> list[str]:
        holders = (file for file in self._codebase.holding(self._word) if language_of(file) in self._languages)
        return list(dict.fromkeys([self._path, *holders, *(place.path for place in self.ours)]))

    def is_worth_asking(self) -> bool:
        if not self._definitions:
            return False
        if len(self._certain) < len(self.ours):
            return True
        if language_of(self._path) in _FOLLOWED_BY_SCOPE and not owner_of(self._name):
            return False
        names = (
            Position(file, node.start_byte)
            for file in self.paths
            for node in self._source(file).identifiers(self._word)
        )
        return any(place not in self._definitions for place in names)

    def question(self, client: LanguageClient) -> _Answer:
        answer = self._ask(client)
        for pause in _PAUSES:
            if not self.left_out(answer) or (answer.refusal and not answer.found):
                break
            client.wait(pause)
            answer = self._ask(client)
        return answer

    def _ask(self, client: LanguageClient) -> _Answer:
        renamed, found, refusal = dict[Position, str](), set[Position](), ""
        for definition in self._definitions:  # not every server takes overrides along
            if definition not in renamed:
                try:
                    renamed |= client.renamed(definition, self._word)
                except RequestRefusedError as error:
                    refusal = refusal or str(error)
        renamed = {place: form for place, form in renamed.items() if not self._cannot_override(place)}
        unrenamed = [place for place in self._definitions if place not in renamed]
        for definition in unrenamed:
            found |= set(filter(self._is_the_word, client.references(definition)))
        agreed = {place for place in self._certain if place in renamed or place in self._definitions}
        open_places = sorted({*self.ours, *renamed, *found} - agreed)
        targets = {place: client.definitions(place) for place in open_places}
        return _Answer(renamed, found | renamed.keys(), targets, refusal if unrenamed else "")

    def _cannot_override(self, place: Position) -> bool:
        """Where a library is missing, jdtls also renames methods that only have the same name."""
        method = parent_of(self._node(place))
        owner = parent_of(parent_of(method))
        is_alone = owner.type == "class_declaration" and not (field(owner, "superclass") or field(owner, "interfaces"))
        return method.type == "method_declaration" and is_alone and place not in self._certain

    def left_out(self, answer: _Answer) -> list[str]:
        """Files that the answer omits, though the server can follow a use there. That shows it is not ready."""
        followed = (place for place in self._certain if answer.targets.get(place, set()) & {*self._definitions})
        expected = {self._definitions[0].path, *(place.path for place in followed)}
        return sorted(expected - {place.path for place in answer.found})

    def corrected(self, answer: _Answer) -> list[Use]:
        uses: list[Use] = []
        for use in self._uses:
            place = _position(use)
            if place not in self.ours:
                uses.append(use)
            elif (verdict := self._verdict(place, answer)) is not False or use.certain:
                certain = use.certain if verdict is None else verdict
                is_plain = use.form == "{}" and (use.role == "code" or not use.certain)
                uses.append(
                    replace(use, certain=certain, form=answer.renamed.get(place, "{}") if is_plain else use.form)
                )
        known = set(map(_position, self._uses))
        # A file that imports the new name under the old one keeps its uses as they are.
        aliasing = {use.source.path for use in self._uses if use.role == "import" and use.form != "{}"}
        for place in sorted(answer.found - known):
            if place.path not in aliasing and (verdict := self._verdict(place, answer)) is not False:
                uses.append(self._added(place, bool(verdict), answer.renamed.get(place, "{}")))
        return uses

    def _added(self, place: Position, certain: bool, form: str) -> Use:
        use = Use(self._source(place.path), place.start, place.start + len(self._word.encode()), "code", certain, form)
        if any(map(is_comment, [use.node, *ancestors(use.node)])):
            return replace(use, role="prose")
        return use if is_identifier(use.node) else replace(use, role="string")

    def _verdict(self, place: Position, answer: _Answer) -> bool | None:
        """Whether the name there means our definition. None where the server does not settle it."""
        targets, is_renamed = answer.targets.get(place, set()) - {place}, place in answer.renamed
        node = self._node(place)
        if "shorthand" in node.type or "shorthand" in parent_of(node).type or answer.renamed.get(place, "{}") != "{}":
            return is_renamed or None  # two names in one, and it leads to the variable
        ours = {target for target in targets if target in self._certain or target in answer.renamed}
        if self._defines_itself(place, answer) and not is_renamed:
            return False if self._is_another(place, answer) else None
        if ours == targets:
            return bool(targets) or is_renamed or None
        others = {target for target in targets - ours if self._is_another(target, answer)}
        return False if others == targets else (is_renamed and not others) or None

    def _is_another(self, target: Position, answer: _Answer) -> bool:
        """Whether the target is surely a definition that has nothing to do with ours."""
        if target.start < 0:  # but for an installed or built copy of the project
            is_copy = PurePosixPath(target.path).parts[-2:] == PurePosixPath(self._path).parts[-2:]
            return not is_copy and _DEPENDENCY.search(target.path) is not None
        is_open = target in self.ours and not answer.targets.get(target, set()) - {target}
        if not self._is_the_word(target) or (is_open and not self._defines_itself(target, answer)):
            return False  # such as a constructor, or a place that is itself in doubt
        return not self._is_in_interface(target) or self._is_in_interface(self._definitions[0])

    def _defines_itself(self, place: Position, answer: _Answer) -> bool:
        """Whether the name is a definition itself. In Python and JavaScript it may only be a mock's attribute."""
        is_declared = language_of(place.path) not in _FOLLOWED_BY_SCOPE and not answer.refusal
        return is_declared and answer.targets.get(place) == {place}

    def _is_in_interface(self, place: Position) -> bool:
        """A class can fit an interface without naming it, so a call through one may still reach our member."""
        return bool(owner_of(self._name)) and parent_of(self._node(place)).type in _INTERFACE_MEMBERS

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = self._codebase.source(path)
        return self._sources[path]

    def _node(self, place: Position) -> Node:
        return self._source(place.path).node_at(place.start, place.start + 1)

    def _is_the_word(self, place: Position) -> bool:
        if place.start < 0:
            return False
        return re.match(rf"{re.escape(self._word)}(?!\w)", self._source(place.path).after(place.start)) is not None


def _position(use: Use) -> Position:
    return Position(use.source.path, use.start)
