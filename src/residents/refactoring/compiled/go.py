"""Operations on Go."""

import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import groupby
from posixpath import basename, dirname

from tree_sitter import Node

from residents.refactoring.compiled.go_lookup import GoLookup, is_embedded, is_exported, package_name, usual_name
from residents.refactoring.compiled.lookup import Declaration, StaticType, enclosing, words
from residents.refactoring.compiled.refactorer import CompiledRefactorer, must_keep_name, not_visible
from residents.refactoring.errors import OperationError
from residents.refactoring.refactorer import Span, not_alone
from residents.refactoring.source import Source, Splice, Use, descendants, is_identifier, parent_of, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.languages.known import language_for
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of

# Methods that the standard library looks for, with the types of their results.
_INTERFACES = {
    **dict.fromkeys(["String", "GoString", "Error"], "string"),
    **dict.fromkeys(["MarshalJSON", "MarshalText", "MarshalBinary"], "([]byte, error)"),
    **dict.fromkeys(["UnmarshalJSON", "UnmarshalText", "UnmarshalBinary", "Unwrap"], "error"),
    **dict.fromkeys(["Read", "Write"], "(int, error)"),
    "ServeHTTP": "",
}
_KEY_TAG = re.compile(r'\b(?:json|xml|yaml|toml|bson):"')
_ENCODER = re.compile(r"\b(?:json|xml|yaml|toml|bson|gob)\.(?:Marshal|Unmarshal|Decode|New(?:En|De)coder)")
_BUILDERS = words("errors.New fmt.Errorf fmt.Sprintf regexp.MustCompile reflect.TypeOf strings.NewReplacer")
_SORTING = ("Len", "Less", "Swap")
_PLATFORM = re.compile(
    r"(?:_(?:linux|darwin|windows|freebsd|openbsd|netbsd|plan9|js|wasm|amd64|arm64|arm|386|test))*\.go$"
)


class GoRefactorer(CompiledRefactorer):
    languages = ("go",)
    import_nodes = ("import_declaration",)
    keywords = words(
        "break case chan const continue default defer else fallthrough for func go goto if import interface map "
        "package range return select struct switch type var _"
    )

    @cached_property
    def lookup(self) -> GoLookup:
        return GoLookup(self.codebase)

    def tidy_imports(self, *, is_rename: bool) -> None:
        """gofmt aligns columns by the lengths of names, so a file that it had formatted is formatted again."""
        super().tidy_imports(is_rename=is_rename)
        before, after = self.codebase, self.codebase.edited()
        for path in filter(self.serves, after.draft.paths) if shutil.which("gofmt") and not before.kept else ():
            old = before.text(path if path in before.paths else after.draft.changes[path].moved_from)
            if old and after.text(path) not in ("", old) and _formatted(old) == old:
                before.write(path, _formatted(after.text(path)) or after.text(path))

    def comment_refers(self, source: Source, comment: Node, start: int, family: list[Declaration]) -> bool | None:
        """A doc comment opens with the name, and links to others in square brackets."""
        before, word = source.before(start), family[0].word
        for found in (found for found in family if found.source is source and not found.start):
            top, line = source.block(*found.node.byte_range)[0], source.line_start(found.node.start_byte)
            if top <= start < line and re.fullmatch(r"\s*//\s*(?:An? |The )?", before):
                return True
        link = re.search(r"(?<!\w)\[\*?((?:\w+\.)*)$", before)
        if not link or not re.match(r"(?:\.\w+)?\](?![:(])", source.after(start + len(word.encode()))):
            return None
        qualifier = link[1].rstrip(".").rpartition(".")[2]
        if family[0].holder:
            return any(owner.word == qualifier for found in family for owner in self.lookup.owners(found))
        is_near = dirname(source.path) == dirname(family[0].source.path)
        return qualifier == self.lookup.package(family[0].source) if qualifier else is_near

    def means(self, family: list[Declaration], dotted: str) -> bool | None:
        """Go prints a name with its package, so a test may expect it so."""
        is_own = not family[0].holder and last_part(owner_of(dotted)) == self.lookup.package(family[0].source)
        return is_own or super().means(family, dotted)

    def derived_uses(self, family: list[Declaration]) -> Iterator[Use]:
        """`go vet` wants `ExampleCart_Add` to name something."""
        for found in (found for found in family if is_exported(found.word) and found.kind != "value"):
            prefix = "Example" + "".join(f"{owner.word}_" for owner in self.lookup.owners(found)[:1])
            folder = dirname(found.source.path)
            for path in (path for path in self.codebase.paths if dirname(path) == folder and path.endswith("_test.go")):
                source = self.lookup.source(path)
                for start, end in source.search(rf"\b{re.escape(prefix)}{found.word}(?![^\W_])"):
                    yield Use(source, start + len(prefix.encode()), end, "prose")

    def check_rename(self, family: list[Declaration], uses: list[Use], new: str) -> None:
        own, lookup = family[0], self.lookup
        if is_embedded(own, own.node):
            raise must_keep_name(own, "is named after the type that it embeds")
        if own.word == "_" or (own.word in ("main", "init") and own.kind == "function" and not own.holder):
            raise must_keep_name(own, "has a name that means something to Go itself")
        for method in (found for found in family if found.holder and found.kind == "function"):
            kinds = [StaticType("", owner) for owner in lookup.owners(method)]
            sorts = method.word in _SORTING and any(all(lookup.members(k, name) for name in _SORTING) for k in kinds)
            if sorts or _INTERFACES.get(method.word) == re.sub(r"\w+ (?=[\w\[])", "", field(method.whole, "result")):
                raise must_keep_name(method, "satisfies an interface of the standard library")
        home = dirname(own.source.path), lookup.package(own.source)
        for source in {use.source for use in uses if use.certain and use.role not in ("prose", "string")}:
            if not is_exported(new) and (dirname(source.path), lookup.package(source)) != home:
                raise OperationError(f"{new} would be private, and {source.path} uses it.", "Begin it with a capital.")
        for source in lookup.holding(new) if not own.holder else ():
            if dirname(source.path) == home[0] and any(alias == new for alias, _, _ in lookup.imports(source)):
                raise OperationError(f"{source.path} imports a package as {new}.", "Choose another name.")

    def ask_about_behaviour(self, path: str, name: str, new: str = "") -> None:
        """An encoder takes the name of a field for its key, unless a tag gives one."""
        for found in self.declarations(path, name):
            if not new:
                if found.whole.type == "var_spec" and self._runs_code(found.source, found.whole):
                    self.codebase.doubt(
                        path, f"{name} is deleted, and so is the code that gave its value. Must that run?"
                    )
                continue
            is_keyed = re.search(r':"[^,"]', field(found.whole, "tag"))
            if found.whole.type != "field_declaration" or not is_exported(found.word) or is_keyed:
                continue
            is_tagged = any(_KEY_TAG.search(field(other, "tag")) for other in parts(found.whole.parent))
            users = (source for owner in self.lookup.owners(found) for source in self.lookup.holding(owner.word))
            if is_tagged or any(_ENCODER.search(source.text) for source in users):
                self.codebase.doubt(path, f"{name} is now {new}, in encoded data too. Should a tag keep the old key?")

    def _runs_code(self, source: Source, node: Node) -> bool:
        """Whether an initializer may have a side effect. Conversions and calls in `_BUILDERS` have none."""
        callee = node.child_by_field_name("function") if node.type == "call_expression" else None
        if callee and text_of(callee) not in _BUILDERS:
            meaning = self.lookup.meaning(source, callee) if is_identifier(callee) else None
            if meaning is None or any(found.kind != "type" for found in meaning):
                return True
        return node.type != "func_literal" and any(self._runs_code(source, part) for part in parts(node))

    def statements_to_delete(self, family: list[Declaration]) -> Iterator[tuple[Source, Node]]:
        for found in family:
            whole = found.whole
            group = enclosing(found.node, "type_declaration", "const_declaration", "var_declaration")
            if len(whole.children_by_field_name("name")) > 1:
                raise not_alone(found.word)
            specs = [] if found.holder or not group else parts(whole.parent)
            if whole.type == "const_spec" and whole != specs[-1] and group and "iota" in text_of(group):
                raise OperationError(
                    f"The values of the constants after {found.word} depend on it.", "Rename it to _ by hand."
                )
            yield found.source, group if group and len(specs) == 1 else whole
            for source in self.lookup.holding(found.word) if found.kind == "type" else ():
                for method in (node for node in parts(source.root) if node.type == "method_declaration"):
                    declared = self.lookup.declared(source, parts(method)[1])
                    if declared and found in self.lookup.owners(declared):
                        yield source, method

    def unused_imports(self, before: Source, after: Source) -> Iterator[Use]:
        for alias, _, spec in self.lookup.imports(after):
            if self._qualifiers(before, alias) and not self._qualifiers(after, alias):
                yield Use(after, spec.start_byte, spec.end_byte, "import")

    def _qualifiers(self, source: Source, alias: str) -> list[Node]:
        nodes = (node for node in source.identifiers(alias) if source.after(node.end_byte).startswith("."))
        return [node for node in nodes if node.type != "field_identifier" and self.lookup.imported(source, node)]

    def without(self, source: Source, listings: list[Use], spans: list[Span]) -> str:
        gone = {
            spec for _, _, spec in self.lookup.imports(source) if any(use.start == spec.start_byte for use in listings)
        }
        splices = [source.cut(*span) for span in spans]
        for statement in {enclosing(spec, "import_declaration") or spec for spec in gone}:
            specs = {node for node in descendants(statement) if node.type == "import_spec"}
            lines = [source.block(*node.byte_range) for node in ([statement] if specs <= gone else specs & gone)]
            kept = source.between(*source.block(*statement.byte_range)) if not specs <= gone else ""
            for start, end in lines:
                kept = kept.replace(source.between(start, end), "", 1)
            kept = re.sub(r"(?<=\(\n)\n+|(?<=\n)\n+(?=\))|(?<=\n\n)\n+", "", kept)
            splices.append(Splice(*source.block(*statement.byte_range), kept) if kept else source.cut(*lines[0]))
        text = source.spliced(splices)
        return text.rstrip("\n") + "\n" if text.endswith("\n\n") else text

    def check_path(self, old: str, new: str) -> None:
        endings = [match[0] if (match := _PLATFORM.search(path)) else "" for path in (old, new)]
        if endings[0] and (endings[0] != endings[1] or basename(new)[0] in "._"):
            cause = f"Go decides by a file's name when it is built, and would treat {new} unlike {old}."
            raise OperationError(cause, f"Choose a name that begins with a letter and ends in {endings[0]}.")

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        code = {path: to for path, to in moves.items() if path.endswith(".go") and dirname(path) != dirname(to)}
        if not code:
            return
        modules = language_for("a.go").modules  # pyright: ignore[reportOptionalMemberAccess]
        origins = {to: path for path, to in moves.items()}
        later = modules({moves.get(p, p) for p in self.codebase.paths}, lambda p: self.codebase.text(origins.get(p, p)))
        splices: dict[str, list[Splice]] = defaultdict(list)
        for folder, (path, to) in {dirname(path): (path, to) for path, to in code.items()}.items():
            paths = self.codebase.modules(path).name_of(path), later.name_of(to)
            files = [file for file in self.codebase.paths if dirname(file) == folder and file.endswith(".go")]
            if all(file in moves for file in files) and dirname(to) not in self.lookup.folders.values():
                self._move_package(files, dirname(to), paths, moves, splices)
            else:
                self._leave_package(self.lookup.source(path), dirname(to), splices)
        self.edit(splices, moves)
        with self.codebase.step() as edited:
            for path in filter(self.serves, splices):
                if edited.text(path) != self.codebase.text(path):
                    edited.splice(source := edited.source(path), self._sorted_imports(source))

    def _move_package(
        self,
        files: list[str],
        folder: str,
        paths: tuple[str, str],
        moves: Mapping[str, str],
        splices: dict[str, list[Splice]],
    ) -> None:
        lookup, old = self.lookup, self.lookup.package_in(dirname(files[0]))
        wanted = usual_name(paths[1])
        is_named_so = (
            old == usual_name(paths[0]) and old != "main" and wanted.isidentifier() and wanted not in self.keywords
        )
        name = wanted if is_named_so else old
        for source in map(lookup.source, files):
            splices[source.path] += _repackaged(source, old, name)
            if name != old and (
                lines := [source.line(start) for start, _ in source.search(f'(?<!import )(?<!\\t)"{old}"')]
            ):
                self.codebase.doubt(source.path, f"Package {old} is now {name}. Is it meant at {{lines}}?", lines)
        self._follow_texts(dirname(files[0]), (old, name), paths, splices)
        for source in lookup.holding(re.findall(r"\w+", paths[0])[-1]):
            for alias, _, spec in (found for found in lookup.imports(source) if found[1] == paths[0]):
                parent, internal, _ = f"/{folder}/".rpartition("/internal/")
                if internal and not f"/{moves.get(source.path, source.path)}".startswith(f"{parent}/"):
                    raise not_visible([folder], f"from {source.path}, since it is internal")
                written = parts(spec)[-1]
                is_renamed = name != alias and not field(spec, "name")
                is_taken = is_renamed and self._is_taken(source, name)
                splices[source.path].append(Splice.of(written, f"{alias} " * is_taken + f'"{paths[1]}"'))
                if is_renamed and not is_taken:
                    splices[source.path] += [Splice.of(node, name) for node in self._qualifiers(source, alias)]

    def _follow_texts(
        self, folder: str, names: tuple[str, str], paths: tuple[str, str], splices: dict[str, list[Splice]]
    ) -> None:
        lookup, (old, name) = self.lookup, names
        holders = {*self.codebase.holding(old), *self.codebase.holding(f"{old}_test")}
        for source in map(lookup.source, holders if name != old else ()):
            splices[source.path] += [Splice(*span, name) for span in self._in_text(source, old, folder)]
        for source in map(lookup.source, holders if "/" in paths[0] and folder else ()):
            spans = source.search(rf"(?<![\w.-]){re.escape(paths[0])}(?=(?:_test)?(?![\w/-]))")
            splices[source.path] += [Splice(*span, paths[1]) for span in spans]

    def _in_text(self, source: Source, package: str, folder: str) -> Iterator[Span]:
        """Finds `package.Name` in a comment, a string or a document."""
        if language_of(source.path) and not self.serves(source.path):
            return
        for start, end in source.search(rf"(?<![\w./-]){package}(?=(?:_test)?\.\w)"):
            named = (d for d in self.lookup.everywhere(re.split(r"\W", source.after(end))[1]) if not d.holder)
            is_own = any(dirname(d.source.path) == folder and (d.kind == "type" or not d.scope) for d in named)
            if is_own and not (self.serves(source.path) and is_identifier(source.node_at(start, end))):
                yield start, end

    def _is_taken(self, source: Source, name: str) -> bool:
        is_declared = any(not found.holder for found in self.lookup.in_file(source, name))
        is_imported = any(alias == name for alias, _, _ in self.lookup.imports(source))
        return is_declared or is_imported or bool(self.lookup.find(source, source.root, name))

    def _leave_package(self, source: Source, folder: str, splices: dict[str, list[Splice]]) -> None:
        """Moves a file to another package. Refuses if it uses names of its package, or other files use its names."""
        lookup, shared = self.lookup, list[str]()
        for node in lookup.names_in(source):
            if (own := lookup.declared(source, node)) and own.is_top_level:
                others = (other for other in lookup.holding(own.word) if other is not source)
                is_used = any(own in (lookup.meaning(o, n) or ()) for o in others for n in o.identifiers(own.word))
                shared += [own.word] * is_used
                if any(dirname(d.source.path) == folder and d.is_top_level for d in lookup.everywhere(own.word)):
                    raise OperationError(f"{folder} already has a {own.word}.", "Rename one of the two first.")
            for found in lookup.meaning(source, node) or ():
                if found.source is not source and dirname(found.source.path) in (dirname(source.path), folder):
                    shared += [found.word] * (
                        not lookup.package(source).endswith("_test") or dirname(found.source.path) == folder
                    )
        if shared:
            raise not_visible(shared, f"once {source.path} is in another package")
        name = lookup.package_in(folder) if folder in lookup.folders.values() else usual_name(folder)
        splices[source.path] += _repackaged(source, lookup.package(source).removesuffix("_test"), name)

    def _sorted_imports(self, source: Source) -> Iterator[Splice]:
        """Sorts imports as gofmt does: by path, within each run of lines."""
        specs = [found for found in self.lookup.imports(source) if parent_of(found[2]).type == "import_spec_list"]
        for _, run in groupby(enumerate(specs), key=lambda pair: pair[1][2].start_point[0] - pair[0]):
            lines = [(path, source.line_start(s.start_byte), source.line_end(s.start_byte)) for _, (_, path, s) in run]
            yield Splice(
                lines[0][1], lines[-1][2], "".join(source.between(start, end) for _, start, end in sorted(lines))
            )


def _repackaged(source: Source, old: str, new: str) -> list[Splice]:
    name = package_name(source)
    if not name or text_of(name) not in (old, f"{old}_test"):
        return []
    comments = (span for span in source.search(rf"(?<=\bPackage ){old}\b") if span[0] < name.start_byte)
    return [Splice.of(name, new + text_of(name).removeprefix(old)), *(Splice(*span, new) for span in comments)]


def _formatted(text: str) -> str:
    """Empty if it does not parse. gofmt reads no settings and runs no code, so it needs no sandbox."""
    return subprocess.run(["gofmt"], input=text, capture_output=True, encoding="utf-8", check=False).stdout
