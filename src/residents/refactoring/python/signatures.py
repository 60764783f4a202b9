"""Changing the parameters of a Python function, its overrides and its calls."""

import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache

from tree_sitter import Node

from residents.domain.wording import listed
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError, UnknownNameError
from residents.refactoring.python import parameters, scopes, syntax
from residents.refactoring.python.calls import Callee, is_handed_on, is_script, place_of
from residents.refactoring.python.names import NameResolver, is_python
from residents.refactoring.python.parameters import PRESENT, Arguments, Parameter, names_of, parameters_of, positional
from residents.refactoring.python.scopes import PythonSource
from residents.refactoring.python.syntax import call_of
from residents.refactoring.refactorer import Place
from residents.refactoring.source import Source, Splice, Use, ancestors, descendants, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part

_DEFINITIONS = ("function_definition", "class_definition")


class PythonParameters:
    def __init__(self, codebase: Codebase, path: str, name: str) -> None:
        self._codebase = codebase
        self._names = NameResolver(codebase)
        self._callee = Callee(self._names, path, name)
        self._old = self._callee.parameters
        self._edits: dict[Source, list[Splice]] = defaultdict(list)

    def callers(self) -> set[Place]:
        uses = (use for use in self._callee.uses if use.certain and (call_of(use.node) or is_handed_on(use)))
        return {place for use in uses if (place := place_of(use))}

    def check_rename(self, old: str, new: str) -> None:
        names = [name.lstrip("*") for name in names_of(self._old) if name.strip("*/")]
        if old not in names:
            raise UnknownNameError(
                f"{self._callee.label} has no parameter {old}.", f"It has {listed(names) or 'none'}."
            )
        if _variables(self._callee.definition, new):
            raise OperationError(f"{self._callee.label} already uses the name {new}.", "Choose another name.")

    def rename(self, old: str, new: str) -> None:
        for source, definition in self._callee.definitions:
            if not any(syntax.parameter_of(node) for node in source.bindings(definition, old)):
                continue
            if _variables(definition, new):
                raise OperationError(f"An override in {source.path} already uses {new}.", "Choose another name.")
            self._edits[source] += [Splice.of(node, new) for node in source.variables(old, definition)]
            self._edits[source] += parameters.renamed_in_docstring(source, definition, old, new)
            decorators = (node for node in parts(parent_of(definition)) if node.type == "decorator")
            naming = (node for node in decorators if _names_in_a_string(node, old))
            if lines := [source.line(node.start_byte) for node in [*naming, *_variables(definition, "locals")]]:
                self._ask_about_keyword(source.path, old, new, lines)
        if old in names_of(self._old):
            self._rename_keywords(old, new)
            self._rename_indirect_keywords(old, new)
        self._write()

    def _rename_keywords(self, old: str, new: str) -> None:
        functions = [self._callee]
        for function in functions:
            for use, source, offset, call in function.calls():
                arguments = parts(call and call.child_by_field_name("arguments"))
                keywords = [node.children[0] for node in arguments if field(node, "name") == old]
                if use.certain:
                    self._edits[use.source] += [_shifted(Splice.of(node, new), offset) for node in keywords]
                spread = [parts(node)[0] for node in arguments if node.type == "dictionary_splat"]
                wrappers = [self._wrapper(use, node, old) for node in spread]
                for wrapper in filter(None, wrappers if use.certain else ()):
                    if all(wrapper.binding != known.binding for known in functions):
                        functions.append(wrapper)
                is_hidden = spread and re.search(rf"""["']{old}["']|dict\([^)]*\b{old}=""", source.text)
                if (keywords and not use.certain) or is_hidden:
                    self._ask_about_keyword(use.source.path, old, new, [use.line])

    def _rename_indirect_keywords(self, old: str, new: str) -> None:
        """Where the function is handed on, and then called through a variable or by the function that got it."""
        handed = {(use.source.path, use.end) for use in self._callee.uses if is_handed_on(use)}
        sources = [self._names.source(path) for path in self._codebase.holding(old) if handed and is_python(path)]
        takers = (scopes.scope_of(n) for source in sources for n in source.identifiers(old) if syntax.parameter_of(n))
        is_only = cache(lambda: {definition for _, definition in self._callee.definitions}.issuperset(takers))
        for source in (s for s in sources if f"{old}=" in s.text and self._codebase.may_edit(s.path)):
            for node in source.identifiers(old):
                is_keyword = parent_of(node).type == "keyword_argument" and not scopes.is_variable(node)
                verdict = is_keyword and self._reaches(source, parent_of(parent_of(parent_of(node))), handed)
                if verdict or (verdict is None and is_only()):
                    self._edits[source].append(Splice.of(node, new))
                elif verdict is None:
                    self._ask_about_keyword(source.path, old, new, [source.line(node.start_byte)])

    def _reaches(self, source: PythonSource, call: Node, handed: Collection[tuple[str, int]]) -> bool | None:
        """Whether the keywords of a call that does not name the function go to it. None if they may."""
        callee, arguments = self._names.of(source, call.children[0]), syntax.arguments_of(call)
        if not callee or not callee.path:
            return any((source.path, node.end_byte) in handed for node in arguments if node.type != "keyword_argument")
        if any(map(callee.definition, _DEFINITIONS)):
            return False
        if (kind := self._names.types.type_of(source, call.children[0])) and kind.path:
            return self._names.member(kind, "__init__") == self._callee.binding
        named = {field(node, "name") for node in arguments if node.type == "keyword_argument"}
        return None if named <= set(names_of(self._old)) or parameters.takes_any_keyword(self._old) else False

    def _ask_about_keyword(self, path: str, old: str, new: str, lines: list[int]) -> None:
        question = (
            f"The parameter {old} of {self._callee.label} is now {new}. Is it named at {{lines}}? If so, rename it."
        )
        self._codebase.doubt(path, question, lines)

    def _wrapper(self, use: Use, spread: Node, name: str) -> Callee | None:
        """The function that hands on its `**keywords` at this call. Its callers name the parameter too."""
        place, source = place_of(use), self._names.source(use.source.path)
        if (
            place
            and spread.type == "identifier"
            and (around := source.home_of(spread)) == scopes.function_around(spread)
        ):
            own = names_of(parameters_of(around))
            if f"**{text_of(spread)}" in own and name not in own:
                return Callee(self._names, *place)
        return None

    def added(self, written: str) -> str:
        old = names_of(self._old)
        return parameters.joined([p for p in parameters.parsed_parameters(written) if p.is_named and p.name not in old])

    def check_change(self, written: str, passing: str) -> None:
        self._wanted(written, passing)

    def _wanted(self, written: str, passing: str, *, is_in_chain: bool = False) -> list[Parameter]:
        """`self` stays where it is not written. In a chain, a function that has the parameter keeps its own."""
        new, old = parameters.parsed_parameters(written), self._old
        if syntax.is_property(self._callee.definition):
            raise OperationError(
                f"{self._callee.label} is a property, so it is never called.", "Make it a method first."
            )
        receiver = old[: self._callee.is_method]
        if PRESENT in names_of(new):
            at, stated = names_of(new).index(PRESENT), {} if is_in_chain else {p.name: p for p in new}
            first = [p for p in new[:at] if p not in receiver]
            present = [stated.get(p.name, p) for p in old[len(receiver) :] if p.name not in names_of(first)]
            new = parameters.extended([*receiver, *first, *present], new[at + 1 :])
        elif receiver and receiver[0].name not in names_of(new):
            new = [*receiver, *new]
        parameters.check_valid(new)
        unknown = parameters.parsed_arguments(passing).keys() - set(names_of(new))
        if unknown and not parameters.takes_any_keyword(new):
            raise OperationError(
                f"The new parameters of {self._callee.label} have no {listed(unknown)}.", "Add it to them."
            )
        return new

    def change(self, written: str, passing: str, forwarded_in: Collection[Place] = ()) -> None:
        new = self._wanted(written, passing, is_in_chain=bool(forwarded_in))
        stated, passed = names_of(parameters.parsed_parameters(written)), parameters.parsed_arguments(passing)
        fresh = [p.name for p in new if p.is_named and p.name not in names_of(self._old)]
        handed_on = [name for name in stated if name.isidentifier()] if PRESENT in stated else fresh
        signature = f"`{self._callee.label}({parameters.joined(new)})` is the new signature."
        unfit: dict[str, list[int]] = defaultdict(list)
        # Backwards, so that a call among the arguments of another is edited first.
        for use, source, offset, call in reversed(list(self._callee.calls())):
            values = passed
            if call and place_of(use) in forwarded_in:
                values = passed | {name: self._forwarded(source, call, name) for name in handed_on}
            elif call and use.role == "code" and self._is_recursive(use, call):
                values = {name: name for name in fresh} | passed
            is_call = call is not None and (use.role != "code" or call == call_of(use.node))
            splices = self._call(use, source, call, new, _requoted(call, values)) if call and is_call else None
            is_run = use.role == "code" or is_script(use.source)
            given = (value for name, value in passed.items() if values[name] is value and is_run)
            is_known = all(_resolves(self._names, source, call or use.node, value) for value in given)
            if splices and use.certain and is_known:
                self._edits[use.source] += [_shifted(splice, offset) for splice in splices]
            elif splices != [] and (is_call or self._may_break_a_callback(use, new)):
                unfit[use.source.path].append(use.line)
            elif not is_call and place_of(use) in forwarded_in and is_handed_on(use):
                question = f"{signature} It is handed on at {{lines}}. Should it get {listed(handed_on)} there too?"
                self._codebase.doubt(use.source.path, question, [use.line])
        for source, definition in self._callee.definitions:
            self._redefine(source, definition, new, signature)
        advice = f", passing {passing}" if passing else ""
        for path, lines in unfit.items():
            self._codebase.doubt(path, f"{signature} Is it used at {{lines}}? If so, make that fit{advice}.", lines)
        self._write()

    def _forwarded(self, source: PythonSource, call: Node, name: str) -> str:
        home = source.home_of(call, name)
        if home != source.root and home != scopes.function_around(call):
            cause = f"{source.path} has another {name} at line {source.line(call.start_byte)}."
            raise OperationError(cause, "Choose another name.")
        return name

    def _is_recursive(self, use: Use, call: Node) -> bool:
        """An override's call of what it overrides counts too."""
        is_direct = text_of(call.children[0]).rpartition(".")[0] in ("", "self", "cls", "super()")
        is_inside = any(scopes.scope_of(call) == definition for _, definition in self._callee.definitions)
        return (
            use.certain
            and is_direct
            and is_inside
            and not parameters.passes_all_on(parameters_of(scopes.scope_of(call)))
        )

    def _may_break_a_callback(self, use: Use, new: list[Parameter]) -> bool:
        old = [p for p in self._old if p.is_named]
        is_kept = positional(new)[: len(positional(old))] == positional(old) and all(
            p.name in names_of(new) for p in old
        )
        is_free = all(p.default or not p.is_named or p.name in names_of(old) for p in new)
        return not (is_kept and is_free) and is_handed_on(use)

    def _redefine(self, source: PythonSource, definition: Node, new: list[Parameter], signature: str) -> None:
        brackets, own = definition.child_by_field_name("parameters") or definition, parameters_of(definition)
        wanted = parameters.adapted(own, self._old, new)
        if wanted is None:
            question = f"{signature} Make the override at {{lines}} fit it."
            self._codebase.doubt(source.path, question, [source.line(definition.start_byte)])
            return
        annotations = [parameter.annotation for parameter in own[self._callee.is_method :] if parameter.is_named]
        is_typed = all(annotations) if annotations else field(definition, "return_type")
        for place, parameter in enumerate(wanted):
            if parameter.is_named and parameter.name not in names_of(own):
                self._check_free(source, definition, parameter.name, signature)
                if is_typed and not parameter.annotation:
                    wanted[place] = parameter.annotated(parameters.evident_type(parameter.default))
        written = {node: text_of(node) for node in parts(brackets)}
        self._edits[source] += parameters.relisted(source, brackets, written, [p.text for p in wanted])
        for name in {p.name.lstrip("*") for p in own} - {p.name.lstrip("*") for p in wanted} - {"", "/"}:
            self._edits[source] += parameters.dropped_from_docstring(source, definition, name)
            cuts = [splice for splice in self._edits[source] if not re.search(rf"\b{name}\b", splice.text)]
            nodes = [
                n for n in source.variables(name, definition) if not any(a <= n.start_byte < b for a, b, _ in cuts)
            ]
            if nodes := [node for node in nodes if not syntax.parameter_of(node)]:
                question = f"{signature} What takes the place of {name} at {{lines}}?"
                self._codebase.doubt(source.path, question, (source.line(node.start_byte) for node in nodes))

    def _check_free(self, source: PythonSource, definition: Node, name: str, signature: str) -> None:
        if source.bindings(definition, name):
            cause = f"{field(definition, 'name')} in {source.path} already has a variable {name}."
            raise OperationError(cause, "Choose another name.")
        body = definition.child_by_field_name("body") or definition
        read = [node for node in _variables(body, name) if source.home_of(node) == source.root]
        read = [node for node in read if text_of(parent_of(node)) != f"{name}={name}"]
        if read and self._names.variable(source, definition, name):
            question = f"{signature} Its {name} now hides the module's at {{lines}}. Which of the two is meant there?"
            self._codebase.doubt(source.path, question, (source.line(node.start_byte) for node in read))

    def _call(
        self, use: Use, source: PythonSource, call: Node, new: list[Parameter], values: Mapping[str, str]
    ) -> list[Splice] | None:
        """The edits that make a call fit the new parameters. None where only a person or a model can make them."""
        brackets, skip, old = call.children[-1], self._is_bound(source, call), self._old
        callee = self._names.of(source, use.node) if use.role == "code" else None
        called = callee and callee.definition("function_definition")
        lists = [parameters_of(node) for node in ([called] if called else [d for _, d in self._callee.definitions])]
        fitting = (
            own
            for own in [*([] if called else [old]), *lists]
            if Arguments(syntax.arguments_of(call), own[skip:]).fit()
        )
        own = next(fitting, old)
        if not parameters.passes_all_on(own) and (adapted := parameters.adapted(own, old, new)):
            old, new = own, adapted
        nodes = syntax.arguments_of(call)
        written, arguments = {node: self._as_edited(source, node) for node in nodes}, Arguments(nodes, old[skip:])
        texts = arguments.fitted(written, new[skip:], values)
        if texts is None or texts == list(written.values()):
            return None if texts is None else []
        lost = (node for name, node in arguments.given.items() if name in {*names_of(old)} - {*names_of(new)})
        if use.certain and (effects := [text_of(node) for node in lost if parameters.has_effects(node)]):
            question = f"The call at {{lines}} no longer passes `{listed(effects)}`. Must that still be evaluated?"
            self._codebase.doubt(use.source.path, question, [use.line])
        if nodes == [brackets]:
            return [Splice.of(brackets, f"({', '.join(texts)})")]
        return parameters.relisted(source, brackets, written, texts)

    def _as_edited(self, source: Source, node: Node) -> str:
        inner = [splice for splice in self._edits.get(source, ()) if node.start_byte < splice.start < node.end_byte]
        around = [Splice(0, node.start_byte), Splice(node.end_byte, len(source.data))]
        return source.spliced([*around, *inner]) if inner else text_of(node)

    def _is_bound(self, source: PythonSource, call: Node) -> bool:
        function = call.children[0]
        if not self._callee.is_method or "classmethod" in syntax.decorators_of(self._callee.definition):
            return self._callee.is_method
        if last_part(text_of(function)) != last_part(self._callee.binding.name):
            return True
        receiver = (
            self._names.of(source, function.children[0]) if function.type == "attribute" else self._callee.binding
        )
        return not (receiver and (receiver == self._callee.binding or receiver.definition("class_definition")))

    def _write(self) -> None:
        for source, splices in self._edits.items():
            self._codebase.splice(source, splices)


def _variables(node: Node, name: str) -> list[Node]:
    nodes = (inner for inner in descendants(node) if inner.type == "identifier" and text_of(inner) == name)
    return [inner for inner in nodes if scopes.is_variable(inner) and parent_of(inner) != node]


def _names_in_a_string(decorator: Node, name: str) -> bool:
    """As an option, a route or a list of names does: `"--name"`, `"/u/<int:name>"`, `"name, size"`."""
    part = re.compile(rf"(?:^|[-<{{:]|, *){name.replace('_', '[_-]')}(?:$|[>}}:,/])")
    return any(node.type == "string_content" and part.search(text_of(node)) for node in descendants(decorator))


def _resolves(names: NameResolver, source: PythonSource, at: Node, expression: str) -> bool:
    code = PythonSource("_.py", expression)
    nodes = (node for node in descendants(code.root) if node.type == "identifier" and scopes.is_variable(node))
    free = {text_of(node) for node in nodes if code.home_of(node) == code.root}
    return all(
        source.bindings(source.home_of(at, name), name) or hasattr(builtins, name) or names.variable(source, at, name)
        for name in free
    )


def _requoted(call: Node, values: dict[str, str]) -> dict[str, str]:
    """Before Python 3.12, code in an f-string cannot use that string's own quotes."""
    quotes = {text_of(outer)[-1] for outer in ancestors(call) if outer.type == "string"}
    if len(quotes) != 1:
        return values
    taken = quotes.pop()
    other = "'" if taken == '"' else '"'
    return {name: value if other in value else value.replace(taken, other) for name, value in values.items()}


def _shifted(splice: Splice, offset: int) -> Splice:
    return Splice(splice.start + offset, splice.end + offset, splice.text)
