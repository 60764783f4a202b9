"""Sets up the replay of JavaScript and TypeScript functions, which `probes/node_replay.cjs` carries out."""

import json
import re
import shlex
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from importlib import resources

from tree_sitter import Node

from residents.checks import probes
from residents.checks.javascript_counters import function_nodes, parse_script
from residents.domain.paths import is_test
from residents.refactoring.javascript.scopes import parameters_of
from residents.refactoring.source import descendants
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part, owner_of
from residents.verify.behaviour.calls import ReplayJob
from residents.verify.behaviour.javascript_hints import hints_for, literal, parameter_name
from residents.verify.changes import ChangedDefinition
from residents.workspace.editing import source_of

_PROBES = ("node_replay.cjs", "node_inputs.cjs", "node_loader.cjs", "node_values.cjs")
_MAX_SOURCE = 2**20
_MODULE = re.compile(rb'^\{"module":(".*")\}$', re.MULTILINE)


@dataclass(frozen=True)
class _Script:
    """One version of one file."""

    path: str
    text: str

    @cached_property
    def root(self) -> Node | None:
        return parse_script(self.path, self.text) if len(self.text) < _MAX_SOURCE else None

    @cached_property
    def functions(self) -> dict[str, Node]:
        names = {definition.name for definition in outline_of(self.path, self.text).definitions} if self.root else ()
        return function_nodes(self.path, self.text, self.root, names) if self.root else {}

    @cached_property
    def fields(self) -> set[tuple[str, str]]:
        """What its instances hold: each name, with the kind of container where the code shows one."""
        found: set[tuple[str, str]] = set()
        for node in descendants(self.root) if self.root else ():
            is_declared = node.type == "public_field_definition"
            name = field(node, "name") if is_declared else field(node, "left")
            value = node.child_by_field_name("value" if is_declared else "right")
            if is_declared or (node.type == "assignment_expression" and re.fullmatch(r"this\.#?\w+", name)):
                found.add((name.removeprefix("this."), ""))
                if value and value.type in ("array", "object", "new_expression", "arrow_function"):
                    found.add((name.removeprefix("this."), field(value, "constructor") or value.type))
        return found

    def literals(self, name: str) -> list[float | str]:
        """Those of a function, and of the constants and helpers that it names."""
        words = set(re.findall(r"[\w$]+", text_of(self.functions[name])))
        statements = self.root.named_children if self.root else []
        named = [
            node
            for node in statements
            if words.intersection(re.findall(r"(?:const|let|var|function) (\w+)", text_of(node))[:1])
        ]
        nodes = [node for top in (self.functions[name], *named) for node in descendants(top)]
        patterns = [text_of(node) for node in nodes if node.type == "regex_pattern"]
        pieces = [piece for pattern in patterns for piece in re.findall(r"\w{2,}|[^\\]", pattern)]
        return [*dict.fromkeys([*(value for node in nodes if (value := literal(node)) is not None), *pieces])]


def prepare(job: ReplayJob) -> str:
    @cache
    def versions(old: str, new: str) -> tuple[_Script, _Script]:
        return _Script(old, source_of(old, job.tree, job.old)), _Script(new, source_of(new, job.tree, job.new))

    pairs = {
        function: versions(*(place.partition("::")[0] for place in (function.old, function.new)))
        for function in job.functions
    }
    changed = [path for path in job.new.since(job.old).paths if language_of(path) in ("javascript", "typescript")]
    scripts = {*pairs.values(), *(versions(path, path) for path in changed if not is_test(path))}
    opaque = {name: _questions(name, old, new) for old, new in scripts for name in _opaque_classes(old, new)}
    skipped = {function.new: reason for function, pair in pairs.items() if (reason := _obstacle(function, *pair))}
    recordings = {name: data for name, data in job.recordings.items() if name.startswith("node-")}
    modules = {json.loads(found) for data in recordings.values() for found in _MODULE.findall(data)}
    paths = sorted(file.removeprefix(f"{job.tree.root.as_posix()}/") for file in modules)
    settings = {
        "subjects": [
            _subject(function, *pair, opaque) for function, pair in pairs.items() if function.new not in skipped
        ],
        "skipped": skipped,
        "opaque": opaque,
        "recordings": sorted(recordings),
        "modules": [
            path for path in paths if not path.startswith("/") and not is_test(path) and ".config." not in path
        ],
    }
    files = {name: resources.files(probes).joinpath(name).read_bytes() for name in _PROBES}
    for name, data in {**recordings, **files, "job.json": json.dumps(settings).encode()}.items():
        (job.folder / name).write_bytes(data)
    return f"node {shlex.quote(str(job.folder / _PROBES[0]))}"


def _opaque_classes(old: _Script, new: _Script) -> set[str]:
    """Those whose instances cannot be copied field by field from one version to the other."""
    is_bound = any(name.startswith("#") or kind == "arrow_function" for name, kind in old.fields)
    if not (old.text and new.text) or (old.fields == new.fields and not is_bound):
        return set()
    names = (owner_of(name) or name for name, node in old.functions.items() if "this." in text_of(node))
    return {name for name in names if name[0].isupper()}


def _is_public(name: str, function: Node) -> bool:
    holder = function.parent if function.type == "arrow_function" and function.parent else function
    return last_part(name)[0] not in "#_" and not {"private", "protected", "static", "set"} & set(
        map(text_of, holder.children[:3])
    )


def _methods(owner: str, old: _Script, new: _Script) -> dict[str, Node]:
    """Those that a user can call in the same way in both versions."""
    shared = {name: node for name, node in old.functions.items() if owner_of(name) == owner and name in new.functions}
    return {
        name: node
        for name, node in shared.items()
        if _is_public(name, node) and _takes_the_same(node, new.functions[name])
    }


def _questions(owner: str, old: _Script, new: _Script) -> list[str]:
    """The public fields that both versions have alike, and the unchanged methods that need no argument."""
    reshaped = {name for name, _ in old.fields ^ new.fields}
    fields = {name for name, _ in old.fields if name not in reshaped and name[0] not in "#_"}
    asked = (name for name, node in _methods(owner, old, new).items() if not parameters_of(node))
    methods = [last_part(name) for name in asked if not _is_changed(name, old, new)]
    return [*sorted(fields), *(name for name in methods if name != "constructor")]


def _is_changed(name: str, old: _Script, new: _Script) -> bool:
    """In more than its layout and the names of fields."""
    texts = (text_of(script.functions.get(name)) for script in (old, new))
    return len({re.sub(r"this\.#?\w+|\s", "", text) for text in texts}) > 1


def _takes_the_same(old: Node, new: Node) -> bool:
    """Parameters may be renamed, and optional ones added."""
    before, after = ([parameter_name(node) for node in parameters_of(function)] for function in (old, new))
    is_kept = (
        a == b or (a not in after and a[0].isalpha() == b[0].isalpha()) for a, b in zip(before, after, strict=False)
    )
    added = parameters_of(new)[len(before) :]
    are_optional = all(node.type == "optional_parameter" or field(node, "value") for node in added)
    return len(after) >= len(before) and all(is_kept) and are_optional


def _obstacle(function: ChangedDefinition, old: _Script, new: _Script) -> str:
    name = function.new.partition("::")[2]
    before, after = old.functions.get(function.old.partition("::")[2]), new.functions.get(name)
    if not before or not after:
        return (
            "its file is too large"
            if max(len(old.text), len(new.text)) >= _MAX_SOURCE
            else "its code could not be read"
        )
    if last_part(name).startswith("#"):
        return "a private method can be called only by its class"
    return "" if _takes_the_same(before, after) else "its parameters changed"


def _signature(place: str, function: Node, script: _Script) -> dict[str, object]:
    hints = hints_for(function, script.root or function)
    return {
        "place": place,
        "parameters": [parameter_name(node) for node in parameters_of(function)],
        "hints": {name: asdict(hint) for name, hint in hints.items()},
    }


def _subject(
    function: ChangedDefinition, old: _Script, new: _Script, opaque: dict[str, list[str]]
) -> dict[str, object]:
    old_name, name = (place.partition("::")[2] for place in (function.old, function.new))
    before, after, owner = old.functions[old_name], new.functions[name], owner_of(name)
    first, second = old.literals(old_name), new.literals(name)
    changed = [value for value in (*first, *second) if value not in first or value not in second]
    literals = [*first, *changed * max(1, len(first) // 4)]
    numbers = [value for value in literals if not isinstance(value, str)]
    characters = [chr(value) for value in numbers if isinstance(value, int) and (31 < value < 127 or value in (9, 10))]
    marks = {child.type for child in before.children}
    is_member = before.type != "arrow_function" or (before.parent and before.parent.type == "public_field_definition")
    is_in_object = before.parent is not None and before.parent.type in ("object", "pair")
    is_on_instance = bool(
        owner and is_member and not is_in_object and "static" not in marks and last_part(name) != "constructor"
    )
    methods = _methods(owner, old, new) if is_on_instance else {}
    if is_on_instance and owner in old.functions:  # a constructor function
        methods[owner] = old.functions[owner]
    count = len(parameters_of(before))
    return _signature(function.new, before, old) | {
        "old": function.old,
        "numbers": numbers,
        "texts": [*(value for value in literals if isinstance(value, str) and len(value) < 40), *characters],
        "words": sorted(set(re.findall(r"[\w$]+", text_of(before)))),
        "most_arguments": count if len(parameters_of(after)) > count else None,
        "is_getter": "get" in marks,
        "is_on_instance": is_on_instance,
        "is_opaque": owner in opaque,
        "has_base": any(item.bases for item in outline_of(old.path, old.text).definitions if item.name == owner),
        "methods": [
            _signature(f"{new.path}::{method}", node, old)
            | {
                "name": "constructor" if method == owner else last_part(method),
                "is_changed": _is_changed(method, old, new),
            }
            for method, node in methods.items()
        ],
    }
