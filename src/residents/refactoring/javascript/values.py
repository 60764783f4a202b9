"""Infers which classes, objects and functions an expression can be, without a type checker."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from tree_sitter import Node

from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.origins import Origins, is_built
from residents.refactoring.javascript.platform import is_platform_member
from residents.refactoring.javascript.scopes import CLASSES, FUNCTIONS, arguments_of, around, child, has_token
from residents.refactoring.source import ancestors, descendants, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

_DEEPEST = 36  # steps of inference, each of which takes many frames of the stack
_MOST_HOLDERS = 80  # a name that more files hold is too common to tell what an object is
_LISTS = re.compile(r"(?:Readonly|Weak|Async)?(?:Array|ArrayLike|Set|Map|Iterable|Iterator|IterableIterator|Generator)")
_SAME_MEMBERS = ("Promise", "PromiseLike", "Awaited", "Partial", "Required", "Readonly", "NonNullable", "Pick", "Omit")
_GIVE_AN_ITEM = ("at", "pop", "shift", "find", "findLast", "get")
_GIVE_A_LIST = ("filter", "slice", "splice", "concat", "sort", "toSorted", "reverse", "toReversed", "values", "flat")
_GIVE_THE_ARGUMENT = ("assign", "create", "freeze", "seal", "resolve", "structuredClone", "mocked", "from", "values")
_PRIMITIVES = ("string", "template_string", "number", "regex", "true", "false", "unary_expression", "update_expression")
_MEMBERS = ("method_definition", "method_signature", "abstract_method_signature", "property_signature", "pair")


class Value(NamedTuple):
    """An `instance` is of a class, a type or braces. A class, function, enum or module itself is a `definition`."""

    kind: Literal["instance", "definition", "list", "record", "foreign"]
    node: Node | None = None
    items: "Values" = frozenset()


Values = frozenset[Value]  # empty where nothing is known. A promise counts as its result
UNKNOWN: Values = frozenset()
FOREIGN: Values = frozenset({Value("foreign")})  # a primitive, or something from outside the project


def _all(groups: Iterable[Values]) -> Values:
    return UNKNOWN.union(*groups)


def _items(values: Values) -> Values:
    return _all(value.items for value in values)


def _instances(values: Values) -> Values:
    return frozenset(Value("instance", value.node) if value.kind == "definition" else value for value in values)


def _one(kind: Literal["instance", "definition"], node: Node | None) -> Values:
    return frozenset({Value(kind, node)})


def _list(items: Values) -> Values:
    return frozenset({Value("list", items=items)})


def is_parameter_property(name: Node) -> bool:
    outer = parent_of(name)
    is_marked = has_token(outer, "accessibility_modifier", "readonly", "override_modifier")
    return outer.type in scopes.PARAMETERS and is_field(name, "pattern") and is_marked


class Types:
    """The inference rules, which call each other.

    `of` takes an expression, `declared` the name of a variable or member, and `typed` a type annotation. `expected`
    gives the type that an expression's context wants, and `owners` the objects on which a name declares a member.
    """

    def __init__(self, origins: Origins) -> None:
        self.origins = origins
        self._depth = 0
        self.of = self._memoized(self._of)
        self.declared = self._memoized(self._declared)
        self.typed = self._memoized(self._typed)
        self.expected = self._memoized(self._expected)
        self.owners = self._memoized(self._owners)
        self._given = self._memoized(self._given_to)
        self._returned = self._memoized(self._returned_by)
        self._inherited = self._memoized(self._inherited_by)
        self.namesakes = cache(self._namesakes)

    def _memoized(self, work: Callable[[Node], Values]) -> Callable[[Node | None], Values]:
        known: dict[Node, Values] = {}
        unsure: set[Node] = set()  # unknown, perhaps only because of a cycle

        def memoized(node: Node | None) -> Values:
            if node and node not in known and self._depth < _DEEPEST:
                known[node] = UNKNOWN  # ends the recursion in code that refers to itself
                self._depth += 1
                known[node] = work(node)
                self._depth -= 1
                if self._depth and not known[node]:
                    unsure.add(node)
            elif node and node in unsure and not self._depth:
                unsure.remove(node)
                del known[node]
                return memoized(node)
            return known.get(node, UNKNOWN) if node else UNKNOWN

        return memoized

    # Expressions

    def _of(self, node: Node) -> Values:
        inner = parts(node)
        match node.type:
            case "as_expression" | "type_assertion":
                value, *kind = inner if node.type == "as_expression" else inner[::-1]
                return (_all(map(self.typed, kind)) - FOREIGN) or self.of(value)
            case "parenthesized_expression" | "await_expression" | "non_null_expression" | "satisfies_expression":
                return self.of(inner[0])
            case "assignment_expression" | "sequence_expression" | "jsx_expression":
                return _all(map(self.of, inner[-1:]))
            case "ternary_expression" | "binary_expression" | "augmented_assignment_expression":
                operator = field(node, "operator").rstrip("=")
                choices = {"": inner[1:], "||": inner, "??": inner, "&&": inner[1:]}.get(operator)
                if choices is None or field(node, "operator") in ("==", "==="):
                    return FOREIGN
                return _all(map(self.of, choices))
            case "array":
                spread = (_items(self.of(parts(item)[0])) for item in inner if item.type == "spread_element")
                return _list(_all([*map(self.of, inner[:20]), *spread]))
            case "call_expression" | "new_expression":
                return self._result(node)
            case "subscript_expression" | "member_expression" | "nested_identifier" | "nested_type_identifier":
                return self._accessed(inner[0], inner[-1])
            case _:
                return self._plain(node)

    def _plain(self, node: Node) -> Values:
        if node.type in ("this", "super", "this_type"):
            this = self._this(node)
            return _all(map(self.bases, this)) if node.type == "super" else this
        if node.type in (*FUNCTIONS, *CLASSES, "object"):
            return _one("instance" if node.type == "object" else "definition", node)
        if not scopes.is_variable(node):
            return FOREIGN if node.type in _PRIMITIVES else UNKNOWN
        binding = self.origins.script_of(node).binding(node)
        return (self._narrowed(node) or self.declared(binding)) if binding else FOREIGN

    def _narrowed(self, variable: Node) -> Values:
        """The type that `instanceof` or a type guard in a surrounding condition gives a variable."""
        for inner in (variable, *ancestors(variable)):
            outer = parent_of(inner)
            if is_field(inner, "consequence") or (field(outer, "operator") == "&&" and is_field(inner, "right")):
                if found := self._tested(child(outer, "condition", "left"), text_of(variable)):
                    return found
            elif outer.type in FUNCTIONS:
                break
        return UNKNOWN

    def _tested(self, test: Node | None, name: str) -> Values:
        if not test or name not in text_of(test := scopes.unwrapped(test)):
            return UNKNOWN
        if field(test, "operator") in ("&&", "||"):
            return _all(self._tested(side, name) for side in parts(test))
        if field(test, "operator") == "instanceof" and field(test, "left") == name:
            return _instances(self.of(child(test, "right")))
        is_guard = [text_of(argument) for argument in arguments_of(test)] == [name]
        guards = (child(function, "return_type") for function in self.signatures(self.of(child(test, "function"))))
        kinds = (child(part, "type") for guard in guards for part in parts(guard) if part.type == "type_predicate")
        return _all(map(self.typed, kinds)) if is_guard else UNKNOWN

    def _accessed(self, receiver: Node, key: Node) -> Values:
        values = self.of(receiver)
        if parent_of(key).type == "subscript_expression" and key.type != "string":
            is_written_out = receiver.type == "array" and "..." not in text_of(receiver) and text_of(key).isdecimal()
            return _all(map(self.of, parts(receiver)[int(text_of(key)) :][:1])) if is_written_out else _items(values)
        if origin := self.origins.offered(key):
            return self._defined(origin)
        return self.member(values, text_of(key).strip("'\""))

    def member(self, values: Values, name: str) -> Values:
        if name == "prototype":
            return _instances(values)
        found = self.members(values, name)
        annotated = [node for node in found if child(parent_of(node), "type")]
        records = _items(frozenset(value for value in values if value.kind == "record"))
        known = _all(map(self._defined, annotated or found)) | records | (values & FOREIGN)
        if known or annotated or is_platform_member(name):
            return known
        fields = (node for node in self.namesakes(name) if not parent_of(node).type.startswith(("pair", "object")))
        return _all(map(self._defined, fields))

    def _this(self, node: Node) -> Values:
        scope = around(node, "class_body", "interface_body") if node.type == "this_type" else scopes.this_scope(node)
        if not scope:
            return UNKNOWN
        outer = parent_of(scope)
        if node.type == "this_type":
            return _one("instance", outer)
        if own := [part for part in parts(child(scope, "parameters")) if field(part, "pattern") == "this"]:
            return self.typed(child(own[0], "type"))
        if outer.type == "class_body":
            return _one("definition" if has_token(scope, "static") else "instance", parent_of(outer))
        if braces := next((node for node in (outer, parent_of(outer)) if node.type == "object"), None):
            return _one("instance", braces) | self.expected(braces)
        if outer.type == "assignment_expression" and (holder := child(child(outer, "left"), "object")):
            return self.of(holder) if text_of(holder) != "module" else _one("instance", scope)
        is_constructor = (field(scope, "name") or field(outer, "name")).lstrip("_")[:1].isupper()
        return _one("instance", scope) if is_constructor else UNKNOWN

    def _result(self, call: Node) -> Values:
        callee, name, arguments = child(call, "function", "constructor"), scopes.callee_name(call), arguments_of(call)
        if module := self.origins.module(call):
            return _one("definition", module.root) | self._defined(self.origins.of(call))
        if scopes.loaded_by(call):
            return FOREIGN
        if call.type == "new_expression" or (not child(callee, "object") and _LISTS.fullmatch(name)):
            is_list = _LISTS.fullmatch(name) and self.of(callee) == FOREIGN
            items = _all(map(self.typed, parts(child(call, "type_arguments"))[-1:]))
            return _list(items) if is_list else _instances(self.of(callee))
        receiver = self.of(child(callee, "object"))
        if self.of(callee) == FOREIGN and name in _GIVE_THE_ARGUMENT:
            given = _all(map(self.of, arguments))
            return _list(_items(given)) if name in ("from", "values") else given
        if any(value.kind == "list" for value in receiver):
            mapped = _list(self.returns(_all(map(self.of, arguments[:1])))) if name == "map" else UNKNOWN
            return _items(receiver) if name in _GIVE_AN_ITEM else receiver if name in _GIVE_A_LIST else mapped
        if name in ("bind", "call", "apply") and not self.members(receiver, name):
            return receiver if name == "bind" else self.returns(receiver)
        is_text = receiver == FOREIGN and name in ("split", "slice", "replace", "trim", "join", "match", "toString")
        return FOREIGN if is_text else self.returns(self.of(callee))

    def returns(self, functions: Values) -> Values:
        return _all(self._returned(function) for function in self.signatures(functions))

    def signatures(self, values: Values) -> Iterator[Node]:
        """The functions that run when these values are called."""
        for value in values:
            if value.node and value.node.type in FUNCTIONS:
                yield value.node
            elif value.node and value.node.type in CLASSES:
                yield from map(parent_of, self.members(_one("instance", value.node), "constructor")[:1])
            elif value.node:
                members = parts(child(value.node, "body") or value.node)
                yield from (member for member in members if member.type == "call_signature")

    def _returned_by(self, function: Node) -> Values:
        body = child(function, "body")
        if kind := child(function, "return_type"):
            return self.typed(kind)
        if documented := self._documented(function, r"@returns?\s*\{([^}]*)\}"):
            return documented
        if not body or body.type != "statement_block":
            return self.of(body)
        returns = (node for node in descendants(body) if node.type == "return_statement")
        own = (node for node in returns if around(node, *FUNCTIONS) == function)
        return _all(self.of(value) for node in own for value in parts(node))

    # Declarations

    def _defined(self, origin: Node | None) -> Values:
        if origin and origin.type == "program":
            return _one("definition", origin)
        is_name = origin is not None and ("identifier" in origin.type or origin.type == "string_fragment")
        return self.declared(origin) if is_name else self.of(origin)

    def _declared(self, name: Node) -> Values:
        """The value of a variable or a member."""
        script, outer = self.origins.script_of(name), parent_of(name)
        if name.type == scopes.SHORTHANDS[0]:
            return self.of(name)
        if scopes.receiver_of(name):
            return self.of(child(parent_of(scopes.access_of(name)), "right"))
        if "import" in outer.type:
            string = child(around(outer, "import_statement"), "source")
            is_foreign = string and not self.origins.path_of(string) and text_of(string)[1] not in ".~#"
            return FOREIGN if is_foreign else self._defined(self.origins.imported(name))
        if not (scope := scopes.scope_of(name)):
            if outer.type not in FUNCTIONS or has_token(outer, "set"):
                return self._given(name)
            return self._returned(outer) if has_token(outer, "get") else _one("definition", outer)
        values = _all(map(self._given, script.declarations(text_of(name)).get(scope, ())))
        if not child(outer, "type"):
            sites = (parent_of(node) for node in script.references(name) if is_field(node, "left"))
            values |= _all(self.of(site) for site in sites if site.type == "assignment_expression")
        return values or (UNKNOWN if script.is_typed else self._by_members(script.references(name)))

    def _given_to(self, target: Node) -> Values:
        """What a name or a pattern holds, by the place where it stands."""
        outer = parent_of(target)
        if outer.type in (*FUNCTIONS, *CLASSES, *scopes.NAMESPACES, "enum_declaration") and is_field(target, "name"):
            return _one("definition", outer)
        if outer.type.endswith("_pattern"):
            return self._destructured(target)
        if kind := child(outer, "type"):
            return self.typed(kind)
        if outer.type == "for_in_statement":
            return _items(self.of(child(outer, "right"))) if field(outer, "operator") == "of" else FOREIGN
        if outer.type in scopes.PARAMETERS or (outer.type == "arrow_function" and is_field(target, "parameter")):
            return self._passed(outer if outer.type in scopes.PARAMETERS else target)
        is_variable = outer.type in ("variable_declarator", "public_field_definition")
        documented = is_variable and self._documented(outer, r"@type\s*\{([^}]*)\}")
        return documented or self.of(child(outer, "value", "right"))

    def _destructured(self, target: Node) -> Values:
        outer = parent_of(target)
        if outer.type == "array_pattern":
            return _items(self._given(outer))
        if outer.type in ("assignment_pattern", "rest_pattern"):
            is_inner_rest = outer.type == "rest_pattern" and parent_of(outer).type.endswith("_pattern")
            return self._given(parent_of(outer) if is_inner_rest else outer)
        key = child(outer, "key") or target
        return self._defined(self.origins.offered(key)) or self.member(self.holder(key), text_of(key))

    def holder(self, key: Node) -> Values:
        """The object whose member a name reads."""
        if pattern := scopes.pattern_of(key):
            return self._given(pattern)
        receiver = scopes.receiver_of(key)
        return self.typed(receiver) if receiver and parent_of(receiver).type == "lookup_type" else self.of(receiver)

    def _passed(self, parameter: Node) -> Values:
        function, name = around(parameter, *FUNCTIONS), re.escape(field(parameter, "pattern") or text_of(parameter))
        if not function or parameter not in (parameters := scopes.parameters_of(function)):
            return UNKNOWN
        place, call = parameters.index(parameter), parent_of(parent_of(function))
        if documented := self._documented(function, rf"@param\s*\{{([^}}]*)\}}\s*\[?{name}(?![\w$.])"):
            return documented
        if parent_of(function).type == "arguments" and (receiver := self.of(child(child(call, "function"), "object"))):
            method = scopes.callee_name(call)
            if method == "then":
                return receiver
            if _items(receiver) and (method.endswith("ort") or place == method.startswith("reduce")):
                return _items(receiver)
        if expected := self._parameter(self.expected(function) - _one("definition", function), place):
            return expected
        own = child(function, "name") or child(parent_of(function), "name")
        references = self.origins.script_of(function).references(own) if own and scopes.scope_of(own) else []
        calls = filter(None, map(scopes.call_of, references))
        given = (argument for call in calls for argument in arguments_of(call)[place : place + 1])
        return _all(map(self.of, [*given, child(parameter, "value")]))

    def _parameter(self, functions: Values, place: int) -> Values:
        found = (node for function in self.signatures(functions) for node in scopes.parameters_of(function)[place:][:1])
        return _all(self._given(child(node, "pattern") or node) for node in found)

    def _documented(self, node: Node, tag: str) -> Values:
        """The type that a JSDoc tag gives."""
        match = re.search(tag, text_of(scopes.doc_of(node)))
        script, written = self.origins.script_of(node), match[1] if match else ""
        bindings = filter(None, (script.binding(node, word) for word in re.findall(r"[A-Z][\w$]*", written)))
        values = _instances(_all(map(self.declared, bindings)))
        if re.search(r"\[\]|Array\b", written):
            return _list(values)
        return values or (FOREIGN if written.lower() in ("string", "number", "regexp") else UNKNOWN)

    def _by_members(self, references: list[Node]) -> Values:
        """Guesses the class of an untyped variable from the members that are read from it."""
        names = {text_of(name) for name in map(scopes.member_read, references) if name}
        distinctive = sorted(name for name in names if not is_platform_member(name))[:6]
        owners = _all(self.owners(node) for name in distinctive for node in self.namesakes(name))
        classes = (value for value in owners if value.node and value.node.type in (*CLASSES, *FUNCTIONS))
        scores = Counter({value: sum(bool(self.members([value], name)) for name in names) for value in classes})
        (best, most), (_, second) = [*scores.most_common(2), (None, 0), (None, 0)][:2]
        return frozenset({best}) if best and most > max(second, 1, len(names) / 2) else UNKNOWN

    # Types

    def _typed(self, node: Node) -> Values:
        inner = parts(node)
        match node.type:
            case "type_identifier" | "identifier" | "nested_type_identifier" | "member_expression":
                return self._named_type(node)
            case "generic_type":
                return self._generic(inner[0], parts(inner[-1]))
            case "array_type" | "tuple_type":
                return _list(_all(self.typed(child(part, "type") or part) for part in inner))
            case "object_type":
                indexed = [child(part, "type") for part in inner if part.type == "index_signature"]
                records = {Value("record", items=self.typed(kind)) for kind in indexed}
                return _one("instance", node) | records
            case "function_type" | "constructor_type":
                return _one("definition", node)
            case "type_query" | "this_type":
                return self.of(inner[0] if inner else node)
            case "lookup_type":
                return self.member(self.typed(inner[0]), text_of(inner[1]).strip("'\"")) | _items(self.typed(inner[0]))
            case "predefined_type" | "literal_type":
                return FOREIGN if text_of(node) in ("string", "number", "boolean") else UNKNOWN
            case _:
                return _all(map(self.typed, inner[2:] if node.type == "conditional_type" else inner))

    def _named_type(self, name: Node) -> Values:
        origin = self.origins.of(name)
        if not origin and name.type in scopes.ACCESSES:  # a type in a namespace
            origin = next(iter(self.members(self.of(parts(name)[0]), text_of(parts(name)[-1]))), None)
        if not origin or "import" in parent_of(origin).type:
            return self.of(name) & FOREIGN
        script, scope = self.origins.script_of(origin), scopes.scope_of(origin)
        names = script.declarations(text_of(origin)).get(scope, []) if scope else []
        found: list[Values] = []
        for declaration in map(parent_of, names):
            if declaration.type in ("type_alias_declaration", "type_parameter"):
                found.append(self.typed(child(declaration, "constraint") or child(declaration, "value")))
            elif declaration.type in ("interface_declaration", *CLASSES):
                found.append(_one("instance", declaration))
        return _all(found)

    def _generic(self, name: Node, arguments: list[Node]) -> Values:
        word, values = text_of(name), self.typed(name)
        if values != FOREIGN:
            return values or self.typed(arguments[0])  # an alias such as `Maybe<T>`
        if word == "Record":
            return frozenset({Value("record", items=self.typed(arguments[-1]))})
        if _LISTS.fullmatch(word):
            return _list(self.typed(arguments[-1 if word.endswith("Map") else 0]))
        if word in ("ReturnType", "InstanceType"):
            return (self.returns if word == "ReturnType" else _instances)(self.typed(arguments[0]))
        inside = _all(map(self.typed, arguments))
        return self.typed(arguments[0]) if word in (*_SAME_MEMBERS, "Extract", "Exclude") else inside & FOREIGN

    def _expected(self, node: Node) -> Values:
        """The type that the context of an expression wants it to have."""
        outer = parent_of(node)
        match outer.type:
            case "as_expression" | "satisfies_expression":
                return self.typed(parts(outer)[-1]) | self.expected(outer)
            case "parenthesized_expression" | "ternary_expression" | "binary_expression" | "jsx_expression":
                return self.expected(outer)
            case "assignment_expression" | "augmented_assignment_expression":
                return self.of(child(outer, "left"))
            case "array":
                return _items(self.expected(outer))
            case "spread_element":
                return self.expected(parent_of(outer))
            case "pair" | "jsx_attribute":
                wanted = self.expected(parent_of(outer)) if outer.type == "pair" else self.props(parent_of(outer))
                return wanted and self.member(wanted, text_of(outer.children[0]).strip("'\""))
            case "arguments":
                return self._argument(parent_of(outer), parts(outer).index(node))
            case "return_statement" | "arrow_function":
                function = around(node, *FUNCTIONS)
                return self._returned(function) | self.returns(self.expected(function))
            case _:
                return self.typed(child(outer, "type"))

    def props(self, tag: Node) -> Values:
        return self._parameter(self.of(child(tag, "name")), 0)

    def _argument(self, call: Node, place: int) -> Values:
        callee, name = child(call, "function", "constructor"), scopes.callee_name(call)
        receiver, arguments = child(callee, "object"), arguments_of(call)
        while receiver and field(receiver, "property") in ("not", "resolves", "to", "deep"):
            receiver = child(receiver, "object")
        if receiver and field(receiver, "function") == "expect":
            return _all(map(self.of, arguments_of(receiver)[:1]))
        if name in ("push", "unshift", "add", "set") and (items := _items(self.of(receiver))):
            return items
        if place and re.fullmatch(r"assign|deep(?:Strict)?Equal", name):
            return self.of(arguments[0]) | (self.expected(call) if name == "assign" else UNKNOWN)
        return self._parameter(self.of(callee), place) or (
            self.expected(call) if name in _GIVE_THE_ARGUMENT else UNKNOWN
        )

    # Members

    def _owners(self, name: Node) -> Values:
        """The objects on which a name declares a member, if it declares one."""
        entry = name if name.type == scopes.SHORTHANDS[0] or parent_of(name).type == "enum_body" else parent_of(name)
        body = parent_of(entry)
        if receiver := scopes.receiver_of(name):
            access = scopes.access_of(name)
            if parent_of(access).type != "assignment_expression" or not is_field(access, "left"):
                return UNKNOWN
            is_own = receiver.type == "this" or field(receiver, "property") == "prototype"
            return frozenset(v for v in self.of(receiver) if v.node and (is_own or v.kind == "definition"))
        if is_parameter_property(name):
            return _one("instance", around(name, *CLASSES))
        if (scope := scopes.scope_of(name)) and parent_of(scope).type in scopes.NAMESPACES:
            return _one("definition", parent_of(scope))
        is_member = entry.type in (*_MEMBERS, "public_field_definition", "enum_assignment")
        if entry != name and not (is_member and is_field(name, "name", "key")):
            return UNKNOWN
        is_static = body.type == "enum_body" or has_token(entry, "static")
        return _one("definition" if is_static else "instance", parent_of(body) if "_body" in body.type else body)

    def members(self, values: Iterable[Value], name: str) -> list[Node]:
        """The declarations of a member in these objects, and then in those that they inherit from."""
        found: list[Node] = []
        for value in self.lineage(values):
            if value.node and value.node.type == "program":
                found += filter(None, [self.origins.export(self.origins.script_of(value.node), name)])
            elif value.node:
                names = self.origins.script_of(value.node).names(name)
                found += (node for node in names if value in self.owners(node))
        return found

    def _namesakes(self, name: str) -> list[Node]:
        """Every member of that name in the project."""
        scripts = [script for script in self.origins.holding(name) if not is_built(script.path)]
        return [node for script in scripts[:_MOST_HOLDERS] for node in script.names(name) if self.owners(node)]

    def lineage(self, values: Iterable[Value]) -> list[Value]:
        found = list(values)
        for value in found:
            found += self.bases(value).difference(found)
        return found

    def bases(self, value: Value) -> Values:
        if value.kind == "instance":
            return self._inherited(value.node)
        heritage = (clause for part in parts(value.node) if part.type == "class_heritage" for clause in parts(part))
        return _all(self.of(child(clause, "value")) for clause in heritage)

    def _inherited_by(self, node: Node) -> Values:
        if node.type == "object":
            return _all(self.of(parts(entry)[0]) for entry in parts(node) if entry.type == "spread_element")
        if node.type not in FUNCTIONS:
            clauses = [inner for part in parts(node) for inner in (part, *parts(part)[: 2 * ("heritage" in part.type)])]
            named = (
                kind for c in clauses if c.type in ("implements_clause", "extends_type_clause") for kind in parts(c)
            )
            return _all(map(self.typed, named)) | _instances(self.bases(Value("definition", node)))
        name = child(node, "name") or child(parent_of(node), "name")
        sources: list[Node] = []
        for reference in self.origins.script_of(node).references(name) if name else ():
            site = parent_of(reference) if text_of(scopes.member_read(reference)) == "prototype" else reference
            outer = parent_of(site)
            is_call = scopes.callee_name(parent_of(outer)) in ("inherits", "setPrototypeOf", "assign")
            if (is_call or (outer.type == "assignment_expression" and site != reference)) and parts(outer)[0] == site:
                sources += parts(outer)[1:]
        return _instances(_all(map(self.of, sources)))
