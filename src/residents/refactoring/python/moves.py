"""Moving Python definitions to another module with what they need, and merging two modules."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from tree_sitter import Node

from residents.domain.paths import is_test
from residents.domain.wording import listed
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.python import companions, imports, scopes, syntax
from residents.refactoring.python.cycles import CycleSearch
from residents.refactoring.python.dependencies import Dependencies, Extent, type_imports_in
from residents.refactoring.python.names import NameResolver, is_package
from residents.refactoring.python.redirect import Redirect, bare_name
from residents.refactoring.python.scopes import Binding, Imported, PythonSource
from residents.refactoring.python.syntax import is_docstring
from residents.refactoring.source import Splice, descendants, parent_of, parts, top_statement
from residents.syntax.languages.grammar import in_order, text_of

_FOR_THE_INTERPRETER = r"#(?:!|.*coding[:=])"


def move_definitions(codebase: Codebase, path: str, moved: Sequence[str], destination: str) -> None:
    """As little as possible goes along, and more where that avoids an import cycle. A late import comes last."""
    tried: list[_Move] = []
    refusals: list[OperationError] = []
    for extent in get_args(Extent):
        attempt = codebase.edited()
        attempt.doubts = defaultdict(list)
        # Until it is known what moves, this only spells the names of modules.
        redirect = Redirect(NameResolver(attempt), homes={(path, ""): destination})
        try:
            (move := _Move(redirect, path, destination, extent)).move(moved)
        except OperationError as error:
            refusals.append(error)
            continue
        imports.prune_imports(attempt)
        if tried and attempt.draft == tried[-1].codebase.draft:
            continue
        tried.append(move)
        if not move.takes_its_users and CycleSearch(attempt).broken(may_import_late=False):
            tried = [move]
            break
    if not tried:
        raise refusals[0]
    sound = (move for move in tried if len(tried) == 1 or CycleSearch(move.codebase).broken(may_import_late=True))
    chosen = next(sound, tried[0]).codebase
    codebase.draft = chosen.draft
    for user, questions in chosen.doubts.items():
        codebase.doubts[user] += questions


def merge_modules(codebase: Codebase, path: str, destination: str) -> None:
    _Move(Redirect(NameResolver(codebase), {path: destination}), path, destination).merge()


class _Move:
    """Writes the destination, the source and the users. `dependencies.py` decides what goes along."""

    def __init__(self, redirect: Redirect, path: str, destination: str, extent: Extent = "helpers") -> None:
        self.codebase = redirect.names.codebase
        self.takes_its_users = False  # code goes along that itself depends on what was asked for
        self._extent = extent
        self._names = redirect.names
        self._source = self._names.source(path)
        self._target = self._names.source(destination)
        self._redirect = redirect
        self._needs = Dependencies(redirect, path, destination, extent)
        self._moved = self._needs.moved  # the same set, which grows

    def move(self, asked: Sequence[str]) -> None:
        source, destination = self._source, self._target.path
        self._needs.gather(asked)
        if any(source.before(node.start_byte) or source.after(node.end_byte).startswith(";") for node in self._moved):
            raise OperationError(f"What is to move shares a line of {source.path} with other code.", "Split that line.")
        names = self._needs.bound_by(self._moved)
        self._refuse_clashes(names)
        self._refuse_shared_state(names)
        self.takes_its_users = self._extent != "helpers" and bool({*names} & {*source.dependents(asked)} - {*asked})
        needed = [name for name in names if self._needs.stays_in_use(name)]
        read = {text_of(n) for statement in self._moved for n in source.globals_in(statement) if not scopes.binds(n)}
        patched = {(source.path, name): destination for name in read | {*names} - {*needed}}
        shared = {place for place in patched if self._needs.stays_in_use(place[1])}
        homes = {(source.path, name): destination for name in names}
        self._redirect = Redirect(self._names, {}, homes, patched, shared)
        self._write_target(names, asked)
        gone = [string for name in names if name not in needed for string in source.exports(name)]
        cuts = source.cuts([*self._moved, *filter(self._needs.is_spare, self._needs.copied)])
        text = self._redirect.applied(source.path, (*cuts, *imports.without_exports(source, gone)))
        module = self._redirect.module_for(destination, source, self._target)
        back = [Imported(module, name) for name in needed]
        self.codebase.write(source.path, imports.with_imports(self._names, source.path, text, back))
        self._write_users()
        self._ask_about_companions(names)

    def merge(self) -> None:
        source = self._source
        known = {text_of(statement) for statement in parts(self._target.root)}
        for place, statement in enumerate(parts(source.root)):
            is_about_the_file = (not place and is_docstring(statement)) or self._is_metadata(statement)
            if statement.type in scopes.IMPORTS:
                for item in scopes.items_of(statement).values():
                    self._needs.need_import(item)
            elif guarded := type_imports_in(statement):
                for item in guarded:
                    self._needs.need_import(item, is_for_types=True)
            elif not (is_about_the_file or text_of(statement) in known or self._needs.is_set_up_there(statement)):
                self._moved.add(statement)
        names = self._needs.bound_by(self._moved)
        self._refuse_clashes(names)
        self._write_target(names, [] if source.bindings(source.root, "__all__") else names)
        self._keep_opening()
        self._write_users()
        self.codebase.remove(source.path)

    def _keep_opening(self) -> None:
        """The comments that open a merged file, such as its copyright, and its docstring, join the destination's."""
        source, path = self._source, self._target.path
        target = PythonSource(path, self.codebase.edited().text(path))
        ours, theirs = parts(source.root)[:1], parts(target.root)[:1]
        if not ours or not theirs:
            return
        lines = source.between(0, ours[0].start_byte).strip().split("\n")
        comments = [line for line in lines if not re.match(_FOR_THE_INTERPRETER, line)]
        top = re.match(rf"(?:{_FOR_THE_INTERPRETER}.*\n)*".encode(), target.data)
        at, splices = top.end() if top else 0, list[Splice]()
        if any(re.search(r"\w", line) and line not in target.text for line in comments):
            splices.append(Splice(at, at, "\n".join(comments) + "\n"))
        if is_docstring(ours[0]) and (words := _words_of(ours[0])) not in target.text:
            if is_docstring(theirs[0]):
                prefix = "r" * any(text_of(node)[0] in "rR" for node in (*ours, *theirs))
                both = f"{_words_of(theirs[0])}\n\n{words}"
                quotes = "'''" if '"""' in both else '"""'
                splices.append(Splice.of(theirs[0], f"{prefix}{quotes}{both}\n{quotes}"))
            else:
                at = max(at, target.block(*theirs[0].byte_range)[0])
                splices.append(Splice(at, at, f"{text_of(ours[0])}\n\n"))
        self.codebase.write(path, target.spliced(splices))

    def _is_metadata(self, statement: Node) -> bool:
        """`__all__`, or such a variable as `__author__`, where the destination has its own and nothing reads this."""
        source, target = self._source, self._target
        name = text_of(statement).partition("=")[0].partition(":")[0].strip()
        is_repeated = re.fullmatch(r"__\w+__", name) and target.bindings(target.root, name)
        is_unread = is_repeated and len(source.mentions(name)) == 1
        return syntax.is_export(statement) or bool(
            is_unread and not imports.is_reexported(self.codebase, source.path, name)
        )

    def _ask_about_companions(self, names: list[str]) -> None:
        source, target, codebase = self._source, self._target, self.codebase
        for name in names:
            if left := [top for top in companions.mutations(source, name) if top not in self._moved]:
                codebase.doubt(
                    source.path,
                    f"{name} has moved to {target.path}, but `{_first_line(left[0])}` only runs when {source.path} "
                    f"is imported. Do the users of {name} rely on it?",
                )
        needs = [f"the fixture {name}" for name in self._needs.lost_fixtures()]
        if is_test(source.path) and any(name.lower().startswith("test") for name in names):
            general = (top for top in parts(source.root) if companions.applies_to_every_test(top))
            lost = (top for top in general if top not in self._moved and text_of(top) not in target.text)
            needs += [f"`{_first_line(syntax.definition_in(top))}`" for top in lost if "conftest" not in source.path]
        if needs:
            question = f"Code has come here from {source.path} without {listed(needs)}. Does it need that here too?"
            codebase.doubt(target.path, question)

    def _refuse_clashes(self, names: list[str]) -> None:
        target = self._target
        is_nameless = any(companions.is_nameless(node) for top in self._moved for node in self._source.globals_in(top))
        if is_nameless and not all(map(companions.is_nameless, target.bindings(target.root, "_"))):
            raise self._needs.clash("_")
        for name in names:
            found = self._names.member(Binding(target.path), name)
            if target.variables(name, target.root) and found != Binding(self._source.path, name):
                raise OperationError(f"{target.path} already has a {name}.", "Rename one of the two first.")

    def _refuse_shared_state(self, moved: list[str]) -> None:
        """An import would give the other module a copy of a variable that `global` assigns."""
        source = self._source
        for start, _ in source.find("global"):
            statement = parent_of(source.node_at(start, start + 1))
            for name in map(text_of, parts(statement) if statement.type == "global_statement" else []):
                sides = {top_statement(node) in self._moved for node in source.variables(name, source.root)}
                if len(sides) > 1:
                    cause = f"{listed(moved)} and other code in {source.path} share {name}, which `global` assigns."
                    raise OperationError(cause, "Move all that uses it together.")

    def _code(self) -> str:
        source, pieces, position = self._source, list[str](), 0
        for statement in in_order(self._moved | self._needs.copied):
            start, end = source.block(*statement.byte_range)
            gap = source.between(position, start)
            is_loose = gap.strip() and not (self._redirect.files and not re.search(r"(?m)^[ \t]*[^\s#]", gap))
            pieces.append("" if not pieces else "\n\n" if is_loose else gap)
            splices = [Splice(0, start), *self._adjustments(statement), Splice(end, len(source.data))]
            pieces.append(source.spliced(splices).rstrip("\n") + "\n")
            position = end
        return "".join(pieces)

    def _adjustments(self, statement: Node) -> Iterator[Splice]:
        """Edits the moved code: relative imports start from another place, and the destination's names need none."""
        source, target = self._source, self._target.path
        for node in descendants(statement):
            if node.type == "attribute" and self._names.of(source, node.children[0]) == Binding(target):
                is_imported_there = source.home_of(syntax.first_part(node)) != source.root
                if not is_imported_there:
                    yield Splice.of(node, bare_name(source, node, text_of(node.children[-1])))
            elif node.type == "identifier" and scopes.is_variable(node) and not scopes.import_around(node):
                yield from [Splice.of(node, bare_name(source, node, name))] if (name := self._name_there(node)) else []
            elif written := node.child_by_field_name("module_name"):
                module = self._names.module(text_of(written), source.path)
                if module == target and not is_package(target):
                    yield imports.without_statement(source, node)
                elif module and text_of(written).startswith("."):
                    yield Splice.of(written, self._redirect.spelling(module, target, module, "."))

    def _write_target(self, names: list[str], asked: Sequence[str]) -> None:
        path = self._target.path
        target = PythonSource(path, self._redirect.applied(path) if self._target.text else "")
        at = self._place_in(target, names)
        above, below = target.between(0, at).rstrip("\n"), target.between(at, len(target.data))
        code, last = self._code().rstrip("\n"), [node for node in parts(target.root) if node.end_byte <= at][-1:]
        is_apart = any(
            node.type.endswith("definition") for node in [*last, *in_order(self._moved | self._needs.copied)[:1]]
        )
        text = above + ("\n\n\n" if is_apart else "\n\n") * bool(above and code) + code
        target = PythonSource(path, "\n\n\n".join(filter(None, [text, below.rstrip("\n")])) + "\n")
        guarded = (node for node in target.imports() if syntax.is_for_types(node))
        items = (pair for statement in guarded for pair in scopes.items_of(statement).items())
        needed = {item.variable for item in self._needs.imports}  # now at run time
        text = imports.without_imports(target, [node for node, item in items if item.variable in needed])
        text = imports.with_imports(self._names, path, text, self._needs.imports, like=self._source)
        text = imports.with_type_imports(self._names, path, text, self._needs.type_imports)
        for name in names:
            if self._source.exports(name) or (name in asked and not name.startswith("_")):
                text = imports.with_export(PythonSource(path, text), name)
        self.codebase.write(path, text)

    def _place_in(self, target: PythonSource, names: list[str]) -> int:
        """After what the code needs while it is imported, and before what needs it then. Constants come first."""
        source = self._source
        early = (n for top in self._moved for n in source.globals_in(top) if syntax.is_evaluated_at_once(source, n))
        words = {
            word for n in early for word in (text_of(n), self._name_there(n), self._name_there(parent_of(n))) if word
        }
        words.update(
            word for top in self._moved for node in descendants(top) for word in syntax.formatted_globals(node)
        )
        needs = (node for word in words for node in target.bindings(target.root, word)[:1])
        lowest = max((top_statement(node).end_byte for node in needs), default=0)
        places = [_first_user(target, target.dependents(names)), _first_user(target, names)]
        if not any(node.type.endswith("definition") for node in self._moved):
            definitions = [node for node in parts(target.root) if node.type.endswith("definition")]
            places[:0] = [min(places[0], target.block(*node.byte_range)[0]) for node in definitions[:1]]
        if (at := next((place for place in places if place >= lowest), None)) is None:
            cause = f"{target.path} needs the moved code before it defines what that code needs."
            raise OperationError(cause, "Move one definition at a time.")
        return at

    def _name_there(self, node: Node) -> str:
        """The name in the destination, for a variable or an attribute that holds one of its definitions."""
        found = self._names.of(self._source, node) if node.type in ("identifier", "attribute") else None
        return found.name if found and found.path == self._target.path and found.name.isidentifier() else ""

    def _write_users(self) -> None:
        for user in self._redirect.users():
            if user not in (self._source.path, self._target.path):
                self.codebase.write(user, self._redirect.applied(user))


def _first_line(statement: Node) -> str:
    return text_of(statement).partition("\n")[0]


def _words_of(docstring: Node) -> str:
    return "".join(text_of(node) for node in parts(docstring.children[0]) if node.type == "string_content").strip()


def _first_user(source: PythonSource, names: list[str]) -> int:
    """Where the module first needs one of the names while it is being imported, or runs as a script."""
    uses = (node for name in names for node in source.mentions(name) if not scopes.binds(node))
    early = [top_statement(node) for node in uses if syntax.is_evaluated_at_once(source, node)]
    scripts = filter(syntax.is_main_block, parts(source.root))
    return min((source.block(*node.byte_range)[0] for node in [*early, *scripts]), default=len(source.data))
