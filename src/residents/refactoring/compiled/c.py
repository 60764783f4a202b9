"""Operations on C and C++."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from posixpath import basename, dirname, join, normpath, relpath, splitext

from tree_sitter import Node

from residents.refactoring.compiled.c_lookup import RECORDS, CLookup, is_header
from residents.refactoring.compiled.lookup import Declaration, enclosing, words
from residents.refactoring.compiled.refactorer import CompiledRefactorer, must_keep_name, numbers_next_member
from residents.refactoring.refactorer import invalid_name, not_alone, renumbers
from residents.refactoring.source import Source, Splice, Use, ancestors, is_comment, parent_of, parts
from residents.syntax.languages.grammar import field

_INCLUDE = r'(?m)^[ \t]*#\s*include\s*["<][^">\n]+'
_CPP_KEYWORDS = words(
    "and bool catch class concept constexpr decltype delete explicit export false friend mutable namespace new "
    "noexcept not nullptr operator or private protected public requires template this throw true try typeid typename "
    "using virtual xor"
)


class CRefactorer(CompiledRefactorer):
    languages = ("c", "cpp")
    import_nodes = ("preproc_include",)
    keywords = words(
        "auto break case char const continue default do double else enum extern float for goto if inline int long "
        "register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while"
    )

    @cached_property
    def lookup(self) -> CLookup:
        return CLookup(self.codebase)

    def check_name(self, path: str, name: str, new: str) -> None:
        super().check_name(path, name, new)
        if new in _CPP_KEYWORDS and not path.endswith(".c"):
            raise invalid_name(new)

    def embedded_use(
        self, source: Source, start: int, end: int, family: list[Declaration], new: str
    ) -> list[Use] | None:
        """Finds uses in the body of a macro, and in macros that were blanked out so that the file would parse."""
        node, before, word = source.node_at(start, end), source.before(start), family[0].word
        if any(is_comment(outer) or "string" in outer.type for outer in [node, *ancestors(node)]):
            return None
        if before.count('"') % 2 or "//" in before or before.count("/*") > before.count("*/"):
            return None
        if re.search(r"(?:\.|->|::)\s*$", before) and family[0].holder:
            verdict = self.guess([found for found in self.lookup.everywhere(word) if found.holder], family)
        elif re.search(r"(?:\.|->)\s*$", before):
            verdict = False
        else:
            found = self.lookup.bare(source, node, word)
            verdict = any(d in family for d in found) if found or not family[0].holder else None
        is_pasted = before.rstrip().endswith("##") or source.after(end).lstrip().startswith("##")
        is_certain = bool(verdict) and (not is_pasted or bool(family[0].start))
        return [] if verdict is False else [Use(source, start, end, certain=is_certain)]

    def check_rename(self, family: list[Declaration], uses: list[Use], new: str) -> None:
        if family[0].word == "main" and not family[0].holder:
            raise must_keep_name(family[0], "is where the program starts")
        overrides = [
            found for found in family if re.search(r"\)[\w ]*\b(?:override|final)\b", field(found.whole, "declarator"))
        ]
        owners, overriding = ({o for d in group for o in self.lookup.owners(d)} for group in (family, overrides))
        if overrides and owners == overriding:
            raise must_keep_name(overrides[0], "overrides a method from outside the project")

    def statements_to_delete(self, family: list[Declaration]) -> Iterator[tuple[Source, Node]]:
        for found in family:
            if len(found.whole.children_by_field_name("declarator")) > 1:
                raise not_alone(found.word)
            if numbers_next_member(found.whole, "enumerator"):
                raise renumbers(found.word)
            yield found.source, _statement(found.whole)
            if found.whole.type in RECORDS:
                yield from self._members_defined_outside(found)

    def _members_defined_outside(self, record: Declaration) -> Iterator[tuple[Source, Node]]:
        for source in self.lookup.holding(record.word):
            for node in source.identifiers(record.word):
                whole = enclosing(node, "function_definition", "declaration", "compound_statement", "parameter_list")
                head = whole and whole.child_by_field_name("declarator")
                is_owner = head and head.start_byte <= node.start_byte and source.after(node.end_byte).startswith("::")
                if whole and is_owner and record in (self.lookup.meaning(source, node) or ()):
                    yield source, _statement(whole)

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        splices: dict[str, list[Splice]] = defaultdict(list)
        named = {word for path in moves for word in re.findall(r"\w+", splitext(basename(path))[0])[-1:]}
        for path in {*moves, *(path for word in named for path in self.codebase.holding(word))}:
            source = self.codebase.source(path) if self.serves(path) or _is_makefile(path) else None
            if source and self.serves(path):
                splices[path] += [*self._includes(source, moves), *_guard(source, moves.get(path, path))]
            elif source:
                splices[path] += [
                    splice for file in filter(self.serves, moves) for splice in _objects(source, file, moves[file])
                ]
        self.edit(splices, moves)

    def _includes(self, source: Source, moves: Mapping[str, str]) -> Iterator[Splice]:
        here = dirname(moves.get(source.path, source.path))
        for start, end in source.search(_INCLUDE):
            opening, written = re.split(r'(?<=["<])', source.between(start, end), maxsplit=1)
            is_quoted = opening.endswith('"')
            edges = self.codebase.modules(source.path).find(written if is_quoted else f"<{written}>", source.path)
            header = next(
                (edge.path for edge in edges if edge.certain and basename(edge.path) == basename(written)), ""
            )
            if not header or not {header, source.path} & moves.keys():
                continue
            to, root = moves.get(header, header), header.removesuffix(written)
            is_beside = is_quoted and normpath(join(dirname(source.path), written)) == header
            if is_beside or not to.startswith(root):
                yield Splice(start + len(opening), end, relpath(to, here or "."))
            else:
                yield Splice(start + len(opening), end, to.removeprefix(root))


def _statement(node: Node) -> Node:
    while parent_of(node).type in ("template_declaration", "type_definition", "friend_declaration") or (
        node.type in RECORDS and parent_of(node).type == "field_declaration" and len(parts(node.parent)) == 1
    ):
        node = parent_of(node)
    return node


def _guard(source: Source, path: str) -> Iterator[Splice]:
    """Renames an include guard that is named after the file."""
    guard = re.search(r"#\s*ifndef\s+(\w+)\s*#\s*define\s+\1[ \t]*$", source.text, re.MULTILINE)
    old, new = (re.sub(r"\W", "_", splitext(basename(file))[0]) for file in (source.path, path))
    if guard and is_header(path) and old != new:
        old, new = (old.upper(), new.upper()) if guard[1].isupper() else (old, new)
        name = re.sub(rf"(?<![^\W_]){old}(?=_+(?i:h|inc))", new, guard[1], count=1)
        yield from (Splice(*span, name) for span in source.find(guard[1]))


def _is_makefile(path: str) -> bool:
    return basename(path).lower().startswith(("makefile", "gnumakefile", "kbuild")) or path.endswith((".mk", ".mak"))


def _objects(source: Source, old: str, new: str) -> Iterator[Splice]:
    """Renames object files in a makefile, such as `price.o` when `price.c` is renamed."""
    was, now = (splitext(relpath(path, dirname(source.path) or "."))[0] for path in (old, new))
    for before, after in {(was, now), (basename(was), basename(now))} if not is_header(old) else ():
        is_bare = before != was
        pattern = rf"(?<![\w.{'' if is_bare else '/'}-]){re.escape(before)}(?=\.(?:o|obj|lo|d)\b)"
        yield from (Splice(*span, after) for span in source.search(pattern))
