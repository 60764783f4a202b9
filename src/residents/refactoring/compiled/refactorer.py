"""What the operations on Go, Rust, Java, C and C++ share."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial

from tree_sitter import Node

from residents.domain.wording import listed
from residents.refactoring.codebase import Codebase
from residents.refactoring.compiled.lookup import Declaration, NameLookup, StaticType
from residents.refactoring.errors import OperationError, UnknownNameError, UnsupportedError
from residents.refactoring.prose import Setting, Subject
from residents.refactoring.refactorer import Place, Refactorer, Span, invalid_name, not_alone
from residents.refactoring.source import Source, Splice, Use, ancestors, is_comment, is_identifier, parent_of, parts
from residents.syntax.symbols import last_part, owner_of

_FUNCTION = r"(?:function|method|constructor)_(?:declaration|definition|item)"

Mention = tuple[int, int, Setting]  # a word in a comment or a string


class CompiledRefactorer(Refactorer):
    keywords: frozenset[str] = frozenset()
    import_nodes: tuple[str, ...] = ()

    @cached_property
    def lookup(self) -> NameLookup:
        raise NotImplementedError

    def check_name(self, path: str, name: str, new: str) -> None:
        if not new.isidentifier() or new in self.keywords:
            raise invalid_name(new)

    def declarations(self, path: str, name: str) -> list[Declaration]:
        """A definition has several declarations where overloads, or a field and a method, share its name."""
        source, found = self.lookup.source(path), list[Declaration]()
        declared = self.lookup.in_file(source, last_part(name))
        for definition in self.codebase.outline(path).definitions:
            within = (d for d in declared if definition.header <= source.line(d.node.start_byte) <= definition.end)
            if definition.name == name:
                found += sorted(within, key=lambda d: len(list(ancestors(d.whole))))[:1]
        return found

    def uses(self, path: str, name: str, new: str = "") -> list[Use]:
        if new and any(found.is_constructor for found in self.codebase.outline(path).find(name) if found.name == name):
            raise OperationError(f"{name} is a constructor, and has the name of its class.", "Rename the class.")
        if not (family := self.lookup.family(self.declarations(path, name))):  # macros have hidden it from the grammar
            return super().uses(path, name, new)
        word, found = last_part(name), list[Use]()
        places = frozenset(place for declaration in family for place in self._places(declaration))
        subject = Subject(self.codebase, path, name, partial(self.means, family), places)
        for source in self.lookup.holding(word):
            uses, written = self.uses_in(source, family, new)
            found += uses + self._mentions(subject, source, written, uses)
        if new:
            self.check_rename(family, found, new)
            self.check_capture(family, found, new)
        return [*found, *self.derived_uses(family), *subject.uses_outside(self.serves)]

    def means(self, family: list[Declaration], dotted: str) -> bool | None:
        """Whether a dotted name in a text, such as `Cart.total`, refers to the family. None if that is unknown."""
        kinds = (found for found in self.lookup.everywhere(last_part(owner_of(dotted))) if found.kind == "type")
        members = [m for kind in kinds for m in self.lookup.members(StaticType("", kind), last_part(dotted)) or ()]
        return any(member in family for member in members) if members else None

    def _mentions(self, subject: Subject, source: Source, written: list[Mention], uses: list[Use]) -> list[Use]:
        """The uses in comments and strings. Where a name has several meanings, the code beside a comment decides."""
        ours = [use.start for use in uses if use.certain and use.role != "prose"]
        others = [node.start_byte for node in source.identifiers(subject.word) if node.start_byte not in ours]
        near, far = list[Mention](), list[Mention]()
        for span in written:
            start, end = _described(source, span[0])
            has_ours, has_other = (any(start <= at < end for at in found) for found in (ours, others))
            if not others or has_ours:
                near.append(span)
            elif not has_other or source.before(span[0]).endswith((".", "::")):
                far.append(span)
        unsure = subject.uses_in(source, far, is_user=False)
        return subject.uses_in(source, near, is_user=bool(ours)) + [use for use in unsure if use.certain]

    def _places(self, declaration: Declaration) -> Iterator[Place]:
        path, line = declaration.source.path, declaration.source.line(declaration.node.start_byte)
        for found in self.codebase.outline(path).definitions:
            if last_part(found.name) == declaration.word and found.start <= line <= found.end:
                yield path, found.name

    def uses_in(self, source: Source, family: list[Declaration], new: str) -> tuple[list[Use], list[Mention]]:
        """The uses that the language's rules decide, and the remaining mentions in comments and strings."""
        uses, written = list[Use](), list[Mention]()
        for start, end in source.find(family[0].word):
            node = source.node_at(start, end)
            if is_identifier(node) and node.byte_range == (start, end):
                uses += self.code_use(source, node, family, new)
            elif (found := self.embedded_use(source, start, end, family, new)) is not None:
                uses += found
            elif comment := next(filter(is_comment, [*ancestors(node), node]), None):
                is_sure = self.comment_refers(source, comment, start, family)
                if is_sure is None:
                    written.append((start, end, "prose"))
                elif is_sure:
                    uses.append(Use(source, start, end, "prose"))
            elif not any(outer.type in self.import_nodes for outer in ancestors(node)):
                written.append((start, end, "string"))
        return uses, written

    def code_use(self, source: Source, node: Node, family: list[Declaration], new: str) -> list[Use]:
        if (verdict := self.verdict(source, node, family)) is False:
            return []
        is_definition = any(found.node == node for found in family)
        is_import = any(outer.type in self.import_nodes for outer in ancestors(node))
        is_import = is_import and not source.after(node.end_byte).startswith(("::", "."))  # or its members are used
        role = "definition" if is_definition else "import" if is_import else "code"
        return [Use(source, node.start_byte, node.end_byte, role, bool(verdict))]

    def verdict(self, source: Source, node: Node, family: list[Declaration]) -> bool | None:
        """Whether an identifier refers to the family. None if it may."""
        if (meaning := self.lookup.meaning(source, node)) is not None:
            return any(found in family for found in meaning)
        return self.guess(self.lookup.candidates(source, node), family)

    def guess(self, candidates: list[Declaration], family: list[Declaration]) -> bool | None:
        if not (ours := [found for found in candidates if found in family]):
            return False
        return (ours == candidates and not (ours[0].holder and self.lookup.is_in_library(ours[0]))) or None

    def embedded_use(
        self, source: Source, start: int, end: int, family: list[Declaration], new: str
    ) -> list[Use] | None:
        """The uses in code that the grammar reads as text, such as a macro's body. None if it really is text."""
        return None

    def comment_refers(self, source: Source, comment: Node, start: int, family: list[Declaration]) -> bool | None:
        """Whether a word in a comment refers to the family. None unless the language's conventions decide it."""
        return None

    def derived_uses(self, family: list[Declaration]) -> Iterable[Use]:
        """Its uses inside longer names that a tool expects to contain it."""
        return ()

    def check_rename(self, family: list[Declaration], uses: list[Use], new: str) -> None:
        """Raises `OperationError` if the language requires its present name."""

    def check_capture(self, family: list[Declaration], uses: list[Use], new: str) -> None:
        """Tries the rename on a copy, and refuses it if any name would then refer to something else."""
        if not self.lookup.holding(new):
            return
        trial, ours = Codebase(self.codebase.tree, self.codebase.index, self.codebase.draft), set[tuple[str, int]]()
        for path, splices in self.renamed(uses, new).items():
            trial.splice(self.codebase.source(path), splices)
            shift = 0
            for start, end, text in sorted(set(splices)):
                ours.update((path, start + shift + place) for place in range(len(text.encode())))
                shift += len(text.encode()) - (end - start)
        lookup = type(self)(trial.edited()).lookup
        names = [(source, node) for source in lookup.holding(new) for node in source.identifiers(new)]
        declared = [d for d in lookup.everywhere(new) if (d.source.path, d.node.start_byte) in ours]
        kinds = {(d.kind, bool(d.start)) for d in family}
        declared = [d for d in declared if (d.kind, bool(d.start)) in kinds]
        for other in lookup.family(declared)[len(declared) :] if not family[0].start else ():
            raise name_clash(new, other.source, other.node)
        for source, node in names:
            meaning, is_ours = lookup.meaning(source, node), (source.path, node.start_byte) in ours
            is_shorthand = "shorthand" in node.type + parent_of(node).type
            if meaning and not is_shorthand and is_ours != any(found in declared for found in meaning):
                raise name_clash(new, source, node)

    def statements_to_delete(self, family: list[Declaration]) -> Iterator[tuple[Source, Node]]:
        """The statements to remove when the definition is deleted."""
        return ((found.source, found.whole) for found in family)

    def spans(self, path: str, name: str) -> dict[str, list[Span]]:
        if not (own := self.declarations(path, name)):
            return super().spans(path, name)
        spans: dict[str, list[Span]] = {}
        for source, node in self.statements_to_delete(self.with_redeclarations(own)):
            end = len(source.data[: node.end_byte].rstrip())
            ends_line = re.match(r"\s*[,;]?\s*(//|/\*|$)", source.after(end))
            if re.search("[;:{},]", source.before(node.start_byte)) or not ends_line:
                raise not_alone(name)
            spans.setdefault(source.path, []).append(source.block(node.start_byte, end))
        return {file: self.lookup.source(file).joined(found) for file, found in spans.items()}

    def with_redeclarations(self, own: list[Declaration]) -> list[Declaration]:
        """Adds prototypes and conditionally compiled variants. Overrides are left out, so they count as uses."""
        lookup = self.lookup
        owners = {owner for found in own if found.holder for owner in lookup.owners(found)}

        def is_same(other: Declaration) -> bool:
            return bool(owners.intersection(lookup.owners(other))) if other.holder else not owners

        return [found for found in lookup.family(own) if found in own or is_same(found)]

    def tidy_imports(self, *, is_rename: bool) -> None:
        before, after = self.codebase, self.codebase.edited()
        for path in () if is_rename else filter(self.serves, after.draft.paths):
            if path in before.paths and path in after.paths and after.text(path) != before.text(path):
                source = after.source(path)
                if unused := list(self.unused_imports(before.source(path), source)):
                    before.write(path, self.without(source, unused, []))

    def unused_imports(self, before: Source, after: Source) -> Iterator[Use]:
        return iter(())

    def is_named(self, source: Source, word: str) -> bool:
        """Whether code outside the imports uses this word."""
        nodes = source.identifiers(word)
        return any(not any(outer.type in self.import_nodes for outer in ancestors(node)) for node in nodes)

    def parameters(self, path: str, name: str) -> "LocalParameters":
        return LocalParameters(self, path, name)

    def hides(self, local: Declaration, function: Node) -> bool:
        """Whether a parameter of the function would clash with this local variable."""
        return local.scope in (function, function.child_by_field_name("body"))

    def renamed(self, uses: Iterable[Use], new: str) -> dict[str, list[Splice]]:
        splices: dict[str, list[Splice]] = {}
        for use in (use for use in uses if use.certain):
            splices.setdefault(use.source.path, []).append(Splice(use.start, use.end, use.form.replace("{}", new)))
        return splices

    def edit(self, splices: dict[str, list[Splice]], own: Collection[str]) -> None:
        for path in (path for path in splices if splices[path] and (path in own or self.codebase.may_edit(path))):
            self.codebase.splice(self.codebase.source(path), splices[path])


class LocalParameters:
    """Renames parameters. Calls do not name them in these languages, so only the function itself changes."""

    def __init__(self, refactorer: CompiledRefactorer, path: str, name: str) -> None:
        self._refactorer, self._path, self._name = refactorer, path, name

    def check_rename(self, old: str, new: str) -> None:
        self._uses(old, new)

    def rename(self, old: str, new: str) -> None:
        self._refactorer.edit(self._refactorer.renamed(self._uses(old, new), new), [self._path])

    def _uses(self, old: str, new: str) -> list[Use]:
        refactorer, lookup, uses = self._refactorer, self._refactorer.lookup, list[Use]()
        own = refactorer.declarations(self._path, self._name)
        for found in refactorer.with_redeclarations(own):
            source, function = found.source, found.whole
            if not (parameter := [d for d in lookup.in_file(source, old) if d.scope == function]):
                continue
            if taken := [d for d in lookup.in_file(source, new) if d.start and refactorer.hides(d, function)]:
                raise name_clash(new, source, taken[0].node)
            code, written = refactorer.uses_in(source, parameter, new)
            refactorer.check_capture(parameter, code, new)
            top, end = source.block(function.start_byte, function.end_byte)
            comments = (Use(source, a, b, "prose") for a, b, setting in written if setting == "prose")
            mentions = [use for use in comments if top <= use.start < end and _is_marked(use)]
            uses += [replace(use, source=source) for use in code if top <= use.start < end] + mentions
        if not uses:
            raise UnknownNameError(f"{self._name} has no parameter {old}.", "Check the spelling.")
        return uses

    def check_change(self, written: str, passing: str) -> None:
        raise self._unsupported()

    def change(self, written: str, passing: str, forwarded_in: Collection[Place] = ()) -> None:
        raise self._unsupported()

    def added(self, written: str) -> str:
        raise self._unsupported()

    def callers(self) -> set[Place]:
        raise self._unsupported()

    def _unsupported(self) -> UnsupportedError:
        cause = f"A signature is changed by program only in Python, JavaScript and TypeScript, not in {self._path}."
        return UnsupportedError(cause, "Describe the change in words, and a model will make it.")


def _described(source: Source, offset: int) -> Span:
    """The function that a comment or a string is in, or else the code below it."""
    node = source.node_at(offset, offset + 1)
    if functions := [outer for outer in ancestors(node) if re.fullmatch(_FUNCTION, outer.type)]:
        return functions[-1].byte_range
    node = next(filter(is_comment, ancestors(node)), node)
    while (
        (is_comment(node) or node.type == "attribute_item")
        and node.next_named_sibling
        and not source.before(node.start_byte).strip()
    ):
        node = node.next_named_sibling
    return source.line_start(node.start_byte), node.end_byte


def _is_marked(use: Use) -> bool:
    is_tagged = re.search(r"(?:[@\\](?:param(?:\[[\w, ]+\])?|p|a|code)\s+|`|<code>)$", use.source.before(use.start))
    return bool(is_tagged or re.search(r"[a-z][A-Z_]", use.source.between(use.start, use.end)))


def numbers_next_member(member: Node, kind: str) -> bool:
    """Whether `member` is an enum member of this kind, and the next one takes its number from it."""
    later = [node for node in parts(member.parent) if node.type == kind and node.start_byte > member.start_byte]
    return member.type == kind and bool(later) and not later[0].child_by_field_name("value")


def name_clash(new: str, source: Source, node: Node) -> OperationError:
    return OperationError(
        f"{new} has a meaning already in {source.path} (line {source.line(node.start_byte)}).", "Choose another name."
    )


def must_keep_name(declaration: Declaration, reason: str) -> OperationError:
    return OperationError(f"{declaration.word} in {declaration.source.path} {reason}.", "It must keep its name.")


def not_visible(names: Iterable[str], where: str) -> OperationError:
    cause = f"{listed(sorted(set(names)), 20)} could not be reached {where}."
    return OperationError(cause, "Move the code that belongs together as one, or make it public first.")
