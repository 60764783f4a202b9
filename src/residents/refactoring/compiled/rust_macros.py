"""Makes the code in Rust macros and doc tests parseable, by rewriting it without changing any offset."""

import re
from functools import cached_property

from tree_sitter import Node

from residents.refactoring.source import Source, descendants, parent_of, parts
from residents.syntax.languages.rust import RUST

_DOC_LINE = re.compile(rb"\s*//[/!] ?(?:\s*#(?= |$))?")
_RUNS = re.compile(rb"\s*```(?:rust|no_run|should_panic|ignore|compile_fail|edition\d+|[, ])*\s*")
_ITEM_LISTS = ("source_file", "declaration_list")


class RustSource(Source):
    """In its tree, `m!(a, b)` is the call `m (a, b)`, and the rules of a macro are blocks that follow it."""

    def __init__(self, path: str, text: str, code: bytes = b"") -> None:
        super().__init__(path, text)
        self.is_doc_test = bool(code)
        self._code = code or self.data

    @cached_property
    def macros(self) -> dict[int, Node]:
        """The definitions as they are written, by where they start."""
        root = _parse(self._code) if b"macro_rules!" in self._code else None
        marks = re.finditer(rb"macro_rules!", self._code)
        nodes = (parent_of(root.descendant_for_byte_range(*mark.span()) or root) for mark in marks if root)
        return {node.start_byte: node for node in nodes if node.type == "macro_definition"}

    @cached_property
    def root(self) -> Node:
        return self._opened[1]

    @property
    def opened_text(self) -> str:
        return self._opened[0].decode()

    @cached_property
    def _opened(self) -> tuple[bytearray, Node]:
        data, closed = bytearray(self._code), set[int]()
        for definition in self.macros.values():
            _open_rules(data, definition)
        while True:
            root = _parse(data)
            marks = (match.start() for match in re.finditer(rb"(?<=\w)!\s*[(\[{]", data) if match.start() not in closed)
            macros = [parent_of(root.descendant_for_byte_range(mark, mark + 1) or root) for mark in marks]
            macros = [macro for macro in macros if macro.type == "macro_invocation" and not macro.has_error]
            closed.update(parts(macro)[0].end_byte for macro in macros)
            if not [macro for macro in macros if _open(data, macro)]:
                return data, root

    @cached_property
    def doc_tests(self) -> "RustSource | None":
        """The file with each doc test as a block and all else blanked out. None if it has no doc tests."""
        lines: list[bytes] = []
        is_fenced = runs = has_any = False
        for line in self.data.split(b"\n"):
            mark = _DOC_LINE.match(line)
            rest = line[mark.end() :] if mark else b""
            if rest.lstrip().startswith(b"```"):
                is_fenced, ran = not is_fenced, runs
                runs = is_fenced and bool(_RUNS.fullmatch(rest))
                rest, has_any = b"{" if runs else b"}" if ran else b"", has_any or runs
            elif not runs:
                rest = b""
            lines.append(rest.rjust(len(line)))
        return RustSource(self.path, self.text, b"\n".join(lines)) if has_any else None


def macro_around(source: Source, node: Node) -> Node | None:
    macros = source.macros.values() if isinstance(source, RustSource) else ()
    return next((macro for macro in macros if macro.start_byte < node.start_byte < macro.end_byte), None)


def rules_of(source: Source, definition: Node) -> list[Node]:
    written = source.macros.get(definition.start_byte) if isinstance(source, RustSource) else None
    return [rule for rule in parts(written) if rule.type == "macro_rule"]


def _parse(data: bytes | bytearray) -> Node:
    return RUST.grammar_for("").parse(data.decode())


def _open_rules(data: bytearray, definition: Node) -> None:
    """Rewrites a macro's rules as blocks: `$a` becomes `_a`, and a repetition appears once."""
    start, end = parts(definition)[0].end_byte, definition.end_byte
    opened = bytearray(b"{}".ljust(end - start))
    for body in (parts(rule)[-1] for rule in parts(definition) if rule.type == "macro_rule"):
        code = bytearray(b"{" + data[body.start_byte + 1 : body.end_byte - 1] + b"}")
        for repeated in (node for node in descendants(body) if node.type == "token_repetition"):
            first, last = (offset - body.start_byte for offset in repeated.byte_range)
            closing = code.rindex(b")", first, last)
            code[first : first + 2], code[closing:last] = b"  ", b" " * (last - closing)
        code = code.replace(b"$crate", b" crate").replace(b"$", b"_")
        if _parse(code).has_error or parent_of(definition).type == "declaration_list":
            return
        opened[body.start_byte - start : body.end_byte - start] = code
    data[start:end] = opened


def _open(data: bytearray, macro: Node) -> bool:
    name, tree = parts(macro)[0], parts(macro)[-1]
    start, end = tree.byte_range
    inside = data[start + 1 : end - 1]
    around = parent_of(macro) if parent_of(macro).type != "expression_statement" else parent_of(parent_of(macro))
    if around.type in _ITEM_LISTS:
        items = _parse(inside)
        if items.has_error or not all(item.type.endswith(("_item", "_declaration")) for item in parts(items)):
            return False
        data[name.start_byte : end] = b" " * (start + 1 - name.start_byte) + inside + b" "
        return True
    for token in tree.children:
        if token.type in ("=>", ";", ":"):
            inside[token.start_byte - start - 1 : token.end_byte - start - 1] = b",".ljust(len(token.type))
    call = _parse(b"f(" + inside + b");")
    is_statement = data[start] == ord("{") and not re.match(rb"\s*[;,).}]", data[end : end + 80])
    has_keys = any(t.type == ":" and t.prev_sibling and t.prev_sibling.type == "identifier" for t in tree.children)
    if call.has_error or is_statement or has_keys:
        return False
    data[name.end_byte : end] = b" " * (start - name.end_byte) + b"(" + inside + b")"
    return True
