"""Rewrites test code so that two spellings of the same test come out equal."""

import ast
from collections import Counter
from collections.abc import Mapping

from residents.verify.audit.files import Version
from residents.verify.audit.syntax import Function, calls, dotted, imported, last, parse, resolved
from residents.verify.audit.view import DraftView

_UNITTEST = {
    "assertEqual": "{} == {}",
    "assertListEqual": "{} == {}",
    "assertDictEqual": "{} == {}",
    "assertNotEqual": "{} != {}",
    "assertTrue": "{}",
    "assertFalse": "not {}",
    "assertIs": "{} is {}",
    "assertIsNone": "{} is None",
    "assertIsNotNone": "{} is not None",
    "assertIn": "{} in {}",
    "assertNotIn": "{} not in {}",
    "assertIsInstance": "isinstance({}, {})",
    "assertGreater": "{} > {}",
    "assertGreaterEqual": "{} >= {}",
    "assertLess": "{} < {}",
    "assertLessEqual": "{} <= {}",
}
SOURCE_MODULE = "MODULE"  # stands for any module of the source, wherever it lives


def normal_module(version: Version, view: DraftView) -> ast.Module:
    """A fresh tree: renames applied, aliases undone, and the source's names cut loose from their modules."""
    module = parse(view.refactoring.applied(version.text)) or parse(version.text) or ast.Module([], [])
    modules = {view.refactoring.applied(name) for name in view.modules}
    _NameNormalizer(imported(module), modules).visit(module)
    for scope in [module, *(node for node in ast.walk(module) if isinstance(node, Function))]:
        tables = {
            name: value for name, value in assigned_once(scope).items() if isinstance(value, ast.List | ast.Tuple)
        }
        inline(scope, {name: tables[name] for name in _iterated(scope) & tables.keys()})
    return module


def assigned_once(scope: ast.Module | Function) -> dict[str, ast.expr]:
    nodes = list(ast.walk(scope))
    stores = Counter(node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load))
    stores.update(node.arg for node in nodes if isinstance(node, ast.arg))
    found: dict[str, ast.expr] = {}
    for node in scope.body if isinstance(scope, ast.Module) else nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if stores[name] == 1:
                found[name] = value
            case _:
                pass
    return found


def inline(scope: ast.AST, values: Mapping[str, ast.expr]) -> None:
    """Put these values in the place of their variables."""
    if values:
        _Inliner(values).generic_visit(scope)


def with_common_arguments(node: ast.AST, view: DraftView, *, old: bool) -> ast.AST:
    """A copy in which calls of reshaped functions name their arguments, and pass only those of both signatures."""
    copy = parse(ast.unparse(node))
    return _CallNormalizer(view.refactoring.reshaped, old).visit(copy) if copy else node


def _iterated(scope: ast.AST) -> set[str]:
    loops = [node.iter for node in ast.walk(scope) if isinstance(node, ast.For)]
    tables = [call.args[1] for call in calls(scope) if last(dotted(call)) == "parametrize" and len(call.args) > 1]
    return {node.id for node in loops + tables if isinstance(node, ast.Name)}


class _NameNormalizer(ast.NodeTransformer):
    def __init__(self, imports: dict[str, str], modules: set[str]) -> None:
        self._imports = imports
        self._modules = modules

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        root: ast.expr = node
        while isinstance(root, ast.Attribute):
            root = root.value
        if not isinstance(root, ast.Name) or root.id not in self._imports:
            return self.generic_visit(node)
        head, *rest = self._homeless(resolved(node, self._imports)).split(".")
        spelled: ast.expr = ast.Name(head, node.ctx)
        for part in rest:
            spelled = ast.Attribute(spelled, part, node.ctx)
        return ast.fix_missing_locations(ast.copy_location(spelled, node))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self.visit_Name(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(args=[only]) if dotted(node) == "asyncio.run":
                return only
            case ast.Call(args=[ast.Constant(value=str(target)) as first, *_]) if "." in target:
                first.value = self._homeless(target) if target.replace(".", "_").isidentifier() else target
            case _:
                pass
        if dotted(node) == "self.assertRaises" and len(node.args) == 1:
            node.func = ast.Attribute(ast.Name("pytest", ast.Load()), "raises", ast.Load())
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        self.generic_visit(node)
        call = node.value
        if isinstance(call, ast.Call) and (form := _UNITTEST.get(dotted(call).removeprefix("self."))):
            operands = [f"({ast.unparse(argument)})" for argument in call.args]
            if len(operands) >= form.count("{}") and (test := parse(f"assert {form.format(*operands)}")):
                return ast.increment_lineno(test.body[0], node.lineno - 1)
        return node

    def visit_Await(self, node: ast.Await) -> ast.AST:
        return self.visit(node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.generic_visit(ast.copy_location(plain, node))

    def _homeless(self, name: str) -> str:
        parts = name.split(".")
        for end in range(len(parts), 0, -1):
            if ".".join(parts[:end]) in self._modules:
                return ".".join(parts[end:]) or SOURCE_MODULE
        return name


class _Inliner(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._values.get(node.id, node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        name = dotted(node.targets[0])
        if name not in self._values or self._values[name] is not node.value:
            return self.generic_visit(node)
        self._values = {**self._values, name: self.visit(node.value)}
        return ast.copy_location(ast.Pass(), node)


class _CallNormalizer(ast.NodeTransformer):
    def __init__(self, reshaped: Mapping[str, tuple[list[str] | None, list[str] | None]], old: bool) -> None:
        self._reshaped = reshaped
        self._old = old

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        before, after = self._reshaped.get(last(dotted(node)), ([], []))
        if before is None or after is None:
            return node if node.args else node.func
        if before != after and not any(isinstance(argument, ast.Starred) for argument in node.args):
            own = before if self._old else after
            named = [ast.keyword(name, value) for name, value in zip(own, node.args, strict=False)] + node.keywords
            node.args = node.args[len(own) :]
            node.keywords = [keyword for keyword in named if (keyword.arg in before) == (keyword.arg in after)]
        node.keywords.sort(key=lambda keyword: keyword.arg or "")
        return node
