"""Python definitions that leave a file or arrive in one, and the imports that follow them."""

import ast
import re
from contextlib import suppress

from residents.domain.wording import mentions
from residents.families.file.imports import merge_imports
from residents.families.file.strict.code.loose_names import import_from, loose_names, without_spent_imports
from residents.index.index import Index
from residents.syntax.outline import Definition, outline_of


def without(path: str, text: str, name: str) -> str:
    lines = text.split("\n")
    for one in outline_of(path, text).find(name)[-1:]:
        above, below = lines[: _first_line(lines, one) - 1], "\n".join(lines[one.end :]).lstrip("\n")
        rest = "\n".join([*above, below]).lstrip("\n") if below else "\n".join(above).rstrip("\n") + "\n"
        return without_spent_imports(path, text, rest)
    return text


def taken_in(path: str, text: str, source: str, names: list[str], index: Index) -> str:
    """In their old order, with their comments and the imports that they use."""
    original, known = index.text(source), {one.name for one in outline_of(path, text).definitions}
    outline, lines = outline_of(source, original), original.split("\n")
    arriving = [one for one in outline.definitions if one.name in names and one.name not in known]
    parts = ["\n".join(lines[_first_line(lines, one) - 1 : one.end]) for one in arriving]
    merged = "\n\n\n".join(filter(None, [text.rstrip("\n"), *parts])) + "\n" if parts else text
    for one in (one for one in outline.imports if one.top_level):
        if any(each.alias in loose_names(path, merged) for each in one.names):
            statement = "\n".join(lines[one.start - 1 : one.end])
            merged = without_spent_imports(path, original, merge_imports(path, merged, statement))
    return merged


def pointed_to(path: str, text: str, source: str, name: str, destination: str, index: Index) -> str:
    stem, statement = source.rpartition("/")[2].removesuffix(".py"), import_from(destination, name, path, text, index)
    lines = re.sub(rf"(?<![\w.\"'])(?:\w+\.)*{re.escape(stem)}\.{name}\b", name, text).split("\n")
    for node in reversed(_imports_from(stem, "\n".join(lines))):
        if moved := [alias for alias in node.names if alias.name == name]:
            node.names = [alias for alias in node.names if alias.name != name]
            new = [*([ast.unparse(node)] if node.names else []), statement.removesuffix(name) + ast.unparse(moved[0])]
            written = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            new[-1] += "".join(re.findall(r"\s+#.*", written))
            lines[node.lineno - 1 : node.end_lineno] = [" " * node.col_offset + line for line in new]
    pointed = "\n".join(lines)
    is_listed = path == source and mentions(pointed.partition("__all__")[2].partition("]")[0], name)
    if name in loose_names(path, pointed) or is_listed:
        pointed = merge_imports(path, pointed, statement)
    return without_spent_imports(path, text, pointed)


def _imports_from(stem: str, text: str) -> list[ast.ImportFrom]:
    with suppress(SyntaxError, ValueError):
        found = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.ImportFrom))
        return sorted((one for one in found if f".{one.module}".endswith(f".{stem}")), key=lambda one: one.lineno)
    return []


def _first_line(lines: list[str], definition: Definition) -> int:
    """The comments right above it are its own."""
    first = definition.start
    while first > 1 and re.match(r"\s*(?:#(?!!)|//)", lines[first - 2]):
        first -= 1
    return first
