"""Questions about a node of Python's syntax tree that need no knowledge of scopes or of other files."""

import builtins
import keyword
import re

from tree_sitter import Node

from residents.refactoring.source import Source, ancestors, contains, is_field, parent_of, parts
from residents.syntax.languages.grammar import field, text_of

FUNCTIONS = ("function_definition", "lambda")
_PATTERNS = ("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "tuple", "list", "list_splat")
_ASSIGNMENTS = ("assignment", "augmented_assignment", "for_statement", "for_in_clause")
PARAMETERS = ("parameters", "lambda_parameters")
_SPLATS = ("list_splat_pattern", "dictionary_splat_pattern")
_GENERIC = re.compile(
    r"(?:\w+\.)?(?:Optional|Union|Callable|Iterable|Iterator|Sequence|Mapping|Type|List|Dict|Tuple|Set)"
)


def is_attribute(node: Node) -> bool:
    return parent_of(node).type == "attribute" and is_field(node, "attribute")


def is_assigned(node: Node) -> bool:
    while parent_of(node).type in _PATTERNS:
        node = parent_of(node)
    kind = parent_of(node).type
    return kind == "as_pattern_target" or (kind in _ASSIGNMENTS and is_field(node, "left"))


def parameter_of(node: Node) -> Node | None:
    """The whole parameter, if this identifier is the name of one."""
    if parent_of(node).type in _SPLATS:
        node = parent_of(node)
    outer = parent_of(node)
    if outer.type in ("typed_parameter", "default_parameter", "typed_default_parameter") and outer.child(0) == node:
        node = outer
    return node if parent_of(node).type in PARAMETERS else None


def statement_of(node: Node) -> Node:
    """The statement that holds a node, with its decorators."""
    while parent_of(node).type not in ("module", "block") and node.parent:
        node = parent_of(node)
    return node


def definition_in(statement: Node) -> Node:
    return statement.child_by_field_name("definition") or statement


def stands_alone(source: Source, binding: Node) -> bool:
    """Its statement only defines or assigns this name, and has its lines to itself."""
    outer, statement = parent_of(binding), statement_of(binding)
    is_assigned_alone = (
        outer.type == "assignment" and parent_of(outer) == statement and outer.children[-1].type != "assignment"
    )
    is_shared = source.before(statement.start_byte).strip() or re.match(
        r"\s*;\s*[^\s#]", source.after(statement.end_byte)
    )
    return (is_assigned_alone or outer.type.endswith("_definition")) and not is_shared


def first_part(expression: Node) -> Node:
    while expression.type == "attribute":
        expression = expression.children[0]
    return expression


def call_of(node: Node) -> Node | None:
    """The call of which this name is the function."""
    node = parent_of(node) if is_attribute(node) else node
    return parent_of(node) if parent_of(node).type == "call" and is_field(node, "function") else None


def arguments_of(call: Node) -> list[Node]:
    brackets = call.children[-1]
    return [brackets] if brackets.type == "generator_expression" else parts(brackets)


def subclass_at(node: Node) -> Node | None:
    """The class among whose bases this name stands."""
    node = parent_of(node) if is_attribute(node) else node
    node = parent_of(node) if parent_of(node).type == "subscript" and is_field(node, "value") else node
    subclass = parent_of(parent_of(node))
    return subclass if subclass.type == "class_definition" and is_field(parent_of(node), "superclasses") else None


def takes_a_name(string: Node) -> bool:
    """Whether a string names a member of the argument before it, as in `getattr(cart, "total")`."""
    function = field(parent_of(parent_of(string)), "function")
    is_lookup = re.search(r"(?:^|\.)(?:(?:get|set|has|del)attr|object|spy)$", function) is not None
    return is_lookup and parts(parent_of(string))[1:2] == [string]


def decorators_of(definition: Node) -> list[str]:
    return [text_of(part)[1:].strip() for part in parts(parent_of(definition)) if part.type == "decorator"]


def is_property(definition: Node) -> bool:
    return any(name.endswith(("property", ".setter", ".deleter")) for name in decorators_of(definition))


def is_fixture(function: Node) -> bool:
    return any(re.match(r"(?:\w+\.)?fixture\b(?!.*\bname=)", name) for name in decorators_of(function))


def takes_fixtures(function: Node) -> bool:
    return field(function, "name").startswith("test") or is_fixture(function)


def is_docstring(statement: Node) -> bool:
    return statement.type == "expression_statement" and statement.children[0].type == "string"


def docstring_of(definition: Node) -> Node | None:
    return next(filter(is_docstring, parts(definition.child_by_field_name("body"))[:1]), None)


def string_value(node: Node | None) -> str | None:
    inner = parts(node) if node and node.type == "string" else []
    return text_of(inner[1]) if len(inner) == 3 and inner[1].type == "string_content" else None


def is_export(string: Node) -> bool:
    return text_of(statement_of(string)).startswith("__all__")


def formatted_globals(string: Node) -> list[str]:
    """The variables of the module that it names, as in `"{a}".format(**globals())`."""
    is_filled = string.type == "string" and re.search(
        r"\*\*globals\(\)|format_map\(globals", text_of(statement_of(string))
    )
    return re.findall(r"(?<!\{)\{([^\W\d]\w*)", text_of(string)) if is_filled else []


def is_annotation(string: Node) -> bool:
    """Whether a string is a type in quotes."""
    around = list(ancestors(string))
    if any(re.match(r"(?:\w+\.)?(?:Literal|Annotated)\[", text_of(outer)) for outer in around[:3]):
        return False
    call = next((outer for outer in around[:3] if outer.type == "call"), None)
    function = field(call, "function").rpartition(".")[2] if call else ""
    if call and function in ("cast", "TypeVar", "ForwardRef", "NewType"):
        return (arguments_of(call)[:1] == [string]) == (function in ("cast", "ForwardRef"))
    is_generic = around and around[0].type == "subscript" and _GENERIC.fullmatch(field(around[0], "value"))
    return bool(is_generic) or any(outer.type == "type" for outer in around)


def annotation_around(node: Node) -> Node | None:
    return next((outer for outer in reversed(list(ancestors(node))) if outer.type == "type"), None)


def postpones_annotations(source: Source) -> bool:
    return re.search(r"(?m)^from __future__ import .*\bannotations", source.text) is not None


def reads_annotations(source: Source) -> bool:
    """Whether the file uses a library that evaluates annotations, even in quotes."""
    return re.search(r"\b(?:pydantic|fastapi|typer|get_type_hints|singledispatch)\b", source.text) is not None


def quoted(annotation: Node) -> str:
    text = " ".join(text_of(annotation).split())
    return '"' + re.sub("[\"']", "'" if "Literal[" in text or "Annotated[" in text else "", text) + '"'


def is_in_a_body(node: Node) -> bool:
    """Whether it is in the body of a function, and so does not run when the module is imported."""
    bodies = (outer.child_by_field_name("body") for outer in ancestors(node) if outer.type in FUNCTIONS)
    return any(contains(body, node) for body in bodies)


def is_for_types(node: Node) -> bool:
    """Whether it stands under `if TYPE_CHECKING`."""
    guards = (outer for outer in ancestors(node) if re.fullmatch(r"(?:\w+\.)?TYPE_CHECKING", field(outer, "condition")))
    return any(contains(guard.child_by_field_name("consequence"), node) for guard in guards)


def is_main_block(node: Node) -> bool:
    return "__main__" in field(node, "condition")


def is_in_main_block(node: Node) -> bool:
    return any(map(is_main_block, ancestors(node)))


def is_evaluated_at_once(source: Source, node: Node) -> bool:
    """Whether it is evaluated while the module is imported."""
    is_postponed = (node.type == "string" and is_annotation(node)) or (
        annotation_around(node) and postpones_annotations(source)
    )
    return not (is_postponed or is_in_a_body(node) or is_for_types(node))


def is_free_word(name: str) -> bool:
    return not keyword.iskeyword(name) and not hasattr(builtins, name)
