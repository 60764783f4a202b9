"""Editing one file step by step, in its own style."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, takewhile
from posixpath import basename, dirname, splitext

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.components import is_component, script_spans
from residents.refactoring.javascript.imports import (
    WHOLE,
    ScriptImport,
    is_directive,
    is_export_list,
    is_import,
    lines_of,
    without,
)
from residents.refactoring.javascript.origins import resolve
from residents.refactoring.javascript.paths import relative, specifier
from residents.refactoring.javascript.scopes import Script, child, has_token
from residents.refactoring.source import Splice, is_comment, is_javascript, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, text_of

_MOST_NEIGHBOURS = 30  # files in which to look for a style
_WIDTH = 80  # of a line, unless the file has longer ones


class ScriptEditor:
    """Where the file shows no style of its own, it takes that of `like`."""

    def __init__(self, codebase: Codebase, script: Script, like: Script) -> None:
        self._codebase = codebase
        self.script = script
        self._style_sources = (script, like)
        example = script if script.is_esm or script.is_commonjs else like
        self.is_commonjs = example.is_commonjs and not script.is_typed and not script.path.endswith(".mjs")
        quotes = r"""(?:from |import |require\()(["'])""", r"""(?m)(?:[=(,] ?|^)(["'])"""
        self._quote = self._style(*quotes) or self._style_nearby(quotes[0]) or '"'
        statements = [node for model in self._style_sources for node in parts(model.root) if text_of(node)[-1:] != "}"]
        self.end = ";" if not statements or any(text_of(node).endswith(";") for node in statements[:3]) else ""
        self.keyword = self._style(r"(?m)^(var|const) .*require\(", r"(?m)^(var|const) ") or "const"
        self.step = self._style(r"[{(]\n(\t| +)[^\s*]") or "  "
        braces = r"(?m)^(?:import|export|const) (?:type |[\w$]+, )?\{(.)"
        self._pad = "" if (self._style(braces) or self._style_nearby(braces)).strip() else " "

    @cached_property
    def _marks_types(self) -> bool:
        """Whether to write `import type`, because the project does or the compiler's settings need it."""
        marked, paths = r"(?:import|export) (?:\{[^}]*\b)?(type) [{\w]+(?![\w ]*[=<])", self._codebase.paths
        settings = (self._codebase.text(path) for path in paths if basename(path).startswith("tsconfig"))
        is_needed = any(re.search("verbatimModuleSyntax|isolatedModules|importsNotUsed", text) for text in settings)
        return is_needed or bool(self._style(marked) or self._style_nearby(marked))

    def _style(self, *patterns: str) -> str:
        matches = (re.search(pattern, model.text) for pattern in patterns for model in self._style_sources)
        return next((match[1] for match in matches if match), "")

    def _style_nearby(self, pattern: str) -> str:
        return next((match[1] for script in self._neighbours() if (match := re.search(pattern, script.text))), "")

    def _neighbours(self) -> Iterator[Script]:
        folder, suffix = dirname(self.script.path), splitext(self.script.path)[1]
        alike = (path for path in self._codebase.paths if path.endswith(suffix))
        near = sorted(alike, key=lambda path: (dirname(path) != folder, path))[:_MOST_NEIGHBOURS]
        return (Script(path, self._codebase.text(path)) for path in near)

    def apply(self, splices: Iterable[Splice]) -> None:
        if splices := self._codebase.unkept(self.script, splices):
            self.script = Script(self.script.path, self.script.spliced(splices))

    def drop(self, names: Iterable[Node]) -> None:
        self.apply(without(self.script, names))

    def save(self) -> None:
        self._codebase.write(self.script.path, self.script.text)

    def insert(self, offset: int, text: str) -> None:
        """Whole lines, with a blank line on each side."""
        above, below = self.script.data[:offset], self.script.data[offset:]
        opening = "\n" * max(0, 2 - (len(above) - len(above.rstrip(b"\n")))) if above.strip() else ""
        closing = "\n" if below.strip() and not below.startswith((b"\n", b"</")) else ""
        self.apply([Splice(offset, offset, f"{opening}{text.strip(chr(10))}\n{closing}")])

    def top(self) -> int:
        """Where code may begin: after the imports, or else after the file's heading."""
        script = self.script
        statements = parts(script.root)
        if heading := list(takewhile(lambda node: is_directive(node) or is_import(node), statements)):
            return script.line_end(heading[-1].end_byte - 1)
        if not statements:
            return script_spans(script)[0][1] if is_component(script.path) else len(script.data)
        start = lines_of(script, statements[0])[0]
        return script.line_start(statements[0].start_byte) if not is_javascript(script.path) else start

    def bottom(self) -> int:
        """Where definitions end: before the lists of exports that close the file."""
        closing = list(takewhile(is_export_list, reversed(parts(self.script.root))))
        return max(self.top(), lines_of(self.script, closing[-1])[0]) if closing else len(self.script.data)

    # Imports

    def written(self, wanted: ScriptImport) -> str:
        """The quoted specifier with which this file should import a module."""
        path, example = wanted.path, (wanted.written, wanted.written_for)
        for string in self.script.specifiers if path else ():
            if resolve(self._codebase, self.script.path, text_of(string)[1:-1]) == path:
                return text_of(string)
        if path and (not wanted.written or (wanted.written.startswith(".") and wanted.written_for == path)):
            example = next(self._examples(), example) if is_javascript(path) else example
        if path and not example[0]:
            needs_suffix = not (self.is_commonjs or self.script.is_typed)
            example = relative(path if needs_suffix else splitext(path)[0], self.script.path), path
        written = specifier(self._codebase, self.script.path, path, *example) if path else wanted.written
        return f"{self._quote}{written}{self._quote}"

    def _examples(self) -> Iterator[tuple[str, str]]:
        """How this file and its neighbours name the project's modules."""
        for script in chain(self._style_sources, self._neighbours()):
            for written in (text_of(string)[1:-1] for string in script.specifiers):
                path = resolve(self._codebase, script.path, written)
                if is_javascript(path) and written.startswith((".", "@/", "~", "#")) and "index." not in path:
                    yield written, path

    def add_import(self, wanted: ScriptImport) -> None:
        if self.script.top(wanted.local):
            self._make_value(wanted)
            return
        wanted = wanted._replace(is_type=wanted.is_type and self._marks_types)
        string, (local, name) = self.written(wanted), wanted[:2]
        if self.is_commonjs:
            self._require(string, local, name)
        elif name in (WHOLE, "default"):
            clause = f"* as {local}" if name == WHOLE else local
            lists = self._lists("import_statement", string) if name == "default" and not wanted.is_type else []
            if plain := [node for node in lists if len(parts(parent_of(node))) == 1 and not _is_for_types(node)]:
                self.apply([Splice(plain[0].start_byte, plain[0].start_byte, f"{local}, ")])
            else:
                self._place(f"import {'type ' * wanted.is_type}{clause} from {string}{self.end}", string)
        else:
            self._list("import", name if name == local else f"{name} as {local}", string, is_type=wanted.is_type)

    def _make_value(self, wanted: ScriptImport) -> None:
        """Turns an `import type` into an ordinary import, where the name is now needed at run time."""
        name = self.script.top(wanted.local)[0]
        statement = scopes.around(name, "import_statement")
        if statement and not wanted.is_type and any(has_token(node, "type") for node in (statement, parent_of(name))):
            self.drop([name])
            self.add_import(wanted)

    def re_export(self, wanted: ScriptImport) -> None:
        """`export { name as local } from ...`"""
        item = wanted.name if wanted.name == wanted.local else f"{wanted.name} as {wanted.local}"
        self._list("export", item, self.written(wanted), is_type=wanted.is_type)

    def _lists(self, kind: str, string: str) -> list[Node]:
        """The braces of the statements that import from a module, or export from it."""
        statements = (n for n in parts(self.script.root) if n.type == kind and field(n, "source")[1:-1] == string[1:-1])
        clauses = (inner for node in statements for clause in parts(node) for inner in (clause, *parts(clause)))
        return [clause for clause in clauses if clause.type in ("named_imports", "export_clause")]

    def _list(self, verb: str, item: str, string: str, *, is_type: bool) -> None:
        lists, is_type = self._lists(f"{verb}_statement", string), is_type and (self._marks_types or verb == "export")
        is_inline = is_type and bool(self._style(r"(?:import|export) \{[^}]*\b(type) \w"))
        if same := [node for node in lists if _is_for_types(node) == is_type]:
            self._add_item(same[0], item)
        elif is_inline and lists:
            self._add_item(lists[0], f"type {item}")
        elif verb == "import" and not is_type and (alone := self._default_import(string)):
            self.apply([Splice(alone.end_byte, alone.end_byte, f", {{{self._pad}{item}{self._pad}}}")])
        else:
            is_inline = is_inline and not self._style(r"(?:import|export) (type) \{")
            braces = f"{'type ' * (is_type and not is_inline)}{{{self._pad}{'type ' * is_inline}{item}{self._pad}}}"
            line = f"{verb} {braces}{f' from {string}' if string else ''}{self.end}"
            if verb == "import":
                self._place(line, string)
            else:
                self._append(line)

    def _default_import(self, string: str) -> Node | None:
        statements = (n for n in parts(self.script.root) if n.type == "import_statement" and not has_token(n, "type"))
        clauses = (parts(node)[0] for node in statements if field(node, "source") == string)
        return next((node for node in clauses if [part.type for part in parts(node)] == ["identifier"]), None)

    def _add_item(self, braces: Node, item: str) -> None:
        """Adds a name to braces, keeping them sorted if they are."""
        script, items = self.script, parts(braces)
        keys = [text_of(node).removeprefix("type ").lower() for node in items]
        later = [node for node, key in zip(items, keys, strict=True) if key > item.removeprefix("type ").lower()]
        line = script.after(script.line_start(braces.start_byte))
        widest = max(_WIDTH, *map(len, script.text.split("\n")))
        if items and text_of(braces) in line and len(f"{line}, {item}") > widest:
            indent, comma = script.indent(braces.start_byte), "," * bool(self._style(r"(,)\n\s*[})\]]"))
            column = ",\n".join(f"{indent}{self.step}{text_of(node)}" for node in items)
            self.apply([Splice.of(braces, f"{{\n{column}{comma}\n{indent}}}")])
            self._add_item(parent_of(self.script.node_at(braces.start_byte, braces.start_byte + 1)), item)
        elif not items:
            self.apply([Splice.of(braces, f"{{{self._pad}{item}{self._pad}}}")])
        elif later and keys == sorted(keys) and not (later[0].prev_sibling and is_comment(later[0].prev_sibling)):
            start = later[0].start_byte
            gap = " " if script.before(start).strip() else f"\n{script.indent(start)}"
            self.apply([Splice(start, start, f"{item},{gap}")])
        else:
            self.apply(script.with_item(braces, item))

    def _require(self, string: str, local: str, name: str) -> None:
        value, item = f"require({string})", name if name == local else f"{name}: {local}"
        declarators = (part for node in parts(self.script.root) if is_import(node) for part in parts(node))
        patterns = (child(node, "name") for node in declarators if field(node, "value") == value)
        patterns = list(filter(None, patterns))
        whole = next((text_of(node) for node in patterns if node.type == "identifier"), "")
        uses = [node for node in self.script.names(local) if scopes.is_variable(node) and not self.script.binding(node)]
        if name in (WHOLE, "default"):
            self._place(f"{self.keyword} {local} = {value}{self.end}", string)
        elif braces := next((node for node in patterns if node.type == "object_pattern"), None):
            self._add_item(braces, item)
        elif whole and len(self.script.declarations(whole)) == 1 and all(node.type == "identifier" for node in uses):
            self.apply(Splice.of(node, f"{whole}.{name}") for node in uses)
        elif self.keyword == "var" and not self._style(r"(?m)^(var) \{"):
            self._place(f"var {local} = {value}.{name}{self.end}", string)
        else:
            self._place(f"{self.keyword} {{{self._pad}{item}{self._pad}}} = {value}{self.end}", string)

    def _place(self, line: str, string: str) -> None:
        """Adds an import line. Packages come before the project's files, and a sorted group stays sorted."""
        script, top = self.script, self.top()
        strings = [
            s for s in script.specifiers if is_import(statement := top_statement(s)) and statement.start_byte < top
        ]
        if not strings:
            self.insert(top, line)
            return
        is_relative = string[1] == "."
        same = [node for node in strings if (text_of(node)[1] == ".") == is_relative]
        keys = [_order(text_of(node)) for node in same]
        later = [node for node in same if _order(text_of(node)) > _order(string)] if keys == sorted(keys) else []
        if later or not (same or is_relative):
            statement = top_statement((later or strings)[0])
            offset = lines_of(script, statement)[0]
        else:
            statement = top_statement((same or strings)[-1])
            offset = script.line_end(statement.end_byte - 1)
        opening = "\n" * (script.data[offset - 1 : offset] not in (b"", b"\n"))
        self.apply([Splice(offset, offset, f"{opening}{script.indent(statement.start_byte)}{line}\n")])

    # Exports

    def _append(self, line: str) -> None:
        """Adds an export line after the last one, or at the end of the file."""
        script = self.script
        alike = [node for node in parts(script.root) if is_export_list(node)]
        is_last = bool(alike) and (alike[-1] == parts(script.root)[-1] or " from " in line)
        if is_last and script.text.endswith("\n") and "\n" not in text_of(alike[-1]):
            self.apply([Splice(offset := script.line_end(alike[-1].end_byte - 1), offset, f"{line}\n")])
        else:
            self.insert(len(script.data), line)

    def export(self, local: str, name: str, *, is_type: bool = False) -> None:
        """Exports a variable of the file."""
        if name in self.script.exports:
            return
        if self.is_commonjs:
            self._assign(local, name)
            return
        statements = list(dict.fromkeys(map(top_statement, self.script.top(local))))
        is_own = all(len(scopes.declared_in(node)) == 1 and node.type != "export_statement" for node in statements)
        is_inline = self._style(
            r"(?m)^export (?:(\{[^}]*\}(?! from))|(?=(?:async|function|const|class|let|type \w|interface) ?))"
        )
        is_inline = is_own and bool(statements) and not is_inline
        if name == "default":
            kinds = (*scopes.FUNCTION_DECLARATIONS, *scopes.CLASSES)
            is_declared = len(statements) == 1 and statements[0].type in kinds
            if is_declared and not self._style(r"(?m)^export (default) [\w$]+;?$"):
                self.apply([Splice(start := _after_decorators(statements[0]), start, "export default ")])
            else:
                self._append(f"export default {local}{self.end}")
        elif is_inline and name == local:
            self.apply(Splice(start, start, "export ") for start in map(_after_decorators, statements))
        else:
            self._list("export", local if name == local else f"{local} as {name}", "", is_type=is_type)

    def _assign(self, local: str, name: str) -> None:
        values = (scopes.assigned(parts(node)[0]) for node in parts(self.script.root) if is_export_list(node))
        braces = next((value for value in values if scopes.is_exports_object(value)), None)
        is_short = name == local and self.keyword != "var"
        prefix = self._style(r"(?m)^((?:module\.)?exports)\.[\w$]+\s*=")
        if name == "default":
            self._append(f"module.exports = {local}{self.end}")
        elif braces and all(node.start_byte < braces.start_byte for node in self.script.top(local)):
            self._add_item(braces, local if is_short else f"{name}: {local}")
        elif self.script.exports or prefix or not is_short:
            prefix = prefix if prefix and "module.exports =" not in self.script.text else "module.exports"
            self._append(f"{prefix}.{name} = {local}{self.end}")
        else:
            self._append(f"module.exports = {{{self._pad}{local}{self._pad}}}{self.end}")


def _is_for_types(braces: Node) -> bool:
    return has_token(top_statement(braces), "type")


def _order(string: str) -> tuple[int, str]:
    return -string.count("../"), string[1:-1].lower()


def _after_decorators(statement: Node) -> int:
    return next(part for part in statement.children if part.type != "decorator" and not part.is_extra).start_byte
