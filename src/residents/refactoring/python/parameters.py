"""Lists of parameters, the arguments that fill them, and the docstrings that describe them."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tree_sitter import Node

from residents.refactoring.errors import OperationError
from residents.refactoring.python.scopes import PythonSource
from residents.refactoring.python.syntax import docstring_of
from residents.refactoring.source import Source, Splice, descendants, parts
from residents.syntax.languages.grammar import field, text_of

PRESENT = "..."
_EFFECTS = ("call", "await", "yield", "named_expression")


class Parameter(NamedTuple):
    name: str  # with its stars; `*` and `/` alone are the separators
    annotation: str = ""
    default: str = ""
    text: str = ""

    @property
    def is_named(self) -> bool:
        return self.name.isidentifier()

    def annotated(self, annotation: str) -> "Parameter":
        text = f"{self.name}: {annotation}" + (f" = {self.default}" if self.default else "")
        return self._replace(annotation=annotation, text=text) if annotation else self


_STAR = Parameter("*", text="*")


def parameters_of(definition: Node) -> list[Parameter]:
    def read(node: Node) -> Parameter:
        name = re.split(r"\s*[:=]", text_of(node))[0]
        return Parameter(name, field(node, "type"), field(node, "value"), text_of(node))

    return [read(node) for node in parts(definition.child_by_field_name("parameters"))]


def parsed_parameters(written: str) -> list[Parameter]:
    """The list may hold a bare `...`."""
    code = re.sub(r"(^|,)\s*\.\.\.\s*(?=,|$)", r"\1__present__", written)
    root = PythonSource("_.py", f"def _({code}): pass").root
    if root.has_error or len(parts(root)) != 1:
        raise OperationError(f"({written}) is not Python.", "Correct it.")
    found = parameters_of(parts(root)[0])
    plain = (
        p._replace(**{key: getattr(p, key).replace("__present__", " ...") for key in p._fields[1:]}) for p in found
    )
    return [Parameter(PRESENT) if parameter.name == "__present__" else parameter for parameter in plain]


def parsed_arguments(passing: str) -> dict[str, str]:
    try:
        call = ast.parse(code := f"_({passing})", mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise OperationError(f"({passing}) is not Python: {error}.", "Correct it.") from error
    keywords = call.keywords if isinstance(call, ast.Call) else []
    return {keyword.arg or "**": ast.get_source_segment(code, keyword.value) or "" for keyword in keywords}


def check_valid(parameters: Sequence[Parameter]) -> None:
    try:
        compile(f"def _({joined(parameters)}): pass", "", "exec")
    except (SyntaxError, ValueError) as error:
        raise OperationError(f"({joined(parameters)}) is not Python: {error}.", "Correct it.") from error


def joined(parameters: Sequence[Parameter]) -> str:
    return ", ".join(parameter.text for parameter in parameters)


def names_of(parameters: Sequence[Parameter]) -> list[str]:
    return [parameter.name for parameter in parameters]


def positional(parameters: Sequence[Parameter]) -> list[str]:
    names = [name for name in names_of(parameters) if name != "/"]
    return names[: next((place for place, name in enumerate(names) if name.startswith("*")), None)]


def takes_any_keyword(parameters: Sequence[Parameter]) -> bool:
    return any(name.startswith("**") for name in names_of(parameters))


def takes_any_number(parameters: Sequence[Parameter]) -> bool:
    return any(re.fullmatch(r"\*\w+", name) for name in names_of(parameters))


def extended(present: Sequence[Parameter], more: Sequence[Parameter]) -> list[Parameter]:
    """Every call keeps its meaning, so one that cannot follow by position becomes keyword-only."""
    found = [parameter for parameter in present if not parameter.name.startswith("**")]
    for parameter in more:
        is_by_name = any(name.startswith("*") for name in names_of(found))
        if parameter.name in names_of(present) or (parameter.name == "*" and is_by_name):
            continue
        needs_star = parameter.is_named and not parameter.default and any(known.default for known in found)
        found += [_STAR, parameter] if needs_star and not is_by_name else [parameter]
    return without_needless_separators([*found, *(p for p in present if p.name.startswith("**"))])


def without_needless_separators(parameters: Sequence[Parameter]) -> list[Parameter]:
    names = [*names_of(parameters), ""]
    return [
        parameter
        for place, parameter in enumerate(parameters)
        if not (parameter.name == "/" and not place)
        and not (parameter.name == "*" and not names[place + 1].isidentifier())
    ]


def adapted(own: Sequence[Parameter], old: Sequence[Parameter], new: Sequence[Parameter]) -> list[Parameter] | None:
    """The parameters of an override or an overload, when `old` ones become `new`. None if they cannot be told."""
    was = {parameter.name: parameter for parameter in old}
    ours = dict(zip(was, own, strict=False))
    if all(_is_like(ours[name], was[name], was) for name in ours):
        stated = [parameter for parameter in new if parameter.name in ours or parameter.name not in was]
        restated = [_restated(p, was[p.name], ours[p.name]) if p.name in was else p for p in stated]
        # What only the override takes comes last, so that it can still stand in for the other.
        return extended(restated, own[len(old) :])
    if passes_all_on(own):
        return list(own)
    kept = [name for name in positional(old) if name in names_of(new)]
    dropped = was.keys() - {*names_of(new), "*", "/"}
    if positional(new)[: len(kept)] != kept or not dropped <= set(names_of(own)):
        return None
    return extended([p for p in own if p.name not in dropped], [p for p in new if p.name not in was])


def passes_all_on(own: Sequence[Parameter]) -> bool:
    return takes_any_keyword(own) and takes_any_number(own) and len(positional(own)) <= 1


def _is_like(own: Parameter, old: Parameter, olds: Collection[str]) -> bool:
    """An override may have its own name for a parameter."""
    is_same_kind = re.sub(r"\w+", "_", own.name) == re.sub(r"\w+", "_", old.name)
    return own.name == old.name or (is_same_kind and own.name not in olds)


def _restated(new: Parameter, old: Parameter, own: Parameter) -> Parameter:
    if new.default.replace("'", '"') == old.default.replace("'", '"') and new.annotation in ("", old.annotation):
        return own
    plain = Parameter(own.name, "", new.default, f"{own.name}={new.default}" if new.default else own.name)
    return plain.annotated(new.annotation or own.annotation)


def evident_type(default: str) -> str:
    """`None` tells nothing of the values that a parameter will be given."""
    try:
        value: object = ast.literal_eval(default)
    except (SyntaxError, ValueError, TypeError):
        return ""
    return type(value).__name__ if isinstance(value, int | float | str | bytes) else "object" if value is None else ""


def has_effects(node: Node) -> bool:
    return any(inner.type in _EFFECTS for inner in descendants(node))


class Arguments:
    """The arguments of one call, matched to the parameters after `self`."""

    def __init__(self, nodes: Sequence[Node], parameters: Sequence[Parameter]) -> None:
        self._parameters = parameters
        self._plain = [node for node in nodes if node.type not in ("keyword_argument", "dictionary_splat")]
        self._spread = [node for node in nodes if node.type == "dictionary_splat"]
        self._has_star = any(node.type == "list_splat" for node in nodes)
        self._placed = dict(zip(positional(parameters), self._plain, strict=False))
        self._surplus = self._plain[len(self._placed) :]
        self._named = {field(node, "name"): node for node in nodes if node.type == "keyword_argument"}
        self.given = self._placed | self._named

    def fit(self) -> bool:
        parameters = self._parameters
        is_missing = any(p.is_named and not p.default and p.name not in self.given for p in parameters)
        is_unknown = not takes_any_keyword(parameters) and not self._named.keys() <= set(names_of(parameters))
        is_surplus = bool(self._surplus) and not takes_any_number(parameters)
        return not is_unknown and (self._has_star or not (is_surplus or (is_missing and not self._spread)))

    def fitted(
        self, texts: Mapping[Node, str], new: Sequence[Parameter], passed: Mapping[str, str]
    ) -> list[str] | None:
        """The arguments for the `new` parameters, positional or named as before. None if they cannot fit."""
        old, names = names_of(self._parameters), names_of(new)
        was, now, dropped = positional(self._parameters), positional(new), set(old) - {*names, "*", "/"}
        is_open = self._has_star or self._surplus
        if is_open and (now[: len(was)] != was or (takes_any_number(self._parameters) and now != was)):
            return None
        if (self._surplus and not takes_any_number(new) and now == was) or (self._spread and dropped):
            return None
        placed = {name: node for name, node in self._placed.items() if name in names}
        leading = now[: next((place for place, name in enumerate(now) if name not in placed), len(now))]
        in_order = [name for name in placed if has_effects(placed[name])]
        if [name for name in dict.fromkeys([*leading, *placed]) if name in in_order] != in_order:
            # They are named, so that they are still evaluated in the same order.
            leading = leading[: min(place for place, name in enumerate(leading) if name in in_order)]
        added = {name: value for name, value in passed.items() if name not in self.given}
        required = {p.name for p in new if p.is_named and not p.default} - {*self.given, *added}
        only_by_place = names[: names.index("/")] if "/" in names else []
        if required - set(old if self._has_star or self._spread else ()):
            return None
        if {*self.given, *added} & {*only_by_place[len(leading) :]}:
            return None
        return [
            *(texts[node] for node in [*map(placed.__getitem__, leading), *self._surplus]),
            *(f"{name}={texts[node]}" for name, node in placed.items() if name not in leading),
            *(texts[node] for name, node in self._named.items() if name not in dropped),
            *(f"{name}={value}" for name, value in added.items()),
            *(texts[node] for node in self._spread),
        ]


def relisted(source: Source, brackets: Node, written: Mapping[Node, str], texts: list[str]) -> list[Splice]:
    """Edits only the items that change, so that comments, layout and calls within the others stay."""
    nodes, old = list(written), list(written.values())
    if [text for text in old if text in texts] == texts:
        gone = [node for node in nodes if written[node] not in texts]
        is_emptied = gone and not texts and "#" not in text_of(brackets)
        return [Splice.of(brackets, "()")] if is_emptied else source.without_items(nodes, gone)
    same_end = next((n for n, (a, b) in enumerate(zip(old[::-1], texts[::-1], strict=False)) if a != b), 0)
    if same_end and len(texts) > len(old) and texts[: len(old) - same_end] == old[:-same_end]:
        at = nodes[-same_end].start_byte
        is_listed = not source.before(at).strip() and (len(nodes) > 1 or source.after(nodes[-1].end_byte) == ",")
        gap = f",\n{source.indent(at)}" if is_listed else ", "
        return [Splice(at, at, "".join(text + gap for text in texts[len(old) - same_end : -same_end]))]
    if texts[: len(old)] != old and (commented := _with_comments(source, written, texts)):
        return commented
    splices = [Splice.of(node, text) for node, text in zip(nodes, texts, strict=False) if written[node] != text]
    if more := texts[len(nodes) :]:
        is_listed = nodes and not source.before(nodes[-1].start_byte).strip() and len(nodes) > 1
        gap = f",\n{source.indent(nodes[-1].start_byte)}" if is_listed else ", "
        splices += source.with_item(brackets, gap.join(more))
    return splices + source.without_items(nodes, nodes[len(texts) :])


def _with_comments(source: Source, written: Mapping[Node, str], texts: list[str]) -> list[Splice]:
    """Where each item ends a line, the comment there stays with it. Empty for any other list."""
    nodes = list(written)
    rests = [rest for node in nodes if (rest := re.fullmatch(r"(,?)(\s*#.*|)", source.after(node.end_byte)))]
    if len(rests) < len(nodes) or not any(rest[2] for rest in rests):
        return []
    unplaced = [(written[node], rest[2]) for node, rest in zip(nodes, rests, strict=True)]
    lines: list[str] = []
    for place, text in enumerate(texts, 1):
        # An argument may have gained its name, and a parameter another default.
        same = [pair for pair in unplaced if pair[0] in (text, text.partition("=")[2])]
        same += [pair for pair in unplaced if re.split(r"\s*[:=]", pair[0])[0] == re.split(r"\s*[:=]", text)[0]]
        comment = unplaced.pop(unplaced.index(same[0]))[1] if same else ""
        lines.append(text + ("," if place < len(texts) else rests[-1][1]) + comment)
    last = len(nodes) - 1
    lines[last:] = [f"\n{source.indent(nodes[-1].start_byte)}".join(lines[last:])] if lines[last:] else []
    places = zip(nodes, rests, lines, strict=False)
    splices = [Splice(node.start_byte, node.end_byte + len(rest[0].encode()), line) for node, rest, line in places]
    return splices + source.without_items(nodes, nodes[len(texts) :])


def _in_docstring(source: Source, definition: Node, name: str) -> Iterator[tuple[int, int]]:
    docstring = docstring_of(definition)
    return (span for span in source.find(name) if docstring and docstring.start_byte < span[0] < docstring.end_byte)


def _is_an_entry(source: Source, start: int, end: int) -> bool:
    """Whether it starts a parameter's entry, in the style of Sphinx, Epydoc, Google or NumPy."""
    before = source.before(start)
    is_listed = not before.strip(" *-`") and re.match(r"`*(?: ?:| \(.*\) ?:| --)", source.after(end))
    return bool(is_listed or re.search(r"[:@](?:param|type|arg|keyword)\b[^:]*\s\**$", before))


def renamed_in_docstring(source: Source, definition: Node, old: str, new: str) -> Iterator[Splice]:
    for start, end in _in_docstring(source, definition, old):
        is_marked = source.before(start).endswith(("`", "*")) or ("_" in old and source.before(start)[-1:] != ".")
        if is_marked or _is_an_entry(source, start, end):
            yield Splice(start, end, new)


def dropped_from_docstring(source: Source, definition: Node, name: str) -> Iterator[Splice]:
    """Its entry goes with the indented lines that continue it, and a heading goes with its only entry."""
    for span in _in_docstring(source, definition, name):
        start, end, indent = source.line_start(span[0]), source.line_end(span[0]), source.indent(span[0])
        if not (docstring := docstring_of(definition)) or not _is_an_entry(source, *span):
            continue
        while end < docstring.end_byte and source.after(end).strip() and len(source.indent(end)) > len(indent):
            end = source.line_end(end)
        if start <= docstring.start_byte:
            continue
        if end >= docstring.end_byte:  # the closing quotes are on its last line
            yield Splice(start + len(indent), docstring.end_byte - 3)
            continue
        is_last = source.after(end).strip() in ("", '"""', "'''")
        heading = rb"(?<=\n)\n?[ \t]*\w+(?::|\n[ \t]*-+)\n\Z|(?<=\n)\n\Z"
        above = re.search(heading, source.data[:start][-200:]) if is_last else None
        yield Splice(start - len(above[0] if above else b""), end)
