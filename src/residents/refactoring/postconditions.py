"""What must hold after an operation, whoever made the edit.

Nothing here uses the search that makes the edits. Python is read by `ast` and `symtable`, and the rest as text.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import assert_never

from residents.domain.operation import Operation, parameter_in, place_after, split_place
from residents.domain.paths import is_document, is_test
from residents.domain.wording import listed, mentions
from residents.index.index import Index
from residents.index.uses import are_same_language
from residents.refactoring import rewrite
from residents.refactoring.codebase import Codebase, lines_named
from residents.refactoring.prose import is_data, is_distinctive, is_library_member, stem_of
from residents.refactoring.python.dangling import Dangling
from residents.refactoring.python.names import is_python
from residents.refactoring.source import is_javascript
from residents.syntax.lexer import line_at
from residents.syntax.outline import language_of, outline_of, references_of
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

Leftover = tuple[str, str]  # a path, and a sentence
_HANDS_ON = re.compile(r"export\s*\*\s*from|\.\.\.require\(|exports\s*=\s*require\(|pub use [\w:]+\*")


def describe(operation: Operation) -> str:
    subjects, new = listed(operation.subjects), operation.to
    limits = f" in {operation.only}" if operation.only else ""
    limits += f" outside {operation.excluded}" if operation.excluded else ""
    handed = f" as passed down from {operation.caller}" if operation.caller else ""
    calls = f"passes {operation.passing}" if operation.passing else "fits it"
    return {
        "rename": f"{subjects} is now {new}, and nothing{limits} uses the old name",
        "move": f"{subjects} is now in {new}, and nothing{limits} looks for it in the old place",
        "merge": f"what {subjects} held is now in {new}, and nothing{limits} imports the old file",
        "delete": f"{subjects} is gone, and nothing{limits} uses it",
        "signature": f"{subjects} takes ({new}){handed}, and every call{limits} {calls}",
        "rewrite": f"no code{limits} matches `{subjects}` any more",
    }[operation.verb]


def leftovers(
    operation: Operation,
    tree: Tree,
    index: Index,
    draft: Draft,
    kept: Sequence[str] = (),
    among: Sequence[Operation] = (),
    compiled: Collection[str] = (),
) -> dict[str, str]:
    """By path, what shows that a resolved operation is not wholly done. Empty when it is.

    `among` is the whole series that it belongs to, since a later one may take further what this one made.
    In the `compiled` languages a compiler has judged the code, which it does better than a search.
    """
    later = among[among.index(operation) + 1 :] if operation in among else ()
    operation, *later = map(_with_plain_path, [operation, *later])
    codebase = Codebase(tree, index, draft, operation, kept)
    found: dict[str, dict[str, None]] = {}
    for subject in operation.subjects:
        for path, sentence in _Check(codebase, operation, subject, later, compiled).leftovers():
            found.setdefault(path, {})[sentence] = None
    return {path: " ".join(found[path]) for path in sorted(found)}


def taken_along(operation: Operation, tree: Tree, draft: Draft) -> str:
    """The definitions that a move took with those that it names."""

    def names(path: str, state: Draft) -> set[str]:
        return {found.name for found in outline_of(path, source_of(path, tree, state)).definitions}

    places = [split_place(subject) for subject in operation.subjects if operation.verb == "move"]
    gone = {name for path, moved in places if moved for name in names(path, Draft()) - names(path, draft)}
    others = sorted((gone & names(split_place(operation.to)[0], draft)) - {name for _, name in places})
    others = [name for name in others if not owner_of(name) and name != "_"]
    return f"These went along to {operation.to}, since the moved code needs them: {listed(others)}." if others else ""


def mentions_left(operation: Operation, tree: Tree, index: Index, draft: Draft) -> str:
    """Where a plain search still finds a name that nothing defines any more. It may be a key, or a local variable."""
    codebase, subject = Codebase(tree, index, draft, operation), operation.subjects[0]
    word = last_part(split_place(subject)[1])
    if operation.verb not in ("rename", "delete") or not word or parameter_in(subject) or codebase.definitions(word):
        return ""
    paths = list(filter(codebase.is_within_limits, codebase.holding(word)))
    pattern = rf"\b{re.escape(word)}\b"
    places = [f"{path}:{line}" for path in paths[:5] for line in _lines(codebase.text(path), pattern)[:1]]
    return f"The word {word} is still written in {listed([*places, *paths[5:]], 5)}." if places else ""


def _with_plain_path(operation: Operation) -> Operation:
    return replace(operation, to=operation.to.removeprefix("./")) if operation.verb == "rename" else operation


class _Check:
    def __init__(
        self,
        codebase: Codebase,
        operation: Operation,
        subject: str,
        later: Sequence[Operation],
        compiled: Collection[str],
    ) -> None:
        self._compiled = compiled
        self._codebase = codebase
        self._operation = operation
        self._subject = subject
        self._later = later
        self._old_path, self._name = split_place(subject)
        self._path = codebase.draft.moves.get(self._old_path, self._old_path)
        self._word = last_part(self._name)
        self._python = Dangling(codebase)
        self._result = split_place(place_after(subject, [operation, *later]))

    def leftovers(self) -> Iterator[Leftover]:
        match verb := self._operation.verb:
            case "rewrite":
                return self._matches()
            case "signature":
                return self._calls()
            case "rename" | "move" | "merge" | "delete":
                return self._calls() if parameter_in(self._subject) else self._old_place()
            case _:
                assert_never(verb)

    def _old_place(self) -> Iterator[Leftover]:
        starts = ((place, self._later[n:]) for n, step in enumerate(self._later) for place in step.subjects)
        if any(split_place(place_after(place, steps)) == (self._old_path, self._name) for place, steps in starts):
            return iter(())  # a later operation puts something else there, and is judged for it
        return chain(self._definition() if self._name else self._file(), self._missing_imports())

    def _missing_imports(self) -> Iterator[Leftover]:
        """Names that moved code, or the code that it left, can no longer reach. Python's are found by ty."""
        codebase, homes = self._codebase, (self._old_path, split_place(self._operation.to)[0])
        if self._operation.verb not in ("move", "merge") or language_of(self._old_path) in ("python", *self._compiled):
            return
        known = {name for path in homes for name in _bound(self._before, path)}
        for path in homes:
            unbound = known - _bound(codebase, path)
            found = (r for r in references_of(path, codebase.text(path)) if r.name.split(".")[0] in unbound)
            if lost := [r for r in found if not _is_declared(r.name.split(".")[0], codebase.text(path))]:
                names = listed(dict.fromkeys(r.name.split(".")[0] for r in lost))
                yield from self._at(path, [r.line for r in lost], f"{names} at {{lines}} must be imported.")

    def _at(self, path: str, lines: Sequence[int], sentence: str) -> Iterator[Leftover]:
        codebase = self._codebase
        lines = [line for line in lines if not codebase.is_kept_line(path, line)]
        if lines and codebase.is_within_limits(path):
            yield path, sentence.replace("{lines}", lines_named(lines))

    def _uses_in_kept_code(self, home: str, uses: Mapping[str, list[int]]) -> Iterator[Leftover]:
        """A use that must not be edited has to go on working, so it is reported at the definition."""
        for path, lines in uses.items():
            if language_of(path) and (kept := [line for line in lines if self._codebase.is_kept_line(path, line)]):
                yield (
                    home,
                    f"{path} must not be edited at {lines_named(kept)}, so its use of {self._name} must go on working.",
                )

    def _matches(self) -> Iterator[Leftover]:
        codebase, pattern = self._codebase, self._subject
        for path in rewrite.candidates(codebase, pattern):
            sample = re.sub(r"\$+[A-Z_]\w*", "x", self._operation.to)
            if not (codebase.is_changed(path) and rewrite.found_in(path, sample, pattern)):  # the result matches too
                lines = [node.range().start.line + 1 for node in rewrite.found_in(path, codebase.text(path), pattern)]
                yield from self._at(path, lines, f"`{pattern}` must become `{self._operation.to}` at {{lines}}.")

    def _calls(self) -> Iterator[Leftover]:
        operation, parameter, (home, name) = self._operation, parameter_in(self._subject), self._result
        home = self._codebase.draft.moves.get(home, home)
        reshaped = (
            split_place(place_after(step.subjects[0], self._later[place:]))
            for place, step in enumerate(self._later)
            if step.verb == "signature" or parameter_in(step.subjects[0])
        )
        if not home or self._result in reshaped:
            return  # the last change to its parameters is the one that must hold
        if not is_python(home):
            yield from self._calls_outside_python(home, name)
            return
        if operation.caller:
            top, caller = split_place(place_after(operation.caller, self._later))
            function, wanted = self._python.function(top, caller), set(_parameter_names(operation.to))
            was = Dangling(self._before).function(self._old_path, self._name)
            if function and was and (lacks := wanted.difference(*map(self._python.parameters, (function, was)))):
                yield top, f"{caller} must take {listed(sorted(lacks))}, and pass it on."
        if not (function := self._python.function(home, name)):
            yield home, f"{name} is missing."
            return
        has = self._python.parameters(function)
        if parameter and (parameter in has or operation.to not in has):
            yield home, f"The parameter {parameter} of {name} must become {operation.to}."
        elif not parameter and not self._python.takes(home, function, operation.to):
            yield home, f"{name} must take ({operation.to}), at line {function.lineno}."
        must = f"fit its signature, and pass {operation.passing}" if operation.passing else "fit its signature"
        if self._codebase.kept:
            yield from self._uses_in_kept_code(home, dict(self._python.unfit_calls(home, name, function, "")))
        unfit = dict(self._python.unfit_calls(home, name, function, "")) if operation.passing else {}
        for path, lines in self._python.unfit_calls(home, name, function, operation.passing):
            old, new = self._before.text(path), self._codebase.text(path)
            added = new.count(f"{last_part(name)}(") - old.count(f"{last_part(self._name)}(")
            if operation.passing and is_test(path) and len(lines) <= added:
                lines = unfit.get(path, [])  # a new test may well try the default
            yield from self._at(path, lines, f"The call of {name} at {{lines}} must {must}.")

    @property
    def _before(self) -> Codebase:
        return Codebase(self._codebase.tree, self._codebase.index, Draft())

    def _calls_outside_python(self, home: str, name: str) -> Iterator[Leftover]:
        """Only looks for the parameters' names in the definition. Whether the calls fit is for the compiler to say."""
        codebase, operation, parameter = self._codebase, self._operation, parameter_in(self._subject)
        found = codebase.outline(home).find(name)
        lines = codebase.text(home).split("\n")
        texts = [f"{part.contract} {part.signature} {' '.join(lines[part.header - 1 : part.end])}" for part in found]
        wanted = [operation.to] if parameter else _parameter_names(operation.to)
        pattern = ".*".join(rf"(?<![\w$]){re.escape(word)}\b" for word in wanted)
        is_same = not parameter and codebase.text(home) == self._before.text(self._old_path)
        if not found:
            yield home, f"{name} is missing."
        elif is_same or not any(re.search(pattern, text) for text in texts):
            yield home, f"{name} must take ({operation.to}), at line {found[0].header}."

    def _definition(self) -> Iterator[Leftover]:
        codebase, name, verb, new = self._codebase, self._name, self._operation.verb, self._operation.to
        advice = {"rename": f"must become {new}", "move": f"is now in {new}"}.get(verb, "must go")
        home, wanted = codebase.draft.moves.get(self._result[0], self._result[0]), self._result[1]
        if home and not self._defines(home, wanted):
            yield home, f"{wanted} is not defined here."
        users = {path: self._uses(path) for path in codebase.holding(self._word)}
        has_kept_users = any(codebase.is_kept(path) or f"{path}::" in " ".join(codebase.kept) for path in users)
        lines = self._defines(self._path, name)
        is_for_the_kept = verb != "delete" and has_kept_users and self._python.is_alias(self._path, name)
        if lines and not is_for_the_kept and not codebase.is_kept(self._path, name):
            yield self._path, f"{name} is still defined at {lines_named(lines)}, and {advice}."
        yield from self._uses_in_kept_code(self._path, users)
        for path, lines in users.items():
            yield from self._at(path, lines, f"{name} at {{lines}} {advice}.")

    def _defines(self, path: str, name: str) -> list[int]:
        if is_python(path):
            return self._python.definitions(path, name)
        definitions = self._codebase.outline(path).definitions
        lines = [found.header for found in definitions if found.name == name]
        if lines or not owner_of(name) or not is_javascript(path):
            return lines
        owners = [found for found in definitions if f"{found.name}.".startswith(f"{owner_of(name)}.")]
        lines = _lines(self._codebase.text(path), rf"\bthis\.{re.escape(last_part(name))}\s*=(?!=)")
        return [line for line in lines if any(found.start <= line <= found.end for found in owners)]

    def _uses(self, path: str) -> list[int]:
        codebase, word = self._codebase, re.escape(self._word)
        if is_python(path) and is_python(self._path):
            return self._python.uses(path, self._old_path, self._name, is_moved=self._operation.verb == "move")
        if language_of(path):
            is_searched = language_of(path) not in self._compiled and are_same_language(
                codebase.index, path, self._path
            )
            return self._uses_outside_python(path) if is_searched else []
        if is_data(path) or (is_document(path) and self._operation.verb == "delete"):
            return []
        stem = re.escape(stem_of(self._path))
        patterns = [rf"\bimport\b[^;\"']*?\b{word}\b[^;\"']*\bfrom\s*[\"'][^\"']*\b{stem}\b"]
        if is_python(self._path) and not self._python.binds(self._path, self._name):
            module = re.escape(codebase.modules(self._path).name_of(self._old_path))
            patterns.append(rf"(?<![\w./-]){module}(?:[.:]| import .*\b){re.escape(self._name)}\b(?![-/]|\.py)")
        return _lines(codebase.text(path), "|".join(patterns))

    def _uses_outside_python(self, path: str) -> list[int]:
        """The lines that still use the name, though nothing that they can see defines it any more."""
        codebase, word = self._codebase, self._word
        outline, rivals = codebase.outline(path), codebase.definitions(word)
        found = [r for r in references_of(path, codebase.text(path)) if word in r.name.split(".")]
        if owner_of(self._name):
            is_alone = not any(owner_of(full) for _, full in rivals) and not is_library_member(word)
            owner = last_part(owner_of(self._name))
            return [
                r.line for r in found if f".{word}" in r.name and (is_alone or r.name.startswith(f"{owner}.{word}"))
            ]
        modules, lines, bound = codebase.modules(path), list[int](), {d.name for d in outline.definitions}
        for statement in outline.imports:
            files = [edge.path for edge in modules.find(statement.module, path)] if statement.start else []
            is_ours = bool(files) and not any(self._may_offer(file) for file in files if file != path)
            is_ours = is_ours or (self._path in files and not self._offers(self._path))
            for name in statement.names:
                bound.add(name.alias)
                if is_ours and last_part(name.name) == word:
                    lines.append(statement.start)
                elif is_ours and name.name in ("", "default"):
                    lines += [r.line for r in found if f"{r.name}.".startswith(f"{name.alias}.{word}.")]
        is_declared = _is_declared(word, codebase.text(path))
        is_unbound = word not in bound and not is_declared and (not rivals or codebase.is_changed(path))
        is_ours = is_unbound and (is_distinctive(word) or codebase.is_changed(path) or not _is_module(path))
        keys = _lines(codebase.text(path), rf"\b{re.escape(word)}:(?!:)")
        return lines + [r.line for r in found if is_ours and r.name.split(".")[0] == word and r.line not in keys]

    def _offers(self, path: str) -> bool:
        outline = self._codebase.outline(path)
        is_listed = self._word in outline.reexports or any(found.name == self._word for found in outline.definitions)
        return is_listed or _HANDS_ON.search(self._codebase.text(path)) is not None

    def _may_offer(self, path: str) -> bool:
        return mentions(text := self._codebase.text(path), self._word) or _HANDS_ON.search(text) is not None

    def _file(self) -> Iterator[Leftover]:
        codebase, old, verb = self._codebase, self._old_path, self._operation.verb
        new = self._result[0]
        advice = f"must become {new}" if new else "must go"
        for path in codebase.below(old):
            yield path, f"This file {advice}." if path == old else f"The folder {old} {advice}."
        if new and not codebase.below(new):
            yield new, f"This file is missing: {old} {advice}."
        if verb == "merge" and not self._later:
            names = {found.name for found in outline_of(old, source_of(old, codebase.tree, Draft())).definitions}
            if lost := [name for name in sorted(names) if name[:2] != "__" and not self._defines(new, name)]:
                yield new, f"{listed(lost)} from {old} must be defined here."
        gone = [path for path in codebase.index.paths - codebase.paths if f"{path}/".startswith(f"{old}/")]
        moved = [path for path in codebase.draft.moves.values() if path in codebase.paths]
        for path in sorted({*codebase.holding(stem_of(old)), *moved}):
            sentence = f"{old} is gone, and {{lines}} must " + (f"use {new}." if new else "not use it.")
            yield from self._at(path, self._imports(path, gone), sentence)

    def _imports(self, path: str, gone: list[str]) -> list[int]:
        codebase, old = self._codebase, self._old_path
        if is_python(path):
            return self._python.imports(path, gone)
        if language_of(path) in self._compiled:
            return []
        if language_of(path):
            origin = codebase.origin_of(path)
            before, now = codebase.index.graph.modules(path), codebase.modules(path)
            lost = (s for s in codebase.outline(path).imports if s.start and not now.find(s.module, path))
            edges = ((s.start, edge) for s in lost for edge in (before.find(s.module, origin) if before else ()))
            return [line for line, edge in edges if edge.path in gone or origin != path]
        if is_data(path) or (is_document(path) and self._operation.verb == "delete"):
            return []
        module = codebase.modules(old).name_of(old) if old.endswith(".py") else ""
        names = [name for name in (old, module) if re.search("[./]", name) and not self._operation.to.endswith(name)]
        is_back = module and codebase.modules(old).find(module)
        pattern = "|".join(rf"(?<![\w./-]){re.escape(name)}(?![\w-])" for name in names[: 1 if is_back else 2])
        return _lines(codebase.text(path), pattern) if names else []


def _bound(codebase: Codebase, path: str) -> set[str]:
    outline = codebase.outline(path)
    imported = {name.alias for statement in outline.imports for name in statement.names}
    return {*imported, *(found.name for found in outline.definitions if not owner_of(found.name))} - {""}


def _is_declared(word: str, text: str) -> bool:
    return re.search(rf"\b(?:const|let|var|function|class|type|interface|enum)\s+{re.escape(word)}\b", text) is not None


def _parameter_names(written: str) -> list[str]:
    flat = re.sub(r"""(["'`]).*?\1|=>""", "", written)
    while (inner := re.sub(r"\([^()]*\)|\[[^][]*]|\{[^{}]*}|<[^<>]*>", "", flat)) != flat:
        flat = inner
    return re.findall(r"(?:^|,)[\s*.]*([\w$]+)", flat)


def _is_module(path: str) -> bool:
    """Whether its code sees another file's names only by importing them."""
    return language_of(path) in ("javascript", "typescript", "rust")


def _lines(text: str, pattern: str) -> list[int]:
    return [line_at(text, match.end()) for match in re.finditer(pattern, text)]
