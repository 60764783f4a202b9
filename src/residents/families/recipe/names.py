"""The names that a recipe uses, in a file where they may be missing or may mean something else."""

import re
from contextlib import suppress

from rapidfuzz.distance import Indel

from residents.domain.errors import ResidentsError
from residents.domain.operation import parse_operations
from residents.families.editing.imports import merge_imports, undefined_names
from residents.library.recipes import Recipe
from residents.refactoring.python.scopes import Imported, PythonSource, is_variable, item_around
from residents.refactoring.source import Splice
from residents.syntax.outline import outline_of


def namesakes(recipe: Recipe, path: str, text: str) -> list[str]:
    """The file's own functions and classes that its patterns would mistake for those that they are about."""
    operations = () if _is_about_own_definitions(recipe) else parse_operations("\n".join(recipe.operations))
    names = re.findall(r"(?<![\w.$])\w+", " ".join(operation.subjects[0] for operation in operations))
    own = (found for found in outline_of(path, text).definitions if found.kind in ("function", "class"))
    return [found.name for found in own if found.name in names]


def with_imports(recipe: Recipe, path: str, before: str, text: str) -> str:
    """Those of the recipe's imports that an edit has come to need."""
    statements = list(recipe.imports)
    for item in [] if _is_about_own_definitions(recipe) else _python_imports(recipe, path):
        aliased = item._replace(alias=f"{item.module.rpartition('.')[2]}_{item.variable}")
        text = _aliased_where_taken(PythonSource(path, text), before, item, aliased.alias)
        statements.append(str(aliased))
    missing = undefined_names(path, text) - undefined_names(path, before) if statements else set[str]()
    for statement in statements:
        bound = {name.alias for found in outline_of(path, statement).imports for name in found.names}
        with suppress(ResidentsError):
            text = merge_imports(path, text, statement) if bound & missing else text
            missing -= bound
    return text


def requalified(recipe: Recipe, path: str, text: str, code: str) -> str:
    """A small model mixes `datetime.timezone` and `timezone`. A prefix goes unless the file has the module by it."""
    wanted = _python_imports(recipe, path)
    own = list(PythonSource(path, text).import_items().values()) if wanted else []
    modules = {item.module for item in wanted}
    for item in (item for item in [*wanted, *own] if item.module in modules and item.name == item.variable):
        prefixes = {found.variable for found in own if found.module == item.module and not found.name}
        spelling = re.compile(rf"(?<![\w.])(\w+)\.{item.name}\b")
        for prefix in set(spelling.findall(code)) - set(spelling.findall(text)) - prefixes:
            code = re.sub(rf"(?<![\w.]){prefix}\.(?={item.name}\b)", "", code)
    return code


def _is_about_own_definitions(recipe: Recipe) -> bool:
    """As a rename is: the project's definition of such a name is then the one that is meant."""
    return any(operation.verb != "rewrite" for operation in parse_operations("\n".join(recipe.operations)))


def _python_imports(recipe: Recipe, path: str) -> list[Imported]:
    items = PythonSource(path, "\n".join(recipe.imports)).import_items().values() if path.endswith(".py") else ()
    return [item for item in items if item.name]


def _aliased_where_taken(source: PythonSource, before: str, item: Imported, alias: str) -> str:
    """Where an edit wrote `timezone`, the file may already have pytz's, or a parameter of that name."""
    old, new = (re.findall(r"\w+|\W", text) for text in (before, source.text))
    inserted = (step.dest_pos for step in Indel.editops(old, new) if step.tag == "insert")
    starts = {len("".join(new[:at]).encode()) for at in inserted if new[at] == item.variable}
    splices: list[Splice] = []
    for node in (node for node in source.identifiers(item.variable) if node.start_byte in starts and is_variable(node)):
        origins = map(item_around, source.bindings(source.home_of(node), item.variable))
        if any(not origin or origin[1] != item for origin in origins):
            splices.append(Splice.of(node, alias))
    return source.spliced(splices)
