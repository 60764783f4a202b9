"""Trying a recipe on the pieces of code that it keeps for that. No model and no project is needed."""

from collections.abc import Iterator

from rapidfuzz.distance import Indel

from residents.domain.operation import parse_operations
from residents.domain.plan import OldForm
from residents.families.editing.placing import lines_covered
from residents.library.recipes import Example, Recipe
from residents.refactoring.errors import OperationError
from residents.refactoring.rewrite import check_pattern, rewritten
from residents.syntax.lexer import tokens, without_comments
from residents.syntax.outline import language_of, outline_of
from residents.verify.leftovers import lines_with


def slips_in(recipe: Recipe) -> Iterator[str]:
    """Of someone who has edited its file. Its cases would not show them."""
    for suffix in (suffix for suffix in recipe.suffixes if "*" in suffix):
        yield f"`{suffix}` must be the end of a file's name, with no `*`."
    for statement in recipe.imports:
        if not any(outline_of(f"a{suffix}", statement).imports for suffix in recipe.suffixes):
            yield f"`{statement}` is no import."
    for operation in parse_operations("\n".join(recipe.operations)):
        try:
            check_pattern(operation.subjects[0], operation.to)
        except OperationError as error:
            yield f"{operation}: {error.cause}"


def fault_in(recipe: Recipe, case: Example) -> str:
    """Empty if the recipe makes the case's change, or makes a part of it and finds the rest."""
    path, text = case.path, case.before
    for operation in parse_operations("\n".join(recipe.operations)):
        if operation.verb == "rewrite" and language_of(path):
            text = rewritten(path, text, operation.subjects[0], operation.to)
    forms = [OldForm(form, is_code=True) for form in recipe.old_forms]
    if not is_on_the_way(path, case.before, text, case.after):
        return "its patterns make another change"
    if kept := next((form for form in forms if lines_with(form, case.after, path)), None):
        return f"{kept} is found in code that is right"
    if code_tokens(path, text) != code_tokens(path, case.after) and not any(
        lines_with(form, text, path) for form in forms
    ):
        return "it neither makes the change nor finds the place"
    return ""


def is_on_the_way(path: str, before: str, between: str, after: str) -> bool:
    """Each edit from `before` to `between` is one of those from `before` to `after`."""
    first, second, third = (code_tokens(path, text) for text in (before, between, after))
    return Indel.distance(first, second) + Indel.distance(second, third) == Indel.distance(first, third)


def kind_of(example: Example) -> frozenset[str]:
    """The same for examples that make the same edit to different code."""
    return frozenset(tokens(example.before)) ^ frozenset(tokens(example.after))


def code_tokens(path: str, text: str) -> tuple[str, ...]:
    """Without its layout, comments and imports."""
    text = without_comments(path, text)
    imports = lines_covered(found for found in outline_of(path, text).imports if found.start)
    return tokens("\n".join("" if number in imports else line for number, line in enumerate(text.split("\n"), 1)))
