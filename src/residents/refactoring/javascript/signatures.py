"""Changing the parameters of a function, of its overloads and overrides, and what its calls pass."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import combinations

from tree_sitter import Node

from residents.domain.wording import listed
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError, UnknownNameError
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.components import in_template
from residents.refactoring.javascript.effects import has_effect
from residents.refactoring.javascript.members import Member
from residents.refactoring.javascript.origins import Origins
from residents.refactoring.javascript.parameters import (
    ParameterChange,
    documented,
    read_parameters,
    replace_items,
    written_parameters,
)
from residents.refactoring.javascript.scopes import CLASSES, FUNCTIONS, Script, arguments_of, around, child
from residents.refactoring.javascript.uses import definition_in, variable_use, would_clash
from residents.refactoring.javascript.values import Types, Value, is_parameter_property
from residents.refactoring.refactorer import Place
from residents.refactoring.source import Splice, Use, contains, descendants, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of

# How many arguments the platform gives a callback.
_CALLBACK_ARITY = {
    **dict.fromkeys(("map", "forEach", "filter", "find", "findIndex", "findLast", "some", "every", "flatMap"), 3),
    "reduce": 4,
    "reduceRight": 4,
    "sort": 2,
    "toSorted": 2,
    "then": 1,
    "catch": 1,
    "replace": 9,
    "replaceAll": 9,
}
_PASSED_AS_VALUE = ("arguments", "array", "pair")


def function_at(name: Node) -> Node | None:
    """The function, or the type of one, that a name declares."""
    outer = parent_of(scopes.access_of(name))
    if name.type in FUNCTIONS or (outer.type in FUNCTIONS and is_field(name, "name")):
        return name if name.type in FUNCTIONS else outer
    value = child(outer, "value", "right") or next(iter(parts(child(outer, "type"))), None)
    return found if value and (found := scopes.assigned(value)).type in FUNCTIONS else None


class Signature:
    """The parameters of a function, a method or a constructor.

    `_functions` finds the declarations to edit and `_uses` the calls. `rename` and `change` then edit them.
    """

    def __init__(self, codebase: Codebase, path: str, name: str) -> None:
        self._codebase, self._label = codebase, name
        self._types = types = Types(Origins(codebase))
        self._origins, self._script = types.origins, types.origins.script(path)
        name = name.removesuffix(".constructor")
        self._member = Member(types, path, name) if owner_of(name) else None
        self._name = self._member.own[0] if self._member else definition_in(self._script, name)
        self._class = next(
            (value.node for value in types.declared(self._name) if value.node and value.node.type in CLASSES), None
        )
        if self._class:
            own = [
                node
                for node in types.members([Value("instance", self._class)], "constructor")
                if contains(self._class, node)
            ]
        else:
            own = self._member.own if self._member else self._script.top(name) or [self._name]
        self._own = list(filter(None, map(function_at, own)))
        if not self._own:
            raise OperationError(f"{name} is not a function.", "Only functions and constructors have parameters.")
        self._function = next((node for node in self._own if child(node, "body")), self._own[0])
        self._old = read_parameters(self._function)
        self._edits: dict[Script, list[Splice]] = {}
        self._doubts: dict[tuple[str, str], list[int]] = {}  # the lines, by file and question

    @cached_property
    def _functions(self) -> list[Node]:
        """The function, its overloads and overrides, and the type that it is declared to have."""
        family = sorted(self._member.family, key=lambda node: node.start_byte) if self._member else [self._name]
        kinds = (kind for node in family for kind in self._declared_types(node) if self._is_its_own(kind))
        return list(
            dict.fromkeys([*self._own, *filter(None, map(function_at, [*family, *self._restatements()])), *kinds])
        )

    def _restatements(self) -> list[Node]:
        """Its declarations in a `.d.ts` file, and its manual mock."""
        word = text_of(self._name)
        twins = [] if self._member else self._origins.twins(self._script, word)
        return [node for twin in twins for node in twin.top(word)]

    def _declared_types(self, name: Node) -> Iterator[Node]:
        return self._types.signatures(self._types.typed(child(parent_of(name), "type")))

    def _is_its_own(self, kind: Node) -> bool:
        """Whether nothing else is declared to have this type."""
        name = child(around(kind, *scopes.TYPES), "name") if parent_of(kind).type != "type_annotation" else None
        nodes = self._origins.references(name) if name else []
        return sum(node.type == "type_identifier" and not scopes.scope_of(node) for node in nodes) <= 1

    @cached_property
    def _uses(self) -> dict[Node, bool]:
        """The expressions that may be the function, and whether each surely is."""
        origins = self._origins
        if self._member:
            places = {
                node: sure
                for node, sure in self._member.places.items()
                if not function_at(node) or not self._types.owners(node)
            }
            taken = (parent_of(node) for node in places if scopes.pattern_of(node))
            bound = [child(node, "value") or node for node in places if node.type == scopes.SHORTHANDS[1]]
            bound += filter(None, (child(node, "value") for node in taken if node.type == "pair_pattern"))
            local = [use for node in bound if scopes.scope_of(node) for use in origins.script_of(node).references(node)]
            found = {scopes.access_of(node): sure for node, sure in places.items() if scopes.receiver_of(node)}
            return found | dict.fromkeys([*local, *self._member.variables()], True)
        references = (node for name in (self._name, *self._restatements()[:1]) for node in self._references(name))
        return dict.fromkeys(references, True) | self._through_objects() | self._through_instances()

    def _through_instances(self) -> dict[Node, bool]:
        """`new this()` and its like call the constructor of any subclass, so they are sure only if all share it."""
        types, own, found = self._types, self._class or self._function, dict[Node, bool]()
        if not self._class and not text_of(self._name)[0].isupper():
            return found
        subclasses = [Value("instance", node) for node in self._subclasses(own)]
        related = [value for value in types.lineage(subclasses) if value.node]
        holders = (path for path in self._codebase.holding("constructor") if scopes.is_script(path))
        scripts = [self._origins.script(path) for path in holders if ".constructor" in self._codebase.text(path)]
        scripts += [self._origins.script_of(value.node) for value in related if value.node]
        for script in dict.fromkeys(scripts):
            for callee, classes in self._own_classes(script):
                made = [value for value in related if classes & {base.node for base in types.lineage([value])}]
                called = {next(types.signatures(frozenset({value})), None) for value in made}
                if called.intersection(self._own):
                    found[callee] = called.issubset(self._own)
        return found

    def _subclasses(self, own: Node) -> list[Node]:
        """A class, and all that extend it."""
        found = [own]
        for node in found:
            name = child(node, "name") or child(parent_of(node), "name")
            uses = self._origins.references(self._origins.of(name) or name) if name else []
            subclasses = (
                around(use, *CLASSES) for use in uses if parent_of(scopes.access_of(use)).type == "extends_clause"
            )
            found += [subclass for subclass in subclasses if subclass and subclass not in found]
        return found

    def _own_classes(self, script: Script) -> Iterator[tuple[Node, set[Node | None]]]:
        """The callee of each `new this()`, `new x.constructor()` and the like, with the classes that it can be."""
        for span in script.search(r"\b(?:this|new\.target)\b(?!\.)|(?<=\.)constructor\b"):
            node = script.node_at(*span)
            if node.type == "meta_property":
                classes = {around(node, *CLASSES)}
            elif receiver := scopes.receiver_of(node):
                classes = {value.node for value in self._types.of(receiver) if value.kind == "instance"}
            elif node.type == "this":
                classes = {value.node for value in self._types.of(node) if value.kind == "definition"}
            else:
                continue
            holder = parent_of(scopes.wrapped(access := scopes.access_of(node)))
            variable = child(holder, "name") if holder.type == "variable_declarator" else None
            for callee in script.references(variable) if variable and scopes.scope_of(variable) else [access]:
                if (call := scopes.call_of(callee)) and call.type == "new_expression":
                    yield callee, classes

    def _references(self, name: Node) -> Iterator[Node]:
        """For a class, these include `super` calls and references to subclasses without a constructor."""
        origin = self._origins.of(name) or name
        for node in self._origins.references(origin):
            subclass = around(node, *CLASSES) if parent_of(scopes.access_of(node)).type == "extends_clause" else None
            supers = self._origins.script_of(node).find("super") if subclass else ()
            calls = (self._origins.script_of(node).node_at(*span) for span in supers)
            own = [word for word in calls if scopes.call_of(word) and around(word, *CLASSES) == subclass]
            if subclass:
                yield from own or (
                    self._references(subclass_name) if (subclass_name := child(subclass, "name")) else ()
                )
            elif (scopes.is_variable(node) or scopes.receiver_of(node)) and not scopes.scope_of(node):
                yield scopes.access_of(node)
        for string in self._origins.loads(self._origins.script_of(origin).path):
            if self._origins.of(call := parent_of(parent_of(string))) == origin and scopes.call_of(call):
                yield call

    def _through_objects(self) -> dict[Node, bool]:
        """Calls such as `this.utils.total()`, where the module or the function is held in another object."""
        word, types, found = text_of(self._name), self._types, dict[Node, bool]()
        for node in (node for script in self._origins.holding(word) for node in script.names(word)):
            access = scopes.access_of(node)
            if access != node and not self._origins.of(node) and scopes.call_of(access):
                if Value("definition", self._class or self._function) in types.of(access):
                    found[access] = True
                elif not types.holder(node) and self._is_held():
                    found[access] = all(self._origins.of(other) == self._name for other in types.namesakes(word))
        return found

    def _is_held(self) -> bool:
        """Whether a module that exports it is passed around as a value."""
        origins, word = self._origins, text_of(self._name)
        return any(origins.escapes(user) for user in origins.holding(word) if origins.export(user, word) == self._name)

    # Renaming a parameter

    def _variable(self, function: Node, name: str) -> Node | None:
        declared = self._origins.script_of(function).declarations(name).get(function, [])
        return next((node for node in declared if not is_field(node, "name")), None)

    def check_rename(self, old: str, new: str) -> None:
        if not (variable := self._variable(self._function, old)):
            names = listed(parameter.name for parameter in self._old) or "none"
            raise UnknownNameError(f"{self._label} has no parameter {old}.", f"It has {names}.")
        if would_clash(self._script, variable, self._function, new):
            raise OperationError(f"{self._label} already uses the name {new}.", "Choose another name.")

    def rename(self, old: str, new: str) -> None:
        for function in self._functions:
            script, variable = self._origins.script_of(function), self._variable(function, old)
            if not variable or would_clash(script, variable, function, new):
                continue  # calls do not name it, so an override may keep its own name
            nodes = [*script.declarations(old)[function], *script.references(variable)]
            for use in (variable_use(script, node, new) for node in nodes):
                self._add(script, Splice(use.start, use.end, use.form.replace("{}", new)))
            if is_parameter_property(variable):
                self._rename_field(variable, new)
            if (doc := scopes.doc_of(function)) and not scopes.pattern_of(variable):
                mention = r"(?:@(?:param|arg\w*)\s+(?:\{.*\}\s*)?\[?(?:\.\.\.)?|`|\{@link\s+)$"
                spans = (span for span in script.find(old) if doc.start_byte < span[0] < doc.end_byte)
                self._add(script, *(Splice(*span, new) for span in spans if re.search(mention, script.before(span[0]))))
        self._save()

    def _rename_field(self, parameter: Node, new: str) -> None:
        owner = field(around(parameter, *CLASSES) or parameter, "name")
        member = Member(self._types, self._origins.script_of(parameter).path, f"{owner}.{text_of(parameter)}")
        for node, is_sure in member.places.items():
            script = self._origins.script_of(node)
            if not is_sure:
                self._doubt(node, f"The field {member.word} of {owner} is now {new}. Is it meant at {{lines}}?")
            elif node != parameter:
                self._add(script, Splice.of(node, f"{new}: {member.word}" if node.type in scopes.SHORTHANDS else new))

    # Changing the list of parameters

    def check_change(self, written: str, passing: str) -> None:
        ParameterChange(self._old, written, passing, is_typed=self._script.is_typed)

    def added(self, written: str) -> str:
        names = {parameter.name for parameter in self._old}
        return ", ".join(new.text for new in written_parameters(written, self._old) if new.name not in names)

    def callers(self) -> set[Place]:
        calls = (use for use, is_sure in self._uses.items() if is_sure and (_call(use) or _is_handed_on(use)))
        return {place for use in calls if (place := self._place_of(use))}

    def _place_of(self, node: Node) -> Place | None:
        script = self._origins.script_of(node)
        line = script.line(node.start_byte)
        definitions = self._codebase.outline(script.path).definitions
        found = [found for found in definitions if found.kind == "function" and found.start <= line <= found.end]
        return (script.path, found[-1].name) if found and around(node, *FUNCTIONS) else None

    def change(self, written: str, passing: str, forwarded_in: Collection[Place] = ()) -> None:
        change = ParameterChange(self._old, written, passing, is_typed=self._script.is_typed)
        for function in self._functions:
            self._edit_declaration(function, change)
        # An argument may hold another call, so the inner ones are edited first.
        for use in sorted(self._uses, key=lambda node: -node.start_byte):
            script, call = self._origins.script_of(use), _call(use)
            is_forwarded = self._place_of(use) in forwarded_in if forwarded_in else False
            if call:
                self._edit_call(script, use, call, change, is_forwarded=is_forwarded)
            elif is_forwarded and _is_handed_on(use):
                self._doubt(
                    use, f"{self._label} is handed on at {{lines}}. Should it get the new parameters there too?"
                )
            elif self._uses[use] and not self._class:
                self._wrap_callback(script, use, change)
        if set(self._declared_types(self._name)).difference(self._functions):
            self._doubt(self._name, f"Others share the type of {self._label} at {{lines}}. Should it change too?")
        self._follow_templates(change)
        self._origins.ask_about_declarations(self._script.path, self._label.removesuffix(".constructor"))
        self._save()

    def _edit_declaration(self, function: Node, change: ParameterChange) -> None:
        script, own = self._origins.script_of(function), read_parameters(function)
        has_body = child(function, "body") is not None
        new = change.applied_to(own, is_first=function == self._function, has_body=has_body, is_typed=script.is_typed)
        for parameter in (parameter for parameter in new if parameter.name not in {old.name for old in own}):
            inside = (
                node for node in script.names(parameter.name) if contains(function, node) and scopes.is_variable(node)
            )
            homes = (scopes.scope_of(binding) for binding in map(script.binding, inside) if binding)
            if any(home in (function, child(function, "body")) for home in homes):
                raise OperationError(f"{self._label} already uses the name {parameter.name}.", "Choose another name.")
        for parameter in (parameter for parameter in own if parameter.name not in {kept.name for kept in new}):
            variable = self._variable(function, parameter.name)
            for use in script.references(variable)[:1] if variable else ():
                self._doubt(use, f"{self._label} no longer takes {parameter.name}. What should {{lines}} use instead?")
        for node in script.names("arguments") if not change.only_appends else ():
            if scopes.this_scope(node) == function:
                self._doubt(node, f"The parameters of {self._label} have changed. Is `arguments` right at {{lines}}?")
        if brackets := child(function, "parameters"):
            this = [text_of(node) for node in parts(brackets) if field(node, "pattern") == "this"]
            self._add(script, *replace_items(script, brackets, [*this, *(parameter.text for parameter in new)]))
        elif only := child(function, "parameter"):
            self._add(script, Splice.of(only, f"({', '.join(parameter.text for parameter in new)})"))
        self._add(script, *documented(script, scopes.doc_of(function), own, new))

    def _edit_call(self, script: Script, use: Node, call: Node, change: ParameterChange, *, is_forwarded: bool) -> None:
        how = "" if scopes.call_of(use) else scopes.callee_name(call)
        brackets, skipped = child(call, "arguments"), int(bool(how))
        if how == "apply":
            brackets, skipped = next((node for node in arguments_of(call)[1:2] if node.type == "array"), None), 0
        if how == "bind" and len(arguments_of(call)) < 2:
            if not change.is_compatible:
                self._ask(use, change)
            return
        if not brackets and call.type == "new_expression":
            given = change.arguments([], is_forwarded=is_forwarded) or []
            self._add(script, Splice(call.end_byte, call.end_byte, f"({', '.join(given)})" if given else ""))
            return
        old = [script.piece(*node.byte_range, self._edits.get(script, ())) for node in parts(brackets)]
        is_known = brackets and brackets.type != "template_string" and how != "bind"
        new = change.arguments(old[skipped:], is_forwarded=is_forwarded) if is_known else None
        if new is not None and self._uses[use]:
            self._ask_about_effects(use, parts(brackets)[skipped:], change)
        if new == old[skipped:] or (new is None and change.is_compatible and not is_forwarded):
            return
        if new is None or not brackets or not self._uses[use]:
            self._ask(use, change)
            return
        if missing := change.missing(is_forwarded=is_forwarded):
            self._doubt(use, f"{self._label} now needs {listed(missing)}. What should {{lines}} pass?")
        self._add(script, *replace_items(script, brackets, [*old[:skipped], *new]))

    def _ask_about_effects(self, use: Node, arguments: list[Node], change: ParameterChange) -> None:
        """Asks where reordering or dropping arguments changes their side effects."""
        order = change.order(len(arguments))
        swapped = [(a, b) for a, b in combinations(order, 2) if a > b]
        dropped = set(range(len(arguments))).difference(order)
        acting = {n for n in dropped.union(*swapped) if has_effect(self._types, arguments[n])}
        if dropped & acting:
            self._doubt(use, f"An argument of {self._label} is dropped at {{lines}}. Is what it did still needed?")
        for a, b in swapped:
            names = [{text_of(node) for node in descendants(arguments[n]) if scopes.is_variable(node)} for n in (a, b)]
            if {a, b} <= acting or ({a, b} & acting and names[0] & names[1]):
                self._doubt(use, f"The arguments of {self._label} now run in another order at {{lines}}. May they?")

    def _wrap_callback(self, script: Script, use: Node, change: ParameterChange) -> None:
        """Wraps the function where it is passed as a value, since the receiver still calls it in the old way."""
        outer = parent_of(use)
        is_same = outer.type == "variable_declarator" and self._origins.imported(parts(outer)[0])
        is_looked_at = outer.type in ("unary_expression", "binary_expression", *scopes.ACCESSES)
        if scopes.is_export(outer) or is_same or is_looked_at or scopes.is_in_type(use) or scopes.is_written(use):
            return
        name = scopes.callee_name(parent_of(outer)) if outer.type == "arguments" else ""
        if name in ("expect", "mocked", "inherits") or self._is_called_by_name(use):
            return
        expected = [
            len(scopes.parameters_of(node))
            for node in self._types.signatures(self._types.expected(use))
            if node != self._function
        ]
        arity = _CALLBACK_ARITY.get(name, max(expected, default=None))
        if change.is_compatible and (arity is None or arity <= len(self._old)):
            if arity is None and outer.type in _PASSED_AS_VALUE and len(change.new) > len(self._old):
                self._doubt(use, f"{self._label} has a new parameter. Will what it is given to at {{lines}} fill that?")
            return
        has_this = any(
            scopes.this_scope(self._script.node_at(*span)) == self._function for span in self._script.find("this")
        )
        is_listener = re.search("Listener|^o(?:n|ff|nce)$|ubscribe", name)
        is_typed_here = not script.is_typed or outer.type == "arguments" or self._types.expected(use)
        names = [old.name if old.name.lstrip(".").isidentifier() else f"arg{n}" for n, old in enumerate(self._old)]
        names = names[: _CALLBACK_ARITY.get(name, len(names))]
        arguments = change.arguments(names, is_forwarded=False)
        is_plain = outer.type in _PASSED_AS_VALUE or use.type == scopes.SHORTHANDS[0]
        if has_this or is_listener or not is_typed_here or not is_plain or arguments is None or change.missing():
            self._ask(use, change)
            return
        call, key = f"{text_of(use)}({', '.join(arguments)})", f"{text_of(use)}: " * (use.type == scopes.SHORTHANDS[0])
        is_modern = script.is_esm or "=>" in script.text or not re.search(r"(?m)^var ", script.text)
        wrapper = (
            f"({', '.join(names)}) => {call}" if is_modern else f"function ({', '.join(names)}) {{ return {call}; }}"
        )
        self._add(script, Splice.of(use, key + wrapper))

    def _is_called_by_name(self, use: Node) -> bool:
        """Whether it is stored in an object under its own name, so that the calls of that member are edited."""
        is_key = use.type == scopes.SHORTHANDS[0] or field(parent_of(use), "key") == text_of(use)
        calls = (node for node in self._uses if node.type == "member_expression" and not self._origins.of(node))
        return is_key and not self._member and any(calls)

    def _ask(self, use: Node, change: ParameterChange) -> None:
        names = ", ".join(parameter.text for parameter in change.new)
        self._doubt(
            use, f"{self._label} now takes ({names}). Is it called or handed on at {{lines}}? If so, make that fit."
        )

    def _follow_templates(self, change: ParameterChange) -> None:
        word = last_part(self._label)
        for script in self._origins.holding(word) if not change.is_compatible else ():
            is_bound = any(self._origins.of(node) == self._name for node in script.top(word))
            uses = (use for use in in_template(script, word) if script.top(word) or script.after(use.end)[:1] == "(")
            if lines := [use.line for use in uses if not (is_bound and self._edit_template_call(script, use, change))]:
                self._codebase.doubt(script.path, f"The parameters of {word} have changed. Is {{lines}} right?", lines)

    def _edit_template_call(self, script: Script, use: Use, change: ParameterChange) -> bool:
        """Edits a call whose arguments run no code. Returns whether it could."""
        written = re.match(r"\((?:(?!\+\+|--)[^()=`])*\)", script.after(use.end))
        if (
            not use.certain
            or not written
            or change.missing()
            or (root := Script("_.ts", f"_{written[0]}").root).has_error
        ):
            return False
        new = change.arguments(list(map(text_of, arguments_of(parts(parts(root)[0])[0]))), is_forwarded=False)
        text = ", ".join(new or ())
        if script.before(use.start).count('"') % 2:  # within an attribute
            text = re.sub(r""""([^"'\\]*)\"""", r"'\1'", text)
            new = None if '"' in text else new
        if new is not None:
            self._add(script, Splice(use.end + 1, use.end + len(written[0].encode()) - 1, text))
        return new is not None

    def _doubt(self, node: Node, question: str) -> None:
        script = self._origins.script_of(node)
        self._doubts.setdefault((script.path, question), []).append(script.line(node.start_byte))

    def _add(self, script: Script, *splices: Splice) -> None:
        self._edits.setdefault(script, []).extend(splices)

    def _save(self) -> None:
        for (path, question), lines in self._doubts.items():
            self._codebase.doubt(path, question, lines)
        for script, splices in self._edits.items():
            if script is self._script or self._codebase.may_edit(script.path):
                self._codebase.splice(script, splices)


def _is_handed_on(use: Node) -> bool:
    return parent_of(use).type in _PASSED_AS_VALUE


def _call(use: Node) -> Node | None:
    """The call that a use is the callee of, directly or through `.call`, `.apply` or `.bind`."""
    how = scopes.member_read(use)
    return scopes.call_of(parent_of(how) if how and text_of(how) in ("call", "apply", "bind") else use)
