"""The names of moved Python modules and definitions in strings, comments, settings and docs."""

import re
from collections.abc import Iterator
from sys import stdlib_module_names

from residents.domain.paths import is_document
from residents.refactoring.prose import is_data
from residents.refactoring.python import syntax
from residents.refactoring.python.layout import Layout
from residents.refactoring.python.names import is_package, is_python
from residents.refactoring.python.scopes import Binding
from residents.refactoring.python.syntax import is_docstring
from residents.refactoring.source import Source, Splice, parent_of
from residents.syntax.languages.grammar import text_of
from residents.syntax.symbols import last_part, owner_of

# Settings of packaging, coverage and import checkers that take the names of modules.
_SETTING = re.compile(r"""(?:(?:packages?|py.modules|source|source_pkgs|first.party)\s*=[\s\[("'\w.,*]*|--cov[= ])$""")


class Mentions:
    """The strings and comments of a Python file, or all of another file."""

    def __init__(self, layout: Layout, source: Source) -> None:
        self._layout = layout
        self._source = source
        self._modules = layout.names.codebase.modules("_.py")

    def splices(self) -> Iterator[Splice]:
        layout = self._layout
        for paths in layout.stems.values():
            for path in paths:
                yield from self._module(path)
        for (path, name), home in {**layout.homes, **layout.patched}.items():
            if not self._is_public(path, name):
                yield from self._definition(path, name, home)
        for path, home in {(path, home) for (path, _), home in layout.homes.items()}:
            yield from self._import_lines(path, home)

    def _is_public(self, path: str, name: str) -> bool:
        """A package goes on exporting what leaves it, so its docs are still right."""
        is_of_package = is_document(self._source.path) and is_package(path)
        return is_of_package and bool(self._layout.names.source(path).exports(name))

    def _search(self, pattern: str) -> Iterator[tuple[int, int]]:
        for start, end in self._source.search(pattern):
            is_code = is_python(self._source.path)
            if not is_code or self._source.node_at(start, start + 1).type in ("string_content", "comment"):
                yield start, end

    def _is_mock(self, start: int) -> bool:
        if not is_python(self._source.path):
            return False
        string = parent_of(self._source.node_at(start, start + 1))
        call = text_of(parent_of(parent_of(string))).partition("(")[0]
        return string.type == "string" and call.endswith(("patch", "setattr"))

    def _definition(self, path: str, name: str, home: str) -> Iterator[Splice]:
        layout, source, old = self._layout, self._source, self._modules.name_of(path)
        for start, end in self._search(rf"(?<![\w./-]){re.escape(old)}[.:]{name}\b"):
            is_mock = self._is_mock(start)
            if layout.follows(
                source, start, (path, name), is_replaced=is_mock and source.after(end)[:1] != ".", is_mock=is_mock
            ):
                yield Splice(start, start + len(old.encode()), layout.full_name(home))

    def _module(self, path: str) -> Iterator[Splice]:
        layout, source = self._layout, self._source
        old, new = self._modules.name_of(path), layout.full_name(layout.files[path])
        stem, doubtful = last_part(old), list[int]()
        for start, end in self._search(rf"(?<![\w/-]){re.escape(stem)}(?![\w/-]|\.pyi?\b)"):
            before, after = source.before(start), source.after(end)
            member = re.match(r"[.:](\w+)", after)
            has_member = bool(member and layout.names.member(Binding(path), member[1]))
            is_imported = re.search(r"""(?:(?:^|>>>|[`"'])\s*(?:import|from)|\s-m|module::)\s+$""", before)
            is_loaded = re.search(r"""(?:import_module|__import__|importorskip)\(f?["']\.*$""", before)
            is_code = is_document(source.path) or (is_python(source.path) and not source.path.endswith("setup.py"))
            is_set = not is_code and _SETTING.search(before)
            taking = re.search(rf"\bfrom {re.escape(owner_of(old))} import $", before)
            if "." in old and re.search(rf"(?<![\w./-]){re.escape(owner_of(old))}\.$", before):
                yield Splice(end - len(old.encode()), end, new)
            elif "." not in old and not before.endswith(".") and (has_member or is_imported or is_loaded or is_set):
                yield Splice(start, end, new)
            elif taking and "." in new and not after.startswith(","):
                yield Splice(start - len(taking[0].encode()), end, f"from {owner_of(new)} import {last_part(new)}")
            elif has_member and not before.endswith(".") and stem not in stdlib_module_names and self._is_prose(start):
                yield Splice(start, end, last_part(new))
            elif taking or (is_loaded and before.endswith(".")) or (has_member and before.endswith(("'", '"'))):
                doubtful.append(source.line(start))
        if doubtful and not is_data(source.path):
            question = f"The module {old} is now {new}. Is it meant at {{lines}}? If so, write the new name there."
            layout.names.codebase.doubt(layout.files.get(source.path, source.path), question, doubtful)

    def _is_prose(self, start: int) -> bool:
        if not is_python(self._source.path):
            return self._source.path.endswith((".md", ".rst", ".txt"))
        node = self._source.node_at(start, start + 1)
        return node.type == "comment" or is_docstring(syntax.statement_of(node))

    def _import_lines(self, path: str, home: str) -> Iterator[Splice]:
        """Edits `from module import name` in the examples of docs and docstrings."""
        source, old, new = self._source, self._modules.name_of(path), self._layout.full_name(home)
        for start, end in self._search(rf"\bfrom {re.escape(old)} import \w+(?: as \w+)?(?:, *\w+(?: as \w+)?)*"):
            items = re.split(", *", source.between(start, end).partition(" import ")[2])
            moved = [item for item in items if self._layout.homes.get((path, item.split()[0])) == home]
            moved = [item for item in moved if not self._is_public(path, item.split()[0])]
            lists = {old: [item for item in items if item not in moved], new: moved}
            lines = [f"from {module} import {', '.join(names)}" for module, names in lists.items() if names]
            margin = source.before(start)
            if moved:
                yield Splice(start, end, (f"\n{margin}" if not margin.strip(" \t>.") else "; ").join(lines))
