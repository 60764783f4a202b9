"""Moving Python definitions to another module with what they need, and merging two modules."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

from residents.domain.paths import is_test
from residents.domain.wording import listed
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.python import companions, imports, scopes
from residents.refactoring.python.cycles import CycleSearch
from residents.refactoring.python.names import NameResolver, is_package
from residents.refactoring.python.redirect import Redirect, bare_name
from residents.refactoring.python.scopes import FOREIGN, Binding, Imported, PythonSource, is_docstring
from residents.refactoring.python.uses import UseSearch
from residents.refactoring.source import Splice, descendants, parent_of, parts, top_statement
from residents.syntax.languages.grammar import field, in_order, text_of

# What goes along: private details, also what is needed while the module is imported, or all that is needed.
_COMPANY = ("details", "early", "all")
_FOR_THE_INTERPRETER = r"#(?:!|.*coding[:=])"
_TYPE_VARIABLE = r"\b(?:TypeVar|ParamSpec)\("


def move_definitions(codebase: Codebase, path: str, moved: Sequence[str], destination: str) -> None:
    """As little as possible goes along, and more where that avoids an import cycle. A late import comes last."""
    tried: list[_Move] = []
    refusals: list[OperationError] = []
    for company in _COMPANY:
        attempt = codebase.edited()
        attempt.doubts = defaultdict(list)
        try:
            (move := _Move(attempt, path, destination, company)).definitions(moved)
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
    _Move(codebase, path, destination).everything()


class _Move:
    def __init__(self, codebase: Codebase, path: str, destination: str, company: str = "details") -> None:
        self.codebase = codebase
        self.takes_its_users = False  # code goes along that itself depends on what was asked for
        self._company = company
        self._names = NameResolver(codebase)
        self._source = self._names.source(path)
        self._target = self._names.source(destination)
        self._redirect = Redirect(self._names, homes={(path, ""): destination})  # so far, only to spell modules
        self._moved: set[Node] = set()  # statements
        self._copied: set[Node] = set()
        self._imports: list[Imported] = []
        self._type_imports: list[Imported] = []

    def definitions(self, asked: Sequence[str]) -> None:
        source, destination = self._source, self._target.path
        self._moved = {statement for name in asked for statement in self._statements(name)}
        self._gather()
        if any(source.before(node.start_byte) or source.after(node.end_byte).startswith(";") for node in self._moved):
            raise OperationError(f"What is to move shares a line of {source.path} with other code.", "Split that line.")
        names = self._bound_by(self._moved)
        self._refuse_clashes(names)
        self._refuse_shared_state(names)
        self.takes_its_users = self._company != "details" and bool({*names} & {*source.dependents(asked)} - {*asked})
        needed = [name for name in names if self._stays_in_use(name)]
        read = {text_of(n) for statement in self._moved for n in source.globals_in(statement) if not scopes.binds(n)}
        patched = {(source.path, name): destination for name in read | {*names} - {*needed}}
        shared = {place for place in patched if self._stays_in_use(place[1])}
        homes = {(source.path, name): destination for name in names}
        self._redirect = Redirect(self._names, {}, homes, patched, shared)
        self._write_target(names, asked)
        gone = [string for name in names if name not in needed for string in source.exports(name)]
        cuts = source.cuts([*self._moved, *filter(self._is_spare, self._copied)])
        text = self._redirect.applied(source.path, (*cuts, *imports.without_exports(source, gone)))
        module = self._redirect.module_for(destination, source, self._target)
        back = [Imported(module, name) for name in needed]
        self.codebase.write(source.path, imports.with_imports(self._names, source.path, text, back))
        self._write_users()
        self._ask_about_companions(names)

    def everything(self) -> None:
        source = self._source
        self._redirect = Redirect(self._names, {source.path: self._target.path})
        known = {text_of(statement) for statement in parts(self._target.root)}
        for place, statement in enumerate(parts(source.root)):
            is_about_the_file = (not place and is_docstring(statement)) or self._is_metadata(statement)
            if statement.type in scopes.IMPORTS:
                for item in scopes.items_of(statement).values():
                    self._need_import(item)
            elif guarded := _type_imports_in(statement):
                for item in guarded:
                    self._need_import(item, is_for_types=True)
            elif not (is_about_the_file or text_of(statement) in known or self._is_set_up_there(statement)):
                self._moved.add(statement)
        names = self._bound_by(self._moved)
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
        name, source, target = (
            text_of(statement).partition("=")[0].partition(":")[0].strip(),
            self._source,
            self._target,
        )
        is_repeated = re.fullmatch(r"__\w+__", name) and target.bindings(target.root, name)
        is_unread = is_repeated and len(source.mentions(name)) == 1
        return scopes.is_export(statement) or bool(
            is_unread and not imports.is_reexported(self.codebase, source.path, name)
        )

    def _statements(self, name: str) -> set[Node]:
        """With the string that documents a variable."""
        found = {top_statement(node) for node in self._source.bindings(self._source.root, name)}
        pairs = pairwise(parts(self._source.root))
        return found | {b for a, b in pairs if a in found and a.type == "expression_statement" and is_docstring(b)}

    def _bound_by(self, statements: Iterable[Node]) -> list[str]:
        nodes = (node for statement in in_order(statements) for node in self._source.globals_in(statement))
        bound = (node for node in nodes if scopes.binds(node) and not companions.is_nameless(node))
        return list(dict.fromkeys(text_of(node) for node in bound if not scopes.import_around(node)))

    def _needs(self, statement: Node) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for node in self._source.globals_in(statement):
            if not companions.is_nameless(node):
                found.setdefault(text_of(node), []).append(node)
        for node in descendants(statement):
            for word in scopes.formatted_globals(node):
                found.setdefault(word, []).append(node)
            if node.type == "string" and scopes.is_annotation(node):
                found |= {word: [] for word in re.findall(r"(?<![\w.])\w+", text_of(node)) if word not in found}
        return found

    def _gather(self) -> None:
        """Adds what the moved code needs. A definition comes too if it serves only that code, or to avoid a cycle."""
        while True:
            before = len(self._moved) + len(self._copied)
            self._take_companions()
            is_typed = any(node.type == "type" for top in self._moved | self._copied for node in descendants(top))
            futures = [item for item in self._all_imports() if item.module == "__future__"]
            self._imports = [
                item for item in futures if not self._target.text or (is_typed and item.name == "annotations")
            ]
            self._type_imports = []
            for statement in in_order(self._moved | self._copied):
                for name, nodes in self._needs(statement).items():
                    self._need(name, nodes)
            if before == len(self._moved) + len(self._copied):
                return

    def _take_companions(self) -> None:
        """What fills a moved definition, and the fixtures that only moved tests ask for."""
        source = self._source
        for name in self._bound_by(self._moved):
            for statement, is_sure in companions.fillers(source, name).items():
                if is_sure and self._may_run_elsewhere(statement, name):
                    self._moved.add(statement)
        for name, fixture in self._lost_fixtures().items():
            staying = (top for top in parts(source.root) if top not in self._moved)
            is_shared = not is_test(source.path) or source.path.endswith("conftest.py")
            if not is_shared and not any(name in companions.requests(top) for top in staying):
                self._moved.add(fixture)

    def _may_run_elsewhere(self, filler: Node, name: str) -> bool:
        """Nothing that stays sees the value before it is filled, or is tied up with the filler."""
        source, gone = self._source, {*self._moved, filler}
        readers = (top_statement(n) for n in source.variables(name, source.root) if not scopes.is_in_a_body(n))
        if any(top not in gone and top.start_byte < filler.start_byte for top in readers):
            return False
        early = {text_of(node) for node in source.globals_in(filler) if not scopes.is_in_a_body(node)}
        tied = {*self._bound_by([filler]), *early.intersection(source.dependents([name]))} - {"_"}
        return all(self._statements(word) <= gone for word in tied)

    def _lost_fixtures(self) -> dict[str, Node]:
        """Those that moved code asks for, and that pytest would not find from the destination."""
        source, target = self._source, self._target
        is_above = source.path.endswith("conftest.py") and target.path.startswith(source.path[: -len("conftest.py")])
        left = {name: top for name, top in companions.fixtures(source).items() if top not in self._moved}
        asked = {name for top in self._moved for name in companions.requests(top)} if left and not is_above else ()
        return {name: top for name, top in left.items() if name in asked and text_of(top) not in target.text}

    def _ask_about_companions(self, names: list[str]) -> None:
        source, target, codebase = self._source, self._target, self.codebase
        for name in names:
            if left := [top for top in companions.fillers(source, name) if top not in self._moved]:
                codebase.doubt(
                    source.path,
                    f"{name} has moved to {target.path}, but `{_first_line(left[0])}` only runs when {source.path} "
                    f"is imported. Do the users of {name} rely on it?",
                )
        needs = [f"the fixture {name}" for name in self._lost_fixtures()]
        if is_test(source.path) and any(name.lower().startswith("test") for name in names):
            general = (top for top in parts(source.root) if companions.applies_to_every_test(top))
            lost = (top for top in general if top not in self._moved and text_of(top) not in target.text)
            needs += [f"`{_first_line(scopes.definition_in(top))}`" for top in lost if "conftest" not in source.path]
        if needs:
            question = f"Code has come here from {source.path} without {listed(needs)}. Does it need that here too?"
            codebase.doubt(target.path, question)

    def _all_imports(self) -> list[Imported]:
        return [item for statement in self._source.imports() for item in scopes.items_of(statement).values()]

    def _need(self, name: str, nodes: list[Node]) -> None:
        source, target = self._source, self._target
        bindings, statements = source.bindings(source.root, name), self._statements(name) - self._moved - self._copied
        items = [item[1] for node in bindings if (item := scopes.item_around(node))]
        is_set_up = any(map(_is_set_up_in_each_module, statements))
        if not bindings:
            if not scopes.is_free_word(name) and target.bindings(target.root, name):  # it hides a built-in
                raise self._clash(name)
            self._need_starred(name)
        elif not statements:
            return
        elif all(statement.type in scopes.IMPORTS or _type_imports_in(statement) for statement in statements):
            plain = [item for item in items if any(source.after(n.start_byte).startswith(item.module) for n in nodes)]
            is_dotted = all(not item.name and not item.alias for item in items)
            for item in plain if is_dotted and plain else items:
                self._need_import(item, is_for_types=all(map(scopes.is_for_types, bindings)))
        elif all(map(self._is_set_up_there, statements)):
            return
        elif not items and self._comes_along(name, statements, nodes):
            self._moved |= statements
        elif is_set_up and not target.bindings(target.root, name):
            self._copied |= statements
        else:
            is_only_quoted = not nodes and not scopes.reads_annotations(source)
            item = Imported(self._redirect.module_for(source.path, target, source), name)
            self._need_name(name, item, is_for_types=is_only_quoted)

    def _is_set_up_there(self, statement: Node) -> bool:
        """The destination has its own logger, or its own optional import, under the same names."""
        source, target = self._source, self._target
        names = {text_of(node) for node in source.globals_in(statement) if scopes.binds(node)}
        theirs = [{top_statement(node) for node in target.bindings(target.root, name)} for name in names]
        if not _is_set_up_in_each_module(statement) or not theirs:
            return False
        if re.search(_TYPE_VARIABLE, text_of(statement)):
            return all(text_of(statement) in map(text_of, statements) for statements in theirs)
        return all(any(map(_is_set_up_in_each_module, statements)) for statements in theirs)

    def _need_starred(self, name: str) -> None:
        """From the module that defines it, if that is among those with a star."""
        source, names = self._source, self._names
        stars = {item: names.module(item.module, source.path) for item in self._all_imports() if item.name == "*"}
        found = names.variable(source, source.root, name)
        offers = [item for item, path in stars.items() if path and found and names.offered(path, name) == found]
        if offers and found:
            self._need_import(max(offers, key=lambda item: stars[item] == found.path)._replace(name=name))
        elif not found:
            for item in (item for item, path in stars.items() if not path):
                self._need_import(item)

    def _comes_along(self, name: str, statements: set[Node], nodes: list[Node]) -> bool:
        is_set_up = any(map(_is_set_up_in_each_module, statements))
        if self.codebase.is_kept(self._source.path, name):
            return False
        needs = [node for node in nodes if not scopes.annotation_around(node) and not is_set_up]
        if any(
            self._company == "all" or (self._company == "early" and not scopes.is_in_a_body(node)) for node in needs
        ):
            return True
        is_detail = name.startswith("_") or is_set_up
        if not is_detail or self._stays_in_use(name, statements) or self._source.exports(name):
            return False
        uses = UseSearch(self._names, self._source.path, name).uses()
        return all(use.source.path == self._source.path or use.role in ("prose", "string") for use in uses)

    def _stays_in_use(self, name: str, also_moved: Iterable[Node] = ()) -> bool:
        source, moved = self._source, {*self._moved, *also_moved}
        nodes = (node for node in source.mentions(name) if not scopes.import_around(node))
        nodes = (node for node in nodes if not scopes.binds(node) or scopes.is_in_a_body(node))
        is_public = is_package(source.path) and source.exports(name)
        is_kept = self.codebase.is_kept(source.path, name)
        return bool(is_public or is_kept) or any(top_statement(node) not in moved for node in nodes)

    def _need_import(self, item: Imported, *, is_for_types: bool = False) -> None:
        source, target = self._source, self._target
        module = self._names.module(item.module, source.path)
        held = self._names.imported(source.path, item._replace(alias="_"))
        if held == Binding(target.path) or (item.name and module == target.path and not is_package(module)):
            return
        if held and held.path == target.path and held.name == item.variable:
            return
        if item.module.startswith(".") and module:
            item = item._replace(module=self._redirect.spelling(module, target.path, module, item.module))
        self._need_name(item.variable, item, is_for_types=is_for_types)

    def _need_name(self, name: str, item: Imported, *, is_for_types: bool = False) -> None:
        source, target = self._source, self._target
        bindings = target.bindings(target.root, name)
        theirs, ours = (self._names.member(Binding(file.path), name) for file in (target, source))
        items = [found[1] for node in bindings if (found := scopes.item_around(node))]
        is_dotted = not item.name and not item.alias and all(not known.name and not known.alias for known in items)
        if bindings and not (item in items or (items and is_dotted) or (theirs == ours and ours != FOREIGN)):
            if not (theirs == ours == FOREIGN and _is_from_typing([item, *items])):
                raise self._clash(name)
        elif not bindings and name != "*" and not scopes.is_free_word(name) and target.variables(name, target.root):
            raise self._clash(name)
        if not is_for_types and (is_dotted or all(map(scopes.is_for_types, bindings))):
            self._imports.append(item)
        elif not bindings:
            self._type_imports.append(item)

    def _clash(self, name: str) -> OperationError:
        cause = f"The moved code needs the {name} of {self._source.path}, and {self._target.path} has another {name}."
        return OperationError(cause, "Rename one of them first.")

    def _refuse_clashes(self, names: list[str]) -> None:
        target = self._target
        is_nameless = any(companions.is_nameless(node) for top in self._moved for node in self._source.globals_in(top))
        if is_nameless and not all(map(companions.is_nameless, target.bindings(target.root, "_"))):
            raise self._clash("_")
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

    def _is_spare(self, statement: Node) -> bool:
        """An optional import, or a logger, that only the moved code used."""
        names = {text_of(node) for node in self._source.globals_in(statement) if scopes.binds(node)}
        return not any(
            self._stays_in_use(name, [statement])
            or self._source.exports(name)
            or imports.is_reexported(self.codebase, self._source.path, name)
            for name in names
        )

    def _code(self) -> str:
        source, pieces, position = self._source, list[str](), 0
        for statement in in_order(self._moved | self._copied):
            start, end = source.block(*statement.byte_range)
            gap = source.between(position, start)
            is_loose = gap.strip() and not (self._redirect.files and not re.search(r"(?m)^[ \t]*[^\s#]", gap))
            pieces.append("" if not pieces else "\n\n" if is_loose else gap)
            splices = [Splice(0, start), *self._adjustments(statement), Splice(end, len(source.data))]
            pieces.append(source.spliced(splices).rstrip("\n") + "\n")
            position = end
        return "".join(pieces)

    def _adjustments(self, statement: Node) -> Iterator[Splice]:
        """Late imports count from another place now, and the destination's names need no import."""
        source, target = self._source, self._target.path
        for node in descendants(statement):
            if node.type == "attribute" and self._names.of(source, node.children[0]) == Binding(target):
                is_imported_there = source.home_of(scopes.first_part(node)) != source.root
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
        is_apart = any(node.type.endswith("definition") for node in [*last, *in_order(self._moved | self._copied)[:1]])
        text = above + ("\n\n\n" if is_apart else "\n\n") * bool(above and code) + code
        target = PythonSource(path, "\n\n\n".join(filter(None, [text, below.rstrip("\n")])) + "\n")
        guarded = (node for node in target.imports() if scopes.is_for_types(node))
        items = (pair for statement in guarded for pair in scopes.items_of(statement).items())
        needed = {item.variable for item in self._imports}  # now at run time
        text = imports.without_imports(target, [node for node, item in items if item.variable in needed])
        text = imports.with_imports(self._names, path, text, self._imports, like=self._source)
        text = imports.with_type_imports(self._names, path, text, self._type_imports)
        for name in names:
            if self._source.exports(name) or (name in asked and not name.startswith("_")):
                text = imports.with_export(PythonSource(path, text), name)
        self.codebase.write(path, text)

    def _place_in(self, target: PythonSource, names: list[str]) -> int:
        """After what the code needs while it is imported, and before what needs it then. Constants come first."""
        source = self._source
        early = (n for top in self._moved for n in source.globals_in(top) if scopes.is_evaluated_at_once(source, n))
        words = {
            word for n in early for word in (text_of(n), self._name_there(n), self._name_there(parent_of(n))) if word
        }
        words.update(
            word for top in self._moved for node in descendants(top) for word in scopes.formatted_globals(node)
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
        """Of a variable or an attribute that holds one of the destination's definitions."""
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


def _type_imports_in(statement: Node) -> list[Imported]:
    """Of an `if TYPE_CHECKING` that holds nothing else."""
    inner = parts(statement.child_by_field_name("consequence")) if len(parts(statement)) == 2 else []
    is_plain = all(node.type in scopes.IMPORTS and scopes.is_for_types(node) for node in inner)
    return [item for node in inner for item in scopes.items_of(node).values()] if is_plain else []


def _is_from_typing(items: list[Imported]) -> bool:
    """These modules offer the same things."""
    return all(item.module in ("typing", "typing_extensions", "collections.abc") and not item.alias for item in items)


def _is_set_up_in_each_module(statement: Node) -> bool:
    """A logger, a type variable, or an import under a condition."""
    if statement.type == "expression_statement":
        return re.search(rf"\(__name__\)|\bget_?[lL]ogger\(|{_TYPE_VARIABLE}", text_of(statement)) is not None
    is_conditional = statement.type in ("if_statement", "try_statement")
    return is_conditional and any(node.type in scopes.IMPORTS for node in descendants(statement))


def _first_user(source: PythonSource, names: list[str]) -> int:
    """Where the module first needs one of the names while it is being imported, or runs as a script."""
    uses = (node for name in names for node in source.mentions(name) if not scopes.binds(node))
    early = [top_statement(node) for node in uses if scopes.is_evaluated_at_once(source, node)]
    scripts = [node for node in parts(source.root) if "__main__" in field(node, "condition")]
    return min((source.block(*node.byte_range)[0] for node in [*early, *scripts]), default=len(source.data))
