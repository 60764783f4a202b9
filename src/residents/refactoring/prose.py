"""Names and paths outside code: in comments, strings, docs, settings, and languages that are not parsed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from posixpath import basename, dirname, relpath
from typing import Literal

from residents.domain.paths import is_document
from residents.domain.wording import mentions
from residents.refactoring.codebase import Codebase
from residents.refactoring.source import Source, Splice, Use
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of

# Data files, where a name is a key, a record or a plain word, and not a use.
_DATA = re.compile(r"\.(?:csv|tsv|jsonl?|log|sql|patch|diff|lock|snap|pot?|svg|map)$|(?:^|/)(?:testdata/|LICEN[SC]E)")
_QUALIFIER = re.compile(r"(?<![\w/-])(?:\w+(?:\.|::?))+$")
_IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s+[\w\s,(]*$")
_CODE_BEFORE = re.compile(r"(?:`[~!.]*|\bimport\s[\w\s,{(]*|::\s+|@)$")
_BUILT_IN = (str, bytes, list, dict, set, int, float, Exception, re.Pattern, re.Match)
_LIBRARY_MEMBERS = frozenset(name for kind in _BUILT_IN for name in dir(kind)) | frozenset(
    "read write close flush open name path value send run start stop wait put map filter push length then".split()  # noqa: SIM905
)

Setting = Literal["prose", "string", "settings"]


def is_distinctive(name: str) -> bool:
    """Whether it is written like code, with an underscore or in camel case, and not like an ordinary word."""
    return "_" in name.strip("_") or re.search("[a-z0-9][A-Z]|[A-Z]{2}[a-z]", name) is not None


def is_library_member(name: str) -> bool:
    """Whether objects from outside the project commonly have a member of this name too."""
    return name in _LIBRARY_MEMBERS


def is_data(path: str) -> bool:
    return _DATA.search(path) is not None


def stem_of(path: str) -> str:
    """The word by which a file is imported."""
    stem = basename(path).partition(".")[0] or basename(path)
    return basename(dirname(path)) or stem if stem in ("__init__", "index", "mod") else stem


@dataclass(frozen=True)
class Subject:
    """A definition whose name is looked for outside code."""

    codebase: Codebase
    path: str
    name: str
    means: Callable[[str], bool | None] = lambda _dotted: None  # whether a full dotted name is it; None if unknown
    family: frozenset[tuple[str, str]] = frozenset()  # definitions that are one with it, such as overrides

    @property
    def word(self) -> str:
        return last_part(self.name)

    @cached_property
    def is_unique(self) -> bool:
        return not self._rivals and not (owner_of(self.name) and is_library_member(self.word))

    @cached_property
    def is_only_member(self) -> bool:
        """Whether no other class has such a member, so that `anything.name` must mean this one."""
        return not any(owner_of(name) for _, name in self._rivals) and not is_library_member(self.word)

    @cached_property
    def _rivals(self) -> set[tuple[str, str]]:
        return set(self.codebase.definitions(self.word)) - self.family - {(self.path, self.name)}

    def uses_in(self, source: Source, spans: Iterable[tuple[int, int, Setting]], *, is_user: bool) -> list[Use]:
        """The uses among these places. A bare name counts if it is unique, or if the file is a sure user."""
        found = [use for span in spans if (use := self._use(source, *span))]
        if not language_of(source.path) and any(use.certain for use in found):  # a script that imports and calls it
            found = [replace(use, certain=use.certain or source.after(use.end).startswith("(")) for use in found]
        if self.is_unique or is_user or any(use.certain for use in found):
            return [replace(use, certain=use.certain or use.role == "prose") for use in found]
        return found if mentions(source.text, self._qualifier) else []

    def uses_outside(self, is_searched: Callable[[str], bool]) -> Iterator[Use]:
        """The uses in files that the search of the definition's own language leaves out."""
        for path in self.codebase.holding(self.word):
            if not is_searched(path):
                source = self.codebase.source(path)
                setting: Setting = "prose" if is_document(path) else "settings"
                uses = self.uses_in(source, ((*span, setting) for span in source.find(self.word)), is_user=False)
                is_foreign = is_data(path) or language_of(path)
                yield from (use for use in uses if not is_foreign or (use.certain and use.role == "string"))

    @property
    def _qualifier(self) -> str:
        return last_part(owner_of(self.name)) or stem_of(self.path)

    def _use(self, source: Source, start: int, end: int, setting: Setting) -> Use | None:
        before, after = source.before(start), source.after(end)
        qualifier = qualifier_of(before)
        if re.search(r"[\w.]/$|\w-$", before) or re.match(r"-\w|/\w|\.(?:py|[jt]sx?|md|rst|html)\b", after):
            return None
        verdict = self.means(f"{qualifier}.{self.word}") if qualifier else None
        if verdict is None and setting != "string" and last_part(qualifier) == self._qualifier:
            verdict = is_distinctive(self.word) or setting == "prose" or after.startswith("(") or None
        if verdict is not None:
            return Use(source, start, end, "prose" if setting == "prose" else "string") if verdict else None
        opens_its_comment = source.path == self.path and source.path.endswith(".go") and before.strip() == "//"
        is_bare_call = owner_of(self.name) and not language_of(source.path) and not re.search(r"[.:>#]$|def $", before)
        is_code = (
            (after.startswith("(") and not is_bare_call) or opens_its_comment or _CODE_BEFORE.search(before) is not None
        )
        is_marked = is_distinctive(self.word) or (is_code and (not qualifier or bool(owner_of(self.name))))
        if setting == "string":
            is_whole = before.endswith(("'", '"', ".")) and after.startswith(("'", '"'))
            if is_whole and is_distinctive(self.word) and not re.match(r".\s*:", after):
                return Use(source, start, end, "string", certain=False)
            is_marked = is_marked and (after.startswith(("()", "`")) or bool(_IMPORT.search(before)))
        elif setting == "settings":
            is_key = not before.strip(" \t-\"'") and re.match(r"[\"']?\s*[:=]", after)
            if is_key and mentions(after, self.word):  # as in `total = "shop:total"`, where the value is the use
                return None
            if is_key or not is_distinctive(self.word):
                is_related = mentions(source.text, self._qualifier) or (is_marked and not is_key)
                return Use(source, start, end, "string", certain=False) if is_related else None
        return Use(source, start, end, "prose", certain=False) if is_marked else None


def qualifier_of(before: str) -> str:
    """The dotted name that the text before a word puts it in."""
    if match := _QUALIFIER.search(before):
        return re.sub(":+", ".", match[0]).rstrip(".")
    return match[1] if (match := _IMPORT.search(before)) else ""


def repathed(source: Source, old: str, new: str, codebase: Codebase, moves: Mapping[str, str]) -> list[Splice]:
    """Where a text gives the path of a file or folder: whole, from the text's own folder, or by an ending."""
    here, there = dirname(source.path) or ".", dirname(moves.get(source.path, source.path)) or "."
    is_file = old in codebase.paths or not codebase.below(old)
    splices: list[Splice] = []
    for start, end in source.search(rf"(?<![\w.@-]){re.escape(basename(old))}(?![\w-]|\.\w)"):
        folders = re.search(r"(?:[\w.-]+/)*$", source.before(start))
        written = (folders[0] if folders else "") + basename(old)
        start, plain = end - len(written.encode()), written.removeprefix("./")
        if "/" not in written and not (is_file and "." in written) and not source.after(end).startswith("/"):
            continue
        if plain == old or (f"/{written}".endswith(f"/{old}") and "/" in old and not written.startswith("..")):
            splices.append(Splice(end - len(old.encode()), end, new))
        elif plain == relpath(old, here):
            splices.append(Splice(end - len(plain.encode()), end, relpath(new, there)))
        elif is_file and {path for path in [old, *codebase.paths] if f"/{path}".endswith(f"/{written}")} == {old}:
            root = old.removesuffix(written)
            splices.append(Splice(start, end, new.removeprefix(root) if "/" in written else basename(new)))
    return splices
