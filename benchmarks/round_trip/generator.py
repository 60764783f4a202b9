"""Seeded operations that a developer could ask for, and that can be done without changing behaviour.

The kinds take turns. Within a kind, what other files use is four times as likely. These rules alone leave things out:

- Subjects are in the project's own source: not in tests, examples, docs, scripts, generated or vendored files.
- A definition that nothing names is only deleted, and one is deleted only if a plain search finds it nowhere else.
  Where there is no such definition, or a function has no unused parameter to drop, one is planted first.
- No method that a protocol fixes: dunders, the language's own, those of an outside base class or of a trait's `impl`,
  those that an interface lists, and those that unrelated classes share with as many parameters.
- No name that is put together at run time from a prefix, and no class whose name the tests expect as output.
- No entry file (`__init__`, `index`, `mod`), and no path that the judge's commands name.
- Nothing is moved or merged so that names or default exports clash, that files must import each other, or that a
  variable is assigned from another file. What reads its own location stays in its folder.
- A signature changes only where the function is plain: not decorated, overloaded, variadic or a default export, and
  always called by name with its arguments written out. The same holds for what moves into a class or out of one.
"""

import builtins
import posixpath
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import permutations

from ast_grep_py import SgRoot
from tree_sitter import Node

from benchmarks.round_trip.survey import (
    Item,
    Module,
    Survey,
    ancestors,
    arguments_of,
    is_in_function,
    is_member,
    names_in,
    text_of,
    walk,
)

_WORDS = ("plain", "core", "basic", "shared", "inner", "common", "actual", "usual")
_NEW_PARAMETERS = ("verbose", "trace", "audit", "quietly", "traced", "audited")
_NEUTRAL_BASES = {"object", "Generic", "ABC", "NamedTuple"}
_SCRIPT_PROTOCOLS = r"constructor|toString|toJSON|valueOf|then|next|return|throw|#.*"
_PROTOCOLS = {
    "python": r"read|readline|write|close|flush|seek|tell|fileno|keys",
    "javascript": _SCRIPT_PROTOCOLS,
    "typescript": _SCRIPT_PROTOCOLS,
    "go": r"(Go)?String|Error|Format|Unwrap|Is|As|Read|Write|Close|Len|Less|Swap|ServeHTTP|(Unm|M)arshal\w+",
    "rust": r"",
}
_SCRIPT_REWRITES = {
    "$A !== $B": "!($A === $B)",
    "$A === undefined": "undefined === $A",
    "$X.indexOf($Y) !== -1": "$X.indexOf($Y) >= 0",
    "$X.indexOf($Y) === -1": "$X.indexOf($Y) < 0",
    "$X.length === 0": "0 === $X.length",
    "$X.length > 0": "$X.length >= 1",
    "$X += 1": "$X = $X + 1",
    "new Error($$$ARGS)": "Error($$$ARGS)",
}
_REWRITES = {
    "python": {
        "len($X) == 0": "not len($X)",
        "len($X) > 0": "len($X) != 0",
        "$A not in $B": "not $A in $B",
        "$A is not None": "not $A is None",
        "$X += 1": "$X = $X + 1",
        "range(0, $N)": "range($N)",
        "dict()": "{}",
        "isinstance($X, ($A, $B))": "isinstance($X, $A) or isinstance($X, $B)",
    },
    "javascript": _SCRIPT_REWRITES,
    "typescript": _SCRIPT_REWRITES,
    "go": {
        "len($X) == 0": "len($X) < 1",
        "len($X) > 0": "len($X) != 0",
        "$X != nil": "nil != $X",
        '$S == ""': '"" == $S',
        "$X++": "$X += 1",
    },
    "rust": {
        "$X.len() == 0": "$X.len() < 1",
        "$X += 1": "$X = $X + 1",
        "$A >= $B": "$B <= $A",
        "$X.is_none()": "!$X.is_some()",
        "String::new()": "String::default()",
        "Vec::new()": "Vec::default()",
    },
}
_UNUSED = {
    "python": "\n\ndef {}() -> int:\n    return 1\n",
    "javascript": "\nfunction {}() {{\n  return 1;\n}}\n",
    "typescript": "\nexport function {}(): number {{\n  return 1;\n}}\n",
    "go": "\nfunc {}() int {{\n\treturn 1\n}}\n",
    "rust": "\npub fn {}() -> i32 {{\n    1\n}}\n",
}


@dataclass(frozen=True)
class Exercise:
    """An operation, its parts for tools that do not read the line, and what must hold afterwards."""

    line: str
    subjects: tuple[str, ...]
    to: str = ""
    present: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    parameters: Mapping[str, list[str]] = field(default_factory=dict)
    added: str = ""  # a parameter, as it is written
    passed: str = ""  # a word that the subject's callers must come to pass
    rewritten: tuple[str, ...] = ()  # the files where the pattern must be gone
    only: str = ""  # the folder outside which nothing may change
    inverse: str = ""
    planted: Mapping[str, str] = field(default_factory=dict)  # files as they are to be beforehand
    kind: str = ""


Choices = Iterator[tuple[bool, Exercise]]  # each with whether other files use it


def matches(module: Module, pattern: str) -> bool:
    return bool(SgRoot(module.text, module.language).root().find(pattern=pattern))


def reached(graph: Mapping[str, set[str]], start: str) -> set[str]:
    found, waiting = set(), [start]
    while waiting:
        new = graph.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found


def exercises(survey: Survey, count: int, seed: int, commands: str = "") -> list[Exercise]:
    """A greater count gives the same ones first."""
    chance, pools = random.Random(), {}
    for kind, choices in Generator(survey, chance, commands).kinds().items():
        chance.seed(f"{seed} {kind}")  # so that a change to one kind leaves the others as they are
        pools[kind] = list(choices())
    drawn: list[Exercise] = []
    while len(drawn) < count and (kinds := [kind for kind, pool in pools.items() if pool]):
        chance.seed(f"{seed} {len(survey.paths)} {len(drawn)}")
        for kind in chance.sample(kinds, len(kinds)):
            chance.seed(f"{seed} {kind} {len(pools[kind])}")
            weights = [4 if is_shared else 1 for is_shared, _ in pools[kind]]
            chosen = chance.choices(pools[kind], weights)[0][1]
            pools[kind] = [choice for choice in pools[kind] if choice[1].subjects != chosen.subjects]
            drawn.append(replace(chosen, kind=kind))
    return drawn[:count]


class Generator:
    def __init__(self, survey: Survey, chance: random.Random, commands: str) -> None:
        self.survey, self.chance, self.language = survey, chance, survey.language
        self.named_paths = set(re.findall(r"[\w./-]+", commands))
        self.uses = cache(survey.uses)
        code = "\n".join(module.text for module in survey.sources)
        self.prefixes = tuple(re.findall(r"""["'`](\w+_)(?:\$?\{|%s|["'] *\+)""", code))
        nodes = (node for module in survey.modules for node in walk(module.root))
        listed = (node for node in nodes if node.type in ("method_elem", "method_signature"))
        self.interface_methods = {text_of(node.child_by_field_name("name")) for node in listed}
        classes = (item for module in survey.modules for item in module.items if item.kind == "class")
        self.bases = {item.name: set(item.bases) for item in classes}
        free = (item for item in survey.items if self.uses(item) and not self.is_fixed(item))
        self.items = list({item.place: item for item in free}.values())
        self.files = [module for module in survey.sources if not module.is_entry and not self.is_named(module.path)]

    def kinds(self) -> dict[str, Callable[[], Choices]]:
        renames = ("function", "class", "constant", "method")
        kinds = {f"rename {kind}": partial(self.rename, kind) for kind in renames} | {
            "rename parameter": self.rename_parameter,
            "rename file": self.rename_file,
            "rename folder": self.rename_folder,
            "move file": self.move_file,
            "delete": self.delete,
            "rewrite": self.rewrite,
        }
        if self.language in ("go", "rust"):
            return kinds
        return kinds | {
            "move to new file": self.move_to_new_file,
            "move to existing file": self.move_to_existing_file,
            "move into class": self.move_into_class,
            "move out of class": self.move_out_of_class,
            "merge": self.merge,
            "add optional parameter": partial(self.add_parameter, is_optional=True),
            "add required parameter": partial(self.add_parameter, is_optional=False),
            "reorder parameters": self.reorder_parameters,
            "drop parameter": self.drop_parameter,
            "pass parameter down": self.pass_parameter_down,
        }

    # What may be touched

    def is_named(self, path: str) -> bool:
        return any(f"{named}/".removeprefix("./").startswith(f"{path}/") for named in self.named_paths)

    def is_shared(self, item: Item) -> bool:
        return any(module is not item.module for module, _ in self.uses(item))

    def is_single(self, item: Item) -> bool:
        return sum(namesake.place == item.place for namesake in item.module.items) == 1

    def lineage(self, owner: str) -> set[str]:
        return {owner} | reached(self.bases, owner)

    def is_fixed(self, item: Item) -> bool:
        if re.fullmatch(r"__\w+__|_+|main|init", item.name) or item.name.startswith(self.prefixes):
            return True
        if not item.owner:
            return False
        if re.fullmatch(_PROTOCOLS[self.language], item.name) or item.name in self.interface_methods:
            return True
        lineage = self.lineage(item.owner)
        for base in lineage - _NEUTRAL_BASES - {item.owner}:
            known = getattr(builtins, base, None) if self.language == "python" else None
            is_outside = not self.survey.namesakes[base]
            if is_outside and (hasattr(known, item.name) if known else not item.name.startswith("_")):
                return True
        methods = [method for method in self.survey.namesakes[item.name] if method.owner]
        owners = {method.owner for method in methods}
        return self.language != "rust" and any(
            not lineage & self.lineage(method.owner) & owners
            and (len(method.parameters) == len(item.parameters) or "Protocol" in self.lineage(method.owner))
            for method in methods
        )

    def is_plain(self, item: Item) -> bool:
        """A function whose every call can be found and rewritten."""
        has_list = item.kind in ("function", "method") and item.node.child_by_field_name("parameters")
        if not has_list or not self.is_single(item) or item.decorators - {"@staticmethod", "@classmethod"}:
            return False
        if "arguments" in item.names or self.is_default_export(item):
            return False
        if not all(parameter.name and "`" not in parameter.text for parameter in item.parameters):
            return False
        uses = [node for _, node in self.uses(item)]
        calls = [arguments for node in uses if (arguments := arguments_of(node))]
        is_spread = any(re.search("splat|spread", child.type) for call in calls for child in call.children)
        return bool(calls) and not is_spread and all(arguments_of(node) or _is_handed_on(node) for node in uses)

    def is_default_export(self, item: Item) -> bool:
        exported = rf"(export default|module\.exports\s*=)\s*(async |function\*? |class )*{re.escape(item.name)}\b"
        return bool(re.search(exported, item.module.text))

    def is_movable(self, item: Item) -> bool:
        if item.owner or not self.is_single(item) or item.module.stem == "__main__":
            return False
        if self.language == "python":
            statements = [node for node in walk(item.module.root) if node.type == "global_statement"]
        else:
            kinds = ("assignment_expression", "augmented_assignment_expression", "update_expression")
            targets = (node.named_children[0] for node in walk(item.module.root) if node.type in kinds)
            statements = [target for target in targets if target.type == "identifier"]
        assigned = {name for statement in statements for name in names_in(statement)} & item.module.top_names
        return not assigned & {item.name, *item.names}

    def needs(self, item: Item) -> set[str]:
        """The files that it would have to import."""
        bindings = item.module.bindings.items()
        imported = {binding.module for name, binding in bindings if name.partition(".")[0] in item.names}
        return imported | ({item.module.path} if item.names & item.module.top_names else set())

    def is_clashing(self, module: Module, other: Module, names: set[str]) -> bool:
        """Whether any of these names of the one file means something else in the other."""

        def meaning(holder: Module, name: str) -> object:
            return (holder.path, name) if name in holder.top_names else holder.bindings.get(name)

        meanings = ((meaning(module, name), meaning(other, name)) for name in names)
        return any(here and there and here != there for here, there in meanings)

    # Fresh names

    def fresh(self, name: str) -> str:
        bare = name.lstrip("_")
        is_snake = "_" in bare or (bare.islower() and self.language in ("python", "rust"))
        for word in self.chance.sample(_WORDS, len(_WORDS)):
            if bare.isupper():
                forms = f"{word.upper()}_{bare}", f"{bare}_{word.upper()}"
            elif is_snake and bare[0].islower():
                forms = f"{word}_{bare}", f"{bare.rstrip('_')}_{word}"
            else:
                forms = (word.title() if bare[0].isupper() else word) + bare[0].upper() + bare[1:], bare + word.title()
            if (new := name.removesuffix(bare) + self.chance.choice(forms)) not in self.survey.words:
                return new
        raise ValueError(f"The project has every name that could stand for {name}.")

    def fresh_path(self, path: str) -> str:
        """The end stays, since Go reads build constraints from it."""
        folder, name = posixpath.split(path)
        bare = name.lstrip("_")
        joint = "-" if "-" in name else "" if self.language == "go" and "." not in name else "_"
        return posixpath.join(folder, name.removesuffix(bare) + self.chance.choice(_WORDS) + joint + bare)

    def new_parameter(self, item: Item, *, is_optional: bool) -> tuple[str, str]:
        name = self.chance.choice([name for name in _NEW_PARAMETERS if name not in self.survey.words] or ["is_traced"])
        if self.language == "python":
            is_typed = item.node.child_by_field_name("return_type") or any(":" in p.text for p in item.parameters)
            return name, name + (": bool" + " = False" * is_optional if is_typed else "=False" * is_optional)
        return name, name + ": boolean" * (self.language == "typescript") + " = false" * is_optional

    # The kinds

    def rename(self, kind: str) -> Choices:
        for item in (item for item in self.items if item.kind == kind):
            name = re.escape(item.name)
            mentions = re.findall(rf"[^\n]?\b{name}\b[^\n]?", self.survey.tested_text) if kind == "class" else ()
            if all(re.fullmatch(rf"""[.'"]{name}['"]""", mention) for mention in mentions):
                new = self.fresh(item.name)
                place = item.place.removesuffix(item.name) + new
                line, inverse = f"rename {item.place} to {new}", f"rename {place} to {item.name}"
                yield self.is_shared(item), Exercise(line, (item.place,), new, (place,), (item.place,), inverse=inverse)

    def rename_parameter(self) -> Choices:
        for item in filter(self.is_single, self.items):
            names = [parameter.name for parameter in item.parameters]
            if named := [name for name in names if name.strip("_") and name != "this"]:
                old = self.chance.choice(named)
                new, subject = self.fresh(old), f"{item.place}({old})"
                after = {item.place: [new if name == old else name for name in names]}
                line, inverse = f"rename {subject} to {new}", f"rename {item.place}({new}) to {old}"
                yield self.is_shared(item), Exercise(line, (subject,), new, parameters=after, inverse=inverse)

    def rename_file(self) -> Choices:
        for module in self.files:
            yield True, _relocation(module.path, self.fresh_path(module.path))

    def rename_folder(self) -> Choices:
        for folder in sorted({module.folder for module in self.survey.sources} - {""}):
            is_package = self.language != "python" or f"{folder}/__init__.py" in self.survey.paths
            is_special = (self.language, posixpath.basename(folder)) in (("rust", "src"), ("go", "internal"))
            if is_package and not is_special and not self.is_named(folder):
                yield True, _relocation(folder, self.fresh_path(folder))

    def move_file(self) -> Choices:
        """Not in Go, where a file in another folder is in another package."""
        for module in self.files if self.language != "go" else ():
            new = [posixpath.join(module.folder, self.chance.choice(_WORDS))]
            existing = sorted({other.folder for other in self.survey.sources} - {module.folder, ""})
            folders = {"python": new, "rust": existing}.get(self.language, [*new, *existing])
            if folders and not re.search(r"__file__|__dirname|import\.meta|include_\w+!", module.text):
                path = posixpath.join(self.chance.choice(folders), posixpath.basename(module.path))
                if not any(taken.startswith(path.removesuffix(module.suffix)) for taken in self.survey.paths):
                    yield True, replace(_relocation(module.path, path), inverse="")

    def delete(self) -> Choices:
        def is_unused(item: Item) -> bool:
            own, node = text_of(item.statement), item.statement
            while (node := node.prev_named_sibling) and "comment" in node.type:
                own += f"\n{text_of(node)}"
            return self.survey.words[item.name] == re.findall(r"\w+", own).count(item.name)

        candidates = [item for item in self.survey.items if item.kind in ("function", "class", "constant")]
        unused = [item for item in candidates if not self.uses(item) and not self.is_fixed(item) and is_unused(item)]
        # A constant of a group may give the others their values.
        unused = [item for item in unused if not self.is_default_export(item) and "iota" not in item.names]
        for item in unused:
            yield False, Exercise(f"delete {item.place}", (item.place,), absent=(item.place,))
        if self.files and not unused:
            module, name = self.chance.choice(self.files), self.fresh("leftover")
            place, planted = f"{module.path}::{name}", {module.path: module.text + _UNUSED[self.language].format(name)}
            yield False, Exercise(f"delete {place}", (place,), absent=(place,), planted=planted)

    def rewrite(self) -> Choices:
        for pattern, replacement in _REWRITES[self.language].items():
            if found := [module for module in self.survey.sources if matches(module, pattern)]:
                only = self.chance.choice(["", self.chance.choice(found).folder])
                paths = tuple(module.path for module in found if not only or module.path.startswith(f"{only}/"))
                line = f"rewrite `{pattern}` to `{replacement}`" + f" in {only}/**" * bool(only)
                yield len(paths) > 1, Exercise(line, (pattern,), replacement, rewritten=paths, only=only)

    def move_to_new_file(self) -> Choices:
        movable = list(filter(self.is_movable, self.items))
        for item in movable:
            others = [other for other in movable if other.module is item.module and other is not item]
            moved = [item, *self.chance.sample(others, min(len(others), self.chance.randrange(2)))]
            yield self.is_shared(item), _move(moved, self.new_file(item))

    def new_file(self, item: Item) -> str:
        return posixpath.join(item.module.folder, f"{self.chance.choice(_WORDS)}_parts{item.module.suffix}")

    def move_to_existing_file(self) -> Choices:
        for item in self.items:
            if not self.is_movable(item) or self.is_default_export(item):
                continue
            users = {module.path for module, node in self.uses(item) if module != item.module or not item.holds(node)}
            needs = self.needs(item)
            for module in self.chance.sample(self.files, min(len(self.files), 8)):
                graph = {
                    path: found | {module.path} if path in users else found
                    for path, found in self.survey.imports.items()
                }
                graph[module.path] = (graph[module.path] | needs) - {module.path}
                is_open = module is not item.module and not _has_sole_export(module)
                is_clashing = self.is_clashing(item.module, module, {item.name, *item.names})
                if is_open and not is_clashing and module.path not in reached(graph, module.path):
                    yield self.is_shared(item), _move([item], module.path)
                    break

    def move_into_class(self) -> Choices:
        for item in self.items:
            if item.kind != "function" or not self.is_plain(item):
                continue
            is_public = any(module.is_entry and module is not item.module for module, _ in self.uses(item))
            is_early = any(module is item.module and not is_in_function(node) for module, node in self.uses(item))
            if is_public or is_early or f'"{item.name}"' in item.module.text.replace("'", '"'):
                continue
            classes = [other for other in item.module.items if other.node.type.startswith("class_")]
            classes = [other for other in classes if "Protocol" not in other.bases]
            if classes and len(self.survey.namesakes[item.name]) == 1:
                to = self.chance.choice(classes).place
                line, place = f"move {item.place} to {to}", f"{to}.{item.name}"
                yield self.is_shared(item), Exercise(line, (item.place,), to, (place,), (item.place,))

    def move_out_of_class(self) -> Choices:
        for item in self.items:
            if item.owner and self.is_plain(item) and len(self.survey.namesakes[item.name]) == 1:
                is_bound = re.search(r"\bsuper\b|\.#|\.__\w*[^\W_]\b|@classmethod", text_of(item.statement))
                is_bound = is_bound or (self.survey.is_script and re.search("private |protected ", item.module.text))
                if not is_bound and item.module.path not in self.needs(item):
                    yield self.is_shared(item), _move([item], self.new_file(item))

    def merge(self) -> Choices:
        for module, other in permutations(self.files, 2):
            if module.folder != other.folder or _has_sole_export(module) or _has_sole_export(other):
                continue
            if "export default" in module.text and "export default" in other.text:
                continue
            graph = {
                path: {other.path if target == module.path else target for target in targets}
                for path, targets in self.survey.imports.items()
            }
            graph[other.path] = (graph[other.path] | graph[module.path]) - {other.path}
            is_clashing = self.is_clashing(module, other, module.top_names | module.bindings.keys())
            if not is_clashing and other.path not in reached(graph, other.path):
                places = tuple(f"{other.path}::{name}" for name in sorted(module.top_names))
                line = f"merge {module.path} into {other.path}"
                yield True, Exercise(line, (module.path,), other.path, places, (module.path,))

    def add_parameter(self, *, is_optional: bool) -> Choices:
        for item in filter(self.is_plain, self.items):
            listed = [(parameter.name, parameter.text) for parameter in item.parameters]
            required = max(
                (n for n, parameter in enumerate(item.parameters, 1) if not parameter.is_optional), default=0
            )
            name, text = self.new_parameter(item, is_optional=is_optional)
            listed.insert(len(listed) if is_optional else required, (name, text))
            exercise = replace(_signature(item, listed), added=text)
            if not is_optional:
                value = "True" if self.language == "python" else "true"
                exercise = replace(exercise, line=f"{exercise.line} passing {name}={value}", passed=value)
            yield self.is_shared(item), exercise

    def reorder_parameters(self) -> Choices:
        for item in filter(self.is_plain, self.items):
            listed = [(parameter.name, parameter.text) for parameter in item.parameters]
            required = [place for place, parameter in enumerate(item.parameters) if not parameter.is_optional]
            if len(required) > 1:
                first, second = self.chance.sample(required, 2)
                listed[first], listed[second] = listed[second], listed[first]
                yield self.is_shared(item), _signature(item, listed)

    def drop_parameter(self) -> Choices:
        for item in filter(self.is_plain, self.items):
            counts = [text_of(node) for node in walk(item.node) if "identifier" in node.type]
            unused = [parameter.name for parameter in item.parameters if counts.count(parameter.name) == 1]
            if len(self.survey.namesakes[item.name]) > 1 or "locals" in item.names:
                continue
            dropped = self.chance.choice(unused or [""])
            listed = [(kept.name, kept.text) for kept in item.parameters if kept.name != dropped]
            if planted := {} if dropped else self.with_unused_parameter(item):
                yield self.is_shared(item), replace(_signature(item, listed), planted=planted)
            elif dropped:
                yield True, _signature(item, listed)

    def with_unused_parameter(self, item: Item) -> dict[str, str]:
        """The files where a function has a new first parameter and its calls pass it, if they are all evident."""
        calls = [(module, node) for module, node in self.uses(item) if arguments_of(node)]
        is_evident = all(
            (module is item.module or item.name in module.bindings)
            and not is_member(node)
            and arguments_of(node).type.startswith("argument")
            for module, node in calls
        )
        if item.owner or not item.parameters or not is_evident:
            return {}
        parameter = self.new_parameter(item, is_optional=False)[1]
        value = "True" if self.language == "python" else "true"
        edits = [(module, arguments_of(node), value) for module, node in calls]
        edits.append((item.module, item.node.child_by_field_name("parameters"), parameter))
        files = {module.path: bytearray(module.text.encode()) for module, _, _ in edits}
        for module, listed, text in sorted(edits, key=lambda edit: -edit[1].start_byte):
            start = listed.start_byte + 1
            files[module.path][start:start] = f"{text}, ".encode()
        return {path: data.decode() for path, data in files.items()}

    def pass_parameter_down(self) -> Choices:
        functions = {item.name: item for item in self.survey.items if item.kind in ("function", "method")}
        calls: dict[str, set[str]] = {name: set() for name in functions}
        for item in self.survey.items:
            if item.name in functions:
                calls[item.name] |= {text_of(node) for node in _callees(item.node)} & functions.keys()
        below = {name: reached(calls, name) for name in functions}
        unique = [item for item in self.items if len(self.survey.namesakes[item.name]) == 1]
        plain = {item.name for item in unique if self.is_plain(item)}
        for top, bottom in permutations(sorted(plain), 2):
            between = {name for name in below[top] if bottom in below[name]}
            if bottom in below[top] and between <= plain - {top, bottom}:
                chain = [functions[name] for name in sorted({top, bottom, *between})]
                name, text = self.new_parameter(functions[bottom], is_optional=True)
                after = {item.place: [*(parameter.name for parameter in item.parameters), name] for item in chain}
                subject = functions[bottom].place
                line = f"signature {subject}(..., {text}) from {functions[top].place}"
                yield len(chain) > 2, Exercise(line, (subject,), parameters=after, added=text, passed=name)


def _callees(node: Node) -> Iterable[Node]:
    return (part for part in walk(node) if part.type.endswith("identifier") and arguments_of(part))


def _is_handed_on(node: Node) -> bool:
    """An import or an export under the same name."""
    statements = (parent for parent in ancestors(node) if parent.type.endswith(("statement", "declaration")))
    text, name = text_of(next(statements, None)), re.escape(text_of(node))
    if re.search(rf"\b{name}\s+as\s+(?!{name}\b)", text):
        return False
    forms = rf"(import|from)\b|export\s*\{{|(module\.)?exports\.{name}\s*=\s*{name};?$|module\.exports\s*=\s*\{{[^(]*$"
    return bool(re.match(forms, text) or re.search(r"\}\s*=\s*require\(", text))


def _has_sole_export(module: Module) -> bool:
    return bool(re.search(r"module\.exports\s*=\s*[^\s{]", module.text))


def _relocation(old: str, new: str) -> Exercise:
    return Exercise(f"rename {old} to {new}", (old,), new, (new,), (old,), inverse=f"rename {new} to {old}")


def _move(items: Sequence[Item], path: str) -> Exercise:
    places = tuple(item.place for item in items)
    present = tuple(f"{path}::{item.name}" for item in items)
    return Exercise(f"move {', '.join(places)} to {path}", places, path, present, places)


def _signature(item: Item, listed: Sequence[tuple[str, str]]) -> Exercise:
    line = f"signature {item.place}({', '.join(text for _, text in listed)})"
    return Exercise(line, (item.place,), parameters={item.place: [name for name, _ in listed]})
