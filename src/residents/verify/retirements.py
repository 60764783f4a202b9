"""What a rename or a removal demands: that a name or a file is gone, and its successor is in use."""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from residents.domain.evidence import Evidence, Status
from residents.domain.requests import code_names_in, removals_in, renames_in
from residents.domain.verdict import Finding
from residents.domain.wording import mentions
from residents.index.index import Index
from residents.syntax.outline import ImportedName, language_of, outline_of, references_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

KEEPS_OLD_NAME = re.compile(
    r"(?:^|[.;,] )(?:(?!\b(?:no|not|without|don't)\b|[.;,] ).)*"
    r"\b(?:alias|backwards?|compatib\w+|deprecation|keep the old)\b",
    re.IGNORECASE | re.MULTILINE,
)
HISTORY = re.compile(r"(?:^|/)(?:change|history|news|release)[^/]*(?:\.md|\.rst|\.txt|log)$", re.IGNORECASE)
_DATA = re.compile(r"\.(?:csv|tsv|jsonl?|log|sql|patch|diff|lock|snap)$")  # there it may be a key, or a record


@dataclass(frozen=True)
class Retirement:
    """`old`, a definition in `home` or that file itself, must go. `new` takes its place, unless it is a removal."""

    home: str
    old: str
    new: str
    users: tuple[str, ...]
    owner: str = ""  # its class

    def __str__(self) -> str:
        ending = f"tests that reach {self.new} pass" if self.new else "the remaining tests pass"
        return f"{self.old} is gone, and {ending}"

    def unmet(self, tree: Tree, draft: Draft) -> list[Finding]:
        advice = f"must become {self.new}" if self.new else "must go"
        if self.old == self.home:
            is_met = not tree.current(self.home, draft) and (not self.new or tree.current(self.new, draft))
            own = [] if is_met else [Finding("suspect", "requirement", self.home, f"This file {advice}.")]
            paths = (draft.moves.get(path, path) for path in self.users)
            left = ((path, at) for path in paths for at in self._imports(path, source_of(path, tree, draft))[:1])
            return [*own, *(Finding("suspect", "requirement", path, f"{self.old} is gone.", at) for path, at in left)]
        paths = [draft.moves.get(path, path) for path in dict.fromkeys([self.home, *self.users])]
        lines = {path: min(self._uses(path, source_of(path, tree, draft)), default=0) for path in paths}
        if self.new and not outline_of(paths[0], source_of(paths[0], tree, draft)).find(self.new):
            lines[paths[0]] = lines[paths[0]] or 1
        text = f"If this is {self.owner}.{self.old}, it {advice}." if self.owner else f"{self.old} {advice}."
        return [Finding("suspect", "requirement", path, text, at) for path, at in lines.items() if at]

    def _uses(self, path: str, text: str) -> list[int]:
        """Another class's member of that name is none, nor is that class's own use of it."""
        outline, lines = outline_of(path, text), text.split("\n")
        rivals = [one for one in outline.definitions if self.owner and one.kind == "class" and one.name != self.owner]
        rivals = [one for one in rivals if not one.bases and outline.find(f"{one.name}.{self.old}")]
        own = re.compile(rf"(?:\bself\.|\bthis\.|\bdef |^\s*){re.escape(self.old)}\b")

        def is_a_rivals(line: int) -> bool:
            return any(one.start <= line <= one.end for one in rivals) and bool(own.search(lines[line - 1]))

        return [line for line in uses_of(path, text, self.old) if not is_a_rivals(line)]

    def _imports(self, path: str, text: str) -> list[int]:
        """The lines that still import the old file."""
        old, new = (PurePosixPath(name).with_suffix("").parts if name else ("",) for name in (self.old, self.new))
        gone = old[-1:] if old[-1] != new[-1] else old[-2:]
        spelled = (
            (one.start, f".{one.module.replace('/', '.')}.{each.name}.")
            for one in outline_of(path, text).imports
            for each in one.names or [ImportedName("", "")]
        )
        return [
            line for line, words in spelled if f".{'.'.join(gone)}." in words and f".{'.'.join(new[-2:])}." not in words
        ]

    def renamed_tests(self, before: Evidence, after: Evidence) -> dict[str, str]:
        """Tests that were renamed along with their subject, such as `TestTotal` to `TestNet`, in any language."""

        def plain(name: str) -> str:
            return name.lower().replace("_", "")

        fresh = {plain(one): one for one in after.results.keys() - before.results.keys()}
        gone = (one.partition("::") for one in before.results.keys() - after.results.keys() if self.new)
        wanted = {
            "".join(parts): plain(parts[0]) + "::" + plain(parts[2]).replace(plain(self.old), plain(self.new))
            for parts in gone
        }
        return {old: fresh[new] for old, new in wanted.items() if new in fresh}

    def is_exercised(self, traced: Evidence, tree: Tree, draft: Draft) -> bool:
        passed = [result for result in traced.results.values() if result.kind == "test"]
        passed = [result for result in passed if result.status is Status.PASSED]
        if not self.new:
            return bool(passed)
        reached = {place.partition("::")[::2] for result in passed for place in result.reached}
        if not self.home.endswith(".py"):  # only Python is traced, so the test itself must use the new name
            name = self.new.rpartition("/")[2].partition(".")[0]
            return any(
                mentions(source_of(path, tree, draft), name) for path in {one.path for one in passed if one.path}
            )
        if self.old == self.home:
            return any(path == self.new for path, _ in reached)
        home = draft.moves.get(self.home, self.home)
        if any(one.kind == "function" for one in outline_of(home, source_of(home, tree, draft)).find(self.new)):
            return any(path == home and self.new in name.split(".") for path, name in reached)
        return any(mentions(source_of(path, tree, draft), self.new) for path in {path for path, _ in reached})


def retirements_of(text: str, tree: Tree, index: Index) -> list[Retirement]:
    if KEEPS_OLD_NAME.search(text):
        return []
    found: list[Retirement] = []
    wanted = renames_in(text) | dict.fromkeys(removals_in(text), "")
    files = tree.files() if wanted else []
    for old, new in wanted.items():
        homes = [path for path in files if f"/{path}".endswith(f"/{old}")]
        if len(homes) == 1 and (not new or "." in new.rpartition("/")[2]):
            folder = "" if "/" in new or not new else homes[0].removesuffix(homes[0].rpartition("/")[2])
            found.append(Retirement(homes[0], homes[0], folder + new, tuple(sorted(index.importers(homes[0])))))
        elif (home := _home_of(old, text, index)) and "/" not in new and not new.endswith(".py"):
            name = old.rpartition(".")[2]
            users = tuple(lead.path for lead in index.users(home, name) if not HISTORY.search(lead.path))
            owners = [one.name.rpartition(".")[0] for one in index.symbols(old) if one.path == home]
            users += tuple(named_outside_code(name, index))
            found.append(Retirement(home, name, new.rpartition(".")[2], users, min(owners, default="")))
    return found


def is_unmistakable(name: str, index: Index) -> bool:
    """It is no plain word, and only one definition has it."""
    return bool(code_names_in(name)) and len(index.symbols(name)) == 1


def named_outside_code(name: str, index: Index) -> list[str]:
    """Scripts, Makefiles and settings, whose syntax the index does not know."""
    paths = index.mentions(name) if is_unmistakable(name, index) else []
    return [path for path in paths if not language_of(path) and not HISTORY.search(path) and not _DATA.search(path)]


def _home_of(name: str, text: str, index: Index) -> str:
    homes = {path for path, _ in index.definers(name) or index.definers(name.rpartition(".")[2])}
    homes = {path for path in homes if mentions(text, path.rpartition("/")[2])} or homes
    return homes.pop() if len(homes) == 1 else ""


def uses_of(path: str, text: str, name: str) -> list[int]:
    """The lines that use the name. A local variable or a plain word in prose is no use."""
    if not mentions(text, name):
        return []
    if path.endswith(".py"):
        with suppress(SyntaxError, ValueError):
            return _uses(ast.parse(text), name)
    word = re.escape(name)
    if language_of(path) and not path.endswith(".py"):
        outline = outline_of(path, text)
        used = [one.line for one in references_of(path, text) if name in one.name.split(".")]
        imported = [one for one in outline.imports if one.start and any(each.name == name for each in one.names)]
        spans = [line for one in imported for line in range(one.start, one.end + 1)]
        return [*used, *spans, *(one.header for one in outline.find(name))]
    use = re.compile(rf"\b{word}\b" if code_names_in(name) else rf"\b{word}\(|[`.:]{word}\b")
    return [number for number, line in enumerate(text.split("\n"), 1) if use.search(line)]


def _uses(node: ast.AST, name: str) -> list[int]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.alias() if node.name == name:
            return [node.lineno, *_inner_uses(node, name)]
        case ast.Name(id=word) | ast.Attribute(attr=word) if word == name:
            return [node.end_lineno or node.lineno, *_inner_uses(node, name)]
        case ast.Constant(value=str(value)) if re.fullmatch(rf"[\w.]+[.:]{re.escape(name)}", value):
            return [node.lineno]
        case ast.Constant(value=str(value)) if re.fullmatch(r"[\w.]+\[[\w.,| \[\]]+\]", value) and name[0].isupper():
            return [node.lineno] * mentions(value, name)
        case ast.Call(func=ast.Name("getattr" | "setattr" | "hasattr"), args=[_, ast.Constant(word), *_]) if (
            word == name
        ):
            return [node.lineno, *_inner_uses(node, name)]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda() if _binds(node, name):
            return [one.lineno for one in ast.walk(node) if isinstance(one, ast.Attribute) and one.attr == name]
        case _:
            return _inner_uses(node, name)


def _inner_uses(node: ast.AST, name: str) -> list[int]:
    return [line for child in ast.iter_child_nodes(node) for line in _uses(child, name)]


def _binds(function: ast.AST, name: str) -> bool:
    return any(
        (isinstance(node, ast.arg) and node.arg == name)
        or (isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store))
        for node in ast.walk(function)
    )
