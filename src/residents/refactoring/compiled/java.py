"""Operations on Java."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from posixpath import basename, dirname, join, splitext

from tree_sitter import Node

from residents.refactoring.codebase import lines_named
from residents.refactoring.compiled.java_lookup import TYPES, JavaLookup, has_modifier
from residents.refactoring.compiled.lookup import Declaration, StaticType, enclosing, first, words
from residents.refactoring.compiled.refactorer import (
    CompiledRefactorer,
    must_keep_name,
    not_visible,
    numbers_next_member,
)
from residents.refactoring.errors import OperationError
from residents.refactoring.refactorer import Span, not_alone
from residents.refactoring.source import Source, Splice, Use, contains, parent_of, parts
from residents.syntax.languages.grammar import text_of

_REFERENCE = re.compile(r"(?:\{@(?:link|linkplain|value)|@see|@throws|@exception)\s+([\w.]*#?)(\w+\([\w\s,.\[\]]*)?$")
_OF_OBJECT = words("toString equals hashCode clone finalize main")


class JavaRefactorer(CompiledRefactorer):
    languages = ("java",)
    removes_listings = True
    import_nodes = ("import_declaration",)
    keywords = words(
        "abstract assert boolean break byte case catch char class const continue default do double else enum extends "
        "false final finally float for goto if implements import instanceof int interface long native new null package "
        "private protected public return short static strictfp super switch synchronized this throw throws transient "
        "true try void volatile while _"
    )

    @cached_property
    def lookup(self) -> JavaLookup:
        return JavaLookup(self.codebase)

    def file_after_rename(self, path: str, name: str, new: str) -> str:
        return join(dirname(path), f"{new}.java") if basename(path) == f"{name}.java" else path

    def comment_refers(self, source: Source, comment: Node, start: int, family: list[Declaration]) -> bool | None:
        """Resolves Javadoc references such as `{@link Cart#add}`."""
        if not (reference := _REFERENCE.search(source.before(start))):
            return None
        lookup, word, home = self.lookup, family[0].word, "" if reference[2] else reference[1].rstrip(".#")
        documented = comment.next_named_sibling or comment
        inside = first(documented.child_by_field_name("body")) if comment.parent == source.root else None
        near = inside or comment
        owners = lookup.bare(source, near, home, TYPES) if home.isidentifier() else []
        found = [member for owner in owners for member in lookup.members(StaticType("", owner), word) or ()]
        if not home:
            is_member = reference[1] == "#" and not reference[2]
            found = lookup.bare(source, near, word, (family[0].kind,) if is_member else TYPES)
        return any(declaration in family for declaration in found or lookup.qualified(home, word, ()))

    def embedded_use(
        self, source: Source, start: int, end: int, family: list[Declaration], new: str
    ) -> list[Use] | None:
        """A string can name an enum constant, as in `valueOf("RED")`."""
        own, before = family[0], source.before(start)
        if own.whole.type != "enum_constant" or not (before.endswith('"') and source.after(end).startswith('"')):
            return None
        enum = self.lookup.owners(own)[0].word
        is_sure = re.search(rf'\b{enum}(?:\.valueOf\(|\.class,)\s*"$', before) and "valueOf(" in before
        is_only = sum(found.kind == "type" for found in self.lookup.everywhere(enum)) == 1
        return [Use(source, start, end, "string", bool(is_sure) and is_only)] if source.identifiers(enum) else None

    def check_rename(self, family: list[Declaration], uses: list[Use], new: str) -> None:
        lookup, methods = self.lookup, [found for found in family if found.kind == "function"]
        for method in methods:
            above = [base for owner in lookup.owners(method) for base in lookup.lineage(owner)[1:]]
            count = len(parts(method.part("parameters")))
            is_inherited = any(
                len(parts(m.part("parameters"))) == count for b in above for m in lookup.own_members(b, method.word)
            )
            if method.word in _OF_OBJECT or (has_modifier(method, "Override") and not is_inherited):
                raise must_keep_name(method, "is required by a type from outside the project")
        for source in {use.source for use in uses if use.certain and use.role in ("code", "import")}:
            if family[0].kind == "type" and any(found.name.endswith(f".{new}") for found in lookup.imports(source)):
                raise OperationError(f"{source.path} imports another {new}.", "Choose another name.")

    def hides(self, local: Declaration, function: Node) -> bool:
        return contains(function, local.node)

    def statements_to_delete(self, family: list[Declaration]) -> Iterator[tuple[Source, Node]]:
        for found in family:
            if (
                len(found.whole.children_by_field_name("declarator")) > 1
                or found.source.after(found.whole.end_byte)[:1] == ";"
            ):
                raise not_alone(found.word)
            if numbers_next_member(found.whole, "enum_constant"):
                self._check_ordinals(found)
            yield found.source, found.whole

    def _check_ordinals(self, constant: Declaration) -> None:
        """The constants after a deleted one get other numbers, which matters only to code that reads them."""
        enum = self.lookup.owners(constant)[0].word
        pattern = rf"(?:\bordinal\(\)|::ordinal\b|\b{enum}\.values\(\)\s*\[|@Enumerated\b(?!\(.*STRING))"
        for path in filter(self.serves, sorted({*self.codebase.holding("ordinal"), *self.codebase.holding(enum)})):
            source = self.lookup.source(path)
            own = r"|(?<![.\w])values\(\)\s*\[" * (path == constant.source.path)
            lines = [source.line(start) for start, _ in source.search(pattern + own)]
            cause = f"The numbers of the members after {enum}.{constant.word} depend on it"
            if lines and source.identifiers(enum):
                remedy = "Give the members numbers of their own first."
                raise OperationError(f"{cause}, and {path} reads such numbers ({lines_named(lines)}).", remedy)
            if lines:
                self.codebase.doubt(path, f"{cause}, and it is deleted. Is one of them read at {{lines}}?", lines)

    def without(self, source: Source, listings: list[Use], spans: list[Span]) -> str:
        nodes = (enclosing(source.node_at(use.start, use.end), "import_declaration") for use in listings)
        return source.spliced(source.cut_all([*spans, *(_line(source, node) for node in nodes if node)]))

    def unused_imports(self, before: Source, after: Source) -> Iterator[Use]:
        for found in self.lookup.imports(after):
            word = found.name.rpartition(".")[2]
            if not found.is_glob and self.is_named(before, word) and len(list(after.find(word))) == 1:
                yield Use(after, *parts(found.node)[0].byte_range, "import")

    def files_with(self, old: str, new: str) -> dict[str, str]:
        """The tests of a package lie in a folder of the same name."""
        twin, arrived = (path.replace("src/main/java/", "src/test/java/") for path in (old, new))
        is_twinned = old not in self.codebase.paths and twin != old and arrived != new
        return {path: arrived + path.removeprefix(twin) for path in self.codebase.below(twin) if is_twinned}

    def check_path(self, old: str, new: str) -> None:
        if old.endswith(".java") and basename(old) != basename(new):
            self.check_name(old, "", splitext(basename(new))[0])

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        sources = [self.lookup.source(path) for path in moves if path.endswith(".java")]
        packages = {source.path: self._package_at(source, moves[source.path]) for source in sources}
        splices: dict[str, list[Splice]] = defaultdict(list)
        names: dict[Declaration, str] = {}
        for source in sources:
            stem, name = (splitext(basename(path))[0] for path in (source.path, moves[source.path]))
            if stem != name and (own := self.declarations(source.path, stem)):
                names[own[0]] = name
                for path, found in self.renamed(self.uses(source.path, stem, name), name).items():
                    splices[path] += found
        if moved := {
            source: packages[source.path] for source in sources if packages[source.path] != self.lookup.package(source)
        }:
            _PackageMove(self.lookup, moved, names, splices).make()
        self.edit(splices, moves)

    def _package_at(self, source: Source, path: str) -> str:
        package = self.lookup.package(source)
        tail = "/" + package.replace(".", "/") if package else ""
        root = f"/{dirname(source.path)}".rstrip("/").removesuffix(tail)
        if given := re.match(r"(.*/src/\w+/java)(?:/|$)", f"/{dirname(path)}"):
            root = given[1]
        if not f"/{dirname(source.path)}".rstrip("/").endswith(tail) or not f"/{dirname(path)}/".startswith(f"{root}/"):
            return package  # its folder does not say
        names = [name for name in f"/{dirname(path)}".removeprefix(root).split("/") if name]
        for name in names:
            self.check_name(path, "", name)
        return ".".join(names)


class _PackageMove:
    """Files that change package, and the imports that they and their users need afterwards."""

    def __init__(
        self,
        lookup: JavaLookup,
        moved: dict[Source, str],
        names: dict[Declaration, str],
        splices: dict[str, list[Splice]],
    ) -> None:
        self._lookup, self._moved, self._names, self._splices = lookup, moved, names, splices

    def _package(self, source: Source) -> str:
        return self._moved.get(source, self._lookup.package(source))

    def make(self) -> None:
        lookup = self._lookup
        nodes = ((s, node.child_by_field_name("name")) for s in self._moved for node in parts(s.root))
        classes = [found for source, node in nodes if node and (found := lookup.declared(source, node))]
        emptied = self._emptied()
        holders = [*(found.word for found in classes), *(package.rpartition(".")[2] for package in emptied)]
        for source in {*self._moved, *(user for word in holders for user in lookup.holding(word))}:
            self._splices[source.path] += [*self._header(source), *self._follow(source, classes, emptied)]
        for found in classes:
            name = f"{lookup.package(found.source)}.{found.word}"
            for path in (path for path in lookup.codebase.holding(found.word) if not path.endswith(".java")):
                spans = lookup.source(path).search(rf"(?<![\w.]){re.escape(name)}\b")
                self._splices[path] += [
                    Splice(a, b - len(found.word.encode()) - 1, self._package(found.source)) for a, b in spans
                ]

    def _emptied(self) -> dict[str, str]:
        """The packages that move as a whole."""
        pairs = {self._lookup.package(source): package for source, package in self._moved.items()}
        left = {self._package(s) for old in pairs for s in self._lookup.holding(old.rpartition(".")[2] or "class")}
        return {old: new for old, new in pairs.items() if old and old not in left}

    def _header(self, source: Source) -> Iterator[Splice]:
        if source in self._moved:
            package = self._moved[source]
            if not (clause := next((n for n in parts(source.root) if n.type == "package_declaration"), None)):
                at = source.block(*parts(source.root)[0].byte_range)[0]
                yield Splice(at, at, f"package {package};\n\n")
            else:
                yield Splice.of(parts(clause)[-1], package) if package else source.cut(*_line(source, clause))

    def _follow(self, source: Source, classes: list[Declaration], emptied: dict[str, str]) -> Iterator[Splice]:
        lookup, here, imports = self._lookup, self._package(source), self._lookup.imports(source)
        homes = {f"{lookup.package(found.source)}.{found.word}": self._package(found.source) for found in classes}
        arrived = {here} if source in self._moved else set[str]()
        gone = [
            found.node
            for found in imports
            if not (found.is_static or found.is_glob)
            and (homes[found.name] == here if found.name in homes else found.name.rpartition(".")[0] in arrived)
        ]
        for name, package in homes.items():
            for start, end in source.search(
                rf"(?<![\w.]){re.escape(name.rpartition('.')[0])}(?=\.{name.rpartition('.')[2]}\b)"
            ):
                yield Splice(start, end, package)
        yield from (Splice.of(parts(i.node)[0], emptied[i.name]) for i in imports if i.is_glob and i.name in emptied)
        for old, new in emptied.items() if basename(source.path) == "module-info.java" else ():
            yield from (
                Splice(*span, new) for span in source.search(rf"(?:(?<=exports )|(?<=opens )){re.escape(old)}(?=[; ])")
            )
        seen = {here, *(emptied.get(found.name, found.name) for found in imports if found.is_glob)}
        named = {found.name.rpartition(".")[2] for found in imports}
        needed: set[str] = set()
        for node, found in self._crossings(source):
            is_bare = not source.before(node.start_byte).endswith(".")
            if (
                found.kind == "type"
                and not found.holder
                and is_bare
                and found.word not in named
                and self._package(found.source) not in seen
            ):
                if not self._package(found.source):
                    raise not_visible([found.word], f"from {source.path}, since it is in no package")
                needed.add(f"{self._package(found.source)}.{self._names.get(found, found.word)}")
        yield from source.cut_all([_line(source, node) for node in gone])
        yield from _imported(source, [found.node for found in imports if found.node not in gone], sorted(needed))

    def _crossings(self, source: Source) -> Iterator[tuple[Node, Declaration]]:
        """The names whose declarations will be in another package."""
        lookup, private = self._lookup, list[str]()
        for node in lookup.names_in(source):
            meaning = lookup.meaning(source, node) or []
            found = [
                d
                for d in meaning
                if self._package(d.source) != self._package(source) and {source, d.source} & self._moved.keys()
            ]
            if found and found[0].kind == "type" and enclosing(node, "object_creation_expression") == parent_of(node):
                constructors = [n for n in parts(found[0].part("body")) if n.type == "constructor_declaration"]
                private += [f"{found[0].word}()"] * (
                    bool(constructors) and not any("public" in text_of(first(n)) for n in constructors)
                )
            if found and not any(map(_is_public, found)):
                private.append(found[0].word)
            yield from ((node, declaration) for declaration in found)
        if private:
            raise not_visible(private, f"from {source.path} in another package")


def _is_public(found: Declaration) -> bool:
    is_open = found.holder is not None and found.holder.type in ("interface_declaration", "annotation_type_declaration")
    return (
        is_open
        or found.whole.type in ("enum_constant", "formal_parameter")
        or has_modifier(found, "public", "protected")
    )


def _line(source: Source, node: Node) -> Span:
    return source.line_start(node.start_byte), source.line_end(node.end_byte)


def _imported(source: Source, imports: list[Node], names: list[str]) -> Iterator[Splice]:
    """Adds imports, each in order among those with the same first segment."""
    plain = [node for node in imports if node.children[1].type != "static"]
    if names and not plain:
        above = imports[-1:] or [node for node in parts(source.root) if node.type == "package_declaration"]
        at, lines = source.line_end(above[0].end_byte) if above else 0, "".join(f"import {name};\n" for name in names)
        yield Splice(at, at, f"\n{lines}" if above else f"{lines}\n")
    for name in names if plain else ():
        alike = [node for node in plain if text_of(first(node)).split(".")[0] == name.split(".")[0]] or plain
        later = next((node for node in alike if text_of(first(node)) > name), None)
        at = source.line_start(later.start_byte) if later else source.line_end(alike[-1].end_byte)
        yield Splice(at, at, f"import {name};\n")
