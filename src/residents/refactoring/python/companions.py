"""Statements that belong with a Python definition, though it does not name them: its fillers and its fixtures."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from residents.refactoring.python import scopes
from residents.refactoring.python.scopes import PythonSource
from residents.refactoring.source import ancestors, descendants, is_field, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, text_of

_CHANGES = re.compile(r"(?:add|append|extend|insert|update|set|register|remove|discard|pop|clear|sort|reverse)")


def fillers(source: PythonSource, name: str) -> dict[Node, bool]:
    """The top statements that may change what a name holds, and for each whether it surely does that and no more."""
    changes: dict[Node, dict[Node, bool]] = {}
    for node in source.variables(name, source.root):
        is_script = any("__main__" in field(outer, "condition") for outer in ancestors(node))
        if not is_script and not scopes.is_in_a_body(node) and (is_sure := _changes(source, node)) is not None:
            changes.setdefault(top_statement(node), {})[scopes.statement_of(node)] = is_sure
    return {top: all(inner.get(step) for step in _steps(top)) for top, inner in changes.items()}


def _changes(source: PythonSource, name: Node) -> bool | None:
    """None where it is only read. False for a call or a decorator that may do anything."""
    node = name
    while parent_of(node).type in ("attribute", "subscript", "call") and parent_of(node).children[0] == node:
        node = parent_of(node)
    outer = parent_of(node)
    if node == name:
        is_set = field(parent_of(outer), "function") == "setattr" and parts(outer)[0] == name
        return True if is_set else False if _is_registered_elsewhere(source, name) else None
    if scopes.is_assigned(node) or outer.type == "delete_statement":
        return True
    function = node.children[0] if node.type == "call" else node
    if function.type != "attribute" or outer.type not in ("decorator", "expression_statement"):
        return None
    return _CHANGES.match(field(function, "attribute")) is not None


def _is_registered_elsewhere(source: PythonSource, name: Node) -> bool:
    """With something that is imported, as in `atexit.register(name)` and `TABLE["key"] = name`."""
    action = scopes.statement_of(name).children[0]
    is_stored = action.type == "assignment" and action.children[-1] == name
    is_given = action.type == "call" and name in scopes.arguments_of(action)
    if not is_stored and not (is_given and _CHANGES.match(field(action.children[0], "attribute"))):
        return False
    holder = next(node for node in descendants(action) if node.type == "identifier")
    return any(map(scopes.import_around, source.bindings(source.root, text_of(holder))))


def _steps(statement: Node) -> Iterator[Node]:
    """The plain statements in a loop or a condition."""
    if statement.type in ("for_statement", "if_statement", "elif_clause", "else_clause", "block"):
        for part in parts(statement):
            if statement.type == "block" or is_field(part, "body", "consequence", "alternative"):
                yield from _steps(part)
    else:
        yield statement


def is_nameless(node: Node) -> bool:
    """The name in `def _`, which is only there for its decorator."""
    return text_of(node) == "_" and parent_of(node).type == "function_definition"


def fixtures(source: PythonSource) -> dict[str, Node]:
    definitions = {top: scopes.definition_in(top) for top in parts(source.root) if top.type == "decorated_definition"}
    return {field(definition, "name"): top for top, definition in definitions.items() if scopes.is_fixture(definition)}


def requests(statement: Node) -> Iterator[str]:
    """The names of the fixtures that its tests and fixtures ask for."""
    for node in descendants(statement):
        if node.type == "identifier" and scopes.parameter_of(node) and scopes.takes_fixtures(scopes.scope_of(node)):
            yield text_of(node)
        elif node.type == "call" and field(node, "function").endswith(("usefixtures", "getfixturevalue")):
            yield from filter(None, map(scopes.string_value, scopes.arguments_of(node)))


def applies_to_every_test(statement: Node) -> bool:
    definition = scopes.definition_in(statement)
    is_hook = re.fullmatch(r"(?:setup|teardown)_?(?:module|function)", field(definition, "name").lower())
    is_automatic = definition != statement and any("autouse=True" in text for text in scopes.decorators_of(definition))
    return bool(is_hook or is_automatic) or text_of(statement).startswith("pytestmark")
