"""The examples in docstrings and docs, which are code that sees the names of its module."""

import re
from collections.abc import Iterator

from residents.refactoring.codebase import Codebase
from residents.refactoring.python import scopes
from residents.refactoring.python.layout import Layout
from residents.refactoring.python.names import NameResolver, is_python
from residents.refactoring.python.scopes import Imported, PythonSource
from residents.refactoring.source import Source, Splice, descendants, parent_of
from residents.syntax.languages.grammar import text_of

_PROMPT = re.compile(r"(?m)^[ \t]*(?:>>>|\.\.\.) ")


def is_example(source: Source, offset: int) -> bool:
    """Whether the offset is in code after a prompt, and in no string or comment of that code."""
    before = source.before(offset)
    return bool(_PROMPT.match(before)) and not re.search("[\"'#]", re.sub(r"""(["']).*?\1""", "", before))


def is_raised(source: Source, start: int, end: int) -> bool:
    """Whether this is the class in the last line of an expected traceback."""
    is_first = re.fullmatch(r"\s*[\w.]*", source.before(start)) and source.after(end)[:1] in ("", ":")
    return bool(is_first) and b"Traceback (most" in source.data[max(start - 120, 0) : start]


def example_from(source: Source, offset: int) -> str:
    """The rest of an example, with blanks for the prompts of its further lines, so that offsets hold."""
    rest = re.match(r".*(?:\n[ \t]*\.\.\. .*)*", source.between(offset, offset + 4000))
    return re.sub(r"(?<=\n)([ \t]*)\.\.\.", r"\1   ", rest[0]) if rest else ""


def import_lost_names(before: Codebase) -> None:
    """An example gets an import of its own for each name that an operation took from its module."""
    after = before.edited()
    was, now = NameResolver(before), NameResolver(after)
    changed = [path for path in after.draft.paths if is_python(path) and before.text(path) != after.text(path)]
    for source in (now.source(path) for path in changed if ">>>" in after.text(path)):
        splices: list[Splice] = []
        starts = {parent_of(source.node_at(*span)): span[0] for span in reversed(list(source.search(">>> ")))}
        for docstring, at in starts.items():
            first = source.after(at)
            origins = [path for path in [source.path, *changed] if first in before.text(path)] or [source.path]
            lost = (name for name in _free_names(text_of(docstring)) if not now.variable(source, source.root, name))
            found = (item for name in lost for item in _import_of(was, now, origins[0], name, changed))
            splices += [Splice(at, at, f">>> {item}\n{source.indent(at)}") for item in found]
        if splices and after.may_edit(source.path):
            before.splice(source, splices)


def _free_names(docstring: str) -> list[str]:
    lines = [line[prompt.end() :] for line in docstring.split("\n") if (prompt := _PROMPT.match(line))]
    code = PythonSource("_.py", "\n".join(lines))
    names = {text_of(node) for node in descendants(code.root) if node.type == "identifier"}
    return sorted(name for name in names if code.variables(name, code.root) and not code.bindings(code.root, name))


def _import_of(was: NameResolver, now: NameResolver, origin: str, name: str, changed: list[str]) -> Iterator[Imported]:
    source = was.source(origin)
    found = was.variable(source, source.root, name)
    if found and found.path and found.name:
        homes = (path for path in [found.path, *changed] if now.codebase.outline(path).find(found.name))
        for home in list(homes)[:1]:
            yield Imported(Layout(now).full_name(home), found.name, name * (name != found.name))
    elif found and found.path:
        yield Imported(Layout(now).full_name(found.path), "", name)
    else:
        yield from (item[1] for node in source.bindings(source.root, name)[:1] if (item := scopes.item_around(node)))
