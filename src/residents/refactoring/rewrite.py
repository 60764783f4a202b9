"""Rewriting code by a structural pattern, which ast-grep matches."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from residents.domain.paths import is_history
from residents.refactoring.codebase import Codebase
from residents.refactoring.compiled.rust_macros import RustSource
from residents.refactoring.errors import OperationError
from residents.refactoring.source import Source, Splice, ancestors, is_javascript
from residents.syntax.outline import language_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_VARIABLE = re.compile(r"(\$\$\$|\$)([A-Z_][A-Z0-9_]*)")
_GRAMMARS = {"shell": "bash"}  # where ast-grep has another name for a language
_CALL_CONTEXTS = {"go": "func _() { % }", "c": "int _() { return %; }", "cpp": "int _() { return %; }"}
_EXPRESSION = re.compile(r"operator|expression|lambda|call|await")

Span = tuple[int, int]  # in characters
_Piece = tuple[Span, int]  # a match, and the place of a variable in its replacement; 0 for the whole


class _Match(NamedTuple):
    span: Span
    is_expression: bool
    captures: dict[str, tuple[Span, bool]]  # with whether it is one expression
    comments: tuple[str, ...]  # those that the replacement would lose


def check_pattern(pattern: str, replacement: str) -> None:
    if unknown := sorted(set(_VARIABLE.findall(replacement)) - set(_VARIABLE.findall(pattern))):
        raise OperationError(f"The pattern has no {''.join(unknown[0])}.", "Use only its variables in the replacement.")


def has_variables(text: str) -> bool:
    return _VARIABLE.search(text) is not None


def candidates(codebase: Codebase, pattern: str) -> list[str]:
    word = max(re.findall(r"[^\W\d]\w*", _VARIABLE.sub(" ", pattern)), key=len, default="")
    paths = codebase.holding(word) if word else sorted(codebase.paths)
    return [path for path in paths if language_of(path) and codebase.may_edit(path) and not is_history(path)]


def found_in(path: str, text: str, pattern: str) -> list["SgNode"]:
    from ast_grep_py import SgRoot  # it holds some twenty grammars, and few runs need it

    grammar = "tsx" if path.endswith(".tsx") else _GRAMMARS.get(language_of(path), language_of(path))
    root = SgRoot(text, grammar).root()
    try:
        found = _calls(root, grammar, pattern) or root.find_all(pattern=pattern)
        hidden = (
            SgRoot(RustSource(path, text).opened_text, grammar).root().find_all(pattern=pattern)
            if grammar == "rust"
            else []
        )
    except RuntimeError:  # it is no pattern in this language
        return []
    spans = {_span(node, node) for node in found}
    in_macros = (node for node in hidden if _span(node, node) not in spans)
    return found + [node for node in in_macros if node.text() == text[slice(*_span(node, node))]]


def _calls(root: "SgNode", grammar: str, pattern: str) -> list["SgNode"]:
    """Alone, a call reads as a declaration or a conversion in Go and C."""
    if grammar not in _CALL_CONTEXTS or not re.fullmatch(r"[\w$.:>-]+\((?:[^()]|\([^()]*\))*\)", pattern):
        return []
    context = _CALL_CONTEXTS[grammar].replace("%", pattern)
    return root.find_all(pattern={"context": context, "selector": "call_expression", "strictness": "smart"})


def open_matches(codebase: Codebase, path: str, pattern: str) -> list["SgNode"]:
    nodes = found_in(path, codebase.text(path), pattern)
    return [node for node in nodes if not codebase.is_kept_line(path, node.range().start.line + 1)]


def rewrite(codebase: Codebase, pattern: str, replacement: str) -> None:
    for path in candidates(codebase, pattern):
        if nodes := open_matches(codebase, path, pattern):
            codebase.write(path, rewritten(path, codebase.text(path), pattern, replacement, nodes))


def rewritten(path: str, text: str, pattern: str, replacement: str, nodes: Sequence["SgNode"] = ()) -> str:
    """The text with these matches replaced, or with none given, every match."""
    matches = [_match(node, pattern, replacement) for node in nodes or found_in(path, text, pattern)]
    return _Rewriter(path, text, matches, replacement).text()


def _span(first: "SgNode", last: "SgNode") -> Span:
    return first.range().start.index, last.range().end.index


def _match(node: "SgNode", pattern: str, replacement: str) -> _Match:
    captures: dict[str, tuple[Span, bool]] = {}
    for sign, name in _VARIABLE.findall(pattern):
        nodes = node.get_multiple_matches(name) if sign != "$" else [found] if (found := node.get_match(name)) else []
        nodes = nodes[:-1] if nodes and nodes[-1].text() == "," else nodes
        is_expression = sign == "$" and bool(nodes and _EXPRESSION.search(nodes[0].kind()))
        captures[sign + name] = (_span(nodes[0], nodes[-1]) if nodes else (0, 0), is_expression)
    carried = [captures["".join(variable)][0] for variable in _VARIABLE.findall(replacement)]
    lost = (
        comment.text().rstrip()
        for comment in _comments_in(node)
        if replacement and not any(start <= comment.range().start.index < end for start, end in carried)
    )
    whole = _with_needless_brackets(node, replacement)
    return _Match(_span(whole, whole), bool(_EXPRESSION.search(node.kind())), captures, tuple(lost))


def _with_needless_brackets(node: "SgNode", replacement: str) -> "SgNode":
    """The brackets of `!(a < b)` are replaced too when a call takes the place of what they held."""
    brackets = node.parent()
    outer = brackets.parent() if brackets and brackets.kind() == "parenthesized_expression" else None
    is_call = re.fullmatch(r"[\w$.]+\([^()]*\)", replacement)
    if brackets and outer and is_call and outer.kind() in ("unary_expression", "not_operator"):
        return brackets if brackets.text() == f"({node.text()})" else node
    return node


def _comments_in(node: "SgNode") -> Iterator["SgNode"]:
    waiting = node.children()[::-1]
    while waiting:
        if "comment" in (inner := waiting.pop()).kind():
            yield inner
        else:
            waiting += inner.children()[::-1]


def _falls_apart(source: Source, start: int, end: int) -> bool:
    """In JavaScript an object may also be read as a block, and `-a ** 2` is forbidden although the grammar takes it."""
    node = source.node_at(start, end)
    is_block = source.data[start : start + 1] == b"{" and source.data[:start].rstrip().endswith(b"=>")
    is_signed_base = node.type == "unary_expression" and source.after(end).lstrip().startswith("**")
    return node.byte_range != (start, end) or (is_javascript(source.path) and (is_block or is_signed_base))


def _above(source: Source, offset: int, comments: Sequence[str]) -> Splice:
    """Puts comments on lines of their own, above the statement at an offset."""
    node = source.node_at(offset, offset + 1)
    statement = next((outer for outer in ancestors(node) if outer.type.endswith(("statement", "declaration"))), node)
    top, indent = source.line_start(statement.start_byte), source.indent(statement.start_byte)
    return Splice(top, top, "".join(f"{indent}{comment}\n" for comment in comments))


class _Rewriter:
    """An expression that would fall apart in its new place is put in brackets."""

    def __init__(self, path: str, text: str, matches: list[_Match], replacement: str) -> None:
        self._path, self._text, self._replacement = path, text, replacement
        self._matches = sorted(matches, key=lambda match: (match.span[0], -match.span[1]))
        self._bracketed: set[_Piece] = set()
        self._data = bytearray()
        self._placed: list[tuple[_Piece, int, int]] = []
        self._comments: list[tuple[int, Sequence[str]]] = []

    def text(self) -> str:
        while True:
            self._data, self._placed, self._comments = bytearray(), [], []
            self._copy((0, len(self._text)), None)
            source = (RustSource if self._path.endswith(".rs") else Source)(self._path, self._data.decode())
            broken = [key for key, start, end in self._placed if _falls_apart(source, start, end)]
            # The inner ones first, since they may be why the outer ones are broken.
            inner = {key for key in broken if key[1]}
            if not (more := (inner - self._bracketed) or (set(broken) - self._bracketed)):
                return source.spliced(_above(source, *place) for place in self._comments)
            self._bracketed |= more

    def _copy(self, span: Span, within: _Match | None) -> None:
        position, end = span
        for match in self._matches:
            if position <= match.span[0] and match.span[1] <= end and match is not within:
                self._data += self._text[position : match.span[0]].encode()
                self._comments += [(len(self._data), match.comments)] * bool(match.comments)
                with self._placing((match.span, 0), match.is_expression and bool(self._replacement)):
                    self._replace(match)
                position = match.span[1]
        self._data += self._text[position:end].encode()

    def _replace(self, match: _Match) -> None:
        empty = [re.escape(name) for name, (span, _) in match.captures.items() if span[0] == span[1]]
        template = self._replacement
        for name in empty:
            template = re.sub(rf"{name}\b,\s*|(?:,\s*)?{name}\b", "", template)
        for place, piece in enumerate(re.split(r"(\$(?:\$\$)?[A-Z_][A-Z0-9_]*)", template)):
            if place % 2 == 0:
                self._data += piece.encode()
                continue
            span, is_expression = match.captures[piece]
            with self._placing((match.span, place), is_expression):
                self._copy(span, match)

    @contextmanager
    def _placing(self, key: _Piece, is_expression: bool) -> Generator[None]:
        is_bracketed, start = key in self._bracketed, len(self._data)
        self._data += b"(" * is_bracketed
        yield
        self._data += b")" * is_bracketed
        if is_expression:
            self._placed.append((key, start, len(self._data)))
