"""Finds every use of a definition, in the form that a rename needs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError, UnknownNameError, UnsupportedError
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.components import in_template, sees_script
from residents.refactoring.javascript.imports import bound_by, may_import
from residents.refactoring.javascript.members import Member, keys_in, named_object
from residents.refactoring.javascript.origins import Origins, is_built
from residents.refactoring.javascript.platform import PROTOCOL_MEMBERS, is_platform_member
from residents.refactoring.javascript.scopes import SHORTHANDS, Script, around, child, is_script
from residents.refactoring.javascript.values import FOREIGN, Types
from residents.refactoring.prose import Setting, Subject
from residents.refactoring.source import (
    Role,
    Use,
    ancestors,
    descendants,
    is_comment,
    is_field,
    parent_of,
    parts,
    top_statement,
)
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of

_TITLED = re.compile(r"(?:describe|it|test|suite|context|bench)\b[\w.]*")
_IN_JSDOC = re.compile(r"(?:@\w+\s*\{[^}]*|\{@link\w*\s+|@(?:see|extends|augments|implements|memberof)\s+)(?<![.#/])$")


def uses_of(codebase: Codebase, path: str, name: str, new: str = "") -> list[Use]:
    types = Types(Origins(codebase))
    if owner_of(name):
        member = Member(types, path, name)
        subject, uses = Subject(codebase, path, name, family=member.names()), _member_uses(types, member, new)
    else:
        subject, uses = Subject(codebase, path, name), _TopLevel(types, path, name, new).uses()
    users = {use.source.path for use in uses if use.certain}
    for script in types.origins.holding(subject.word):
        if not is_built(script.path):
            own = [use for use in uses if use.source is script]
            uses += _mentions(script, subject, own, is_user=script.path in users)
            unparsed = (node for node in script.names(subject.word) if script.root.has_error and around(node, "ERROR"))
            known = {use.start for use in own}
            uses += [Use(script, *node.byte_range, certain=False) for node in unparsed if node.start_byte not in known]
    return [*uses, *subject.uses_outside(is_script)]


def definition_in(script: Script, name: str) -> Node:
    """The name of a definition at the top of a file."""
    if script.root.is_error:
        raise UnsupportedError(f"{script.path} cannot be parsed.", "Describe the change in words.")
    default = child(script.exports.get("default"), "name")
    found = [*script.top(name), script.exports.get(name), default if text_of(default) == name else None]
    found += [node for node in script.names(name) if scopes.scope_of(node)]
    if not (node := next(filter(None, found), None)):
        raise UnknownNameError(f"{script.path} does not define {name}.", "Check the spelling.")
    return node


class _TopLevel:
    """The search for a definition at the top of a file."""

    def __init__(self, types: Types, path: str, name: str, new: str) -> None:
        self._types, self._origins, self._name, self._new = types, types.origins, name, new
        self._home = self._origins.script(path)
        self._scripts = self._origins.holding(name)
        self._twins = self._origins.twins(self._home, name)
        node = definition_in(self._home, name)
        origin = self._origins.of(node)
        if not origin or text_of(origin) != name or self._origins.script_of(origin) is not self._home:
            self._origins.stop_at([origin := node])
        self._definition = origin

    def uses(self) -> list[Use]:
        clashing = [node for script in self._scripts for node in self._clashing(script)] if self._new else []
        self._origins.stop_at(clashing)
        uses = [use for script in self._scripts for use in self._uses_in(script)]
        for node in clashing:  # the file imports it under the old name
            script, joint = self._origins.script_of(node), ":" if node.type in SHORTHANDS else " as"
            if _is_plain_import(node):
                uses.append(Use(script, *node.byte_range, "import", form=f"{{}}{joint} {self._name}"))
        return uses if self._new else [*uses, *self._default_uses()]

    def _default_uses(self) -> Iterator[Use]:
        """The imports of it as a default export, which may have any name."""
        is_default = self._origins.export(self._home, "default") == self._definition
        for string in self._origins.loads(self._home.path) if is_default else ():
            script, statement = self._origins.script_of(string), top_statement(string)
            names = [node for node in bound_by(statement) if self._origins.of(node) == self._definition]
            if all(text_of(node) != self._name for node in names) and (names or not script.is_esm):
                yield Use(script, *string.byte_range, certain=False)

    def _clashing(self, script: Script) -> Iterator[Node]:
        """The variables that import it and cannot take the new name."""
        new = self._new
        if new in script.exports and self._origins.export(script, self._name) == self._definition:
            raise OperationError(f"{script.path} already exports a {new}.", "Choose another name.")
        for scope, (first, *_) in script.declarations(self._name).items():
            if self._origins.of(first) != self._definition:
                continue
            references = script.references(first)
            if new[0].islower() and any(
                parent_of(node).type.endswith("_element") and parent_of(node).type.startswith("jsx")
                for node in references
            ):
                raise OperationError(f"In JSX, <{new}> would be an HTML element.", "Begin the name with a capital.")
            is_kept = script is not self._home and self._origins.codebase.is_kept(script.path, self._name)
            if is_kept or would_clash(script, first, scope, new):
                if first == self._definition:
                    raise OperationError(f"{script.path} already uses the name {new}.", "Choose another name.")
                yield first

    def _uses_in(self, script: Script) -> Iterator[Use]:
        for node in keys_in(script, self._name):
            certain = self._verdict(script, node)
            if certain and scopes.is_variable(node):
                is_key_too = node.type == SHORTHANDS[0] and self._is_export_key(node)
                is_key_too |= node.type == SHORTHANDS[1] and self._origins.offered(node) == self._definition
                yield variable_use(script, node, self._new, is_key_too=is_key_too)
            elif certain is not None:
                yield _joined(Use(script, *node.byte_range, _role_of(node), certain), self._new)
        is_bound = any(self._origins.of(node) == self._definition for node in script.top(self._name))
        is_closed = is_bound and script.path.endswith(".vue") and not sees_script(script)  # it only sees keys
        for use in in_template(script, self._name, self._new) if not is_closed else ():
            if is_bound or (not script.top(self._name) and script.after(use.end).startswith("(")):
                yield replace(use, certain=is_bound and use.certain)
        for start, end in script.find(self._name):
            if is_comment(node := script.node_at(start, end)) and self._is_documented(script, node, start):
                yield Use(script, start, end, "prose")

    def _is_documented(self, script: Script, comment: Node, start: int) -> bool:
        before = script.before(start)
        if loaded := re.search(r"""import\(["'](.+)["']\)\.$""", before):
            path = self._origins.resolve(script.path, loaded[1])
            return is_script(path) and self._origins.export(self._origins.script(path), self._name) == self._definition
        binding = _IN_JSDOC.search(before) and script.binding(comment, self._name)
        return bool(binding and self._origins.of(binding) == self._definition)

    def _verdict(self, script: Script, node: Node) -> bool | None:
        """True if the node surely refers to the definition, False if it may, and None if it does not."""
        origins = self._origins
        if may_import(origins, node, self._home.path, self._name):
            return False
        if origin := origins.of(node):
            return origin == self._definition or self._is_restated(origin) or None
        if scopes.is_variable(node):  # the scripts of a page, and ambient types, share their names
            return not (self._home.is_esm or self._home.is_commonjs or is_built(script.path)) or None
        if self._is_export_key(node):
            return True
        if origins.is_sibling(node) and origins.export(script, self._name) == self._definition:
            return False
        objects = named_object(self._types, node) if node.type == "string_fragment" else None
        if objects is None and not (scopes.receiver_of(node) or scopes.pattern_of(node)):
            return None
        objects = self._types.holder(node) if objects is None else objects
        if found := self._types.members(objects, self._name):
            return self._definition in found or None
        offering = (user for user in self._scripts if origins.export(user, self._name) == self._definition)
        if objects & FOREIGN or is_built(script.path) or not any(map(origins.escapes, offering)):
            return None
        if objects and all(value.kind in ("list", "record") for value in objects):
            return None
        rivals = (node for node in self._types.namesakes(self._name) if origins.of(node) != self._definition)
        return not is_platform_member(self._name) and not any(rivals)

    def _is_restated(self, origin: Node) -> bool:
        script = self._origins.script_of(origin)
        return script in self._twins and origin in (*script.top(self._name), script.exports.get(self._name))

    def _is_export_key(self, key: Node) -> bool:
        """Whether it is a key of `module.exports`, or of the object that a mock returns for the module."""
        braces = parent_of(parent_of(key) if is_field(key, "key", "name") else key)
        if braces.type != "object" or scopes.is_exports_object(braces):
            return braces.type == "object" and self._origins.of(key) == self._definition
        factory = around(braces, *scopes.FUNCTIONS)
        string = factory and scopes.mocked_by(parent_of(parent_of(factory)))
        path = self._origins.path_of(string) if string and parent_of(braces).type != "pair" else ""
        return is_script(path) and self._origins.export(self._origins.script(path), self._name) == self._definition


def would_clash(script: Script, declaration: Node, scope: Node, new: str) -> bool:
    """Whether a variable would hide another, or be hidden, under the new name."""
    inside = [node for node in script.names(new) if scopes.is_variable(node) and scope in ancestors(node)]
    bindings = {script.binding(node) for node in inside}
    homes = {binding and scopes.scope_of(binding) for binding in bindings}
    inner = {home for home in homes if home and scope in ancestors(home) and home != child(scope, "body")}
    return bool(homes - inner) or any(inner.intersection(ancestors(node)) for node in script.references(declaration))


def variable_use(script: Script, node: Node, new: str, *, is_key_too: bool = False) -> Use:
    """The key of `{ total }` stays, and `{ net: total }` becomes `{ net }`."""
    use, old = Use(script, *node.byte_range, _role_of(node)), text_of(node)
    if node.type in SHORTHANDS:
        return use if is_key_too else replace(use, form=f"{old}: {{}}")
    entry = parent_of(node)
    if entry.type == "assignment_pattern" and is_field(node, "left"):
        entry = parent_of(entry)
    if new and field(entry, "key") == new and _is_fit_for_shorthand(script, entry):
        return replace(use, start=entry.start_byte)
    return _joined(use, new)


def _joined(use: Use, new: str) -> Use:
    """`total as net` becomes `net`."""
    entry = parent_of(use.node)
    names = {field(entry, "name"), field(entry, "alias")}
    is_joined = entry.type.endswith("_specifier") and names == {text_of(use.node), new}
    return replace(use, start=parts(entry)[0].start_byte, end=entry.end_byte) if new and is_joined else use


def _is_fit_for_shorthand(script: Script, pair: Node) -> bool:
    """Whether to write `{ net }` for `{ net: net }`, judging by its neighbours or else by the file."""
    if not re.fullmatch(r"[\w$]+: \S.*", text_of(pair), re.DOTALL):
        return False
    for nodes in (parts(parent_of(pair)), list(descendants(script.root))):
        is_short = any(node.type in SHORTHANDS for node in nodes)
        if is_short or any(node.type == "pair" and field(node, "key") == field(node, "value") for node in nodes):
            return is_short
    return script.is_esm or not re.search(r"^\s*var\s", script.text, re.MULTILINE)


def _member_uses(types: Types, member: Member, new: str) -> list[Use]:
    origins, word, uses = types.origins, member.word, list[Use]()
    if new:
        _check_member(types, member, new)
    variables = set(member.variables())
    for key in member.family:
        label = child(child(parent_of(scopes.access_of(key)), "right", "value"), "name")
        if label and text_of(label) == word and scopes.scope_of(label):  # `Cart.prototype.add = function add() {}`
            variables |= {label, *origins.script_of(label).references(label)}
    for node, certain in member.places.items():
        script, entry = origins.script_of(node), parent_of(node)
        use = Use(script, *node.byte_range, "definition" if node in member.family else _role_of(node), certain)
        value = child(entry, "value") if is_field(node, "key") else None
        value = child(value, "left") if value and value.type == "assignment_pattern" else value
        if node.type in SHORTHANDS and node not in variables:
            use = replace(use, role="code", form=f"{{}}: {word}")
        elif certain and value and text_of(value) == new and _is_fit_for_shorthand(script, entry):
            use = replace(use, end=value.end_byte)
        uses.append(use)
    uses += [variable_use(origins.script_of(node), node, new) for node in variables.difference(member.places)]
    for script in origins.holding(word):
        accesses = (use for use in in_template(script, word) if script.before(use.start).endswith("."))
        uses += [replace(use, certain=False) for use in accesses]
    return uses


def _check_member(types: Types, member: Member, new: str) -> None:
    word, owners = member.word, member.owners()
    if word in PROTOCOL_MEMBERS:
        raise OperationError(f"JavaScript itself calls {word} by that name.", "Keep it, and add a method beside it.")
    if taken := types.members(owners, new):
        raise OperationError(f"{types.origins.script_of(taken[0]).path} already has a {new}.", "Choose another name.")
    is_marked = all(scopes.has_token(parent_of(node), "override_modifier") for node in member.family)
    is_marked |= any(not sure and text_of(scopes.receiver_of(node)) == "super" for node, sure in member.places.items())
    if FOREIGN.intersection(owners) and (is_marked or word in ("render", "message", "name")):
        raise OperationError(f"{word} overrides a member from outside the project.", "Keep its name.")
    for node in member.family:
        script, scope = types.origins.script_of(node), scopes.scope_of(node)
        if scope and would_clash(script, node, scope, new):
            raise OperationError(f"{script.path} already uses the name {new}.", "Choose another name.")


def _mentions(script: Script, subject: Subject, known: Iterable[Use], *, is_user: bool) -> list[Use]:
    """The uses in comments and strings. A string is never edited on a guess, since the program may compare it."""
    spans: list[tuple[int, int, Setting]] = []
    strings: list[Use] = []
    taken = {use.start for use in known}
    for start, end in (span for span in script.find(subject.word) if span[0] not in taken):
        node = script.node_at(start, end)
        call = parent_of(parent_of(parent_of(node)))
        if is_comment(node):
            if not re.search(r"@(?:param|arg)\s+(?:\{.*\}\s*)?\[?$", script.before(start)):
                spans.append((start, end, "prose"))
        elif node.type == "string_fragment" and _TITLED.fullmatch(field(call, "function")):
            if is_user:
                spans.append((start, end, "prose"))
        elif node.type == "string_fragment" and _may_be_looked_up(node, subject):
            strings += subject.uses_in(script, [(start, end, "string")], is_user=is_user)
    comments = subject.uses_in(script, spans, is_user=is_user)
    return [*(use for use in comments if use.certain), *(replace(use, certain=False) for use in strings)]


def _may_be_looked_up(string: Node, subject: Subject) -> bool:
    """A string can name a member or a class, but not a variable."""
    is_class = any(found.kind == "class" for found in subject.codebase.outline(subject.path).find(subject.name))
    return text_of(string) == last_part(subject.name) and (is_class or bool(owner_of(subject.name)))


def _is_plain_import(node: Node) -> bool:
    """Whether it imports a name without an alias."""
    is_plain = parent_of(node).type == "import_specifier" and not field(parent_of(node), "alias")
    return is_plain or node.type == SHORTHANDS[1]


def _role_of(node: Node) -> Role:
    outer = parent_of(node)
    if node.type == "string_fragment":
        return "string"
    statement = parent_of(scopes.access_of(node))
    is_assigned = (
        field(child(statement, "left") or node, "object") in scopes.EXPORTS
        and statement.type == "assignment_expression"
    )
    is_entry = scopes.is_exports_object(parent_of(outer) if outer.type in ("pair", "method_definition") else outer)
    if outer.type == "export_specifier" or is_entry or is_assigned:
        return "export"
    if outer.type in ("import_specifier", "import_clause") or node.type == SHORTHANDS[1]:
        return "import"
    return "definition" if scopes.scope_of(node) else "code"
