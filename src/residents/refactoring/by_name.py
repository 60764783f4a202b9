"""The uses of a definition where types are not followed: C#, Ruby, PHP and shell scripts."""

import re
from posixpath import dirname

from tree_sitter import Node

from residents.index.uses import are_same_language, is_by_name, same_elsewhere
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.prose import Setting, Subject
from residents.refactoring.source import Source, Use, ancestors, is_comment, is_identifier
from residents.syntax.outline import references_of
from residents.syntax.symbols import Reference, last_part, owner_of

Place = tuple[str, str]


def family_of(codebase: Codebase, path: str, name: str) -> frozenset[Place]:
    """The definition, its declarations in headers, its constructors, and the members that inheritance ties to it."""
    word, namesakes = last_part(name), codebase.definitions(last_part(name))
    twins = {path, *same_elsewhere(codebase.index, path, name)}
    family = {(file, full) for file, full in namesakes if file in twins and full in (name, f"{name}.{word}")}
    members = [place for place in namesakes if owner_of(name) and owner_of(place[1])]
    lines = {place: _lineage(codebase, place[0], owner_of(place[1])) for place in members}
    while True:
        owners = {last_part(owner_of(full)) for _, full in family}
        above = {kind for place in family for kind in lines.get(place, ())}
        linked = {place for place in members if owners.intersection(lines[place][1:])}
        linked |= {place for place in members if lines[place][0] in above - owners}
        if linked <= family:
            return frozenset(family)
        family |= linked


def _lineage(codebase: Codebase, path: str, name: str) -> list[str]:
    """The last parts of the names of a class and its ancestors."""
    kinds = [last_part(name)]
    for kind in kinds:
        for file, full in [(path, name)] if kind == kinds[0] else codebase.definitions(kind):
            bases = (last_part(base) for found in codebase.outline(file).find(full) for base in found.bases)
            kinds += [base for base in dict.fromkeys(bases) if base not in kinds]
    return kinds


def uses_of(codebase: Codebase, path: str, name: str, new: str = "") -> list[Use]:
    subject = Subject(codebase, path, name, family=family_of(codebase, path, name))

    def is_same_language(user: str) -> bool:
        return are_same_language(codebase.index, user, path)

    uses = [
        use
        for user in codebase.holding(subject.word)
        if is_same_language(user)
        for use in _PlaceJudge(subject, user).uses()
    ]
    for user in {use.source.path for use in uses if use.certain and new and not owner_of(name)}:
        if any(found.name == new for found in codebase.outline(user).definitions):
            raise OperationError(f"{user} already defines {new}.", "Choose another name.")
    return [*uses, *subject.uses_outside(is_same_language)]


class _PlaceJudge:
    """Judges each place by what the references query found on its line."""

    def __init__(self, subject: Subject, path: str) -> None:
        self._subject = subject
        self._codebase = subject.codebase
        self._source = Source(path, subject.codebase.text(path))
        self._outline = subject.codebase.outline(path)
        self._references: dict[int, list[Reference]] = {}
        for reference in references_of(path, self._source.text):
            if subject.word in reference.name.split("."):
                self._references.setdefault(reference.line, []).append(reference)

    def uses(self) -> list[Use]:
        source, uses, written = self._source, list[Use](), list[tuple[int, int, Setting]]()
        headers = {d.header: d.name for d in self._outline.definitions if last_part(d.name) == self._subject.word}
        for start, end in source.find(self._subject.word):
            node, line = source.node_at(start, end), source.line(start)
            if any(map(is_comment, [node, *ancestors(node)])):
                written.append((start, end, "prose"))
            elif node.type == "preproc_arg" or f"{{{self._subject.word}" in source.between(start - 1, end):
                uses += [Use(source, start, end, certain=node.type == "preproc_arg" and self._subject.is_unique)]
            elif not is_identifier(node):
                written.append((start, end, "string"))
            elif line in headers:
                is_ours = (source.path, headers.pop(line)) in self._subject.family
                uses += [Use(source, start, end, "definition")] * is_ours
            elif (verdict := self._judge(node, line)) is not False:
                uses.append(Use(source, start, end, "import" if self._is_import(line) else "code", bool(verdict)))
        return uses + self._subject.uses_in(source, written, is_user=any(use.certain for use in uses))

    def _is_import(self, line: int) -> bool:
        return any(found.start <= line <= found.end for found in self._outline.imports)

    def _judge(self, node: Node, line: int) -> bool | None:
        """Whether the name means our definition. None if that cannot be told."""
        subject = self._subject
        if self._is_import(line):
            return self._leads_there(subject.word) or (None if self._is_unplaced(subject.word) else False)
        is_dotted = re.search(r"(?:\.|->|::)\s*$", self._source.before(node.start_byte)) is not None
        references = [r for r in self._references.get(line, ()) if is_dotted != (_before(r, subject.word) == "")]
        if not references and owner_of(subject.name):
            is_key = "field" in node.type
            return subject.is_only_member or None if is_key or is_dotted else False
        verdicts = {self._judge_reference(reference) for reference in references}
        return verdicts.pop() if len(verdicts) == 1 else None if verdicts else False

    def _judge_reference(self, reference: Reference) -> bool | None:
        subject, receiver = self._subject, _before(reference, self._subject.word)
        if self._leads_there(reference.name):
            return True
        if not owner_of(subject.name):
            if receiver == "":
                is_own = any(found.name == subject.word for found in self._outline.definitions)
                is_home = (self._source.path, subject.name) in subject.family
                return is_home or (not is_own and self._is_unplaced(subject.word) and self._guess())
            return receiver != "." and is_by_name(self._codebase.index, subject.path) and self._guess()
        around = self._outline.at(reference.line)
        is_own = around and (reference.on_self or receiver == "")
        kind = (owner_of(around.name) or around.name) if around and is_own else last_part(receiver.rstrip("."))
        if kind and (places := [p for p in self._codebase.definitions(kind) if self._codebase.is_class(*p)]):
            owners = {last_part(owner_of(full)) for _, full in subject.family}
            return any(owners.intersection(_lineage(self._codebase, *place)) for place in places)
        return subject.is_only_member or None

    def _guess(self) -> bool | None:
        subject = self._subject
        is_near = dirname(self._source.path) == dirname(subject.path)
        if is_near or (is_by_name(self._codebase.index, subject.path) and subject.is_unique):
            return subject.is_unique
        return None

    def _is_unplaced(self, name: str) -> bool:
        return not self._codebase.index.graph.trail(self._source.path, name)

    def _leads_there(self, name: str) -> bool:
        """Whether the index follows the name to our definition. It knows the files as they were before the draft."""
        wanted = {(self._codebase.origin_of(path), full) for path, full in self._subject.family}
        trail = self._codebase.index.graph.trail(self._codebase.origin_of(self._source.path), name)
        return any(
            edge.path == path and f"{edge.symbol}.".startswith(f"{full}.") for edge in trail for path, full in wanted
        )


def _before(reference: Reference, word: str) -> str:
    """What stands before a word in a dotted name, with its dot."""
    names = reference.name.split(".")
    return "".join(f"{name}." for name in names[: names.index(word)])
