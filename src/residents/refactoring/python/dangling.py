"""Python code that refers to what is no longer there. It shares nothing with the search that makes the edits."""

import ast
import builtins
import inspect
import re
import symtable
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache

from residents.refactoring.codebase import Codebase
from residents.refactoring.prose import is_library_member
from residents.syntax.module_uses import dotted, parsed
from residents.syntax.symbols import last_part, owner_of

Def = ast.FunctionDef | ast.AsyncFunctionDef
_SCOPES = Def | ast.ClassDef | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Dangling:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._modules = codebase.modules("_.py")
        self._tree = cache(self._parse)
        self._nodes = cache(self._walk)
        self._aliases = cache(self._read_aliases)

    def definitions(self, path: str, name: str) -> list[int]:
        """The lines that define or assign it. An import does neither."""
        if not self._tree(path).body:  # it may be of a newer Python
            return [found.header for found in self._codebase.outline(path).definitions if found.name == name]
        scope, word = self._scope(path, owner_of(name)), last_part(name)
        nodes = [node for node in _own_nodes(scope) if _bound_name(node) == word] if scope else []
        if scope and owner_of(name):
            attributes = (node for node in ast.walk(scope) if isinstance(node, ast.Attribute) and node.attr == word)
            nodes += [node for node in attributes if isinstance(node.ctx, ast.Store) and dotted(node.value) == "self"]
        return [getattr(node, "lineno", 1) for node in nodes]

    def is_alias(self, path: str, name: str) -> bool:
        statements = (node for node in self._tree(path).body if isinstance(node, ast.Assign))
        return any(dotted(node.value) and name in map(dotted, node.targets) for node in statements)

    def binds(self, path: str, name: str, seen: tuple[str, ...] = ()) -> bool:
        """Whether `from that_module import name` would work."""
        if self.definitions(path, name) or self.definitions(path, "__getattr__"):
            return True
        if "/__init__." in f"/{path}" and self._find(f".{name}", path):
            return True
        for node in _own_nodes(self._tree(path)) if path not in seen else ():
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if alias.name == "*" or (alias.asname or alias.name.partition(".")[0]) == name:
                    module = self._find(_module_of(node), path) if isinstance(node, ast.ImportFrom) else ""
                    if not module or self.binds(module, name if alias.name == "*" else alias.name, (*seen, path)):
                        return True
        return False

    def uses(self, path: str, home: str, name: str, *, is_moved: bool) -> list[int]:
        """The lines of a file that look for the definition, and no longer find it."""
        word = last_part(name)
        if owner_of(name):
            return list(self._member_uses(path, name, is_moved=is_moved))
        lines = self._undefined(path, word)
        for node in self._nodes(path):
            module, line = self._module_asked(path, node, word), getattr(node, "lineno", 1)
            if module and not self.binds(module, word) and self._could_have(module, home, word):
                lines.append(line)
        return lines

    def _could_have(self, module: str, home: str, word: str) -> bool:
        """A name that was missing before as well is not this operation's fault."""
        index = self._codebase.index
        trail = index.graph.trail(module, word)
        return (
            module == home
            or module not in index.paths
            or any(edge.path == home for edge in trail)
            or self._codebase.is_changed(module)
        )

    def _module_asked(self, path: str, node: ast.AST, word: str) -> str:
        match node:
            case ast.ImportFrom() if any(alias.name == word for alias in node.names):
                return self._find(_module_of(node), path)
            case ast.Attribute(attr=attribute) if attribute == word:
                return self._module_at(path, node.value)
            case ast.Call(args=[receiver, ast.Constant(value), *_]) if value == word:
                is_lookup = dotted(node.func).endswith(("getattr", "setattr", "object"))
                return self._module_at(path, receiver) if is_lookup else ""
            case ast.Constant(str(value)) if match := re.fullmatch(rf"([\w.]+?)[.:]{word}(?:\.\w+)*", value):
                return self._find(match[1], path)
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                return path if any(isinstance(item, ast.Constant) and item.value == word for item in items) else ""
            case _:
                return ""

    def _undefined(self, path: str, word: str) -> list[int]:
        named = [node.lineno for node in self._nodes(path) if isinstance(node, ast.Name) and node.id == word]
        is_imported = any(
            isinstance(n, ast.alias) and (n.asname or n.name) == word for n in _own_nodes(self._tree(path))
        )
        if not named or is_imported or hasattr(builtins, word) or self.binds(path, word):
            return []
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            tables = [symtable.symtable(self._codebase.text(path), path, "exec")]
            starts: list[int] = []
            for table in tables:
                tables += table.get_children()
                symbol = table.lookup(word) if word in table.get_identifiers() else None
                if symbol and symbol.is_referenced() and symbol.is_global() and not symbol.is_assigned():
                    starts.append(table.get_lineno())
            scopes = [n for n in self._nodes(path) if isinstance(n, _SCOPES) and n.lineno in starts]
            owned = (node for scope in [*scopes, *[self._tree(path)] * (0 in starts)] for node in _own_nodes(scope))
            lines = [node.lineno for node in owned if isinstance(node, ast.Name) and node.id == word]
            return lines or (named if starts else [])
        return []

    def _member_uses(self, path: str, name: str, *, is_moved: bool) -> Iterator[int]:
        """Any use, if no class has such a member now. Otherwise those that plainly go through its class."""
        word, owner = last_part(name), last_part(owner_of(name))
        is_alone = not is_library_member(word) and not self._is_still_a_member(word)
        for node in self._nodes(path):
            if isinstance(node, ast.Attribute) and node.attr == word and not self._module_at(path, node.value):
                if self._is_of_class(path, node.value, owner) or (is_alone and not self._is_foreign(path, node.value)):
                    yield node.end_lineno or node.lineno
            elif isinstance(node, ast.Constant) and re.fullmatch(rf"[\w.]+\.{owner}\.{word}", str(node.value)):
                yield node.lineno
            elif isinstance(node, ast.ClassDef) and owner in (node.name, *map(last_part, map(dotted, node.bases))):
                own = [n.lineno for n in ast.walk(node) if isinstance(n, ast.Attribute) and dotted(n) == f"self.{word}"]
                overrides = [n.lineno for n in node.body if _bound_name(n) == word]
                is_ours = node.name != owner or self._codebase.is_changed(path)
                yield from overrides if node.name != owner and not is_moved else []
                yield from own if is_ours and not overrides else []

    def _is_still_a_member(self, word: str) -> bool:
        if any(owner_of(full) for _, full in self._codebase.definitions(word)):
            return True
        setting = re.compile(rf"\bself\.{word}\b[^=\n(]*=(?!=)|^\s+(?:async )?def {word}\b", re.MULTILINE)
        return any(setting.search(self._codebase.text(path)) for path in self._codebase.holding(word))

    def _is_of_class(self, path: str, receiver: ast.expr, owner: str) -> bool:
        is_only_one = len(self._codebase.definitions(owner)) == 1
        made = dotted(receiver.func if isinstance(receiver, ast.Call) else receiver)
        return is_only_one and last_part(made) == owner and not self._is_foreign(path, receiver)

    def _is_foreign(self, path: str, receiver: ast.expr) -> bool:
        """Whether the object comes from a library, directly or through a variable."""
        spelled = ast.unparse(receiver)
        sources = [receiver]
        for node in self._nodes(path):
            match node:
                case ast.Assign([target], value) | ast.withitem(value, target) if target and dotted(target) == spelled:
                    sources.append(value)
                case ast.arg(argument, annotation) if argument == spelled and annotation:
                    sources.append(annotation)
                case _:
                    pass
        roots = (self._aliases(path).get(re.split(r"\W", ast.unparse(source))[0], "") for source in sources)
        return any(root and root[0] != "." and not self._find(root.partition(".")[0], path) for root in roots)

    def imports(self, path: str, gone: Collection[str]) -> list[int]:
        """The lines that import one of these files. In a file that has moved, any import that now leads nowhere."""
        codebase = self._codebase
        before = codebase.index.graph.modules("_.py") or self._modules
        origin = codebase.origin_of(path)
        if origin == path and not any(_may_name(codebase.text(path), before.name_of(file)) for file in gone):
            return []

        def is_lost(module: str) -> bool:
            was = [edge.path for edge in before.find(module, origin)]
            return bool(was) and (was[0] in gone or origin != path) and not self._find(module, path)

        lines: list[int] = []
        for node in self._nodes(path):
            match node:
                case ast.Import():
                    modules = [alias.name for alias in node.names]
                case ast.ImportFrom():
                    base = _module_of(node)
                    names = (a.name for a in node.names if not self.definitions(self._find(base, path), a.name))
                    modules = [base, *(self._modules.inside(base, name) for name in names)]
                case ast.Constant(str(value)) if re.fullmatch(r"\w+(?:\.\w+)+(?::\w+)?", value):
                    parts = value.partition(":")[0].split(".")
                    modules = [".".join(parts[:size]) for size in range(2, len(parts) + 1)]
                case ast.Attribute():
                    modules = [self._expanded(path, node)]
                case _:
                    continue
            lines += [node.lineno] * any(is_lost(module) for module in modules if module)
        return lines

    def function(self, path: str, name: str) -> Def | None:
        found = self._scope(path, name)
        found = self._scope(path, f"{name}.__init__") if isinstance(found, ast.ClassDef) else found
        return found if isinstance(found, Def) else None

    def parameters(self, function: Def) -> list[str]:
        return list(_signature(function).parameters)

    def takes(self, home: str, function: Def, written: str) -> bool:
        """The same names, kinds and defaults. `self` need not be written, and `...` stands for any others."""
        assignments = (node for node in self._nodes(home) if isinstance(node, ast.Assign) and not node.col_offset)
        constants = {ast.unparse(node.targets[0]): ast.unparse(node.value) for node in assignments}

        def parameters(function: Def) -> list[inspect.Parameter]:
            listing = _signature(function).parameters.values()
            return [found.replace(default=constants.get(found.default, found.default)) for found in listing]

        has = parameters(function)
        if len(parts := re.split(r"(?:^|,)\s*\.\.\.\s*(?:,|$)", written)) > 1:
            added = (found for part in parts for found in parameters(_function_of(part)))
            return {(found.name, found.default) for found in added} <= {(found.name, found.default) for found in has}
        wanted = parameters(_function_of(written))
        return has == wanted or (has[1:] == wanted and has[0].name in ("self", "cls"))

    def unfit_calls(self, home: str, name: str, function: Def, passing: str) -> Iterator[tuple[str, list[int]]]:
        name = name.removesuffix(".__init__")
        signature, word = _signature(function), last_part(name)
        is_method = bool(owner_of(name)) and function.name != "__init__"
        is_static = "staticmethod" in map(dotted, function.decorator_list)
        has_self = (is_method or function.name == "__init__") and not is_static
        passed = {word.arg for word in _call_of(passing).keywords}
        for path in self._codebase.holding(word):
            calls = (node for node in self._nodes(path) if isinstance(node, ast.Call)) if path.endswith(".py") else ()
            ours = (c for c in calls if self._is_call_of(path, c, home, name, is_method=is_method))
            yield path, [call.lineno for call in ours if not _fits(signature, call, has_self, passed, name)]

    def _is_call_of(self, path: str, call: ast.Call, home: str, name: str, *, is_method: bool) -> bool:
        word, callee = last_part(name), call.func
        if is_method:
            if not isinstance(callee, ast.Attribute) or callee.attr != word or self._is_foreign(path, callee.value):
                return False
            is_alone = len(self._codebase.definitions(word)) == 1 and not is_library_member(word)
            return is_alone or self._is_of_class(path, callee.value, last_part(owner_of(name)))
        parameters = (node.arg for node in self._nodes(path) if isinstance(node, ast.arg))
        is_shadowed = dotted(callee) == word and word in parameters
        if path == home and dotted(callee) == word:
            return not is_shadowed
        full = self._expanded(path, callee)
        module = last_part(full) == word and self._find(full.removesuffix(word).removesuffix(".") or ".", path)
        trail = self._codebase.index.graph.trail(module, word) if module else []
        return not is_shadowed and (module == home or any(edge.path == home and edge.symbol == word for edge in trail))

    def _scope(self, path: str, name: str) -> ast.AST | None:
        scope: ast.AST | None = self._tree(path)
        for part in filter(None, name.split(".")):
            nodes = [node for node in _own_nodes(scope) if isinstance(node, Def | ast.ClassDef)] if scope else []
            scope = max((node for node in nodes if node.name == part), key=lambda node: node.lineno, default=None)
        return scope

    def _module_at(self, path: str, expression: ast.expr) -> str:
        return self._find(self._expanded(path, expression), path)

    def _expanded(self, path: str, expression: ast.expr) -> str:
        """The dotted name with its first part replaced by what it imports. Empty if that is not imported."""
        first, dot, rest = dotted(expression).partition(".")
        return self._aliases(path)[first] + dot + rest if first in self._aliases(path) else ""

    def _read_aliases(self, path: str) -> dict[str, str]:
        """A name that is also a variable somewhere in the file is left out."""
        found: dict[str, str] = {}
        for node in self._nodes(path):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if isinstance(node, ast.ImportFrom):
                    found[alias.asname or alias.name] = self._modules.inside(_module_of(node), alias.name)
                else:
                    top = alias.name.partition(".")[0]
                    found[alias.asname or top] = alias.name if alias.asname else top
        local = {node.arg if isinstance(node, ast.arg) else _bound_name(node) for node in self._nodes(path)}
        return {name: module for name, module in found.items() if name not in local}

    def _find(self, module: str, importer: str) -> str:
        edges = self._modules.find(module, importer) if module else []
        return edges[0].path if edges else ""

    def _parse(self, path: str) -> ast.Module:
        return parsed(self._codebase.text(path))

    def _walk(self, path: str) -> list[ast.AST]:
        return list(ast.walk(self._tree(path)))


def _may_name(text: str, module: str) -> bool:
    """Whether the text may import the module in any way. It saves parsing every file that holds a common word."""
    *outer, stem = map(re.escape, module.split("."))
    taken = rf"import\s+(?:\([^)]*|.*)(?<![\w.]){stem}\b|from\s+\.*{stem}\b"
    return stem in text and (not outer or re.search(rf"{outer[-1]}(?:\.{stem}|\s+as)\b|{taken}", text) is not None)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a scope, without those of the scopes nested in it."""
    waiting = list(ast.iter_child_nodes(scope))
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, _SCOPES):
            waiting += ast.iter_child_nodes(node)


def _bound_name(node: ast.AST) -> str:
    if isinstance(node, Def | ast.ClassDef):
        return node.name
    return node.id if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) else ""


def _module_of(node: ast.ImportFrom) -> str:
    return "." * node.level + (node.module or "")


def _function_of(parameters: str) -> Def:
    function = ast.parse(f"def _({parameters}): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    return function


def _call_of(arguments: str) -> ast.Call:
    call = ast.parse(f"_({arguments})", mode="eval").body
    return call if isinstance(call, ast.Call) else _call_of("")


def _signature(function: Def) -> inspect.Signature:
    """Defaults are their source text."""
    kinds, given = inspect.Parameter, function.args
    listing = [(arg, kinds.POSITIONAL_ONLY) for arg in given.posonlyargs]
    listing += [(arg, kinds.POSITIONAL_OR_KEYWORD) for arg in given.args]
    defaults = dict(zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False))
    defaults |= {arg: value for arg, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if value}
    ordered = [*listing, (given.vararg, kinds.VAR_POSITIONAL), *((arg, kinds.KEYWORD_ONLY) for arg in given.kwonlyargs)]
    return inspect.Signature([
        kinds(arg.arg, kind, default=ast.unparse(defaults[arg]) if arg in defaults else kinds.empty)
        for arg, kind in [*ordered, (given.kwarg, kinds.VAR_KEYWORD)]
        if arg
    ])  # fmt: skip


def _fits(signature: inspect.Signature, call: ast.Call, has_self: bool, passed: set[str | None], name: str) -> bool:
    is_unbound = owner_of(name) and dotted(call.func).endswith(name) and "cls" not in signature.parameters
    positional = [None] * (has_self and not is_unbound) + [n for n in call.args if not isinstance(n, ast.Starred)]
    keywords = {word.arg: word.value for word in call.keywords if word.arg}
    is_partial = len(keywords) < len(call.keywords) or any(isinstance(node, ast.Starred) for node in call.args)
    try:
        bound = (signature.bind_partial if is_partial else signature.bind)(*positional, **keywords)
    except TypeError:
        return False
    return passed <= {*bound.arguments, *keywords}
