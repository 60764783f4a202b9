"""What moves into a Python class and out of one have in common."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tree_sitter import Node

from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.python import syntax
from residents.refactoring.python.imports import with_imports
from residents.refactoring.python.names import NameResolver
from residents.refactoring.python.scopes import Imported, PythonSource
from residents.refactoring.python.uses import UseSearch
from residents.refactoring.refactorer import not_alone
from residents.refactoring.source import Source, Splice, Use, descendants, parent_of
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part

_PRIVATE = re.compile(r"__\w*(?<!__)")
_PRIMARY = ("identifier", "attribute", "call", "subscript", "parenthesized_expression")


class ClassMove:
    """Gathers edits to the uses, some of which lie in the code that moves."""

    def __init__(self, codebase: Codebase, path: str, name: str) -> None:
        self._codebase = codebase
        self._names = NameResolver(codebase)
        self._search = UseSearch(self._names, path, name)
        self._source, self._name, self._word = self._names.source(path), name, last_part(name)
        node, *others = self._search.binding.nodes
        if others:
            raise OperationError(f"{name} is defined or assigned more than once.", "Move it by hand.")
        if syntax.is_attribute(node) or not syntax.stands_alone(self._source, node):
            raise not_alone(name)
        self._statement = syntax.statement_of(node)
        self._function = self._search.binding.definition("function_definition")
        self._receiver = ""  # the parameter that holds the object
        self._edits: dict[str, list[Splice]] = defaultdict(list)
        self._imports: dict[str, list[Imported]] = defaultdict(list)
        identifiers = (text_of(inner) for inner in descendants(self._statement) if inner.type == "identifier")
        if private := next(filter(_PRIVATE.fullmatch, identifiers), None):
            raise OperationError(f"{private} means one thing in a class and another outside.", "Rename it first.")

    def _uses(self) -> list[Use]:
        """Inner calls first, since their edits become part of the outer ones."""
        uses = (use for use in self._search.uses_by_any_name() if use.role != "definition")
        uses = (use for use in uses if use.source.path == self._source.path or self._codebase.may_edit(use.source.path))
        return sorted(uses, key=lambda use: (use.source.path, _size(use), use.start))

    def _edited(self, source: Source, start: int, end: int, more: Sequence[Splice] = ()) -> str:
        inside = [splice for splice in self._edits[source.path] if start <= splice.start < end and splice.end <= end]
        return source.spliced([Splice(0, start), *inside, *more, Splice(end, len(source.data))])

    def _reindented(self, edits: Iterable[Splice], indent: str) -> str:
        """The code that moves. Lines inside its strings stay as they are, but for docstrings."""
        old = self._source.indent(self._statement.start_byte)
        code = self._edited(self._source, *self._source.block(*self._statement.byte_range), list(edits))
        source = PythonSource("_.py", code.rstrip("\n") + "\n")
        strings = [n for n in descendants(source.root) if n.type == "string" and not syntax.is_docstring(parent_of(n))]
        margins = source.search(rf"(?m)^{old}[ \t]*(?=\S)")
        margins = [span for span in margins if not any(s.start_byte < span[0] < s.end_byte for s in strings)]
        depths = [source.between(*span).removeprefix(old) for span in margins]
        if indent and (step := next(filter(None, depths), "")) and step[0] != indent[0]:  # tabs meet spaces
            depths = [depth.replace(step, "\t" if indent[0] == "\t" else "    ") for depth in depths]
        return source.spliced(Splice(*span, indent + depth) for span, depth in zip(margins, depths, strict=True))

    def _without_first_argument(self, source: Source, call: Node, parameter: str) -> tuple[str, list[Splice]] | None:
        """The argument, and the edits that take it out."""
        arguments = syntax.arguments_of(call)
        is_first = arguments and arguments[0].type not in ("keyword_argument", "list_splat", "dictionary_splat")
        given = arguments[0] if is_first else next((a for a in arguments if field(a, "name") == parameter), None)
        if not given or given == call.children[-1]:
            return None
        value = given.children[-1] if given.type == "keyword_argument" else given
        text = self._edited(source, *value.byte_range)
        cuts = source.without_items(arguments, [given]) if arguments[1:] else [Splice.of(call.children[-1], "()")]
        return text if value.type in _PRIMARY else f"({text})", cuts

    def _rename_receiver(self, function: Node, name: str) -> None:
        """Renames the parameter that holds the object, also where the edit of a recursive call has copied it."""
        edits, old = self._edits[self._source.path], self._receiver
        inner = [splice for splice in edits if function.start_byte < splice.start < function.end_byte]
        edits[:] = [s._replace(text=re.sub(rf"(?<![\w.]){old}\b", name, s.text)) if s in inner else s for s in edits]
        edits += [
            Splice.of(node, name) for node in self._source.variables(old, function) if not syntax.parameter_of(node)
        ]

    def _ask(self, use: Use, now: str) -> None:
        question = f"{self._name} is now {now}. Is it meant at {{lines}}? If so, make that follow."
        self._codebase.doubt(use.source.path, question, [use.line])

    def _write(self) -> None:
        for path, splices in self._edits.items():
            source = self._names.source(path)
            text = source.spliced(self._codebase.unkept(source, splices))
            self._codebase.write(path, with_imports(self._names, path, text, self._imports[path]))


def _size(use: Use) -> int:
    call = syntax.call_of(use.node) if use.role == "code" else None
    return call.end_byte - call.start_byte if call else 0
