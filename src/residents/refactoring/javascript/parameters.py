"""Lists of parameters: reading them, and working out new lists of parameters and of arguments."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from residents.refactoring.errors import OperationError, UnknownNameError
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.scopes import Script, child
from residents.refactoring.source import Source, Splice, is_comment, parts
from residents.syntax.languages.grammar import field, text_of

_PRESENT = "__present__"
_UNDEFINED = "undefined"


class ScriptParameter(NamedTuple):
    name: str  # with its dots, or a whole pattern
    kind: str = ""  # the type
    default: str = ""
    is_optional: bool = False  # by `?`
    modifiers: str = ""
    written: str = ""  # its text, while nothing of it has changed

    @property
    def text(self) -> str:
        kind, default = f": {self.kind}" * bool(self.kind), f" = {self.default}" * bool(self.default)
        return self.written or f"{self.modifiers}{self.name}{'?' * self.is_optional}{kind}{default}"

    @property
    def is_rest(self) -> bool:
        return self.name.startswith("...")

    @property
    def is_required(self) -> bool:
        return not (self.default or self.is_optional or self.is_rest)


def read_parameters(function: Node) -> list[ScriptParameter]:
    def read(node: Node) -> ScriptParameter:
        pattern = child(node, "pattern") or node
        modifiers = (node.text or b"")[: pattern.start_byte - node.start_byte].decode()
        kind, is_optional = field(node, "type").removeprefix(":").strip(), node.type == "optional_parameter"
        return ScriptParameter(text_of(pattern), kind, field(node, "value"), is_optional, modifiers, text_of(node))

    return [read(node) for node in scopes.parameters_of(function)]


def _key(name: str) -> str:
    return re.sub(r"\s|,\s*(?=[}\]])", "", name)


def written_parameters(written: str, old: Sequence[ScriptParameter]) -> list[ScriptParameter]:
    """Parses a new list. A bare `...` stands for the old parameters that it does not name.

    An old parameter keeps its type, `?` and modifiers unless the new list gives others.
    """
    plain = re.sub(r"(^|,)\s*\.\.\.\s*(?=,|$)", rf"\1 {_PRESENT}", written)
    root = Source("_.ts", f"function _({plain}) {{}}").root
    if root.has_error or len(parts(root)) != 1:
        raise OperationError(f"({written}) is not a list of parameters.", "Write it as JavaScript or TypeScript would.")
    known, new = {_key(parameter.name): parameter for parameter in old}, list[ScriptParameter]()
    given = read_parameters(parts(root)[0])
    for parameter in given:
        if parameter.name == _PRESENT:
            new += [kept for kept in old if _key(kept.name) not in {_key(other.name) for other in given}]
        elif was := known.get(_key(parameter.name)):
            new.append(_merged(was, parameter))
        else:
            new.append(parameter._replace(written=""))
    if _PRESENT in plain:
        new.sort(key=lambda parameter: parameter.is_rest)
    if len({parameter.name for parameter in new}) < len(new) or any(parameter.is_rest for parameter in new[:-1]):
        raise OperationError(f"({written}) is not a valid list of parameters.", "Name each once, and the rest last.")
    return new


def _merged(old: ScriptParameter, new: ScriptParameter) -> ScriptParameter:
    is_optional = (new.is_optional or (old.is_optional and not new.kind)) and not new.default
    kind = new.kind or old.kind or _type_of(old.default) * (not new.default)
    merged = ScriptParameter(old.name, kind, new.default, is_optional, new.modifiers or old.modifiers)
    return old if merged[:5] == old[:5] else merged


def _type_of(value: str) -> str:
    kinds = {r"true|false": "boolean", r"-?[\d._]+": "number", r"""["'`].*""": "string"}
    return next((kind for pattern, kind in kinds.items() if re.fullmatch(pattern, value)), "")


def _passed(passing: str) -> dict[str, str]:
    root = Source("_.ts", f"_({passing})").root
    items = [] if root.has_error else scopes.arguments_of(parts(parts(root)[0])[0])
    if root.has_error or any(item.type != "assignment_expression" for item in items):
        raise OperationError(f"`passing {passing}` is not a list of values.", "Write it as in `passing log=true`.")
    return {field(item, "left"): field(item, "right") for item in items}


class ParameterChange:
    """The difference between two lists of parameters, and what it means for calls and overrides."""

    def __init__(self, old: Sequence[ScriptParameter], written: str, passing: str, *, is_typed: bool) -> None:
        self.new: list[ScriptParameter] = written_parameters(written, old)
        self._old, self._values = old, _passed(passing)
        self._optional = {new.name for new in self.new if not new.is_required}
        if not is_typed:
            self.new = [new if new in old else new._replace(kind="", is_optional=False) for new in self.new]
        names = [parameter.name for parameter in old]
        self._places = [names.index(new.name) if new.name in names else None for new in self.new]
        if unknown := self._values.keys() - {parameter.name for parameter in self.new}:
            raise UnknownNameError(f"There is no parameter {min(unknown)} to pass.", "Add it to the list.")
        for place, new in enumerate(self.new):
            if later := [
                other.name
                for other in self.new[place + 1 :]
                if re.search(rf"(?<![\w$.'\"]){re.escape(other.name)}\b", new.default)
            ]:
                raise OperationError(f"The default of {new.name} needs {later[0]}.", f"Put {later[0]} first.")
        self.only_appends = self._places[: len(old)] == list(range(len(old)))
        keeps_defaults = all(new.default or not was.default for was, new in zip(old, self.new, strict=False))
        self.is_compatible = self.only_appends and keeps_defaults and not self._values and not self.missing()

    def missing(self, *, is_forwarded: bool = False) -> list[str]:
        """The new parameters for which calls have no value."""
        added = (new.name for new, place in zip(self.new, self._places, strict=True) if place is None)
        return [name for name in added if not is_forwarded and name not in {*self._optional, *self._values}]

    def arguments(self, old: Sequence[str], *, is_forwarded: bool) -> list[str] | None:
        """The new arguments of a call.

        None if a spread hides which argument is which, or if a default is removed that only the callee can compute.
        """
        has_rest = bool(self._old) and self._old[-1].is_rest
        if any(text.startswith("...") for text in old[: len(self._old) - has_rest if self._old else None]):
            return None
        new: list[str | None] = []
        for parameter, place in zip(self.new, self._places, strict=True):
            value = self._values.get(parameter.name)
            if place is None:
                new.append(parameter.name if is_forwarded else value)
            elif parameter.is_rest:
                new += old[place:]
            elif place < len(old) and (old[place] != _UNDEFINED or parameter.default or not self._old[place].default):
                new.append(old[place])
            else:
                lost = "" if parameter.default else self._old[place].default
                if lost and not (value or _type_of(lost) or lost in ("{}", "[]", "null")):
                    return None
                new.append(value or lost or (_UNDEFINED if self._is_needed(parameter) else None))
        if not has_rest and len(old) > len(self._old) and self.only_appends and not any(new[len(self._old) :]):
            return list(old)  # it may read `arguments`
        while new and new[-1] is None:
            new.pop()
        return [text or _UNDEFINED for text in new]

    def order(self, count: int) -> list[int]:
        """For a call with `count` arguments, the old positions of those that are kept, in their new order."""
        marks = [f"\0{place}" for place in range(count)]
        return [marks.index(text) for text in self.arguments(marks, is_forwarded=False) or marks if text in marks]

    def _is_needed(self, parameter: ScriptParameter) -> bool:
        """Whether `undefined` must be passed for it, since only trailing arguments can be left out."""
        later = self.new[self.new.index(parameter) + 1 :]
        return bool(parameter.kind) and any(other.is_required for other in later)

    def applied_to(
        self, own: Sequence[ScriptParameter], *, is_first: bool, has_body: bool, is_typed: bool
    ) -> list[ScriptParameter]:
        """The new parameters of an overload or override, whose names, types and count may differ."""
        new: list[ScriptParameter] = []
        unused: list[ScriptParameter] = []
        for parameter, place in zip(self.new, self._places, strict=True):
            if is_first:
                new.append(parameter)
            elif place is not None and place >= len(own):
                name = f"_{parameter.name}" if parameter.name.isidentifier() else f"_{place}"
                is_optional = is_typed and not parameter.is_required
                unused.append(ScriptParameter(name, (parameter.kind or _UNDEFINED) * is_typed, is_optional=is_optional))
            elif place is None and own and own[-1].is_rest and len(own) <= len(self._old) and not self._old[-1].is_rest:
                continue
            elif place is not None or not unused or not has_body:
                new += [*unused, own[place] if place is not None else _fitted(parameter, has_body, is_typed)]
                unused = []
        new += [] if is_first else own[len(self._old) :]
        return [_before(parameter, new[place + 1 :]) for place, parameter in enumerate(new)]


def _fitted(new: ScriptParameter, has_body: bool, is_typed: bool) -> ScriptParameter:
    if not is_typed:
        return ScriptParameter(new.name, default=new.default)
    if has_body or not new.default:
        return new._replace(modifiers="")
    return ScriptParameter(new.name, new.kind or _type_of(new.default) or "unknown", is_optional=True)


def _before(parameter: ScriptParameter, later: Sequence[ScriptParameter]) -> ScriptParameter:
    """TypeScript allows no `?` before a parameter that is required."""
    if not parameter.is_optional or not any(other.is_required for other in later):
        return parameter
    kind = f"({parameter.kind})" if "=>" in parameter.kind else parameter.kind
    return parameter._replace(kind=f"{kind} | {_UNDEFINED}" * bool(kind), is_optional=False, written="")


def replace_items(script: Script, brackets: Node, texts: Sequence[str]) -> list[Splice]:
    """Gives a list in brackets these items, in its layout. A comment at the end of a line stays with its item."""
    items = parts(brackets)
    if not texts:
        return [Splice(brackets.start_byte + 1, brackets.end_byte - 1)] if items else []
    is_appended = [text_of(item) for item in items] == list(texts[: len(items)])
    is_commented = any(map(is_comment, brackets.children))
    if is_commented and not is_appended and not any(script.before(item.start_byte).strip() for item in items):
        return [_column(script, brackets, texts)]
    splices = [Splice.of(item, text) for item, text in zip(items, texts, strict=False) if text != text_of(item)]
    if len(texts) < len(items):
        return [*splices, Splice(items[len(texts) - 1].end_byte, items[-1].end_byte)]
    if not (more := texts[len(items) :]):
        return splices
    is_column = bool(items) and not script.before(items[-1].start_byte).strip()
    joint = f",\n{script.indent(items[-1].start_byte)}" if is_column else ", "
    if is_column and len(items) == 1 and not script.after(end := items[0].end_byte):
        return [*splices, Splice(end, end, joint + joint.join(more))]
    return [*splices, *script.with_item(brackets, joint.join(more))]


def _column(script: Script, brackets: Node, texts: Sequence[str]) -> Splice:
    """Rewrites a list that has one item a line. The comments above and after an item move with it."""
    items, closing = parts(brackets), brackets.end_byte - 1
    start = end = script.line_end(brackets.start_byte)
    comments: dict[int, tuple[str, str]] = {}
    for place, item in enumerate(items):
        above, end = script.between(end, item.start_byte), min(script.line_end(item.end_byte), closing)
        comments[place] = above, script.between(item.end_byte, end).removeprefix(",").rstrip()
    places: dict[int, int] = {}
    for key in (str, _first_word):  # an item may have been edited too
        for new, text in enumerate(texts):
            same = (old for old, item in enumerate(items) if key(text_of(item)) == key(text))
            if new not in places and (free := [old for old in same if old not in places.values()]):
                places[new] = free[0]
    has_comma, lines = script.after(items[-1].end_byte).startswith(","), list[str]()
    for new, text in enumerate(texts):
        above, note = comments.get(places.get(new, -1), (script.indent(items[0].start_byte), ""))
        lines.append(f"{above}{text}{',' * (has_comma or new < len(texts) - 1)}{note}")
    is_closed_below = script.data[end - 1 : end] == b"\n" or "//" in lines[-1].rpartition(texts[-1])[2]
    return Splice(start, end, "\n".join(lines) + "\n" * is_closed_below)


def _first_word(text: str) -> str:
    return re.split(r"(?<=\w)\W", text)[0]


def documented(
    script: Script, doc: Node | None, old: Sequence[ScriptParameter], new: Sequence[ScriptParameter]
) -> Iterator[Splice]:
    """The `@param` lines of a doc comment follow the parameters."""
    text = text_of(doc)
    tag = r"(?m)^([ \t]*\* ?)@param\s+(\{.*?\}\s+)?\[?(?:\.\.\.)?([\w$]+).*\n(?:[ \t]*\* +[^@\s].*\n)*"
    if not doc or not (matches := list(re.finditer(tag, text))):
        return
    start, end = matches[0].start(), matches[-1].end()
    lines: dict[str, str] = {}
    for match in matches:
        lines[match[3]] = lines.get(match[3], "") + match[0]
    names = {parameter.name.lstrip(".") for parameter in old}
    if sum(map(len, lines.values())) != end - start or not names.issuperset(lines):
        return
    for parameter in (parameter for parameter in new if parameter.name.lstrip(".") not in names):
        kind = f"{{{parameter.kind or _type_of(parameter.default) or '*'}}} " if matches[0][2] else ""
        name = parameter.name.lstrip(".")
        lines[name] = f"{matches[0][1]}@param {kind}{f'[{name}]' if kind and not parameter.is_required else name}\n"
    listing = "".join(lines.get(parameter.name.lstrip("."), "") for parameter in new)
    yield Splice.of(doc, text[:start] + listing + text[end:])
