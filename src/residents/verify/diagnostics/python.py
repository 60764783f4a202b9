"""Which of ty's new complaints are sure to be faults when the code runs."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property, lru_cache
from posixpath import dirname, join, normpath

from tree_sitter import Node

from residents.domain.evidence import Result
from residents.domain.paths import is_test
from residents.refactoring.codebase import Codebase
from residents.refactoring.source import Source, ancestors, contains, parts
from residents.syntax.languages.grammar import field, text_of
from residents.syntax.pieces import excerpt
from residents.syntax.symbols import last_part, owner_of
from residents.verify.diagnostics.revision import Grade, Revision, error_code

_MISFITS = frozenset(
    "missing-argument unknown-argument too-many-positional-arguments parameter-already-assigned "  # noqa: SIM905
    "positional-only-parameter-as-kwarg".split()
)
_LIKELY_FAILURES = frozenset({"not-callable", "not-subscriptable", "not-iterable", "unsupported-operator"})
_GIVEN_BY_THE_HOST = frozenset({"WindowsError", "get_ipython", "__IPYTHON__"})
_MAKES_NAMES = re.compile(r"\b(?:globals|vars)\(\)|\bexec\(|\bsys\.modules\[__name__\]|\bglobal_enum\b")
_EXCUSED = re.compile(r"#.*\b(?:noqa|type: *ignore|pyright: *ignore|pylint: *disable)")
_EXPECTS_FAILURE = re.compile(r"(?i)raises\w*\(|\bsuppress\(")
_PLAIN_DECORATOR = re.compile(
    r"@(?:\w+\.)?(?:staticmethod|classmethod|abstractmethod|override|dataclass|(?:lru_)?cache)\b"
)
_IMPRECISE = re.compile(r"[|&~]|\b(?:None|object|Unknown|Any)\b")
_BUILT_IN_TYPE = re.compile(r"(?:Literal|LiteralString|str|bytes|int|float|list|dict|set|tuple)\b")
_DEFINED = r"\b(?:def|class) +{}|{} *(?::[^=\n]+)?=(?!=)|^\s*{} *:|\.{}(?:, *[\w.]+)+ *=|[\"']{}[\"']"
_parsed = lru_cache(maxsize=4)(Source)


def python_grade(diagnostic: Result, revision: Revision) -> Grade:
    return _Complaint(diagnostic, revision).grade()


class _Complaint:
    def __init__(self, diagnostic: Result, revision: Revision) -> None:
        self._revision, self._new = revision, revision.new
        self._path, self._line = diagnostic.path, diagnostic.frames[0].line
        self._code, self._message = error_code(diagnostic), diagnostic.message
        self._quoted: list[str] = re.findall("`([^`]*)`", diagnostic.message) or [""]
        self._name = self._quoted[-1]
        self._is_written = self._line in revision.written(self._path)

    def grade(self) -> Grade:
        if self._code == "invalid-syntax":
            return "error"
        if self._code == "unresolved-reference":
            return self._unless_meant(self._undefined_name(), "NameError")
        if self._code == "import-not-found":
            return self._missing_module()
        if self._code == "missing-module-member":
            grade = self._missing_from_module(self._quoted[0])
            return self._unless_meant(grade, "ImportError|Exception")
        if is_test(self._path) and self._is_written:
            return "nothing"  # tests misuse things on purpose, and running them tells
        if self._code in _MISFITS:
            return self._unless_meant(self._misfit(), "TypeError")
        if self._code == "missing-attribute" and "has no" in self._message:
            return self._unless_meant(self._missing_member(), "AttributeError")
        if self._code in _LIKELY_FAILURES and not any(map(_IMPRECISE.search, self._quoted)):
            return "note" if _EXCUSED.search(self._text) else self._unless_meant("doubt", "TypeError")
        return "note"

    def _unless_meant(self, grade: Grade, exception: str) -> Grade:
        """Lower the grade where the code catches or expects the failure, or has a comment such as `noqa`."""
        if grade in ("error", "doubt") and self._is_expected():
            return "nothing"
        if self._name in self._revision.gone:
            return "doubt" if grade == "error" and self._is_caught(exception) else grade
        if self._is_caught(exception) and (exception != "TypeError" or self._is_written):
            return "nothing"
        is_excused = _EXCUSED.search(self._text)
        return "doubt" if grade == "error" and (is_excused or self._is_caught("Exception")) else grade

    def _undefined_name(self) -> Grade:
        revision, name = self._revision, self._name
        is_provided = (
            name in _GIVEN_BY_THE_HOST
            or revision.is_written_anywhere(name, r"builtins(?:__)?(?:\.|\b.*[\"']){}")
            or (name == "_" and revision.is_written_anywhere("gettext", r"\binstall\("))
        )
        if is_provided or self._is_open(self._path):
            return "doubt" if name in revision.gone and not is_provided else "note"
        return "note" if self._is_only_for_types() and name not in revision.gone else "error"

    def _missing_module(self) -> Grade:
        module, revision = self._name, self._revision
        if self._files(self._new, module):
            return "nothing"  # it is on a path that ty does not know
        if self._files(revision.old, module):
            return "doubt" if self._is_caught("ImportError|ModuleNotFoundError|Exception") else "error"
        if self._is_caught("ImportError|ModuleNotFoundError|Exception") or self._is_expected():
            return "nothing"
        top = module.partition(".")[0]
        if not top or self._files(self._new, top):
            return "note" if self._may_be_built(module) else self._unless_meant("error", "ImportError")
        if top in sys.stdlib_module_names:
            return "note" if top.startswith("_") else "doubt"
        is_known = self._is_declared(top) or revision.old.holding(top)
        return "note" if is_known or self._is_only_for_types() or is_test(self._path) else "doubt"

    def _missing_from_module(self, module: str) -> Grade:
        revision, name = self._revision, self._name
        files = self._files(self._new, module)
        if not files:
            is_standard = module.partition(".")[0] in sys.stdlib_module_names
            is_sure = name in revision.gone or (is_standard and self._code == "missing-module-member")
            return "note" if name.startswith("_") else "error" if is_sure else "doubt"
        if any(map(self._is_open, files)) or self._may_be_built(f"{module}.{name}"):
            return "doubt" if name in revision.gone else "note"
        is_assigned = revision.is_written_anywhere(name, r"\.{} *=(?!=)|setattr\(.*{}")
        return "note" if is_assigned and name not in revision.gone else "error"

    def _missing_member(self) -> Grade:
        revision, name = self._revision, self._name
        if self._message.startswith("Module"):
            return self._missing_from_module(self._quoted[0])
        types = set(re.findall(r"\w+", self._quoted[0]))
        if "Self" in types and (around := self._new.outline(self._path).at(self._line)):
            types.add(last_part(owner_of(around.name)))
        is_defined = revision.is_written_anywhere(name, _DEFINED)
        if name in revision.gone:
            owners = {last_part(owner_of(found)) for _, found in revision.removed if last_part(found) == name}
            # A base class may leave a member to its subclasses, and a string may name one that is made at run time.
            is_owner = bool(owners & types) and not self._may_come_later(types)
            return "error" if not is_defined or is_owner else "doubt"
        if not self._is_written:
            return "doubt" if any(last_part(found) in types for _, found in revision.reshaped) else "note"
        is_exact = _BUILT_IN_TYPE.match(self._quoted[0]) or any(map(self._new.definitions, types - {"Self"}))
        return "doubt" if is_exact and not is_defined and not _IMPRECISE.search(self._quoted[0]) else "note"

    def _may_come_later(self, owners: set[str]) -> bool:
        is_made = any("setattr(" in self._new.text(path) for path in self._revision.paths)
        return is_made or self._subclass_has(self._name, owners)

    def _subclass_has(self, member: str, owners: set[str]) -> bool:
        found = ((path, name) for path, name in self._new.definitions(member) if owner_of(name))
        classes = (owner for path, name in found for owner in self._new.outline(path).find(owner_of(name)))
        return any(owners.intersection(map(last_part, owner.bases)) for owner in classes)

    def _misfit(self) -> Grade:
        """The stubs of a library may be wrong or of another version, and a decorator may supply arguments."""
        named = re.search(r"(?:function|method|class|of|to) `([\w.]+)`", self._message)
        if not named:
            return "error"  # a dataclass or a lambda
        if named[1] == "object.__init__":
            is_class_named = re.search(r"\b[A-Z]\w*\(", self._text)
            return "error" if "__init__" in self._revision.gone else "doubt" if is_class_named else "note"
        if not (places := self._new.definitions(named[1])):
            return "error" if f"def {named[1]}(" in self._source.text else "doubt"
        is_reshaped = not set(places).isdisjoint(self._revision.reshaped)
        if not is_reshaped and any(map(self._is_overridden, places)):
            return "doubt"
        return "doubt" if not all(map(_PLAIN_DECORATOR.match, self._decorators(places))) else "error"

    def _is_overridden(self, place: tuple[str, str]) -> bool:
        """If so, the method that is really called may take other arguments."""
        owner, method = last_part(owner_of(place[1])), last_part(place[1])
        return method != "__init__" and self._subclass_has(method, {owner})

    def _decorators(self, places: list[tuple[str, str]]) -> Iterator[str]:
        for path, name in places:
            for found in self._new.outline(path).find(name) if (path, name) not in self._revision.reshaped else ():
                lines = self._new.text(path).split("\n")[found.start - 1 : found.header - 1]
                yield from (line.strip() for line in lines if line.lstrip().startswith("@"))

    def _files(self, codebase: Codebase, module: str) -> list[str]:
        return [edge.path for edge in codebase.modules(self._path).find(module, self._path)]

    def _is_open(self, path: str) -> bool:
        """Whether the module makes names at run time, or star-imports from one that cannot be read."""
        stars = (found for found in self._new.outline(path).imports if found.names[0].name == "*")
        sources = [
            self._new.modules(path).find(found.module, path)
            for found in stars
            if found.module.partition(".")[0] not in sys.stdlib_module_names
        ]
        texts = map(self._new.text, [path, *(edge.path for edges in sources for edge in edges)])
        return not all(sources) or any(map(_MAKES_NAMES.search, texts))

    def _may_be_built(self, module: str) -> bool:
        """Whether a build may generate it, like a compiled extension, a version file or protobuf classes."""
        package, _, name = module.rpartition(".")
        homes = [dirname(path) for path in self._files(self._new, package)] if package.strip(".") else []
        places = [normpath(join(home, name)) for home in homes or [dirname(self._path)]]
        sources = (f"{re.sub('_pb2(_grpc)?$', '', place)}{end}" for place in places for end in (".pyx", ".c", ".proto"))
        files = [f"{place}.py" for place in places]
        is_compiled = any(any(self._new.tree.root.glob(f"{place}.*so")) for place in places)
        return is_compiled or not self._new.paths.isdisjoint(sources) or self._new.tree.not_ignored(files) != files

    def _is_declared(self, library: str) -> bool:
        manifests = (
            path for path in self._new.paths if re.search(r"(?:pyproject|setup|requirements|Pipfile)[^/]*$", path)
        )
        return any(library.lower() in self._new.text(path).lower().replace("-", "_") for path in manifests)

    @cached_property
    def _text(self) -> str:
        """The line that the diagnostic is on."""
        return "".join(self._new.text(self._path).split("\n", self._line)[self._line - 1 : self._line])

    @cached_property
    def _source(self) -> Source:
        return _parsed(self._path, excerpt(self._path, self._new.text(self._path), [self._line]))

    @cached_property
    def _around(self) -> list[Node]:
        """The name that it is about, or else the end of its line, and all that encloses that."""
        source = self._source
        above = source.data.split(b"\n", self._line)[: self._line - 1]
        code = self._text.encode().partition(b"  #")[0].rstrip()
        word = re.search(rb"\b%s\b" % re.escape(self._name.encode()), code)
        offset = sum(map(len, above)) + len(above) + (word.start() if word else max(len(code) - 1, 0))
        node = source.node_at(offset, offset + 1)
        return [node, *ancestors(node)]

    def _is_caught(self, exceptions: str) -> bool:
        """A bare `except` counts as `Exception`."""
        tries = (node for node in self._around if node.type == "try_statement")
        guarding = (node for node in tries if contains(node.child_by_field_name("body"), self._around[0]))
        handlers = (part for node in guarding for part in parts(node) if part.type == "except_clause")
        caught = (text_of(parts(handler)[0]) if len(parts(handler)) > 1 else "Exception" for handler in handlers)
        is_fallback = "ImportError" in exceptions and any(
            node.type == "except_clause" and "ImportError" in text_of(parts(node)[0]) for node in self._around
        )
        return is_fallback or any(re.search(rf"\b(?:Base)?(?:{exceptions})\b", names) for names in caught)

    def _is_expected(self) -> bool:
        heads = (text_of(parts(node)[0]) for node in self._around if node.type == "with_statement")
        calls = (f"{field(node, 'function')}(" for node in self._around if node.type == "call")
        return any(map(_EXPECTS_FAILURE.search, [*heads, *calls]))

    def _is_only_for_types(self) -> bool:
        kinds = {node.type for node in self._around}
        is_deferred = "string" in kinds or re.search(
            r"(?m)^from __future__ import .*annotations", self._new.text(self._path)
        )
        conditions = (field(node, "condition") for node in self._around if node.type == "if_statement")
        return bool("type" in kinds and is_deferred) or any(text.endswith("TYPE_CHECKING") for text in conditions)
