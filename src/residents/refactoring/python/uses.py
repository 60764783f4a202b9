"""Every place that uses a Python definition."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from tree_sitter import Node

from residents.domain.paths import is_document, is_test
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError, UnknownNameError
from residents.refactoring.prose import Setting, Subject, is_library_member, qualifier_of, stem_of
from residents.refactoring.python import doctests, scopes, syntax
from residents.refactoring.python.members import Namesakes
from residents.refactoring.python.names import NameResolver, is_package, is_python
from residents.refactoring.python.parameters import Arguments, parameters_of
from residents.refactoring.python.scopes import FOREIGN, Binding, PythonSource
from residents.refactoring.source import Role, Source, Use, ancestors, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.symbols import last_part, owner_of

_NAME_THEMSELVES = ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "namedtuple", "NamedTuple", "TypedDict", "Enum")


def binding_of(names: NameResolver, path: str, name: str) -> Binding:
    first, *rest = name.split(".")
    source = names.source(path)
    found: Binding | None = Binding(path, first, tuple(source.bindings(source.root, first)))
    for part in rest:
        found = found and names.own_member(found, part)
    if not found or not found.nodes:
        raise UnknownNameError(f"{path} does not define {name}.", "Check the spelling.")
    return found


class UseSearch:
    def __init__(self, names: NameResolver, path: str, name: str) -> None:
        self.names = names
        self.binding = binding_of(names, path, name)
        self._word = last_part(name)
        self._is_member = bool(owner_of(name))
        self._sources = [names.source(user) for user in names.codebase.holding(self._word) if is_python(user)]
        self.namesakes = Namesakes(names, self._word, self._sources)

    @cached_property
    def family(self) -> set[Binding]:
        """The definition, its stub, and for a member, those that it overrides or that override it."""
        family = self.namesakes.family(self.binding) if self._is_member else {self.binding}
        stubs = [Binding(f"{member.path}i", member.name) for member in family]
        known = (binding_of(self.names, stub.path, stub.name) for stub in stubs if self._is_defined(stub))
        return {*family, *known}

    def _is_defined(self, stub: Binding) -> bool:
        return any(found.name == stub.name for found in self.names.codebase.outline(stub.path).definitions)

    def uses(self) -> list[Use]:
        places = frozenset((binding.path, binding.name) for binding in self.family)
        subject = Subject(self.names.codebase, self.binding.path, self.binding.name, self._means, places)
        found = [use for source in self._sources for use in self._uses_in(source, subject)]
        outside = [*subject.uses_outside(is_python), *self._in_examples()]
        found += {(use.source.path, use.start): use for use in outside}.values()
        is_alone = self._is_member and all(owner_of(name) for _, name in self.names.codebase.definitions(self._word))
        if is_alone and self._is_the_only(self.namesakes.callables):  # so prose that calls it can mean no other
            return [replace(use, certain=True) if _is_called_in_prose(use) else use for use in found]
        return found

    def uses_by_any_name(self) -> list[Use]:
        """The uses, also where an import has given it another name."""
        uses, codebase = self.uses(), self.names.codebase
        items = ((use.source.path, scopes.item_around(use.node)) for use in uses if use.role == "import")
        aliases = {(path, item[1].alias) for path, item in items if item and item[1].alias not in ("", self._word)}
        nodes = {
            (source, node)
            for path, alias in aliases
            for source in map(self.names.source, filter(is_python, codebase.holding(alias)))
            if source.path == path or stem_of(path) in source.text or is_package(path)
            for node in source.identifiers(alias)
            if self.names.of(source, node) in self.family
        }
        uses += [Use(source, *node.byte_range, _role_of(node)) for source, node in nodes]
        return sorted(uses, key=lambda use: (use.source.path, use.start))

    def _means(self, dotted: str, near: str = "") -> bool | None:
        found = self.names.dotted(dotted, near)
        return found in self.family if found else None

    def _uses_in(self, source: PythonSource, subject: Subject) -> list[Use]:
        uses: list[Use] = []
        written: list[tuple[int, int, Setting]] = []
        for start, end in source.find(self._word):
            node = source.node_at(start, end)
            if node.type == "identifier":
                verdict, role = self._judge(source, node), _role_of(node)
            elif judged := self._judge_string(source, parent_of(node), start) or self._judge_example(
                source, start, end
            ):
                verdict, role = judged
            else:
                is_prose = node.type == "comment" or parent_of(parent_of(node)).type == "expression_statement"
                written.append((start, end, "prose" if is_prose else "string"))
                continue
            if verdict is not False:
                uses.append(Use(source, start, end, role, bool(verdict) or self._is_the_only(self.namesakes.members)))
        return uses + subject.uses_in(source, written, is_user=any(use.certain for use in uses))

    def _is_the_only(self, members: set[Binding]) -> bool:
        return self._is_member and members <= self.family and not is_library_member(self._word)

    def _judge(self, source: PythonSource, node: Node) -> bool | None:
        """Whether the identifier means our definition. None if that cannot be told."""
        if parent_of(node).type in ("keyword_argument", "keyword_pattern") and not scopes.is_variable(node):
            return self._is_field_given(source, parent_of(node))
        found = self.names.of(source, node)
        if found is not None or not syntax.is_attribute(node):
            return found in self.family or self._asks_for_fixture(source, node, found)
        if not self._is_member:
            return None if self.names.may_hold(source, parent_of(node).children[0], self.binding.path) else False
        possible = self.namesakes.possible(source, parent_of(node))
        if not possible & self.family:
            return False
        is_sure = possible <= self.family and not self.namesakes.may_be_foreign(source, parent_of(node), self.family)
        return is_sure or None

    def _judge_example(self, source: Source, start: int, end: int) -> tuple[bool | None, Role] | None:
        """Judges code in a doctest or a type comment. It sees the names of its module, or those that it imports."""
        before, is_class = source.before(start), self.binding.definition("class_definition")
        is_typed = is_python(source.path) and re.search(r"#\s*type:(?!\s*ignore)[^#]*$", before)
        is_example = doctests.is_example(source, start) or (is_class and doctests.is_raised(source, start, end))
        if not (is_typed or is_example) or (re.match(r"=[^=]", source.after(end)) and not before.endswith(".")):
            return None
        dotted = f"{qualifier_of(before)}.{self._word}".lstrip(".")
        modules = re.findall(rf"from ([\w.]+) import (?:\*|.*\b{dotted.partition('.')[0]}\b)", source.text)
        candidates = [self.names.dotted(name) for name in [dotted, *(f"{module}.{dotted}" for module in modules)]]
        if isinstance(source, PythonSource):
            candidates.insert(0, self.names.spelled(source, source.root, dotted))
        if found := None if before.endswith((").", "].")) else next(filter(None, candidates), None):
            return found in self.family, "prose"
        if not self._is_member or not before.endswith("."):
            return None
        around = ancestors(source.node_at(start, end)) if isinstance(source, PythonSource) else ()
        kinds = (self.names.class_at(self.names.source(source.path), n) for n in around if n.type == "class_definition")
        own = self.names.member(next(kinds, None), self._word)  # the examples of a class show its own members
        return own and own in self.family, "prose"

    def _in_examples(self) -> Iterator[Use]:
        """The uses in the doctests of documents."""
        codebase = self.names.codebase
        for path in (
            path for path in codebase.holding(self._word) if is_document(path) and ">>>" in codebase.text(path)
        ):
            for span in (source := codebase.source(path)).find(self._word):
                judged = self._judge_example(source, *span)
                if judged and (judged[0] or (judged[0] is None and self._is_the_only(self.namesakes.members))):
                    yield Use(source, *span, "prose")

    def _is_field_given(self, source: PythonSource, keyword: Node) -> bool:
        """Whether a keyword gives our field to a class whose constructor is made from its fields."""
        call = parent_of(parent_of(keyword))
        if field(call, "function").endswith("patch.multiple") and (target := parts(parent_of(keyword))[0]) != keyword:
            dotted = syntax.string_value(target)
            holder = self.names.dotted(dotted, source.path) if dotted else self.names.types.type_of(source, target)
            return self.names.member(holder, self._word) in self.family
        if not self._is_member or call.type not in ("call", "class_pattern"):
            return False
        callee = call.children[0]
        if text_of(callee) in ("replace", "dataclasses.replace"):
            callee = parts(parent_of(keyword))[0]
        elif text_of(callee).endswith("._replace"):
            callee = callee.children[0]
        kind = self.names.types.type_of(source, parts(callee)[-1] if callee.type == "dotted_name" else callee)
        is_made = call.type == "class_pattern" or not self.names.member(kind, "__init__")
        return is_made and self.names.member(kind, self._word) in self.family

    def _asks_for_fixture(self, source: PythonSource, node: Node, found: Binding | None) -> bool:
        if not found or not found.nodes or not syntax.parameter_of(found.nodes[0]) or not self._sees_fixture(source):
            return False
        return syntax.takes_fixtures(source.home_of(node))

    def _sees_fixture(self, source: PythonSource) -> bool:
        definition, path = self.binding.definition("function_definition"), self.binding.path
        if not definition or not syntax.is_fixture(definition):
            return False
        if self._is_member:
            kinds = (found for found in parts(source.root) if found.type == "class_definition")
            return any(self.names.member(self.names.class_at(source, k), self._word) in self.family for k in kinds)
        if visible := self.names.member(Binding(source.path), self._word):
            return visible in self.family
        return source.path.startswith(path.removesuffix("conftest.py")) or (is_test(source.path) and not is_test(path))

    def _judge_string(self, source: PythonSource, string: Node, start: int) -> tuple[bool | None, Role] | None:
        """Judges a string that Python, or a library, takes for a name."""
        if (value := syntax.string_value(string)) is None:
            return None
        qualifier = qualifier_of(source.before(start))
        dotted = f"{qualifier}.{self._word}".lstrip(".")
        if self._is_member and re.search(r"\{\w*(?:\.\w+)*\.$", source.before(start)):  # a field for `format`
            return None, "string"
        if source.before(start).endswith("{") and self._word in syntax.formatted_globals(string):
            return self.names.member(Binding(source.path), self._word) in self.family, "string"
        if value == self._word and syntax.is_export(string):
            return self.names.member(Binding(source.path), value) in self.family, "export"
        if syntax.is_annotation(string):
            return self.names.spelled(source, string, dotted) in self.family, "code"
        if qualifier and re.fullmatch(r"[\w.:]+", value) and (verdict := self._means(dotted, source.path)) is not None:
            return verdict, "string"
        return self._judge_argument(source, string) if value == self._word else None

    def _judge_argument(self, source: PythonSource, string: Node) -> tuple[bool | None, Role] | None:
        """Judges a string that is the name and no more."""
        outer, statement = parent_of(string), syntax.statement_of(string)
        arguments, function = parts(outer), field(parent_of(outer), "function")
        spread = parent_of(parent_of(outer))
        if outer.type == "pair" and string == arguments[0] and spread.type == "dictionary_splat":
            return (True, "string") if self._is_field_given(source, spread) else None
        if syntax.takes_a_name(string):
            found = self.names.member(self.names.types.type_of(source, arguments[0]), self._word)
            is_open = self._is_member or self.names.may_hold(source, arguments[0], self.binding.path)
            return (found in self.family if found else None if is_open else False), "string"
        if self._is_member and last_part(function) in ("attrgetter", "methodcaller") and string == arguments[0]:
            return None, "string"
        if self._is_member and outer.type == "subscript":  # of an enumeration, or a typed dictionary
            kind = self.names.types.type_of(source, outer.children[0])
            if kind and kind.definition("class_definition"):
                return self.names.member(kind, self._word) in self.family, "string"
        if self.is_key and (kind := self._dictionary_of(source, string)) and kind.path:
            return self.names.member(kind, self._word) in self.family, "string"
        named = (node.children[0] for node in arguments if field(node, "attribute") == "__name__")
        if any(self.names.of(source, node) in self.family for node in named):  # it is compared with that name
            return True, "string"
        if function.endswith(("usefixtures", "getfixturevalue")):
            return self._sees_fixture(source), "string"
        if last_part(function) in _NAME_THEMSELVES and string == arguments[0]:
            return self._is_own(statement), "definition"
        if text_of(statement).startswith(("__slots__", "__match_args__")):
            kind = self.names.class_at(source, scope) if (scope := scopes.scope_of(string)).parent else FOREIGN
            return self.names.member(kind, self._word) in self.family, "string"
        is_lazy = source.bindings(source.root, "__getattr__") and not source.bindings(source.root, self._word)
        return (
            (True, "string") if is_lazy and self.names.member(Binding(source.path), self._word) in self.family else None
        )

    @cached_property
    def is_key(self) -> bool:
        """Whether the definition is a key of a `TypedDict`."""
        owner = self.names.dotted_in(self.binding.path, owner_of(self.binding.name)) if self._is_member else None
        bases = (base for kind in (self.names.lineage(owner) if owner else ()) for base in self.names.bases(kind))
        return any(last_part(text_of(base)) == "TypedDict" for base in bases)

    def _dictionary_of(self, source: PythonSource, key: Node) -> Binding | None:
        """The class of the dictionary in which a string is looked up or written as a key."""
        outer, types = parent_of(key), self.names.types
        if parts(outer)[0] != key:
            return None
        if outer.type == "pair":
            return self._expected(source, parent_of(outer))
        if outer.type == "comparison_operator" and text_of(outer.children[1]).endswith("in"):
            return types.type_of(source, parts(outer)[1])
        is_lookup = field(parent_of(outer), "function").endswith((".get", ".pop", ".setdefault"))
        return types.type_of(source, parent_of(outer).children[0].children[0]) if is_lookup else None

    def _expected(self, source: PythonSource, value: Node) -> Binding | None:
        """The class that an annotation gives to a value that is assigned, returned or passed."""
        outer, types = parent_of(value), self.names.types
        if outer.type == "list":
            return (kind := self._expected(source, outer)) and kind.item
        if outer.type == "return_statement":
            annotation = scopes.scope_of(outer).child_by_field_name("return_type")
            return annotation and types.annotated(source, annotation)
        if outer.type == "assignment":
            annotation = outer.child_by_field_name("type")
            return types.annotated(source, annotation) if annotation else types.type_of(source, outer.children[0])
        argument = outer if outer.type == "keyword_argument" else value
        call = parent_of(parent_of(argument))
        callee = self.names.of(source, call.children[0]) if call.type == "call" else None
        if not callee or not (function := callee.definition("function_definition")):
            return None
        is_bound = bool(owner_of(callee.name)) and "staticmethod" not in syntax.decorators_of(function)
        given = Arguments(syntax.arguments_of(call), parameters_of(function)[is_bound:]).given
        home = self.names.source(callee.path)
        bound = [node for name in given if given[name] == argument for node in home.bindings(function, name)[:1]]
        annotation = parent_of(bound[0]).child_by_field_name("type") if bound else None
        return annotation and types.annotated(home, annotation)

    def _is_own(self, statement: Node) -> bool:
        return any(syntax.statement_of(node) == statement for node in self.binding.nodes)

    def mangled(self, new: str) -> Iterator[Use]:
        """`_Cart__total` is how other code reaches `__total` of `Cart`."""
        codebase, name = self.names.codebase, self.binding.name
        if self._is_member and re.fullmatch(r"__.*(?<!__)", self._word):
            prefix = f"_{last_part(owner_of(name)).lstrip('_')}"
            forms = {prefix + self._word: prefix * new.startswith("__") + "{}"}
        else:
            text = text_of(self.binding.definition("class_definition"))
            private = set(re.findall(r"\b__\w+\b(?<!__)", text))
            forms = {f"_{self._word.lstrip('_')}{word}": "_" * (new[0] != "_") + "{}" + word for word in private}
        for word, form in forms.items():
            for source in map(self.names.source, filter(is_python, codebase.holding(word))):
                yield from (Use(source, *span, "string", form=form) for span in source.find(word))

    def computed(self) -> Iterator[Use]:
        """Where its own file or class puts such a name together, as `getattr(self, f"visit_{kind}")` does."""
        kinds = (self.names.member(Binding(member.path), owner_of(member.name)) for member in self.family)
        paths = {base.path for kind in kinds if kind and self._is_member for base in self.names.lineage(kind)}
        for source in map(self.names.source, sorted({self.binding.path, *paths})):
            if re.search(r"getattr\(|globals\(\)", source.text):
                for start, end in source.search(r"""(?<=["'])\w*[a-z]\w*_(?=[{%]|["']\s*\+)"""):
                    if self._word.startswith(source.between(start, end)):
                        yield Use(source, start, end, "string", certain=False)


def _is_called_in_prose(use: Use) -> bool:
    return use.role == "prose" and use.source.after(use.end).startswith("(")


def _role_of(node: Node) -> Role:
    if scopes.import_around(node):
        return "import"
    return "definition" if scopes.binds(node) and not syntax.parameter_of(node) else "code"


def uses_of(codebase: Codebase, path: str, name: str, new: str = "") -> list[Use]:
    """With `new`, as a rename needs them: a file that cannot take the new name imports it under the old one."""
    names, word = NameResolver(codebase), last_part(name)
    search = UseSearch(names, path, name)
    uses = [*search.uses(), *search.computed()]
    if not new:
        return uses
    if owner_of(name):
        search.namesakes.check_rename(search.family, new)
        return [*uses, *search.mangled(new)]
    uses = [_without_alias(use, new) for use in uses]
    stuck = {use.source.path for use in uses if use.certain and _must_stay(names, use, word, new)}
    if path in stuck and any(_is_hidden(names, use, new) for use in uses if use.source.path == path):
        raise OperationError(f"{path} already uses the name {new} for something else.", "Choose another name.")
    if stuck := stuck - {path}:
        uses = UseSearch(NameResolver(codebase, {(user, word) for user in stuck}), path, name).uses()
        imports = (use for user in sorted(stuck) for use in _aliased_imports(search, names.source(user), word))
        uses = [*(use for use in uses if use.role != "import" or use.source.path not in stuck), *imports]
    return [*(_beside_a_fallback(names, search, use, word) for use in uses), *search.mangled(new)]


def _without_alias(use: Use, new: str) -> Use:
    """`import total as net` becomes `import net`."""
    item = scopes.item_around(use.node) if use.role == "import" else None
    return replace(use, end=item[0].end_byte) if item and item[1].alias == new else use


def _must_stay(names: NameResolver, use: Use, word: str, new: str) -> bool:
    codebase, path = names.codebase, use.source.path
    if not is_python(path) or use.role not in ("code", "import", "definition") or syntax.is_attribute(use.node):
        return False
    if not names.source(path).bindings(names.source(path).home_of(use.node, word), word):
        return False
    is_kept = codebase.is_kept(path, word) or codebase.is_kept_line(path, use.line)
    return is_kept or _is_hidden(names, use, new)


def _is_hidden(names: NameResolver, use: Use, new: str) -> bool:
    """Whether the new name already means something else there, such as a built-in that the file uses."""
    source = names.source(use.source.path)
    if use.node.type != "identifier" or not scopes.is_variable(use.node):
        return False
    is_global = source.home_of(use.node) == source.root and source.variables(new, source.root)
    return bool(is_global or source.bindings(source.home_of(use.node, new), new))


def _aliased_imports(search: UseSearch, source: PythonSource, word: str) -> Iterator[Use]:
    for node, item in source.import_items().items():
        if item.name == word and search.names.imported(source.path, item) in search.family:
            name = node.child_by_field_name("name") or node
            yield Use(source, *name.byte_range, "import", form="{}" if item.alias else f"{{}} as {word}")


def _beside_a_fallback(names: NameResolver, search: UseSearch, use: Use, word: str) -> Use:
    """One variable may be imported from two modules, of which only one changes."""
    item = scopes.item_around(use.node) if use.role == "import" and use.form == "{}" else None
    if item and not item[1].alias and names.imported(use.source.path, item[1]) not in search.family:
        return replace(use, form=f"{word} as {{}}")
    return use
