"""Python, and notebooks as their cells."""

import ast
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from residents.syntax.languages.grammar import Grammar, enclosed, field, last_line_of, line_of, one_line, text_of
from residents.syntax.languages.language import Language, SyntaxCheck
from residents.syntax.languages.python_modules import PythonModules
from residents.syntax.languages.python_recovery import recovered, takes_self
from residents.syntax.symbols import Definition, Import, ImportedName, Outline, Reference, SyntaxProblem, last_part

_GRAMMAR = Grammar("python")
_CALLING_DECORATORS = {
    "property": "@property ",
    "cached_property": "@property ",
    "staticmethod": "@staticmethod ",
    "classmethod": "@classmethod ",
}
_RECORD_MAKERS = {"dataclass", "define", "frozen", "NamedTuple", "TypedDict", "BaseModel"}
_MAGIC = re.compile(r"^([ \t]*)(?:(?:\w+ *= *)?(?:%[a-z]|![^=\n]).*|[\w.]+\?\??|\?.*)$", re.MULTILINE)


def _outline(path: str, text: str) -> Outline:
    root = _GRAMMAR.parse(_without_magics(text) if path.endswith(".ipynb") else text)
    found = _GRAMMAR.captures("outline", root)
    definitions: list[Definition] = []
    imports: list[Import] = []
    declared: set[str] = set()
    for node, scopes in enclosed(found["scope"] + found["assignment"] + found["import"], found["scope"]):
        if "import" in node.type:
            imports += _imports(node, top_level=not scopes)
        elif all(scope.type == "class_definition" for scope in scopes):
            prefix = "".join(f"{field(scope, 'name')}." for scope in scopes)
            definitions += [_callable(node, prefix)] if node.type.endswith("definition") else variables_of(node, prefix)
            if field(node, "left") == "__all__":
                declared.update(re.findall(r"\w+", field(node, "right")))
    if root.has_error:
        definitions = recovered(text, definitions)
    return Outline(tuple(definitions), tuple(imports), frozenset(_reexports(path, imports, declared, found["import"])))


def _callable(node: Node, prefix: str) -> Definition:
    name = field(node, "name")
    whole = _with_decorators(node)
    colon = next((child for child in node.children if child.type == ":"), node)
    signature = one_line(child for child in node.children if child.end_byte <= colon.start_byte)
    first = next(iter(_statements(node)), None)
    is_docstring = first is not None and first.type == "string"
    body = last_line_of(first if first and is_docstring else colon) + 1
    lines = line_of(whole), last_line_of(node), line_of(node), body
    if node.type == "function_definition":
        manner = "".join(_CALLING_DECORATORS.get(decorator, "") for decorator in _decorators(node))
        is_constructor = bool(prefix) and name == "__init__"
        roles = is_constructor, takes_self(signature)
        return Definition(prefix + name, "function", *lines, signature, manner + signature, (), *roles)
    listed = node.child_by_field_name("superclasses")
    written = [one_line([base]) for base in listed.named_children] if listed else []
    bases = tuple(base.partition("[")[0] for base in written if base and "=" not in base)
    return Definition(prefix + name, "class", *lines, signature, f"{name}({_construction(node, bases)})", bases)


def _construction(node: Node, bases: Sequence[str]) -> str:
    """The parameters that a class is called with: those of `__init__`, or its fields."""
    members = _statements(node)
    for member in reversed(members):
        if field(member, "name") == "__init__" and (parameters := member.child_by_field_name("parameters")):
            return ", ".join(
                [one_line([parameter]) for parameter in parameters.named_children if not parameter.is_extra][1:]
            )
    if _RECORD_MAKERS.isdisjoint([*_decorators(node), *map(last_part, bases)]):
        return ""
    typed = (member for member in members if member.type == "assignment" and field(member, "type"))
    return ", ".join(one_line([member]) for member in typed if "ClassVar" not in field(member, "type"))


def _statements(node: Node) -> list[Node]:
    """Those of a body, each without its wrapper."""
    body = node.child_by_field_name("body")
    wrappers = ("expression_statement", "decorated_definition")
    statements = [child for child in body.named_children if not child.is_extra] if body else []
    return [
        statement.named_children[-1] if statement.type in wrappers and statement.named_children else statement
        for statement in statements
    ]


def _with_decorators(node: Node) -> Node:
    parent = node.parent
    return parent if parent and parent.type == "decorated_definition" else node


def _decorators(node: Node) -> list[str]:
    written = (one_line(child.children[1:]) for child in _with_decorators(node).children if child.type == "decorator")
    return [last_part(decorator.partition("(")[0]) for decorator in written]


def variables_of(node: Node, prefix: str) -> Iterator[Definition]:
    start, end = line_of(node), last_line_of(node)
    waiting = node.children_by_field_name("left")
    while waiting:
        target = waiting.pop()
        if target.type == "identifier":
            yield Definition(prefix + text_of(target), "variable", start, end, start, end + 1, text_of(target))
        elif target.type in ("type", "generic_type"):
            waiting += target.named_children[:1]
        elif "pattern" in target.type:
            waiting += target.named_children[::-1]


def _imports(node: Node, *, top_level: bool) -> list[Import]:
    lines = line_of(node), last_line_of(node)
    written = [one_line([child]).partition(" as ") for child in node.children_by_field_name("name")]
    names = [ImportedName(name, alias or name) for name, _, alias in written]
    if node.type == "import_statement":
        return [Import(imported.name, (ImportedName("", imported.alias),), *lines, top_level) for imported in names]
    module = field(node, "module_name").replace(" ", "") or "__future__"
    return [Import(module, tuple(names) or (ImportedName("*", "*"),), *lines, top_level)]


def _reexports(path: str, imports: list[Import], declared: set[str], statements: list[Node]) -> Iterator[str]:
    """By the conventions: listed in `__all__`, written `x as x`, or taken into a package's `__init__`."""
    repeated = {name for node in statements for name in re.findall(r"\b(\w+) as \1\b", text_of(node))}
    is_package = path.rpartition("/")[2].startswith("__init__.")
    for statement in imports:
        is_gathered = is_package and statement.module.partition(".")[0] not in sys.stdlib_module_names
        for imported in statement.names if statement.top_level else ():
            if (
                imported.alias in declared
                or imported.alias in repeated
                or (is_gathered and imported.name not in ("", "*"))
            ):
                yield imported.alias


def _references(text: str) -> list[Reference]:
    found = _GRAMMAR.captures("references", _GRAMMAR.parse(text))
    local: dict[Node, set[str]] = defaultdict(set)
    for node, scopes in enclosed(found["bound"], found["scope"]):
        if scopes:
            local[scopes[-1]].add(text_of(node))
    for node, scopes in enclosed(found["global"], found["scope"]):
        if scopes:
            local[scopes[-1]].discard(text_of(node))
    references: list[Reference] = []
    passed = {*found["label"], *found["bound"]}
    for node, scopes in enclosed(found["use"], found["scope"] + found["import"]):
        if node in passed or (scopes and "import" in scopes[-1].type):
            continue
        members, receiver = "", node
        while receiver.type == "attribute" and (inner := receiver.child_by_field_name("object")):
            members, receiver = f".{field(receiver, 'attribute')}{members}", inner
            passed.add(inner)
        root = text_of(receiver) if receiver.type == "identifier" else ""
        is_local = any(root in local[scope] for scope in scopes)
        if name := members if is_local else root + members:
            references.append(Reference(name, last_line_of(node), on_self=root in ("self", "cls")))
    return references


def _syntax_checks(path: str) -> Sequence[SyntaxCheck]:
    """The grammar judges what is newer, or older, than the Python that runs this."""
    if path.endswith(".ipynb"):
        return _cell_problems, lambda text: _GRAMMAR.problems(_without_magics(text))
    return _compiler_problems, _GRAMMAR.problems


def _compiler_problems(text: str, flags: int = 0) -> list[SyntaxProblem]:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<draft>", "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        return [SyntaxProblem(error.msg, error.lineno or 0)]
    except ValueError as error:
        return [SyntaxProblem(str(error))]
    except (RecursionError, MemoryError):
        return [SyntaxProblem("it is nested too deeply")]
    return []


def _cell_problems(text: str) -> list[SyntaxProblem]:
    lines_above = 0
    for cell in re.split(r"(?m)^(?=# %%)", _without_magics(text)):
        for problem in _compiler_problems(cell, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
            return [replace(problem, line=problem.line + lines_above)]
        lines_above += cell.count("\n")
    return []


def _without_magics(text: str) -> str:
    """Blank what is not Python in a notebook, line for line."""
    cells = re.split(r"(?m)^(?=# %%)", text)
    is_foreign = re.compile(r"# %%.*\[(markdown|raw)\]|# %%.*\n\s*%%").match
    return "".join("\n" * cell.count("\n") if is_foreign(cell) else _MAGIC.sub(r"\1pass", cell) for cell in cells)


PYTHON = Language(
    "python",
    (".py", ".pyi", ".pyw", ".ipynb"),
    _outline,
    _references,
    _syntax_checks,
    PythonModules,
    lambda _: _GRAMMAR,
)
