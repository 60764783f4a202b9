"""Moving a function into a class of its file, and a method out of its class."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.components import in_template
from residents.refactoring.javascript.editor import ScriptEditor
from residents.refactoring.javascript.imports import ScriptImport, imported, lines_of, without
from residents.refactoring.javascript.members import Member
from residents.refactoring.javascript.origins import Origins
from residents.refactoring.javascript.parameters import replace_items
from residents.refactoring.javascript.redirect import renamed
from residents.refactoring.javascript.scopes import CLASSES, Script, arguments_of, around, child, has_token
from residents.refactoring.javascript.signatures import function_at
from residents.refactoring.javascript.statements import local_exports, separate, statements_of
from residents.refactoring.javascript.values import Types, Value
from residents.refactoring.source import Splice, contains, descendants, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of

_PLAIN = (
    "identifier",
    "this",
    "member_expression",
    "call_expression",
    "subscript_expression",
    "parenthesized_expression",
)
_TESTS = ("unary_expression", "binary_expression", "ternary_expression", "parenthesized_expression")


def _reindented(text: str, old: str, new: str) -> str:
    """The lines within a template string are its value, so they stay."""
    root = Script("_.tsx", f"class _ {{ {text}}}" if new else text).root
    templates = [node for node in descendants(root) if node.type == "template_string"]
    fixed = {row for node in templates for row in range(node.start_point[0] + 1, node.end_point[0] + 1)}
    lines = enumerate(text.split("\n"))
    return "\n".join(line if row in fixed or not line else new + line.removeprefix(old) for row, line in lines)


def _refusal(name: str, reason: str) -> OperationError:
    return OperationError(f"{name} cannot move, since {reason}.", "Make this change by hand.")


class _Edits:
    """Edits to several files, some of which must then import one name from the file of the class."""

    def __init__(self, origins: Origins, home: Script) -> None:
        self._origins, self._home = origins, home
        self.splices: dict[Script, list[Splice]] = {home: []}
        self.gone: dict[Script, list[Node]] = {}
        self.needing: set[Script] = set()

    def add(self, node: Node, *splices: Splice) -> None:
        self.splices.setdefault(self._origins.script_of(node), []).extend(splices)

    def save_users(self, name: str, offered: str) -> None:
        for script in {*self.splices, *self.gone} - {self._home}:
            if self._origins.codebase.may_edit(script.path):
                editor = ScriptEditor(self._origins.codebase, script, self._home)
                editor.apply([*self.splices.get(script, []), *without(script, self.gone.get(script, []))])
                if script in self.needing:
                    editor.add_import(ScriptImport(name, offered, self._home.path))
                is_barrel = any(parent_of(node).type == "export_specifier" for node in self.gone.get(script, ()))
                if is_barrel and name not in script.exports:
                    editor.re_export(ScriptImport(name, offered, self._home.path))
                editor.save()


def move_out(codebase: Codebase, path: str, name: str) -> None:
    types, word = Types(Origins(codebase)), last_part(name)
    origins, member = types.origins, Member(types, path, name)
    script, functions = origins.script(path), list(filter(None, map(function_at, member.own)))
    if not functions or any(has_token(node, "get", "set") or not child(functions[-1], "body") for node in functions):
        raise _refusal(name, "it is not a plain method")
    if any(text_of(scopes.receiver_of(node)) == "this" and function_at(node) for node in member.own):
        raise _refusal(name, "it is made within another function")
    if member.family != set(member.own):
        raise _refusal(name, "it is overridden, or it implements another")
    owner = last_part(owner_of(name))
    is_static = any(value.kind == "definition" for value in types.owners(member.own[0]))
    selves = _this_nodes(types, name, functions[-1], is_static=is_static)
    if is_static and selves and _is_called_on_subclass(origins, member, owner):
        raise _refusal(name, "its `this` may be a subclass")
    variable = "" if is_static or not selves else _free_name(script, functions[-1], owner[0].lower() + owner[1:])
    edits = _Edits(origins, script)
    edits.add(script.root, *(Splice.of(node, variable or owner) for node in selves))
    for node, is_sure in sorted(member.places.items(), key=lambda pair: pair[0].start_byte):
        user = origins.script_of(node)
        if not is_sure:
            question = f"{name} is now a function of {path}. Is it meant at {{lines}}? If so, call that."
            codebase.doubt(user.path, question, [user.line(node.start_byte)])
        elif node not in member.own:
            _call_function(edits, user, node, name, has_self=bool(variable))
    new = word.removeprefix("#")
    for user in edits.splices:
        if any(user.binding(node, new) for node in (user.root, *member.places) if origins.script_of(node) is user):
            raise OperationError(f"{user.path} already has a {new}.", "Rename one of them first.")
    _write_function(
        editor := ScriptEditor(codebase, script, script), member.own, edits.splices[script], variable, owner
    )
    if edits.needing - {script}:
        editor.export(new, new)
    editor.save()
    edits.save_users(new, new)


def _is_called_on_subclass(origins: Origins, member: Member, owner: str) -> bool:
    names = origins.script_of(member.own[0]).top(owner)[:1]
    references = (scopes.access_of(node) for name in names for node in origins.references(name))
    receivers = filter(None, map(scopes.receiver_of, member.places))
    is_extended = any(parent_of(node).type == "extends_clause" for node in references)
    return is_extended and any(last_part(text_of(receiver)) != owner for receiver in receivers)


def _this_nodes(types: Types, name: str, function: Node, *, is_static: bool) -> list[Node]:
    """The `this` nodes of a method. Refuses a method that cannot work outside its class."""
    scope = parent_of(function) if function.type == "arrow_function" else function
    own = [
        node for node in descendants(function) if node.type in ("this", "super") and scopes.this_scope(node) == scope
    ]
    if any(node.type == "super" for node in own):
        raise _refusal(name, "it uses `super`")
    if child(scope, "decorator") or (scope.prev_named_sibling and scope.prev_named_sibling.type == "decorator"):
        raise _refusal(name, "it has a decorator")
    for key in (node for node in descendants(function) if scopes.receiver_of(node) or scopes.pattern_of(node)):
        modifiers = (part for node in types.members(types.holder(key), text_of(key)) for part in parts(parent_of(node)))
        is_hidden = any(text_of(part) in ("private", "protected") for part in modifiers) or text_of(key)[0] == "#"
        if is_hidden and text_of(key) != last_part(name):
            raise _refusal(name, f"it uses {text_of(key)}, which is private")
    return own


def _free_name(script: Script, function: Node, name: str) -> str:
    def is_used(word: str) -> bool:
        return any(contains(function, node) and scopes.is_variable(node) for node in script.names(word))

    is_reserved = Script("_.js", f"let {name}; {name}.a").root.has_error or name in ("function", "class", "default")
    return next(word for word in (name, "self", "instance", f"{name}_")[is_reserved:] if not is_used(word))


def _call_function(edits: _Edits, script: Script, key: Node, name: str, *, has_self: bool) -> None:
    receiver, access = scopes.receiver_of(key), scopes.access_of(key)
    call, new = scopes.call_of(access), text_of(key).removeprefix("#")
    brackets = child(call, "arguments")
    if not receiver or scopes.is_written(access) or (has_self and (not brackets or "?." in text_of(access))):
        raise _refusal(name, f"{script.path} does more than call it, at line {script.line(key.start_byte)}")
    edits.needing.add(script)
    if not has_self or not call or not brackets:
        edits.add(key, Splice.of(access, new))
        return
    # The receiver stays in place, since it may hold another call.
    kinds, first = field(call, "type_arguments"), next(iter(parts(brackets)), None)
    rest = Splice(receiver.end_byte, first.start_byte if first else brackets.end_byte - 1, ", " if first else "")
    splices, start = edits.splices.setdefault(script, []), access.start_byte
    inner = next((splice for splice in splices if splice.start == splice.end == start), Splice(start, start))
    splices[:] = [splice for splice in splices if splice != inner]
    edits.add(key, Splice(start, start, f"{new}{kinds}({inner.text}"), rest)


def _write_function(
    editor: ScriptEditor, own: Sequence[Node], splices: list[Splice], variable: str, owner: str
) -> None:
    """Puts the function after its class, or in place of its assignment to a prototype."""
    script, name, pieces, spans = editor.script, text_of(own[0]).removeprefix("#"), list[str](), list[tuple[int, int]]()
    generics = parts(child(around(own[0], *CLASSES), "type_parameters")) if variable else []
    kind = owner + f"<{', '.join(field(node, 'name') for node in generics)}>" * bool(generics)
    first = [f"{variable}: {kind}" if script.is_typed else variable] if variable else []
    for key in own:
        whole, function = top_statement(key) if scopes.receiver_of(key) else parent_of(key), function_at(key)
        if not function or script.before(whole.start_byte).strip():
            raise _refusal(name, "it shares its line with other code")
        if returned := child(function, "return_type"):
            splices += (Splice.of(node, kind) for node in descendants(returned) if node.type == "this_type")
        kinds = ", ".join(map(text_of, [*generics, *parts(child(function, "type_parameters"))]))
        opening = f"{'async ' * has_token(function, 'async')}function{'*' * has_token(function, '*')} {name}"
        start, end = lines_of(script, whole)
        rest = _after_name(editor, function, splices, first)
        pieces.append(f"{script.between(start, whole.start_byte)}{opening}{f'<{kinds}>' * bool(kinds)}{rest}")
        spans.append((start, end))
    text = _reindented("".join(pieces), script.indent(spans[0][0]), "")
    if scopes.receiver_of(own[0]):
        editor.apply([*splices, Splice(*spans[0], text)])
    else:
        after = script.line_end(top_statement(own[0]).end_byte - 1)
        editor.apply([Splice(after, after, f"\n{text}"), *splices, *without(script, [], spans)])


def _after_name(
    editor: ScriptEditor, function: Node, splices: list[Splice], first: Sequence[str], skipped: int = 0
) -> str:
    """The parameters, the return type and the body, as a declaration or a method has them."""
    script, indent = editor.script, editor.script.indent(function.start_byte)
    brackets, body, returned = (child(function, name) for name in ("parameters", "body", "return_type"))
    texts = [*first, *(script.piece(*node.byte_range, splices) for node in scopes.parameters_of(function)[skipped:])]
    head = f"({', '.join(texts)})"
    if brackets:
        keeps_space = function.type == "method_definition" or (not editor.end and function.type != "arrow_function")
        space = " " if keeps_space and script.before(brackets.start_byte).endswith(" ") else ""
        head = space + script.piece(*brackets.byte_range, replace_items(script, brackets, texts))
    head += script.piece(*returned.byte_range, splices) if returned else ""
    if not body:
        return f"{head}{editor.end}\n"
    code = script.piece(*body.byte_range, splices)
    if body.type != "statement_block":
        code = f"{{\n{indent}{editor.step}return {code}{editor.end}\n{indent}}}"
    return f"{head} {code}\n"


def move_in(codebase: Codebase, path: str, name: str, owner: str) -> None:
    editor = ScriptEditor(codebase, script := Script(path, codebase.text(path)), script)
    separate(editor, name)
    if not editor.script.top(owner):
        offset = lines_of(editor.script, statements_of(editor.script, name)[0])[0]
        editor.insert(offset, f"class {owner} {{\n}}")
    editor.save()
    with codebase.step() as later:
        _MoveIntoClass(later, path, name, owner).make()


class _MoveIntoClass:
    """Turns a function or a constant into a member of a class."""

    def __init__(self, codebase: Codebase, path: str, name: str, owner: str) -> None:
        self._codebase, self._name, self._owner = codebase, name, owner
        self._types = Types(Origins(codebase))
        self._origins, self._script = self._types.origins, self._types.origins.script(path)
        script, self._declarations = self._script, self._script.top(name)
        classes = (value.node for node in script.top(owner) for value in self._types.declared(node))
        own = (node for node in classes if node and node.type in CLASSES and node in descendants(script.root))
        if not (found := next(own, None)):
            raise OperationError(f"{owner} in {path} is not a class.", "Name a file or a class.")
        self._class, self._statements = found, statements_of(script, name)
        kinds = (*scopes.FUNCTION_DECLARATIONS, "variable_declarator")
        is_plain = all(parent_of(node).type in kinds for node in self._declarations)
        if not is_plain or len(self._statements) != len(self._declarations):
            raise _refusal(name, "only a plain function or a constant can be a member")
        is_built_in = name in ("name", "length", "prototype")
        if is_built_in or self._types.members([Value("instance", found), Value("definition", found)], name):
            raise OperationError(f"{owner} already has a {name}.", "Rename one of them first.")
        self._function = (
            function_at(self._declarations[-1]) if not child(parent_of(self._declarations[-1]), "type") else None
        )
        references = self._origins.references(self._declarations[0])
        self._listings = [node for node in references if self._is_listing(node)]
        self._uses = [
            scopes.access_of(node) for node in references if node not in (*self._listings, *self._declarations)
        ]
        self._edits = _Edits(self._origins, script)

    def _is_listing(self, node: Node) -> bool:
        """Whether a reference only imports or exports it."""
        outer = parent_of(scopes.access_of(node))
        is_imported = (
            outer.type.startswith("import")
            or scopes.pattern_of(node)
            or scopes.scope_of(node)
            or (outer.type == "variable_declarator" and self._origins.imported(parts(outer)[0]))
        )
        return node not in self._declarations and bool(scopes.is_export(outer) or is_imported)

    def _this_parameter(self) -> Node | None:
        """The first parameter, where it can become `this`."""
        function = self._function
        first = next(iter(scopes.parameters_of(function)), None) if function and len(self._declarations) == 1 else None
        variable = child(first, "pattern")
        if not first or not variable or variable.type != "identifier" or first.type != "required_parameter":
            return None
        is_plain = not child(first, "value") and field(first, "type").lstrip(": ") in ("", self._owner)
        uses = self._script.references(variable)
        is_own = all(scopes.this_scope(node) in (function, None) and not scopes.is_written(node) for node in uses)
        calls = [scopes.call_of(use) for use in self._uses]
        are_calls = all(
            call and [n.type != "spread_element" for n in arguments_of(call)[:1]] == [True] for call in calls
        )
        is_instance = self._types.declared(variable) == frozenset({Value("instance", self._class)})
        is_self = is_plain and is_own and are_calls and is_instance
        return variable if is_self and not self._may_be_missing(variable) else None

    def _may_be_missing(self, variable: Node) -> bool:
        """Whether the doc comment, a test in the body or a call shows that the argument may be null or undefined."""
        doc, name = text_of(scopes.doc_of(self._function or variable)), re.escape(text_of(variable))
        is_optional = re.search(rf"@param\s*(?:\{{[^}}]*[?=|][^}}]*\}}\s*|(?:\{{[^}}]*\}}\s*)?\[){name}\b", doc)
        is_tested = any(
            parent_of(use).type in _TESTS or self._script.after(use.end_byte).startswith("?.")
            for use in self._script.references(variable)
        )
        given = (text_of(arguments_of(call)[0]) for call in map(scopes.call_of, self._uses) if call)
        return bool(is_optional) or is_tested or any(text in ("undefined", "null") or "?." in text for text in given)

    def make(self) -> None:
        script, edits, variable = self._script, self._edits, self._this_parameter()
        inside = (node for statement in self._statements for node in descendants(statement) if node.type == "this")
        if any(scopes.this_scope(node) in (self._function, None) for node in inside):
            raise _refusal(self._name, "it uses `this`")
        for use in sorted(self._uses, key=lambda node: -node.start_byte):
            if variable:
                self._call_method(use)
            else:
                self._qualify(use)
        edits.add(script.root, *(renamed(node, "this") for node in (script.references(variable) if variable else ())))
        for node in self._listings:
            if scopes.scope_of(node) or not (
                scopes.pattern_of(node) or parent_of(scopes.access_of(node)).type == "variable_declarator"
            ):
                edits.gone.setdefault(self._origins.script_of(node), []).append(node)
        for user in self._origins.holding(self._name):
            if lines := [use.line for use in in_template(user, self._name)]:
                self._codebase.doubt(
                    user.path, f"{self._name} is now in {self._owner}. Is it meant at {{lines}}?", lines
                )
        editor = ScriptEditor(self._codebase, script, script)
        body = child(self._class, "body") or self._class
        text = "".join(self._as_member(editor, node, variable) for node in self._declarations)
        end, spans = body.end_byte - 1, [lines_of(script, statement) for statement in self._statements]
        start = len(script.data[:end].rstrip())
        added = Splice(start, end, "\n" * (1 + bool(parts(body))) + _reindented(text, "", editor.step))
        editor.apply([*edits.splices[script], added, *without(script, edits.gone.get(script, []), spans)])
        offered = next((key for key, (local, _) in local_exports(script).items() if local == self._owner), self._owner)
        if edits.needing - {script} or any(local == self._name for local, _ in local_exports(script).values()):
            editor.export(self._owner, offered)
        editor.save()
        edits.save_users(self._owner, offered)

    def _qualify(self, use: Node) -> None:
        user, owner = self._origins.script_of(use), self._script.top(self._owner)[0]
        if user is self._script and scopes.is_run_on_load(use) and use.start_byte < self._class.start_byte:
            raise _refusal(self._name, f"it is used before {self._owner} is defined")
        if (binding := user.binding(use, self._owner)) and self._origins.of(binding) != owner:
            raise OperationError(f"{user.path} has another {self._owner}.", "Rename one of them first.")
        if not binding or ((found := imported(self._origins, binding)) and found.is_type):
            self._edits.needing.add(user)
        self._edits.add(use, renamed(use, f"{self._owner}.{self._name}"))

    def _call_method(self, use: Node) -> None:
        user, call = self._origins.script_of(use), scopes.call_of(use) or use
        first, *others = arguments_of(call)
        is_plain = first.type in _PLAIN or (first.type == "new_expression" and child(first, "arguments"))
        end = others[0].start_byte if others else call.end_byte - 1
        method = f"{'' if is_plain else ')'}.{self._name}{field(call, 'type_arguments')}("
        self._edits.add(
            user.root,
            Splice(call.start_byte, first.start_byte, "" if is_plain else "("),
            Splice(first.end_byte, end, method),
        )

    def _as_member(self, editor: ScriptEditor, name: Node, variable: Node | None) -> str:
        script, statement, splices = self._script, top_statement(name), self._edits.splices[self._script]
        comments = script.between(lines_of(script, statement)[0], statement.start_byte)
        if not self._function or not (function := function_at(name)):
            is_fixed = script.is_typed and field(parent_of(parent_of(name)), "kind") == "const"
            declarator = script.piece(*parent_of(name).byte_range, splices)
            return f"{comments}static {'readonly ' * is_fixed}{declarator}{editor.end}\n"
        if variable:
            comments = re.sub(rf"(?m)^.*@param\s+(?:\{{.*\}}\s*)?{re.escape(text_of(variable))}\b.*\n", "", comments)
        modifiers = (
            "static " * (not variable) + "async " * has_token(function, "async") + "*" * has_token(function, "*")
        )
        rest = _after_name(editor, function, splices, [], skipped=bool(variable))
        return f"{comments}{modifiers}{self._name}{field(function, 'type_parameters')}{rest}"
