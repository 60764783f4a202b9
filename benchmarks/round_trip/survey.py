"""What a project defines, imports and calls, read with tree-sitter alone. Nothing here comes from Residents."""

import ast
import posixpath
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import tree_sitter_go
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_rust
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

LANGUAGES = {".py": "python", ".go": "go", ".rs": "rust", ".ts": "typescript"}
LANGUAGES |= dict.fromkeys((".js", ".mjs", ".cjs"), "javascript")
_GRAMMARS = {
    "python": tree_sitter_python.language,
    "javascript": tree_sitter_javascript.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "go": tree_sitter_go.language,
    "rust": tree_sitter_rust.language,
}
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_FUNCTIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration", "function_signature"),
    *("function_item", "function_signature_item", "method_definition", "method_declaration"),
}
_CLASSES = {
    *("class_definition", "class_declaration", "abstract_class_declaration", "interface_declaration"),
    *("type_alias_declaration", "enum_declaration", "type_spec", "struct_item", "enum_item", "trait_item", "type_item"),
}
_VARIABLES = {"variable_declarator", "const_spec", "var_spec", "const_item", "static_item"}
_WRAPPERS = {
    *("decorated_definition", "export_statement", "expression_statement", "lexical_declaration"),
    *("variable_declaration", "type_declaration", "const_declaration", "var_declaration", "var_spec_list"),
}
_TEST = re.compile(r"(^|/)(_*tests?[^/]*|spec|conftest\.py)(/|$)|[._](test|spec)(-d)?\.\w+$")
_GENERATED = re.compile(r"(^|/)(dist|build|vendor|_vendor|third_party|node_modules)/|\.min\.js$|\.d\.ts$")
_ASIDE = re.compile(r"^(docs?|_?examples?|bench\w*|fuzz|support|scripts|tools|bin)/|(^|/)\.|^setup\.py$|\.config\.")


class Parameter(NamedTuple):
    name: str  # empty for a pattern, a rest or a marker
    text: str
    is_optional: bool
    node: Node


class Binding(NamedTuple):
    module: str  # a path if it is the project's, or else as written
    name: str


def text_of(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    while node := node.parent:
        yield node


def names_in(node: Node) -> set[str]:
    return {text_of(part) for part in walk(node) if part.type.endswith("identifier")}


def is_in_function(node: Node) -> bool:
    functions = (parent for parent in ancestors(node) if parent.type in _FUNCTIONS | _FUNCTION_VALUES)
    bodies = filter(None, (function.child_by_field_name("body") for function in functions))
    return any(body.start_byte <= node.start_byte for body in bodies)


def is_member(node: Node) -> bool:
    return node in (node.parent.child_by_field_name("attribute"), node.parent.child_by_field_name("property"))


def arguments_of(name: Node) -> Node | None:
    """Of the call that this name is the callee of."""
    callee = name.parent if is_member(name) else name
    is_called = callee in map(callee.parent.child_by_field_name, ("function", "constructor"))
    return callee.parent.child_by_field_name("arguments") if is_called else None


@dataclass(frozen=True, eq=False)
class Item:
    """A definition at the top of a file, or a method."""

    module: "Module"
    kind: str  # function, class, constant or method
    owner: str
    identifier: Node
    node: Node
    statement: Node  # with its decorators or `export`

    @cached_property
    def name(self) -> str:
        return text_of(self.identifier)

    @property
    def place(self) -> str:
        return f"{self.module.path}::{self.owner}{'.' * bool(self.owner)}{self.name}"

    @cached_property
    def names(self) -> set[str]:
        return names_in(self.statement) - {self.name}

    @property
    def decorators(self) -> set[str]:
        return {text_of(child) for child in self.statement.children if child.type == "decorator"}

    @cached_property
    def bases(self) -> list[str]:
        lists = [child for child in self.node.children if child.type in ("argument_list", "class_heritage")]
        written = re.sub(r"\[.*?\](?=[,)])|<.*?>|\w+=[\w.]+|\w+\.", "", " ".join(map(text_of, lists)), flags=re.S)
        return [name for name in re.findall(r"\w+", written) if name not in ("extends", "implements")]

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Without the receiver."""
        listed = self.node.child_by_field_name("parameters")
        found = [parameter for node in (listed.named_children if listed else ()) for parameter in _parameters(node)]
        has_receiver = self.module.language == "python" and self.owner and "@staticmethod" not in self.decorators
        return found[1:] if has_receiver else found

    def holds(self, node: Node) -> bool:
        return self.statement.start_byte <= node.start_byte < self.statement.end_byte


def _parameters(node: Node) -> Iterator[Parameter]:
    if node.type == "self_parameter":
        return
    first = node.child_by_field_name("pattern") or node.child_by_field_name("left") or (node.children or [node])[0]
    is_optional = node.type.endswith(("default_parameter", "optional_parameter", "assignment_pattern"))
    is_optional |= bool(node.child_by_field_name("value"))
    for name in node.children_by_field_name("name") or [first]:
        text = re.sub(r"\s*\n\s*", " ", text_of(node))
        yield Parameter(text_of(name) if name.type == "identifier" else "", text, is_optional, name)


class Module:
    def __init__(self, path: str, text: str, paths: frozenset[str] = frozenset()) -> None:
        self.path, self.text, self._paths = path, text, paths
        self.folder, self.suffix = posixpath.dirname(path), PurePosixPath(path).suffix
        self.stem, self.language = PurePosixPath(path).stem, LANGUAGES[self.suffix]
        self.root = Parser(Language(_GRAMMARS[self.language]())).parse(text.encode()).root_node
        self.is_test = bool(_TEST.search(path))
        self.is_entry = self.stem in ("__init__", "__main__", "index", "mod", "lib", "main")

    @cached_property
    def items(self) -> list[Item]:
        return [item for statement in self.root.named_children for item in self._items(statement, statement, "")]

    @cached_property
    def top_names(self) -> set[str]:
        return {item.name for item in self.items if not item.owner and not item.name.startswith("__")}

    @cached_property
    def identifiers(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in walk(self.root):
            if node.type.endswith(("identifier", "identifier_pattern")) and not node.children:
                found[text_of(node)].append(node)
        return dict(found)

    @cached_property
    def bindings(self) -> dict[str, Binding]:
        """By the local name. What binds no name is under a key that is no name."""
        return dict(self._python_imports() if self.language == "python" else self._script_imports())

    def _items(self, node: Node, statement: Node, owner: str) -> Iterator[Item]:
        field = node.child_by_field_name
        if node.type in _WRAPPERS:
            for child in node.named_children:
                yield from self._items(child, statement, owner)
        elif node.type in _FUNCTIONS and field("name"):
            owner = owner or "".join(re.findall(r"(\w+)(?:\[.*\])?\)$", text_of(field("receiver"))))
            yield Item(self, "method" if owner else "function", owner, field("name"), node, statement)
        elif owner:
            return
        elif node.type in _CLASSES or (node.type == "impl_item" and not field("trait")):
            if field("name"):
                yield Item(self, "class", "", field("name"), node, statement)
            name = text_of(field("name") or field("type")).partition("<")[0]
            for member in field("body").named_children if field("body") else ():
                yield from self._items(member, member, name)
        elif node.type in _VARIABLES or node.type in ("assignment", "assignment_expression"):
            yield from self._assigned(field("name") or field("left"), node, statement)

    def _assigned(self, target: Node, node: Node, statement: Node) -> Iterator[Item]:
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        is_function = value is not None and value.type in _FUNCTION_VALUES
        if is_function and (method := re.fullmatch(r"(\w+)\.prototype\.\w+", text_of(target))):
            yield Item(self, "method", method[1], target.child_by_field_name("property"), value, statement)
        elif target.type == "identifier" and node.type != "assignment_expression":
            if is_function:
                yield Item(self, "function", "", target, value, statement)
            elif not text_of(value).startswith("require("):
                yield Item(self, "constant", "", target, node, statement)

    def _python_imports(self) -> Iterator[tuple[str, Binding]]:
        def file_of(dotted: str, level: int = 0) -> str:
            roots = [posixpath.join(self.folder, *[".."] * (level - 1))] if level else ["", "src"]
            stems = [posixpath.join(root, *dotted.split(".")) for root in roots]
            return self._first([file for stem in stems for file in (f"{stem}.py", f"{stem}/__init__.py")])

        for node in ast.walk(ast.parse(self.text)):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                local = alias.asname or alias.name
                if isinstance(node, ast.Import):
                    yield local, Binding(file_of(alias.name) or alias.name, "")
                elif submodule := file_of(f"{node.module or ''}.{alias.name}", node.level):
                    yield local, Binding(submodule, "")
                else:
                    module = file_of(node.module or "", node.level) or node.module or ""
                    yield f"* {module}" if local == "*" else local, Binding(module, alias.name)

    def _script_imports(self) -> Iterator[tuple[str, Binding]]:
        for node in walk(self.root):
            if node.type == "call_expression" and text_of(node.children[0]) in ("require", "import"):
                source = text_of(node.child_by_field_name("arguments"))[1:-1]
                holder = next((up for up in ancestors(node) if up.type == "variable_declarator"), node)
                clause = holder.child_by_field_name("name")
            elif node.type in ("import_statement", "export_statement") and node.child_by_field_name("source"):
                source = text_of(node.child_by_field_name("source"))
                clause = next((child for child in node.children if child.type == "import_clause"), None)
            else:
                continue
            stem = posixpath.join(self.folder, source := source.strip("'\""))
            ends = ("", ".ts", ".js", "/index.ts", "/index.js")
            files = [base + end for base in (stem, stem.removesuffix(".js")) for end in ends]
            module = (source.startswith(".") and self._first(files)) or source
            yield f"* {module}", Binding(module, "")
            yield from ((name, Binding(module, name)) for name in sorted(names_in(clause) if clause else ()))

    def _first(self, files: list[str]) -> str:
        return next((file for file in map(posixpath.normpath, files) if file in self._paths), "")


class Survey:
    """The tracked files of a checkout, in its main language."""

    def __init__(self, root: Path) -> None:
        listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=root, text=True).split("\0")
        self.paths = frozenset(path for path in listed if (root / path).is_file())
        written = sorted(path for path in self.paths if not _GENERATED.search(path))
        self.texts = {path: (root / path).read_bytes().decode(errors="replace") for path in written}
        code = [Module(path, self.texts[path], self.paths) for path in written if Path(path).suffix in LANGUAGES]
        code = [module for module in code if not re.search("@generated|DO NOT EDIT", module.text[:1000])]
        own = [module for module in code if not module.is_test and not _ASIDE.search(module.path)]
        self.language = Counter(module.language for module in own).most_common(1)[0][0]
        self.is_script = self.language.endswith("script")
        self.modules = [module for module in code if module.language[-6:] == self.language[-6:]]
        self.sources = [module for module in own if module.language == self.language]
        self.items = [item for module in self.sources for item in module.items]

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(word for text in self.texts.values() for word in re.findall(r"\w+", text))

    @cached_property
    def namesakes(self) -> dict[str, list[Item]]:
        found = defaultdict(list)
        for module in self.modules:
            for item in module.items:
                found[item.name].append(item)
        return found

    @cached_property
    def imports(self) -> dict[str, set[str]]:
        return {module.path: {binding.module for binding in module.bindings.values()} for module in self.modules}

    @cached_property
    def tested_text(self) -> str:
        """The strings of the tests, and their files of expected output."""
        tests = [module for module in self.modules if module.is_test]
        kinds = ("string", "template_string", "string_literal", "interpreted_string_literal", "raw_string_literal")
        strings = [node for module in tests for node in walk(module.root) if node.type in kinds]
        data = [text for path, text in self.texts.items() if _TEST.search(path) and Path(path).suffix not in LANGUAGES]
        return "\n".join([*(text_of(node) for node in strings if node.parent.type != "expression_statement"), *data])

    def uses(self, item: Item) -> list[tuple[Module, Node]]:
        """By name alone, and so more than the true ones."""
        declared = {namesake.identifier for namesake in self.namesakes[item.name]}
        found = [(module, node) for module in self.modules for node in module.identifiers.get(item.name, ())]
        is_dotted = item.owner and self.language not in ("go", "rust")
        return [(module, node) for module, node in found if node not in declared and (not is_dotted or is_member(node))]
