"""Moving a Python function or constant into a class of its module, or out of one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from residents.refactor.codebase import Codebase
from residents.refactor.errors import OperationError
from residents.refactor.prose import qualifier_of
from residents.refactor.python import scopes
from residents.refactor.python.doctests import is_example
from residents.refactor.python.imports import is_used, with_imports, without_exports, without_imports, without_statement
from residents.refactor.python.layout import Layout
from residents.refactor.python.names import NameResolver, is_python
from residents.refactor.python.parameters import (
    dropped_from_docstring,
    has_effects,
    parameters_of,
    renamed_in_docstring,
)
from residents.refactor.python.scopes import Imported, PythonSource
from residents.refactor.python.uses import UseSearch
from residents.refactor.refactorer import not_alone
from residents.refactor.source import Source, Splice, Use, contains, descendants, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of

_PRIVATE = re.compile(r"__\w*(?<!__)")
_PRIMARY = ("identifier", "attribute", "call", "subscript", "parenthesized_expression")


class _ClassMove:
    """What the two directions share: edits to the uses, some of which lie in the code that moves."""

    def __init__(self, codebase: Codebase, path: str, name: str) -> None:
        self._codebase = codebase
        self._names = NameResolver(codebase)
        self._search = UseSearch(self._names, path, name)
        self._source, self._name, self._word = self._names.source(path), name, last_part(name)
        nodes = self._search.binding.nodes
        if len(nodes) > 1:
            raise OperationError(f"{name} is defined or assigned more than once.", "Move it by hand.")
        if scopes.is_attribute(nodes[0]) or not scopes.stands_alone(self._source, nodes[0]):
            raise not_alone(name)
        self._statement = scopes.statement_of(nodes[0])
        self._function = self._search.binding.definition("function_definition")
        self._receiver = ""  # the parameter that holds the object
        self._edits: dict[str, list[Splice]] = defaultdict(list)
        self._imports: dict[str, list[Imported]] = defaultdict(list)
        identifiers = (text_of(node) for node in descendants(self._statement) if node.type == "identifier")
        if private := next(filter(_PRIVATE.fullmatch, identifiers), None):
            raise OperationError(f"{private} means one thing in a class and another outside.", "Rename it first.")

    def _uses(self) -> list[Use]:
        """Inner calls first, since their edits become part of the outer ones."""
        uses = (use for use in self._search.uses_by_any_name() if use.role != "definition")
        uses = (use for use in uses if use.source.path == self._source.path or self._codebase.may_edit(use.source.path))
        return sorted(uses, key=lambda use: (use.source.path, _size(use), use.start))

    def _edited(self, source: Source, start: int, end: int, more: Sequence[Splice] = ()) -> str:
        inside = [splice for splice in self._edits[source.path] if start <= splice.start < end and splice.end <= end]
        return source.spliced([Splice(0, start), *inside, *more, Splice(end, len(source.data))])

    def _reindented(self, edits: Iterable[Splice], indent: str) -> str:
        """The code that moves. Lines inside its strings stay as they are, but for docstrings."""
        old = self._source.indent(self._statement.start_byte)
        code = self._edited(self._source, *self._source.block(*self._statement.byte_range), list(edits))
        source = PythonSource("_.py", code.rstrip("\n") + "\n")
        strings = [n for n in descendants(source.root) if n.type == "string" and not scopes.is_docstring(parent_of(n))]
        margins = source.search(rf"(?m)^{old}(?=[ \t]*\S)")
        return source.spliced(
            Splice(*span, indent) for span in margins if not any(s.start_byte < span[0] < s.end_byte for s in strings)
        )

    def _without_first_argument(self, source: Source, call: Node, parameter: str) -> tuple[str, list[Splice]] | None:
        """The argument, and the edits that take it out."""
        arguments = scopes.arguments_of(call)
        is_first = arguments and arguments[0].type not in ("keyword_argument", "list_splat", "dictionary_splat")
        given = arguments[0] if is_first else next((a for a in arguments if field(a, "name") == parameter), None)
        if not given or given == call.children[-1]:
            return None
        value = given.children[-1] if given.type == "keyword_argument" else given
        text = self._edited(source, *value.byte_range)
        cuts = source.without_items(arguments, [given]) if arguments[1:] else [Splice.of(call.children[-1], "()")]
        return text if value.type in _PRIMARY else f"({text})", cuts

    def _rename_receiver(self, function: Node, name: str) -> None:
        """Also where an edit of a recursive call has copied it."""
        edits, old = self._edits[self._source.path], self._receiver
        inner = [splice for splice in edits if function.start_byte < splice.start < function.end_byte]
        edits[:] = [s._replace(text=re.sub(rf"(?<![\w.]){old}\b", name, s.text)) if s in inner else s for s in edits]
        edits += [
            Splice.of(node, name) for node in self._source.variables(old, function) if not scopes.parameter_of(node)
        ]

    def _ask(self, use: Use, now: str) -> None:
        question = f"{self._name} is now {now}. Is it meant at {{lines}}? If so, make that follow."
        self._codebase.doubt(use.source.path, question, [use.line])

    def _write(self) -> None:
        for path, splices in self._edits.items():
            source = self._names.source(path)
            text = source.spliced(self._codebase.unkept(source, splices))
            self._codebase.write(path, with_imports(self._names, path, text, self._imports[path]))


def _size(use: Use) -> int:
    call = scopes.call_of(use.node) if use.role == "code" else None
    return call.end_byte - call.start_byte if call else 0


class IntoClass(_ClassMove):
    def __init__(self, codebase: Codebase, path: str, name: str, owner: str) -> None:
        super().__init__(codebase, path, name)
        self._owner, self._kind = owner, self._names.dotted_in(path, owner)
        self._class = self._kind and self._kind.path == path and self._kind.definition("class_definition")
        self._all_uses = self._uses()
        self._receiver = self._instance_parameter()
        self._leaving: dict[str, list[Imported]] = defaultdict(list)

    def move(self) -> None:
        self._check()
        for use in self._all_uses:
            self._follow(use) if use.certain else self._ask(use, f"{self._owner}.{self._word}")
        self._place()
        self._write()
        self._drop_imports()

    def _instance_parameter(self) -> str:
        """The first one, if it is evidently an instance of the class."""
        first = next(iter(parameters_of(self._function)), None) if self._function else None
        if not self._function or not first or not first.is_named or first.default:
            return ""
        if first.annotation:
            return first.name if first.annotation.strip("\"'") == self._owner else ""
        calls = [(use, call) for use in self._all_uses if use.role == "code" and (call := scopes.call_of(use.node))]
        given = [(self._names.source(use.source.path), a) for use, call in calls for a in scopes.arguments_of(call)[:1]]
        kinds = [kind for source, node in given if (kind := self._names.types.type_of(source, node))]
        is_class = any(self._names.of(source, node) == self._kind for source, node in given)
        is_evident = kinds and not is_class and all(self._kind in self._names.lineage(kind) for kind in kinds)
        return first.name if first.name == "self" or is_evident else ""

    def _check(self) -> None:
        source, owner = self._source, self._owner
        if not self._class and (not owner.isidentifier() or source.mentions(owner)):
            raise OperationError(f"{source.path} cannot have a class {owner}.", "Choose another name.")
        if self._class and self._names.member(self._kind, self._word):
            raise OperationError(f"{owner} already has a {self._word}.", "Rename one of the two first.")
        if any(parent_of(use.node).type == "global_statement" for use in self._all_uses if use.role == "code"):
            raise OperationError(f"{self._word} is declared `global`.", "Remove that declaration first.")
        if not self._class:
            return
        header = field(self._class, "superclasses") + "".join(scopes.decorators_of(self._class))
        is_field = field(self._statement.children[0], "type") and re.search("dataclass|NamedTuple|Model|attr", header)
        if not self._function and (is_field or re.search("Enum|Flag|TypedDict", header)):
            raise OperationError(f"{self._word} would become a field or a member of {owner}.", "Choose another class.")
        early = [node for node in source.mentions(self._word) if scopes.is_evaluated_at_once(source, node)]
        early = [node for node in early if not contains(self._statement, node) and not self._is_in_class_body(node)]
        needed = (n for n in source.globals_in(self._statement) if scopes.is_evaluated_at_once(source, n))
        needed = (n for n in needed if text_of(n) != self._word and not scopes.annotation_around(n))
        late = [
            n
            for n in needed
            for b in source.bindings(source.root, text_of(n))[:1]
            if b.end_byte > self._class.start_byte
        ]
        if wrong := [*(node for node in early if node.start_byte < self._class.end_byte), *late]:
            line = source.line(wrong[0].start_byte)
            cause = f"Line {line} of {source.path} would need {text_of(wrong[0])} before it is defined."
            raise OperationError(cause, f"Move {owner} first.")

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
            call = scopes.call_of(use.node) if self._receiver else None
            if call and (first := self._without_first_argument(source, call, self._receiver)):
                edits += [Splice.of(call.children[0], f"{first[0]}.{self._word}"), *first[1]]
            else:
                self._check_visible(self._names.source(source.path), use.node)
                edits.append(Splice.of(use.node, f"{owner}.{self._word}"))

    def _check_visible(self, source: PythonSource, node: Node) -> None:
        found = None if scopes.is_attribute(node) else self._names.variable(source, node, self._owner)
        if found and found != self._kind:
            raise OperationError(f"{source.path} has another {self._owner}.", "Rename one of the two first.")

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
            if held and known and not all(map(scopes.is_for_types, known)):
                self._leaving[source.path].append(item[1])
            else:
                edits.append(Splice.of(item[0], new.item))

    def _follow_text(self, use: Use) -> None:
        source, before = use.source, use.source.before(use.start)
        qualifier, edits = qualifier_of(before), self._edits[use.source.path]
        string = parent_of(use.node) if is_python(source.path) else None
        if string and scopes.string_value(string) == self._word:  # as in `patch.object(module, "name")`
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
        edits.append(source.cut(start, end))
        if [text_of(statement) for statement in body] in (["pass"], ["..."]):
            at = len(source.data[: body[0].start_byte].rstrip())
            edits.append(Splice(at, source.line_end(body[0].end_byte - 1), f"\n{code}"))
        elif is_inline:
            raise OperationError(f"{self._owner} is written on one line.", "Give its body a line of its own.")
        elif self._function or all(map(scopes.is_docstring, body)):
            at = source.line_end(self._class.end_byte - 1)
            edits.append(Splice(at, at, "\n" * (1 + (source.data[at - 1 : at] != b"\n")) + code))
        else:
            first = body[scopes.is_docstring(body[0])]
            at = source.block(*first.byte_range)[0]
            edits.append(Splice(at, at, code + "\n" * first.type.endswith("definition")))

    def _own_edits(self) -> Iterator[Splice]:
        source, function = self._source, self._function
        parameter = parts(function.child_by_field_name("parameters"))[0] if function and self._receiver else None
        start = (self._class or self._statement).start_byte
        for node in source.globals_in(self._statement):
            is_later = any(bound.start_byte > start for bound in source.bindings(source.root, text_of(node))[:1])
            annotation = scopes.annotation_around(node) if is_later and not contains(parameter, node) else None
            if annotation and scopes.is_evaluated_at_once(source, node):
                yield Splice.of(annotation, scopes.quoted(annotation))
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
            pairs = [pair for statement in source.imports() for pair in scopes.items_of(statement).items()]
            was_used = any(use.source is was and use.role == "code" for use in self._all_uses)
            is_spare = was_used and path not in passing and not was.identifiers(top)
            spare = [node for node, item in pairs if is_spare and item.name == top and not is_used(source, node, item)]
            gone = [node for node, item in pairs if item in self._leaving[path]]
            self._codebase.write(path, without_imports(source, [*gone, *spare]))


class OutOfClass(_ClassMove):
    def __init__(self, codebase: Codebase, path: str, name: str) -> None:
        super().__init__(codebase, path, name)
        function, source = self._function, self._source
        self._decorators = scopes.decorators_of(function) if function else []
        listed = parts(function.child_by_field_name("parameters")) if function else []
        first = listed[0] if listed and "staticmethod" not in self._decorators else None
        self._receiver, self._parameter = text_of(first).partition(":")[0], first
        self._is_needed = bool(function and first and source.variables(self._receiver, function)[1:])

    def move(self) -> None:
        self._check()
        for use in self._uses():
            if not use.certain or not self._follow(use):
                self._ask(use, f"{self._word}, outside its class")
        source, top = self._source, scopes.top_statement(self._statement)
        code, edits = self._reindented(self._own_edits(), ""), self._edits[self._source.path]
        is_only = len(parts(parent_of(self._statement))) == 1
        block = source.block(*self._statement.byte_range)
        edits.append(without_statement(source, self._statement) if is_only else source.cut(*block))
        if self._function and re.search(rf"\b{field(scopes.definition_in(top), 'name')}\b", code):
            at = source.line_end(top.end_byte - 1)
            edits.append(Splice(at, at, f"\n\n{code}"))
        else:
            at = source.block(*top.byte_range)[0]
            edits.append(Splice(at, at, f"{code}\n\n"))
        self._write()

    def _check(self) -> None:
        source, function = self._source, self._function
        inner = [
            node for node in descendants(self._statement) if node.type == "identifier" and scopes.is_variable(node)
        ]
        of_class = [n for n in inner if text_of(n) != self._word and source.home_of(n).type == "class_definition"]
        obstacles = {
            "it overrides, or is overridden": len(self._search.family) > 1,
            "it is a property": function and scopes.is_property(function),
            "Python calls it by itself": re.fullmatch(r"__\w+__", self._word),
            "it uses super()": any(text_of(node) in ("super", "__class__") for node in inner),
            "it uses its class": "classmethod" in self._decorators and self._is_needed,
            "it needs other members while the class is made": of_class,
            "it is a field": not function
            and field(self._statement.children[0], "type")[:5] not in ("", "Class", "Final"),
        }
        if obstacle := next((words for words, is_met in obstacles.items() if is_met), None):
            raise OperationError(f"{self._name} cannot leave its class: {obstacle}.", "Move the whole class.")
        self._search.namesakes.check_not_inherited(self._search.family)
        if source.mentions(self._word):
            raise OperationError(f"{source.path} already has a {self._word}.", "Rename one of the two first.")

    def _follow(self, use: Use) -> bool:
        if use.role != "code":
            return self._follow_text(use)
        source, whole = self._names.source(use.source.path), parent_of(use.node)
        if not scopes.is_attribute(use.node) or scopes.is_assigned(whole):
            if not self._function and not scopes.is_attribute(use.node):
                return True
            raise OperationError(
                f"Line {use.line} of {source.path} needs {self._name} to be a member.", "Change it first."
            )
        receiver, call, edits = whole.children[0], scopes.call_of(use.node), self._edits[source.path]
        found = self._names.of(source, receiver)
        takes_object = self._parameter is not None and "classmethod" not in self._decorators
        is_unbound = takes_object and found is not None and found.definition("class_definition") is not None
        bare = (
            parts(receiver)[0]
            if receiver.type == "parenthesized_expression" and "\n" not in text_of(receiver)
            else receiver
        )
        name, value = self._reachable(source, use.node), self._edited(source, *bare.byte_range)
        if is_unbound and not self._is_needed:
            first = call and self._without_first_argument(source, call, self._receiver)
            edits += [Splice.of(whole, name), *first[1]] if first else []
            return bool(first)
        if is_unbound or not self._is_needed:
            edits.append(Splice.of(whole, name))
            maker = self._names.of(source, receiver.children[0]) if receiver.type == "call" else None
            return not has_effects(receiver) or bool(maker and maker.definition("class_definition"))
        if call:
            edits += [Splice.of(whole, name), self._with_first_argument(source, call, value)]
        else:
            self._imports[source.path].append(Imported("functools", "partial"))
            edits.append(Splice.of(whole, f"partial({name}, {value})"))
        return True

    def _with_first_argument(self, source: Source, call: Node, value: str) -> Splice:
        brackets, arguments = call.children[-1], scopes.arguments_of(call)
        if arguments == [brackets]:
            return Splice.of(brackets, f"({value}, {self._edited(source, *brackets.byte_range)})")
        if not arguments:
            return Splice.of(brackets, f"({value})")
        at = arguments[0].start_byte
        is_listed = not source.before(at).strip() and source.after(arguments[0].end_byte).strip() == ","
        return Splice(at, at, value + (f",\n{source.indent(at)}" if is_listed else ", "))

    def _reachable(self, source: PythonSource, node: Node) -> str:
        """The function's name at a place, with the import that it needs."""
        is_taken = source.home_of(node, self._word).type not in ("module", "class_definition")
        if is_taken or (source is not self._source and source.mentions(self._word)):
            raise OperationError(f"{source.path} has another {self._word}.", "Rename one of the two first.")
        if source is not self._source:
            module = Layout(self._names).module_for(self._source.path, source, self._source)
            self._imports[source.path].append(Imported(module, self._word))
        return self._word

    def _follow_text(self, use: Use) -> bool:
        """`Cart.total` in prose loses its class. A mock must be told where the function is looked up."""
        owner = f"{last_part(owner_of(self._name))}."
        if use.role == "prose" and use.source.before(use.start).endswith(owner):
            self._edits[use.source.path].append(Splice(use.start - len(owner.encode()), use.start))
        return use.role == "prose" and not is_example(use.source, use.start)

    def _own_edits(self) -> Iterator[Splice]:
        source, function = self._source, self._function
        for decorator in parts(self._statement):
            if text_of(decorator) in ("@staticmethod", "@classmethod"):
                yield Splice(source.line_start(decorator.start_byte), source.line_end(decorator.start_byte))
        if not function or not self._parameter:
            return
        if not self._is_needed:
            listed = parts(parent_of(self._parameter))
            separator = [node for node in listed[1:2] if text_of(node) == "/"]
            yield from source.without_items(listed, [self._parameter, *separator])
            return
        owner = owner_of(self._name)
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", last_part(owner)).lower().strip("_")
        name = self._receiver if name in map(text_of, descendants(function)) or not scopes.is_free_word(name) else name
        is_typed = field(function, "return_type") or any(p.annotation for p in parameters_of(function))
        annotation = field(self._parameter, "type") or (self._own_type() if is_typed else "")
        self._rename_receiver(function, name)
        yield Splice.of(self._parameter, f"{name}: {annotation}" if annotation else name)
        yield from renamed_in_docstring(source, function, self._receiver, name)
        for node in descendants(function):
            if last_part(text_of(node)) == "Self" and node.type != "type" and scopes.annotation_around(node):
                yield Splice.of(node, self._own_type())

    def _own_type(self) -> str:
        """The class, with its type variables."""
        source, owner = self._source, owner_of(self._name)
        bases = parts(scopes.scope_of(self._statement).child_by_field_name("superclasses"))
        generic = [base for base in bases if last_part(field(base, "value")) in ("Generic", "Protocol")] or bases
        held = {text_of(node): self._names.of(source, node) for base in generic for node in source.globals_in(base)}
        made = {name: text_of(parent_of(found.nodes[0])) for name, found in held.items() if found and found.nodes}
        variables = [name for name in made if re.match(r"\w+ = (?:\w+\.)?(?:TypeVar|ParamSpec)\(", made[name])]
        return f"{owner}[{', '.join(variables)}]" if variables else owner
