"""Changing the parameters of a Python function, its overrides and its calls."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from residents.domain.wording import listed
from residents.refactor.codebase import Codebase
from residents.refactor.errors import OperationError, UnknownNameError
from residents.refactor.python import scopes
from residents.refactor.python.imports import is_docstring
from residents.refactor.python.names import Binding, NameResolver
from residents.refactor.python.scopes import PythonSource
from residents.refactor.python.uses import UseSearch, binding_of, call_of
from residents.refactor.source import Source, Splice, Use, descendants, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of


class Parameter(NamedTuple):
    name: str  # with its stars; `*` and `/` alone are the separators
    annotation: str
    default: str
    text: str


def _parameters(brackets: Node | None) -> list[Parameter]:
    def read(node: Node) -> Parameter:
        name = re.split(r"\s*[:=]", text_of(node))[0]
        return Parameter(name, field(node, "type"), field(node, "value"), text_of(node))

    return [read(node) for node in parts(brackets)]


def _positional(parameters: list[Parameter]) -> list[str]:
    names = [parameter.name for parameter in parameters if parameter.name != "/"]
    return names[: next((place for place, name in enumerate(names) if name.startswith("*")), None)]


def _has_keywords(parameters: list[Parameter]) -> bool:
    return any(parameter.name.startswith("**") for parameter in parameters)


class Function:
    """A function, or the constructor of a class."""

    def __init__(self, codebase: Codebase, path: str, name: str) -> None:
        self._codebase = codebase
        self._names = NameResolver(codebase)
        binding = binding_of(self._names, path, name)
        if binding.definition("class_definition"):
            binding = binding_of(self._names, path, name := f"{name}.__init__")
        if not (definition := binding.definition("function_definition")):
            raise OperationError(f"{name} is not a function.", "Only functions and constructors have parameters.")
        self._binding, self._definition = binding, definition
        self._label = name.removesuffix(".__init__")
        self._is_method = bool(owner_of(name)) and "staticmethod" not in scopes.decorators_of(definition)
        self._old = _parameters(definition.child_by_field_name("parameters"))
        self._edits: dict[Source, list[Splice]] = {}

    def check_rename(self, old: str, new: str) -> None:
        names = [parameter.name.lstrip("*") for parameter in self._old]
        if old not in names:
            raise UnknownNameError(f"{self._label} has no parameter {old}.", f"It has {listed(names) or 'none'}.")
        if _has_variable(self._definition, new):
            raise OperationError(f"{self._label} already uses the name {new}.", "Choose another name.")

    def rename(self, old: str, new: str) -> None:
        definitions, uses = self._search()
        for source, definition in definitions:
            if not any(scopes.parameter_of(node) for node in source.bindings(definition, old)):
                continue
            if _has_variable(definition, new):
                raise OperationError(f"An override in {source.path} already uses {new}.", "Choose another name.")
            nodes = source.variables(old, definition)
            self._add(source, [*(Splice.of(node, new) for node in nodes), *_described(source, definition, old, new)])
        self._rename_keywords(uses, old, new)

    def _rename_keywords(self, uses: list[Use], old: str, new: str) -> None:
        question = f"The parameter {old} of {self._label} is now {new}. Is it named at {{lines}}? If so, rename it."
        for use in (use for use in uses if use.role == "code" and self._codebase.may_edit(use.source.path)):
            call = call_of(use.node) or _partial_of(use.node)
            arguments = parts(call and call.child_by_field_name("arguments"))
            keywords = [node for node in arguments if node.type == "keyword_argument" and field(node, "name") == old]
            is_hidden = any(node.type == "dictionary_splat" for node in arguments)
            if use.certain:
                self._add(use.source, [Splice.of(node.children[0], new) for node in keywords])
            if (keywords and not use.certain) or (
                is_hidden and re.search(rf"""["']{old}["']|dict\(""", use.source.text)
            ):
                self._codebase.doubt(use.source.path, question, [use.line])
        self._write()

    def wanted(self, written: str, passing: str) -> tuple[list[Parameter], dict[str, str]]:
        """The new parameters, and the arguments to add. `self` and annotations stay where they are not written."""
        try:
            compile(f"def _({written}): pass", "", "exec")
            call = ast.parse(code := f"_({passing})", mode="eval").body
        except (SyntaxError, ValueError) as error:
            raise OperationError(f"({written}) passing ({passing}) is not Python: {error}.", "Correct it.") from error
        new = _parameters(parts(PythonSource("_.py", f"def _({written}): pass").root)[0].children[2])
        if self._is_method and self._old and self._old[0].name not in [parameter.name for parameter in new]:
            new.insert(0, self._old[0])
        keywords = call.keywords if isinstance(call, ast.Call) else []
        passed = {word.arg or "**": ast.get_source_segment(code, word.value) or "" for word in keywords}
        unknown = passed.keys() - {parameter.name for parameter in new}
        if unknown and not _has_keywords(new):
            raise OperationError(f"The new parameters of {self._label} have no {listed(unknown)}.", "Add it to them.")
        return new, passed

    def check_change(self, written: str, passing: str) -> None:
        self.wanted(written, passing)

    def change(self, written: str, passing: str) -> None:
        new, passed = self.wanted(written, passing)
        definitions, uses = self._search()
        signature = f"{self._label}({', '.join(parameter.text for parameter in new)})"
        for source, definition in definitions:
            self._redefine(source, definition, new, signature)
        unfit: dict[str, list[int]] = {}
        # Backwards, so that a call among the arguments of another is edited first.
        for use in (use for use in reversed(uses) if use.role == "code" and self._codebase.may_edit(use.source.path)):
            call = call_of(use.node)
            splices = self._call(use.source, call, new, passed) if call else None
            if splices and use.certain:
                self._add(use.source, splices)
            elif splices != [] and (call or self._may_break_a_callback(use, new)):
                unfit.setdefault(use.source.path, []).append(use.line)
        advice = f", passing {passing}" if passing else ""
        for path, lines in unfit.items():
            question = f"`{signature}` is the new signature. Is it used at {{lines}}? If so, make that fit{advice}."
            self._codebase.doubt(path, question, lines)
        self._write()

    def _may_break_a_callback(self, use: Use, new: list[Parameter]) -> bool:
        old, names = [p.name for p in self._old], [p.name for p in new]
        is_compatible = names[: len(old)] == old and all(p.default or p.name[0] == "*" for p in new[len(old) :])
        is_class = self._binding.name.endswith(".__init__")
        return not is_compatible and use.certain and (not is_class or _partial_of(use.node) is not None)

    def _redefine(self, source: PythonSource, definition: Node, new: list[Parameter], signature: str) -> None:
        brackets = definition.child_by_field_name("parameters") or definition
        own, old = {p.name: p for p in _parameters(brackets)}, {p.name: p for p in self._old}
        if list(own) != list(old):
            if not (_has_keywords(list(own.values())) and len(_positional(list(own.values()))) <= 1):
                question = f"`{signature}` is the new signature. Make the override at {{lines}} fit it."
                self._codebase.doubt(source.path, question, [source.line(definition.start_byte)])
            return
        texts = [_written(parameter, old.get(parameter.name), own.get(parameter.name)) for parameter in new]
        self._add(source, _relisted(source, brackets, {node: text_of(node) for node in parts(brackets)}, texts))
        for name in own.keys() - {parameter.name for parameter in new}:
            if nodes := source.variables(name.lstrip("*") or "*", definition)[1:]:
                question = f"`{signature}` is the new signature. What takes the place of {name} at {{lines}}?"
                self._codebase.doubt(source.path, question, (source.line(node.start_byte) for node in nodes))

    def _call(self, source: Source, call: Node, new: list[Parameter], passed: dict[str, str]) -> list[Splice] | None:
        """None where only a person or a model can make it fit."""
        brackets = call.children[-1]
        skip = self._is_bound(source, call)
        is_generator = brackets.type == "generator_expression"
        written = {node: self._as_edited(source, node) for node in ([brackets] if is_generator else parts(brackets))}
        texts = _arguments(written, self._old[skip:], new[skip:], passed)
        if texts is None or texts == list(written.values()):
            return None if texts is None else []
        return (
            [Splice.of(brackets, f"({', '.join(texts)})")]
            if is_generator
            else _relisted(source, brackets, written, texts)
        )

    def _as_edited(self, source: Source, node: Node) -> str:
        inner = [splice for splice in self._edits.get(source, ()) if node.start_byte < splice.start < node.end_byte]
        around = [Splice(0, node.start_byte), Splice(node.end_byte, len(source.data))]
        return source.spliced([*around, *inner]) if inner else text_of(node)

    def _is_bound(self, source: Source, call: Node) -> bool:
        function = call.children[0]
        if (
            not self._is_method
            or function.type != "attribute"
            or "classmethod" in scopes.decorators_of(self._definition)
        ):
            return self._is_method
        if text_of(function.children[-1]) != last_part(self._binding.name):
            return True
        receiver = self._names.of(self._names.source(source.path), function.children[0])
        return not (receiver and receiver.definition("class_definition"))

    def _search(self) -> tuple[list[tuple[PythonSource, Node]], list[Use]]:
        path, name = self._binding.path, self._binding.name
        if name.endswith(".__init__"):
            uses = list(self._constructions(binding_of(self._names, path, owner_of(name))))
            return [(self._names.source(path), self._definition)], uses
        search = UseSearch(self._names, path, name)
        members = (member for member in search.family if member.path == path or self._codebase.may_edit(member.path))
        nodes = [(self._names.source(member.path), parent_of(node)) for member in members for node in member.nodes]
        return [pair for pair in nodes if pair[1].type == "function_definition"], search.uses_by_any_name()

    def _constructions(self, kind: Binding) -> Iterator[Use]:
        """Of a class and of the heirs that have no constructor of their own, with `cls(...)` and `super().__init__`."""
        classes, seen = [kind], set[tuple[str, int]]()
        for known in classes:
            is_inherited = self._names.member(known, "__init__") == self._binding
            is_named = "<" not in known.name
            uses = (
                UseSearch(self._names, known.path, known.name).uses_by_any_name() if is_inherited and is_named else []
            )
            yield from uses
            for use in (use for use in uses if use.role == "code"):
                heir = parent_of(parent_of(parent_of(use.node) if scopes.is_attribute(use.node) else use.node))
                found = heir.type == "class_definition" and self._names.class_at(
                    self._names.source(use.source.path), heir
                )
                classes += [found] if found and found not in classes else []
            source = self._names.source(known.path)
            for node in descendants(known.definition("class_definition") or source.root):
                is_super = text_of(node) == "__init__" and self._names.of(source, node) == self._binding
                is_ours = node.type == "identifier" and (is_super or (is_inherited and text_of(node) == "cls"))
                if is_ours and call_of(node) and (known.path, node.start_byte) not in seen:
                    seen.add((known.path, node.start_byte))
                    yield Use(source, *node.byte_range)

    def _add(self, source: Source, splices: list[Splice]) -> None:
        self._edits.setdefault(source, []).extend(splices)

    def _write(self) -> None:
        for source, splices in self._edits.items():
            self._codebase.splice(source, splices)


def _has_variable(definition: Node, name: str) -> bool:
    nodes = (node for node in descendants(definition) if node.type == "identifier" and text_of(node) == name)
    return any(scopes.is_variable(node) and parent_of(node) != definition for node in nodes)


def _partial_of(node: Node) -> Node | None:
    node = parent_of(node) if scopes.is_attribute(node) else node
    call = parent_of(parent_of(node))
    return call if field(call, "function").endswith("partial") and parts(parent_of(node))[0] == node else None


def _described(source: Source, definition: Node, old: str, new: str) -> Iterator[Splice]:
    """Where the docstring writes a parameter as code, or lists it."""
    for docstring in filter(is_docstring, parts(definition.child_by_field_name("body"))[:1]):
        for start, end in source.find(old):
            before, after = source.before(start), source.after(end)
            is_listed = not before.strip(" *-") and re.match(r" ?:| \(| --", after)
            is_marked = re.search(r"(?:`|\*|[:@](?:param|type|arg|keyword)\b[^:]*\s)$", before)
            if docstring.start_byte < start < docstring.end_byte and (is_listed or is_marked or "_" in old):
                yield Splice(start, end, new)


def _written(new: Parameter, old: Parameter | None, own: Parameter | None) -> str:
    """For a definition that has `own` where the subject had `old`."""
    if not old or not own:
        return new.text
    if new.default.replace("'", '"') == old.default.replace("'", '"') and new.annotation in ("", old.annotation):
        return own.text
    if annotation := new.annotation or own.annotation:
        return f"{new.name}: {annotation}" + (f" = {new.default}" if new.default else "")
    return new.text


def _arguments(
    nodes: dict[Node, str], old: list[Parameter], new: list[Parameter], passed: dict[str, str]
) -> list[str] | None:
    """The arguments of a call afterwards. Each stays positional or named, as far as the new order allows."""
    was, now, names = _positional(old), _positional(new), [parameter.name for parameter in new]
    plain = [node for node in nodes if node.type not in ("keyword_argument", "dictionary_splat")]
    named = {field(node, "name"): nodes[node] for node in nodes if node.type == "keyword_argument"}
    rest = [nodes[node] for node in nodes if node.type == "dictionary_splat"]
    dropped = {parameter.name for parameter in old} - set(names)
    if len(plain) > len(was) or any(node.type == "list_splat" for node in plain) or rest:
        has_star = any(re.fullmatch(r"\*\w+", name) for name in names)
        if dropped or now[: len(was)] != was or (has_star and now != was):
            return None
    given = dict(zip(was, map(nodes.__getitem__, plain), strict=False))
    texts = [given[name] for name in now[: next((n for n, name in enumerate(now) if name not in given), len(now))]]
    late = [f"{name}={value}" for name, value in given.items() if name in names and name not in now[: len(texts)]]
    added = {name: value for name, value in passed.items() if name not in given and name not in named}
    is_hidden = rest or any(node.type == "list_splat" for node in plain)
    required = {p.name for p in new if not p.default and p.name.isidentifier()} - (set(was) if is_hidden else set())
    only_by_place = names[: names.index("/")] if "/" in names else []
    if required - {*given, *named, *added} or {*given, *added} & {*only_by_place[len(texts) :]}:
        return None
    kept = [text for name, text in named.items() if name not in dropped]
    more = [f"{name}={value}" for name, value in added.items()]
    return [*texts, *(nodes[node] for node in plain[len(was) :]), *late, *kept, *more, *rest]


def _relisted(source: Source, brackets: Node, written: dict[Node, str], texts: list[str]) -> list[Splice]:
    """Edits only the items that change, so that comments, layout and calls within the others stay."""
    nodes, old = list(written), list(written.values())
    if [text for text in old if text in texts] == texts:
        return source.without_items(nodes, [node for node in nodes if written[node] not in texts])
    same_end = next((n for n, (a, b) in enumerate(zip(old[::-1], texts[::-1], strict=False)) if a != b), 0)
    if same_end and len(texts) > len(old) and texts[: len(old) - same_end] == old[:-same_end]:
        at = nodes[-same_end].start_byte
        gap = ", " if source.before(at).strip() else f",\n{source.indent(at)}"
        return [Splice(at, at, "".join(text + gap for text in texts[len(old) - same_end : -same_end]))]
    splices = [Splice.of(node, text) for node, text in zip(nodes, texts, strict=False) if written[node] != text]
    if more := texts[len(nodes) :]:
        is_listed = nodes and not source.before(nodes[-1].start_byte).strip() and len(nodes) > 1
        gap = f",\n{source.indent(nodes[-1].start_byte)}" if is_listed else ", "
        splices += source.with_item(brackets, gap.join(more))
    return splices + source.without_items(nodes, nodes[len(texts) :])
