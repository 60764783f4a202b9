"""The text of files and tests, as a draft has them."""

from residents.domain.evidence import Result
from residents.domain.operation import split_place
from residents.syntax.outline import lines_of, outline_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree


def source_of_test(result: Result, tree: Tree, draft: Draft) -> str:
    """The test's own definition; for a file that could not be loaded, the whole file."""
    if result.kind not in ("test", "collection") or not result.path:
        return ""
    text = source_of(result.path, tree, draft)
    if result.kind == "collection":
        return text
    found = outline_of(result.path, text).find(result.name)
    return lines_of(text, found[-1]) if found else ""


def source_of_place(place: str, tree: Tree, draft: Draft) -> str:
    path, name = split_place(place)
    text = source_of(path, tree, draft)
    return "\n".join(lines_of(text, found) for found in outline_of(path, text).find(name)) if name else text
