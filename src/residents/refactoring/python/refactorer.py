"""Operations on Python."""

import keyword
import re
from collections.abc import Mapping, Sequence
from posixpath import basename, dirname, join
from sys import stdlib_module_names

from residents.domain.operation import Operation
from residents.domain.paths import is_test
from residents.refactoring.errors import OperationError
from residents.refactoring.prose import stem_of
from residents.refactoring.python import hazards, scopes, syntax
from residents.refactoring.python.cycles import break_cycles
from residents.refactoring.python.doctests import import_lost_names
from residents.refactoring.python.imports import (
    prune_imports,
    sort_imports,
    without_exports,
    without_imported,
    without_statement,
    wrap_imports,
)
from residents.refactoring.python.into_class import IntoClass
from residents.refactoring.python.moves import merge_modules, move_definitions
from residents.refactoring.python.names import NameResolver, is_package, is_python
from residents.refactoring.python.out_of_class import OutOfClass
from residents.refactoring.python.redirect import Redirect
from residents.refactoring.python.scopes import PythonSource
from residents.refactoring.python.signatures import PythonParameters
from residents.refactoring.python.uses import binding_of, uses_of
from residents.refactoring.refactorer import Parameters, Refactorer, Span, invalid_name, not_alone
from residents.refactoring.source import Source, Use, ancestors, parent_of, parts


class PythonRefactorer(Refactorer):
    languages = ("python",)
    removes_listings = True

    def uses(self, path: str, name: str, new: str = "") -> list[Use]:
        return uses_of(self.codebase, path, name, new)

    def check_name(self, path: str, name: str, new: str) -> None:
        if not new.isidentifier() or keyword.iskeyword(new):
            raise invalid_name(new)

    def is_taken(self, path: str, name: str) -> bool:
        source = NameResolver(self.codebase).source(path)
        return ("." not in name and bool(source.bindings(source.root, name))) or super().is_taken(path, name)

    def spans(self, path: str, name: str) -> dict[str, list[Span]]:
        source, nodes = self.codebase.source(path), binding_of(NameResolver(self.codebase), path, name).nodes
        own = [node for node in nodes if not scopes.import_around(node) and not syntax.is_attribute(node)]
        if not all(syntax.stands_alone(source, node) for node in own):
            raise not_alone(name)
        return {path: [source.block(*syntax.statement_of(node).byte_range) for node in own]}

    def without(self, source: Source, listings: list[Use], spans: list[Span]) -> str:
        source = PythonSource(source.path, source.text)
        nodes = [source.node_at(use.start, use.end) for use in listings]
        gone = [item[1] for node in nodes if (item := scopes.item_around(node))]
        splices = list(without_exports(source, [parent_of(node) for node in nodes if node.type == "string_content"]))
        for start, end in spans:
            last = len(source.data[:end].rstrip()) - 1
            around = (node for node in ancestors(source.node_at(last, last + 1)) if node.start_byte >= start)
            statement = [node for node in around if node.type not in ("block", "module")][-1]
            is_only = parent_of(statement).type == "block" and len(parts(parent_of(statement))) == 1
            splices.append(without_statement(source, statement) if is_only else source.cut(start, end))
        return without_imported(PythonSource(source.path, source.spliced(splices)), gone)

    def files_with(self, old: str, new: str) -> dict[str, str]:
        return {f"{old}i": f"{new}i"} if old.endswith(".py") and f"{old}i" in self.codebase.paths else {}

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        codebase = self.codebase
        modules = {
            path: to for path, to in moves.items() if is_python(to) and is_python(path) and path[:-1] not in moves
        }
        if not modules:
            return
        if old not in moves:  # a folder need have no `__init__.py` to be imported
            folders = {dirname(path) for path in modules} | {old}
            modules |= {f"{folder}/__init__.py": f"{new}{folder.removeprefix(old)}/__init__.py" for folder in folders}
        redirect = Redirect(NameResolver(codebase), modules)
        for path in sorted({*filter(codebase.may_edit, codebase.paths.intersection(redirect.users())), *moves}):
            if (text := redirect.applied(path)) != codebase.text(path):
                codebase.write(path, text)
        if is_python(old):
            self._make_packages(old, new)
            self._drop_empty_package(old, new)

    def _drop_empty_package(self, old: str, new: str) -> None:
        """Removes an empty `__init__.py` when its last module leaves, and nothing imports the package itself."""
        codebase, folder, marker = self.codebase, dirname(old), f"{dirname(old)}/__init__.py"
        is_last = marker in codebase.paths and len(codebase.below(folder)) == 2 and not new.startswith(f"{folder}/")
        if is_last and not codebase.text(marker) and not codebase.is_kept(marker) and not is_package(old):
            names = NameResolver(after := codebase.edited())
            sources = map(names.source, filter(is_python, after.holding(basename(folder))))
            items = ((source.path, item) for source in sources for item in source.import_items().values())
            if not any(names.submodule(names.module(item.module, path), item.name) == marker for path, item in items):
                codebase.remove(marker)

    def _make_packages(self, old: str, new: str) -> None:
        """Gives each new folder an `__init__.py`, if the module comes from a package."""
        codebase, folder = self.codebase, dirname(new)
        while f"{dirname(old)}/__init__.py" in codebase.paths and folder and not codebase.below(folder):
            if (marker := f"{folder}/__init__.py") != new and not codebase.tree.current(marker, codebase.draft):
                codebase.write(marker, "")
            folder = dirname(folder)

    def module_path(self, written: str, near: str) -> str:
        if written.endswith((".py", ".pyi")) or "." not in written:
            return join(dirname(near), written if "." in written else f"{written}.py")
        modules = self.codebase.modules(near)
        found = modules.find(written, near)
        return found[0].path if found else modules.place_for(written) or f"{written.replace('.', '/')}.py"

    def check_path(self, old: str, new: str) -> None:
        is_imported = is_python(new) or f"{old}/__init__.py" in self.codebase.paths
        if is_imported and not is_test(new) and stem_of(old).isidentifier() and not stem_of(new).isidentifier():
            raise OperationError(f"Python cannot import {new}.", "Use letters, digits and underscores.")
        module = stem_of(new)
        is_top = is_imported and re.fullmatch(r"(?:src/)?\w+(?:/__init__)?(?:\.py)?", new)
        if is_top and module in stdlib_module_names and module != stem_of(old) and new not in self.codebase.paths:
            raise OperationError(f"Python has a module {module} of its own, which would clash.", "Choose another name.")

    def parameters(self, path: str, name: str) -> Parameters:
        return PythonParameters(self.codebase, path, name)

    def move(self, path: str, names: Sequence[str], destination: str) -> None:
        move_definitions(self.codebase, path, names, destination)
        self._make_packages(path, destination)

    def merge(self, path: str, destination: str) -> None:
        merge_modules(self.codebase, path, destination)

    def move_out_of_class(self, path: str, name: str) -> None:
        OutOfClass(self.codebase, path, name).move()

    def move_into_class(self, path: str, name: str, owner: str) -> None:
        IntoClass(self.codebase, path, name, owner).move()

    def tidy_imports(self, *, is_rename: bool) -> None:
        codebase = self.codebase
        sort_imports(codebase) if is_rename else prune_imports(codebase)
        moves = ((old, new) for old, new in codebase.draft.moves.items() if old in codebase.paths)
        if not is_rename or any(dirname(old) != dirname(new) for old, new in moves):
            break_cycles(codebase)
        if not is_rename:
            import_lost_names(codebase)
            wrap_imports(codebase)

    def ask_about_result(self, operation: Operation) -> None:
        hazards.ask_about(self.codebase, operation)
