"""Making a Python function or constant into a member of a class of its module."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.prose import qualifier_of
from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.classes import ClassMove
from residents.refactoring.python.imports import is_used, leading_imports, without_exports, without_imports
from residents.refactoring.python.layout import Layout
from residents.refactoring.python.names import NameResolver, is_python
from residents.refactoring.python.parameters import dropped_from_docstring, parameters_of
from residents.refactoring.python.scopes import Imported, PythonSource
from residents.refactoring.source import Splice, Use, contains, descendants, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, in_order, text_of


class IntoClass(ClassMove):
    def __init__(self, codebase: Codebase, path: str, name: str, owner: str) -> None:
        super().__init__(codebase, path, name)
        self._owner, self._kind = owner, self._names.dotted_in(path, owner)
        self._class = self._kind.definition("class_definition") if self._kind and self._kind.path == path else None
        self._all_uses = self._uses()
        self._receiver = self._instance_parameter()
        self._leaving: dict[str, list[Imported]] = defaultdict(list)

    def move(self) -> None:
        self._check()
        for use in self._all_uses:
            if use.certain:
                self._follow(use)
            elif not self._is_in_prose(use):  # it keeps its name, so a sentence about it is still true
                self._ask(use, f"{self._owner}.{self._word}")
        self._place()
        self._write()
        self._drop_imports()

    def _instance_parameter(self) -> str:
        """The function's first parameter, if it is evidently an instance of the class."""
        first = next(iter(parameters_of(self._function)), None) if self._function else None
        if not self._function or not first or not first.is_named or first.default:
            return ""
        calls = [(use, call) for use in self._all_uses if use.role == "code" and (call := syntax.call_of(use.node))]
        given = [(self._names.source(use.source.path), a) for use, call in calls for a in syntax.arguments_of(call)[:1]]
        kinds = [kind for source, node in given if (kind := self._names.types.type_of(source, node))]
        is_class = any(self._names.of(source, node) == self._kind for source, node in given)
        is_other = any(node.type == "none" for _, node in given) or any(
            self._kind not in self._names.lineage(k) for k in kinds
        )
        is_declared = (
            first.annotation.strip("\"'") == self._owner if first.annotation else first.name == "self" or kinds
        )
        return first.name if is_declared and not (is_class or is_other) else ""

    def _check(self) -> None:
        source, owner = self._source, self._owner
        if not self._class and (not owner.isidentifier() or source.mentions(owner)):
            raise OperationError(f"{source.path} cannot have a class {owner}.", "Choose another name.")
        if self._class and self._names.member(self._kind, self._word):
            raise OperationError(f"{owner} already has a {self._word}.", "Rename one of the two first.")
        if any(parent_of(use.node).type == "global_statement" for use in self._all_uses if use.role == "code"):
            raise OperationError(f"{self._word} is declared `global`.", "Remove that declaration first.")
        if not self._class or not self._kind:
            return
        self._search.namesakes.check_free([self._kind], self._word)
        header = field(self._class, "superclasses") + "".join(syntax.decorators_of(self._class))
        is_field = field(self._statement.children[0], "type") and re.search("dataclass|NamedTuple|Model|attr", header)
        if "TypedDict" in header or (not self._function and (is_field or re.search("Enum|Flag", header))):
            raise OperationError(f"{self._word} would become a field or a member of {owner}.", "Choose another class.")
        early = [node for node in source.mentions(self._word) if syntax.is_evaluated_at_once(source, node)]
        early = [node for node in early if not contains(self._statement, node) and not self._is_in_class_body(node)]
        if any(node.start_byte < self._class.end_byte for node in early):
            cause = f"{source.path} needs {self._word} before {owner} is defined."
            raise OperationError(cause, f"Put {owner} above the code that uses {self._word}.")

    def _hoist_constants(self, definition: Node) -> list[Node]:
        """Copies above the class what the member needs as it is defined. Returns the statements to be cut."""
        source, edits, top = self._source, self._edits[self._source.path], top_statement(definition)
        needed = (n for n in source.globals_in(self._statement) if syntax.is_evaluated_at_once(source, n))
        words = {text_of(node) for node in needed if not syntax.annotation_around(node)} - {self._word}
        late = (bound for word in words for bound in source.bindings(source.root, word)[:1])
        raised: list[Node] = []
        for bound in in_order(bound for bound in late if bound.end_byte > definition.start_byte):
            statement = top_statement(bound)
            is_plain = statement.type == "expression_statement" and syntax.stands_alone(source, bound)
            if not is_plain or list(source.globals_in(statement)) != [bound]:
                cause = f"{self._word} needs {text_of(bound)}, which would not be defined before {self._owner}."
                raise OperationError(cause, f"Put {text_of(bound)} above {self._owner} in {source.path} first.")
            raised.append(statement)
        if lines := [source.between(*source.block(*node.byte_range)).rstrip("\n") + "\n" for node in raised]:
            at = source.block(*top.byte_range)[0]
            edits.append(Splice(at, at, "".join(lines) + "\n\n"))
        return raised

    def _is_in_class_body(self, node: Node) -> bool:
        return not self._function and scopes.scope_of(node) == self._class

    def _follow(self, use: Use) -> None:
        source, owner, edits = use.source, self._owner, self._edits[use.source.path]
        if use.role in ("import", "export"):
            self._follow_listing(self._names.source(source.path), use)
        elif use.role != "code":
            self._follow_text(use)
        elif use.node.type != "identifier":
            edits.append(Splice(use.start, use.start, f"{owner}."))
        elif source is not self._source or not self._is_in_class_body(use.node):
            call = syntax.call_of(use.node) if self._receiver else None
            if call and (first := self._without_first_argument(source, call, self._receiver)):
                edits += [Splice.of(call.children[0], f"{first[0]}.{self._word}"), *first[1]]
            else:
                self._check_visible(self._names.source(source.path), use.node)
                edits.append(Splice.of(use.node, f"{owner}.{self._word}"))

    def _check_visible(self, source: PythonSource, node: Node) -> None:
        found = None if syntax.is_attribute(node) else self._names.variable(source, node, self._owner)
        if found and found != self._kind:
            raise OperationError(f"{source.path} has another {self._owner}.", "Rename one of the two first.")
        is_starred = not syntax.is_attribute(node) and not source.bindings(source.home_of(node), text_of(node))
        if is_starred and not found:
            module = Layout(self._names).module_for(self._source.path, source, self._source)
            self._imports[source.path].append(Imported(module, self._owner))

    def _follow_listing(self, source: PythonSource, use: Use) -> None:
        """An import or export of the function becomes one of the class."""
        top, edits = self._owner.partition(".")[0], self._edits[source.path]
        if use.role == "export":
            is_listed = source.exports(top)
            edits += without_exports(source, [parent_of(use.node)]) if is_listed else [Splice(use.start, use.end, top)]
        elif item := scopes.item_around(use.node):
            new = Imported(item[1].module, top, top * (item[1].alias == self._word))
            held = self._kind and self._names.variable(source, use.node, top) == self._kind
            known = source.bindings(source.home_of(use.node, top), top)
            if held and known and not all(map(syntax.is_for_types, known)):
                self._leaving[source.path].append(item[1])
            elif syntax.statement_of(use.node) in leading_imports(source) and source.path != self._source.path:
                self._leaving[source.path].append(item[1])
                self._imports[source.path].append(new)
            else:
                edits.append(Splice.of(item[0], new.item))

    def _is_in_prose(self, use: Use) -> bool:
        is_text = is_python(use.source.path) and use.node.type in ("comment", "string_content")
        return is_text and " " in text_of(use.node).strip() and not use.source.before(use.start).endswith((".", ">>> "))

    def _follow_text(self, use: Use) -> None:
        source, before = use.source, use.source.before(use.start)
        qualifier, edits = qualifier_of(before), self._edits[use.source.path]
        string = parent_of(use.node) if is_python(source.path) else None
        if string and syntax.string_value(string) == self._word:  # as in `patch.object(module, "name")`
            module = parts(parent_of(string))[0]
            is_given = module != string and parent_of(string).type == "argument_list"
            edits += [Splice(module.end_byte, module.end_byte, f".{self._owner}")] if is_given else []
            if not is_given:
                self._ask(use, f"{self._owner}.{self._word}")
        elif re.search(r"\bimport\s[\w\s,(]*$", before):
            is_listed = re.search(rf"\b{self._owner}\b", source.after(source.line_start(use.start)))
            comma = re.search(r",\s*$", before) if is_listed else None
            edits.append(
                Splice(use.start - len(comma[0]), use.end) if comma else Splice(use.start, use.end, self._owner)
            )
        elif use.role == "string" and before.endswith(f"{qualifier}."):  # a mock of the class holds in every module
            home = Layout(self._names).full_name(self._source.path)
            is_home = self._names.module(qualifier, source.path) == self._source.path
            edits.append(
                Splice(use.start - len(qualifier) - 1, use.start, f"{qualifier if is_home else home}.{self._owner}.")
            )
        else:
            edits.append(Splice(use.start, use.start, f"{self._owner}."))

    def _place(self) -> None:
        source, edits = self._source, self._edits[self._source.path]
        start, end = source.block(*self._statement.byte_range)
        if not self._class:
            step = next((source.indent(a) for a, _ in source.search(r"(?m)(?<=:\n)[ \t]+\S")), "    ")
            code = f"class {self._owner}:\n{self._reindented(self._own_edits(), step)}"
            above, below = (
                len(source.data[:start].rstrip(b"\n")),
                len(source.data) - len(source.data[end:].lstrip(b"\n")),
            )
            edits.append(Splice(above, below, "\n\n\n" * bool(above) + code + "\n\n" * (below < len(source.data))))
            return
        body = parts(self._class.child_by_field_name("body"))
        is_inline = source.before(body[0].start_byte).strip()
        indent = source.indent(self._class.start_byte) + "    " if is_inline else source.indent(body[0].start_byte)
        code = self._reindented(self._own_edits(), indent)
        edits += source.cuts([self._statement, *self._hoist_constants(self._class)])
        if [text_of(statement) for statement in body] in (["pass"], ["..."]):
            at = len(source.data[: body[0].start_byte].rstrip())
            edits.append(Splice(at, source.line_end(body[0].end_byte - 1), f"\n{code}"))
        elif is_inline:
            raise OperationError(f"{self._owner} is written on one line.", "Give its body a line of its own.")
        elif self._function or all(map(syntax.is_docstring, body)):
            at = source.line_end(self._class.end_byte - 1)
            edits.append(Splice(at, at, "\n" * (1 + (source.data[at - 1 : at] != b"\n")) + code))
        else:
            first = body[syntax.is_docstring(body[0])]
            at = source.block(*first.byte_range)[0]
            edits.append(Splice(at, at, code + "\n" * first.type.endswith("definition")))

    def _own_edits(self) -> Iterator[Splice]:
        source, function = self._source, self._function
        parameter = parts(function.child_by_field_name("parameters"))[0] if function and self._receiver else None
        start = (self._class or self._statement).start_byte
        for node in source.globals_in(self._statement):
            is_later = any(bound.start_byte > start for bound in source.bindings(source.root, text_of(node))[:1])
            annotation = syntax.annotation_around(node) if is_later and not contains(parameter, node) else None
            if annotation and syntax.is_evaluated_at_once(source, node):
                yield Splice.of(annotation, syntax.quoted(annotation))
        if function and parameter:
            name = self._receiver if "self" in map(text_of, descendants(function)) else "self"
            self._rename_receiver(function, name)
            yield Splice.of(parameter, name)
            yield from dropped_from_docstring(source, function, self._receiver)
        elif function:
            yield Splice(self._statement.start_byte, self._statement.start_byte, "@staticmethod\n")

    def _drop_imports(self) -> None:
        """A file that now only calls the method on its objects does not need the class."""
        names, top = NameResolver(self._codebase.edited()), self._owner.partition(".")[0]
        items = (scopes.item_around(use.node) for use in self._all_uses if use.role == "import")
        importers = [use.source.path for use in self._all_uses if use.role == "import"]
        passing = {
            self._names.module(item[1].module, path) for path, item in zip(importers, items, strict=True) if item
        }
        for path in sorted(set(importers)):
            was, source = self._names.source(path), names.source(path)
            pairs = source.import_items().items()
            was_used = any(use.source is was and use.role == "code" for use in self._all_uses)
            is_spare = was_used and path not in passing and not was.identifiers(top)
            spare = [node for node, item in pairs if is_spare and item.name == top and not is_used(source, node, item)]
            gone = [node for node, item in pairs if item in self._leaving[path]]
            self._codebase.write(path, without_imports(source, [*gone, *spare]))
