"""Whether running an expression may change anything but its own result."""

from tree_sitter import Node

from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.scopes import CLASSES, FUNCTIONS, child
from residents.refactoring.javascript.values import Types
from residents.refactoring.source import contains, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

_WRITES = ("assignment_expression", "augmented_assignment_expression", "update_expression")
_DEEPEST = 6  # calls within calls
# The platform's functions and methods that only give a result.
_PURE = frozenset(
    "Array BigInt Boolean Date Error Map Number Object RangeError RegExp Set String Symbol TypeError URL Uint8Array "  # noqa: SIM905
    "WeakMap WeakSet at bind charAt charCodeAt codePointAt concat create decodeURIComponent encodeURIComponent "
    "endsWith entries every filter find findIndex flat flatMap freeze from fromCharCode fromCodePoint fromEntries get "
    "has hasOwn includes indexOf isArray isNaN join keys lastIndexOf map match padEnd padStart parse parseFloat "
    "parseInt reduce repeat replace replaceAll require slice some split startsWith stringify substring test toFixed "
    "toLowerCase toString toUpperCase trim values".split()
)


def has_effect(types: Types, node: Node, within: tuple[Node, ...] = ()) -> bool:
    """An unknown call counts as an effect. `within` holds the functions whose bodies are being examined."""
    if node.type in (*FUNCTIONS, *CLASSES):
        return False
    is_write = node.type in _WRITES or field(node, "operator") == "delete"
    if node.type == "yield_expression" or (is_write and not _is_local(types, parts(node)[0], within)):
        return True
    if node.type in ("call_expression", "new_expression") and _call_has_effect(types, node, within):
        return True
    return any(has_effect(types, part, within) for part in parts(node))


def _call_has_effect(types: Types, call: Node, within: tuple[Node, ...]) -> bool:
    callee = child(call, "function", "constructor")
    values, receiver = types.of(callee), child(callee, "object")
    functions = list(types.signatures(values))
    if not functions:
        is_class = any(value.node and value.node.type in CLASSES for value in values)
        is_pure = is_class or scopes.callee_name(call) in _PURE or text_of(receiver) == "Math"
        if not (is_pure or (receiver and _is_local(types, receiver, within))):
            return True
        functions = [argument for argument in scopes.arguments_of(call) if argument.type in FUNCTIONS]
    bodies = {function: child(function, "body") for function in functions if function not in within}
    return any(
        not body or len(within) == _DEEPEST or has_effect(types, body, (*within, function))
        for function, body in bodies.items()
    )


def _is_local(types: Types, target: Node, within: tuple[Node, ...]) -> bool:
    """Whether `target` belongs to the function being examined, so that its caller cannot see a change to it."""
    variable = target
    while inside := child(variable, "object"):
        variable = inside
    if not within or variable.type == "this":
        return bool(within) and field(within[-1], "name") == "constructor"
    binding = types.origins.script_of(variable).binding(variable) if scopes.is_variable(variable) else None
    if not binding or not contains(within[-1], binding):
        return False
    is_assigned = variable == target and scopes.is_written(target)
    return is_assigned or (scopes.scope_of(binding) != within[-1] and not _is_alias(binding))


def _is_alias(variable: Node) -> bool:
    value = child(parent_of(variable), "value")
    return not value or value.type in ("identifier", "this", "member_expression", "subscript_expression")
