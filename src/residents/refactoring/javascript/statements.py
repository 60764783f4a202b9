"""The statements at the top of a file: what each defines, and what it needs."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.editor import ScriptEditor
from residents.refactoring.javascript.imports import is_import, lines_of
from residents.refactoring.javascript.scopes import Script, child
from residents.refactoring.prose import stem_of
from residents.refactoring.source import Splice, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, text_of

_FILL_ARGUMENT = ("assign", "defineProperty", "defineProperties", "setPrototypeOf", "inherits", "freeze")
_FILL_RECEIVER = ("set", "add", "push")


def defined_by(script: Script, statement: Node) -> list[str]:
    """The names that a statement declares, or adds members to as `Cart.prototype.add = ...` does."""
    if is_import(statement):
        return []
    if declared := scopes.declared_in(statement):
        return [text_of(node) for node in declared]
    names = map(text_of, _filled(statement)) if statement.type.startswith(("expression_", "for_")) else ()
    own = ((name, top_statement(node)) for name in dict.fromkeys(names) for node in script.top(name)[:1])
    return [name for name, home in own if not is_import(home) and scopes.declared_in(home)]


def _filled(node: Node) -> Iterator[Node]:
    """The variables to which code adds members or items when it runs."""
    name, target = scopes.callee_name(node), child(child(node, "left"), "object")
    if name in _FILL_ARGUMENT:
        target = next(iter(scopes.arguments_of(node)), None)
    elif name in _FILL_RECEIVER:
        target = child(child(node, "function"), "object")
    elif node.type != "assignment_expression":
        target = None
    while inside := child(target, "object"):
        target = inside
    if target:
        yield target
    elif node.type not in scopes.FUNCTIONS or scopes.callee_name(parent_of(parent_of(node))) == "forEach":
        yield from (variable for part in parts(node) for variable in _filled(part))


def statements_of(script: Script, name: str) -> list[Node]:
    return [statement for statement in parts(script.root) if name in defined_by(script, statement)]


def is_only_type(script: Script, name: str) -> bool:
    return bool(script.top(name)) and all(parent_of(node).type in scopes.TYPES for node in script.top(name))


def is_hoisted(script: Script, name: str) -> bool:
    kinds = (*scopes.FUNCTION_DECLARATIONS, *scopes.TYPES)
    is_declared = all(parent_of(node).type in kinds for node in script.top(name))
    return is_declared and all(scopes.declared_in(statement) for statement in statements_of(script, name))


def exported_variable(script: Script, node: Node) -> Node | None:
    """The variable that a name of `Script.exports` stands for, where it is written."""
    outer = parent_of(scopes.access_of(node))
    value = (child(outer, "name") if outer.type == "export_specifier" else None) or node
    if not scopes.is_variable(value) and outer.type in ("assignment_expression", "pair"):
        value = scopes.assigned(parts(outer)[-1])
    return value if scopes.is_variable(value) and script.binding(value) in script.top(text_of(value)) else None


def local_exports(script: Script) -> dict[str, tuple[str, Node]]:
    """For each name that it exports from a variable: that variable's name, and the node that exports it."""
    found = ((name, exported_variable(script, node), node) for name, node in script.exports.items())
    return {name: (text_of(variable), node) for name, variable, node in found if variable}


def variable_for(path: str) -> str:
    """`parseLink` for `parse-link.js`."""
    first, *others = re.findall(r"[A-Za-z][A-Za-z0-9]*", stem_of(path)) or ["module"]
    return first + "".join(word[0].upper() + word[1:] for word in others)


def separate(editor: ScriptEditor, name: str) -> None:
    """Gives a definition a statement of its own, which declares it."""
    script = editor.script
    if not (declarations := script.top(name)):
        _declare_export(editor, name)
        return
    declarator = parent_of(declarations[0])
    if declarator.type != "variable_declarator" or len(declarators := parts(parent_of(declarator))) == 1:
        return
    opening = script.between(top_statement(declarator).start_byte, declarators[0].start_byte)
    place = declarators.index(declarator)
    gaps = zip(declarators[max(place - 1, 0) : place + 1], declarators[max(place, 1) : place + 2], strict=False)
    for before, after in reversed(list(gaps)):
        comments = script.between(before.end_byte, after.start_byte).replace(",", "", 1).rstrip()
        editor.apply([Splice(before.end_byte, after.start_byte, f"{editor.end}{comments}\n{opening}")])


def _declare_export(editor: ScriptEditor, name: str) -> None:
    """`exports.total = function () {}` becomes `function total() {}` and `exports.total = total`."""
    script = editor.script
    default = script.exports.get("default")
    is_default = name == "default" or field(default or script.root, "name") == name
    if not (node := default if is_default else script.exports.get(name)):
        return
    local = name if name != "default" else variable_for(script.path)
    local += "Default" * (name == "default" and not script.is_free(local))
    entry = parent_of(scopes.access_of(node))
    value = node if is_default else entry if entry.type == "method_definition" else scopes.assigned(parts(entry)[-1])
    statement, indent = top_statement(node), script.indent(value.start_byte)
    text = text_of(value).replace(f"\n{indent}", "\n")
    brackets = child(value, "type_parameters", "parameters")
    if brackets and value.type != "arrow_function" and field(value, "name") in ("", local):
        kind = f"{'async ' * scopes.has_token(value, 'async')}function{'*' * scopes.has_token(value, '*')}"
        space = " " * script.before(brackets.start_byte).endswith(" ") * (not editor.end)
        text = f"{kind} {local}{space}{text[len(script.between(value.start_byte, brackets.start_byte)) :]}"
    elif value.type != "class" or field(value, "name") != local:
        text = f"{editor.keyword} {local} = {text}{editor.end}"
    start = lines_of(script, statement)[0] if parent_of(entry).type == "object" else statement.start_byte
    is_short = parent_of(entry).type == "object" and editor.keyword != "var"
    used = Splice.of(entry, local) if is_short else Splice.of(value, f"{name}: " * (value == entry) + local)
    inside = [scopes.access_of(key) for key in script.names(name) if text_of(scopes.receiver_of(key)) in scopes.EXPORTS]
    reads = [Splice.of(access, local) for access in inside if not scopes.is_written(access)]
    editor.apply([Splice(start, start, f"{text}\n\n"), used, *reads])


def unexported(statement: Node) -> list[Splice]:
    """Takes the `export` off a declaration."""
    declaration = child(statement, "declaration")
    keyword = next((part for part in statement.children if part.type == "export"), None)
    return [Splice(keyword.start_byte, declaration.start_byte)] if keyword and declaration else []
