"""Statements that belong with a Python definition, though it does not name them: its mutations and its fixtures."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from residents.refactoring.python import scopes, syntax
from residents.refactoring.python.scopes import PythonSource
from residents.refactoring.source import descendants, is_field, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, text_of

_CHANGES = re.compile(r"(?:add|append|extend|insert|update|set|register|remove|discard|pop|clear|sort|reverse)")


def mutations(source: PythonSource, name: str) -> dict[Node, bool]:
    """The top statements that may change what a name holds, and for each whether it surely does that and no more."""
    changes: dict[Node, dict[Node, bool]] = {}
    for node in source.variables(name, source.root):
        runs_on_import = not syntax.is_in_main_block(node) and not syntax.is_in_a_body(node)
        if runs_on_import and (is_sure := _changes(source, node)) is not None:
            changes.setdefault(top_statement(node), {})[syntax.statement_of(node)] = is_sure
    return {top: all(inner.get(step) for step in _steps(top)) for top, inner in changes.items()}


def _changes(source: PythonSource, name: Node) -> bool | None:
    """Whether this use changes the value. None where it is only read, and False for a call that may do anything."""
    node = name
    while parent_of(node).type in ("attribute", "subscript", "call") and parent_of(node).children[0] == node:
        node = parent_of(node)
    outer = parent_of(node)
    if node == name:
        is_set = field(parent_of(outer), "function") == "setattr" and parts(outer)[0] == name
        return True if is_set else False if _is_registered_elsewhere(source, name) else None
    if syntax.is_assigned(node) or outer.type == "delete_statement":
        return True
    function = node.children[0] if node.type == "call" else node
    if function.type != "attribute" or outer.type not in ("decorator", "expression_statement"):
        return None
    return _CHANGES.match(field(function, "attribute")) is not None


def _is_registered_elsewhere(source: PythonSource, name: Node) -> bool:
    """Whether it is stored in something imported, as in `atexit.register(name)` and `TABLE["key"] = name`."""
    action = syntax.statement_of(name).children[0]
    is_stored = action.type == "assignment" and action.children[-1] == name
    is_given = action.type == "call" and name in syntax.arguments_of(action)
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
    definitions = {top: syntax.definition_in(top) for top in parts(source.root) if top.type == "decorated_definition"}
    return {field(definition, "name"): top for top, definition in definitions.items() if syntax.is_fixture(definition)}


def requests(statement: Node) -> Iterator[str]:
    """The names of the fixtures that its tests and fixtures ask for."""
    for node in descendants(statement):
        if node.type == "identifier" and syntax.parameter_of(node) and syntax.takes_fixtures(scopes.scope_of(node)):
            yield text_of(node)
        elif node.type == "call" and field(node, "function").endswith(("usefixtures", "getfixturevalue")):
            yield from filter(None, map(syntax.string_value, syntax.arguments_of(node)))


def applies_to_every_test(statement: Node) -> bool:
    definition = syntax.definition_in(statement)
    is_hook = re.fullmatch(r"(?:setup|teardown)_?(?:module|function)", field(definition, "name").lower())
    is_automatic = definition != statement and any("autouse=True" in text for text in syntax.decorators_of(definition))
    return bool(is_hook or is_automatic) or text_of(statement).startswith("pytestmark")
