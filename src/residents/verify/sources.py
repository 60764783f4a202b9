"""The text of files and tests, as a draft has them."""

import re

from residents.domain.evidence import Result
from residents.domain.operation import split_place
from residents.syntax.lexer import blanked
from residents.syntax.outline import lines_of, outline_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree


def source_of_test(result: Result, tree: Tree, draft: Draft) -> str:
    """The test's own code, or nothing if that cannot be found; for a file that could not be loaded, the whole file."""
    if result.kind not in ("test", "collection") or not result.path:
        return ""
    text = source_of(result.path, tree, draft)
    return text if result.kind == "collection" else code_of(result, text)


def source_or_file(result: Result, tree: Tree, draft: Draft) -> str:
    return source_of_test(result, tree, draft) or (source_of(result.path, tree, draft) if result.path else "")


def code_of(test: Result, text: str) -> str:
    """In this text of its file: a definition, or a call with the test's title such as `it("adds", ...)`."""
    title = re.escape(re.sub(r"\[\d+\]$", "", test.id.rpartition("::")[2]))
    if test.path.endswith((".py", ".go")) or not (call := re.search(rf"[\w.]+\(\s*(['\"`]){title}\1\s*,", text)):
        found = outline_of(test.path, text).find(test.name)
        return lines_of(text, found[-1]) if found else ""
    rest, depth = text[call.start() :], 0
    for bracket in re.finditer(r"[()]", blanked(test.path, rest)):
        if not (depth := depth + (1 if bracket[0] == "(" else -1)):
            return rest[: bracket.end()]
    return ""


def source_of_place(place: str, tree: Tree, draft: Draft) -> str:
    path, name = split_place(place)
    text = source_of(path, tree, draft)
    return "\n".join(lines_of(text, found) for found in outline_of(path, text).find(name)) if name else text
