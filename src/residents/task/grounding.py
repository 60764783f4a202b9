"""From a step in the task's own spellings to an operation on real places."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from residents.domain.operation import Operation, holds, split_place
from residents.domain.paths import is_test
from residents.index.index import Index
from residents.index.terms import all_of
from residents.syntax.lexer import bracketed
from residents.syntax.symbols import Definition, last_part, owner_of
from residents.task.names import Names, is_written_as_code, support
from residents.task.steps import Step

_MOST_OFFERED = 300  # spellings for one field of the grammar
_MANY_FILES = 30  # a word that more files hold is a common one
_MOST_FUNCTIONS = 40  # whose parameters are looked up


@dataclass(frozen=True)
class Grounding:
    names: Names
    index: Index

    @cached_property
    def offered(self) -> dict[str, list[str]]:
        """The spellings that each field of a step may take."""
        places = {spelling: meant for spelling, meant in self._spellings.items() if not self._is_prose(spelling)}
        words = self.names.words
        files = [spelling for spelling, meant in places.items() if any(map(self._is_file, meant))]
        functions = {spelling: [*filter(self._is_function, meant)] for spelling, meant in places.items()}
        likeliest = [place for meant in functions.values() for place in meant[:2]][:_MOST_FUNCTIONS]
        parameters = {_parameter_name(text) for place in likeliest for text in self._parameters(place)}
        paths = [spelling for spelling, meant in self._spellings.items() if any("::" not in place for place in meant)]
        new_files = [*self.names.new_files, *map(posixpath.basename, self.names.new_files)]
        modules = [f"{word}{self._suffix()}" for word in words]
        classes = [f"class {word}" for word in words if word[0].isupper() and not word.isupper()]
        offered = {
            "name": list(places),
            "file": files,
            "function": [spelling for spelling, meant in functions.items() if meant],
            "parameter": [word for word in words if word in parameters],
            "word": list(words),
            "keyword": [word for word in self.names.keywords if word not in parameters] or list(words),
            "heir": [*new_files, *files],
            "target": [*new_files, *paths, *words],
            "destination": [*new_files, *paths, *classes, *(f"new {path}" for path in (*new_files, *paths, *modules))],
        }
        return {field: spellings[:_MOST_OFFERED] for field, spellings in offered.items()}

    def candidates(self, spelling: str, step: Step) -> list[str]:
        """The likeliest places for a subject of the step. There are several where the task does not tell them apart."""
        places = [spelling] if step.places else self._spellings.get(spelling, [])
        if step["file"]:
            places = [*filter(self._is_file, places)]
        elif step["function"]:
            places = [*filter(self._is_function, places)]
        if step["parameter"]:
            places = [place for place in places if step["parameter"] in map(_parameter_name, self._parameters(place))]
        # Where something is to go says nothing of where it is.
        going = step.destination.removeprefix("new ") or step["target"]
        context = self._context - {posixpath.splitext(posixpath.basename(going))[0].lower()}
        files, definitions = ([place for place in places if ("::" in place) == wanted] for wanted in (False, True))
        if going in self.names.new_files and step.form == "rename":
            definitions = []
        elif spelling in {last_part(split_place(place)[1]) for place in definitions if self._is_top_level(place)}:
            files = []
        return [place for group in (definitions, files) for place in _best(group, lambda p: _fit(p, context))]

    def destinations(self, step: Step, source: str) -> list[str]:
        """The likeliest files, old or new, for what comes from the file `source`."""
        said = step.destination or step["target"]
        if said not in self.offered["destination"] + self.offered["target"]:
            return []
        if (owner := said.removeprefix("class ")) != said:
            homes = [place for place in self._spellings.get(owner, ()) if self.described(place).startswith("class")]
            return _best(homes, lambda place: _fit(place, self._context)) or [f"{source}::{owner}"]
        spelling = said.removeprefix("new ")
        written = spelling.replace("\\", "/").strip("/")
        known = [place for place in self._spellings.get(spelling, ()) if "::" not in place and place != source]
        if step.form == "rename" or (said.startswith("new ") and "/" not in written) or not known:
            # A file that the task does not spell out is not named after one of its definitions.
            stem = posixpath.splitext(written)[0]
            is_invented = spelling not in self.names.new_files and stem in self._defined and is_written_as_code(stem)
            return [] if is_invented else [self._new_path(written, source)]
        context = self._context - {*posixpath.splitext(source)[0].lower().split("/"), PurePosixPath(written).stem}
        return _best(known, lambda path: (self._is_file(path), _fit(path, context), _shared_depth(path, source)))

    def operation(self, step: Step, place: str) -> Operation | None:
        """None if the step holds a name that the task does not."""
        path, name = split_place(place)
        if any(word and word not in self.names.words for word in (step["word"], step["keyword"])):
            return None
        if step.form in ("add parameter", "remove parameter"):
            return self._signature(step, place)
        if step.form == "rename parameter":
            return Operation("rename", (f"{place}({step['parameter']})",), step["word"])
        if step.form == "delete":
            return Operation("delete", (place,))
        if step.form == "rename" and name:
            to = last_part(step["target"])
            return Operation("rename", (place,), to) if to in self.names.words else None
        if not (to := next(iter(self.destinations(step, path)), "")):
            return None
        if "::" in to:
            return Operation("move", (place,), to) if self._is_function(place) else None
        if name:
            return None if last_part(name) in self.index.graph.defined(to) else Operation("move", (place,), to)
        if step.form != "rename" and to in self.names.subjects and not self._is_file(to):  # a folder
            return Operation("rename", (path,), posixpath.join(to, posixpath.basename(path)))
        return Operation("merge" if self._is_file(to) and step.form != "rename" else "rename", (path,), to)

    def _signature(self, step: Step, place: str) -> Operation | None:
        parameters = self._parameters(place)
        if step.form == "remove parameter":
            kept = [text for text in parameters if _parameter_name(text) != step["parameter"]]
            return Operation("signature", (place,), ", ".join(kept))
        name, default = step["keyword"], "" if step["default"] == "required" else step["default"]
        passed = "" if step["passed"] == name else step["passed"]  # says only that callers may pass it
        if name in map(_parameter_name, parameters) or not (default or passed):
            return None
        if any(value.isidentifier() and value not in self._constants for value in (default, passed)):
            return None
        last = len(parameters) - any(text.startswith("**") for text in parameters)
        parameters.insert(last, f"{name}={default}" if default else name)
        passing, only, excluded = f"{name}={passed}" if passed else "", "", ""
        if step["limit"]:
            tests = self._test_globs(place)
            if step["limit"].lower().startswith("except"):
                excluded = tests
            else:
                passing, only = passing if tests else "", tests
        return Operation("signature", (place,), ", ".join(parameters), passing, only, excluded)

    def _parameters(self, place: str) -> list[str]:
        """The function's parameters, as they are written."""
        definition = self._definition(place)
        written = definition.signature.partition(last_part(definition.name))[2] if definition else ""
        return bracketed(written[written.find("(") :])[0]

    def described(self, place: str) -> str:
        """A place in words, such as `function total`."""
        path, name = split_place(place)
        if definition := self._definition(place):
            kind = "constant" if definition.kind == "variable" and name.isupper() else definition.kind
            return f"{'method' if definition.is_method else kind} {name}"
        return f"{'file' if self._is_file(path) else 'folder'} {posixpath.basename(path)}"

    def parts(self, path: str) -> dict[str, str]:
        """The places of a file's top-level definitions, and of the methods that the task names, by name."""
        named = [name for file, name in map(split_place, self.names.definitions) if file == path]
        names = [found.name for found in self.index.outline(path).definitions if not owner_of(found.name)]
        names += [name for name in named if is_written_as_code(last_part(name))]
        return {name: f"{path}::{name}" for name in names if not name.startswith("__")}

    def other_file(self, place: str) -> str:
        """For a file that is in use: the one other source file that the task names in its folder."""
        if not self._is_file(place) or not self.index.importers(place):
            return ""
        beside = (path for path in self.names.subjects if path != place and self._is_file(path))
        others = [path for path in beside if posixpath.dirname(path) == posixpath.dirname(place)]
        others = [path for path in others if posixpath.splitext(path)[1] == posixpath.splitext(place)[1]]
        return others[0] if len(others) == 1 else ""

    def unmentioned(self, steps: Sequence[Step]) -> list[str]:
        """The task's distinctive names that no step accounts for."""
        said = [spelling for step in steps for spelling in (*step.subjects, step["target"], step.destination)]
        places = [place for spelling in said for place in self._spellings.get(spelling.rpartition(" ")[2], ())]
        literal = {*self.names.definitions, *self.names.files}
        found: list[str] = []
        for spelling, meant in self.names.meanings.items():
            is_plainly_one = len(meant) == 1 and self._is_top_level(meant[0]) and not self._is_common(spelling)
            is_plainly_one &= not self.described(meant[0]).startswith("variable")
            is_distinctive = not literal.isdisjoint(meant) and (is_written_as_code(spelling) or is_plainly_one)
            if is_distinctive and not any(holds(place, other) for place in meant for other in places):
                found.append(spelling)
                places += meant
        return found

    def unplaced(self, names: Sequence[str], operations: Sequence[Operation]) -> list[str]:
        """The names that are new to the project, and that no operation introduces."""
        known = " ".join([*map(str, operations), *self.names.meanings])
        return [name for name in names if name not in known]

    def _is_prose(self, spelling: str) -> bool:
        """Whether a common word is probably not meant as a name.

        In a large project nearly every word names something.
        """
        places = [split_place(place) for place in self._spellings[spelling]]
        homes = {home.lower() for path, name in places if name for home in (PurePosixPath(path).stem, owner_of(name))}
        if is_written_as_code(spelling) or homes & self._context:
            return False
        is_obscure = all(owner_of(name) or is_test(path) for path, name in places)
        rivals = self.names.meanings if is_obscure else self._defined
        return any(map(is_written_as_code, rivals)) and self._is_common(spelling)

    def _is_common(self, spelling: str) -> bool:
        sql = "SELECT count(*) FROM file_text WHERE file_text MATCH ?"
        query = all_of(spelling)
        return bool(query) and self.index.rows(sql, query)[0][0] > _MANY_FILES

    @cached_property
    def _defined(self) -> set[str]:
        return {last_part(split_place(place)[1]) for place in self.names.definitions}

    @cached_property
    def _constants(self) -> set[str]:
        return {"True", "False", "None", *self._defined}

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The places for each spelling in the task, and for their real names, which a model often prefers."""
        found = {spelling: list(places) for spelling, places in self.names.meanings.items()}
        for place in self.names.subjects:
            path, name = split_place(place)
            is_owner_named = owner_of(name).lower() in self._context
            proper = [last_part(name), name if is_owner_named else ""] if name else [posixpath.basename(path), path]
            for spelling in proper:
                if spelling and spelling not in self.names.meanings:
                    found.setdefault(spelling, []).append(place)
        return {spelling: list(dict.fromkeys(places)) for spelling, places in found.items()}

    def _new_path(self, written: str, source: str) -> str:
        """Beside the source, unless the task gives a folder."""
        suffix = posixpath.splitext(source)[1] if self._is_file(source) else ""
        if written not in self.names.new_files and not written.endswith(suffix):
            written = written.removesuffix(self._suffix()).replace(".", "/") + suffix
        written = next((path for path in self.names.new_files if path.endswith(f"/{written}")), written)
        first, slash, _ = written.partition("/")
        if not slash:
            spelled = (meant for spelling, meant in self.names.meanings.items() if "/" in spelling and len(meant) == 1)
            others = {path for (path,) in spelled if not (self._is_file(path) or holds(path, source))}
            return posixpath.join(others.pop() if len(others) == 1 else posixpath.dirname(source), written)
        folders = [
            place for place in self.names.meanings.get(first, ()) if "::" not in place and not self._is_file(place)
        ]
        nearest = max(folders, key=lambda path: (_shared_depth(f"{path}/", source), -len(path)), default="")
        return posixpath.join(posixpath.dirname(nearest), written)

    def _test_globs(self, place: str) -> str:
        """Globs that match the tests that use the place, and none of its other users."""
        path, name = split_place(place)
        users = {path, *(lead.path for lead in self.index.users(path, name))}
        shared = {folder for user in users if not is_test(user) for folder in _folders(user)}
        globs = (
            next((f"{folder}/**" for folder in _folders(test) if folder not in shared), test)
            for test in filter(is_test, users)
        )
        return ",".join(sorted(set(globs)))

    @cached_property
    def _context(self) -> set[str]:
        return {word.lower() for word in self.names.words}

    def _suffix(self) -> str:
        """The file suffix of the code that the task is about."""
        paths = (split_place(place)[0] for place in self.names.definitions)
        return posixpath.splitext(next(paths, ".py"))[1] or ".py"

    def _definition(self, place: str) -> Definition | None:
        path, name = split_place(place)
        return next(iter(self.index.outline(path).find(name)), None) if name else None

    def _is_file(self, place: str) -> bool:
        return place in self.index.paths

    def _is_function(self, place: str) -> bool:
        path, name = split_place(place)
        return self.index.graph.defined(path).get(name) == "function"

    def _is_top_level(self, place: str) -> bool:
        path, name = split_place(place)
        return not (owner_of(name) or is_test(path))


def _fit(place: str, context: set[str]) -> tuple[bool, int]:
    return not is_test(split_place(place)[0]), support(place, context)


def _best(places: Sequence[str], key: Callable[[str], tuple[object, ...]]) -> list[str]:
    top = max(map(key, places), default=None)
    return [place for place in places if key(place) == top]


def _shared_depth(path: str, other: str) -> int:
    return len(set(_folders(path)).intersection(_folders(other)))


def _folders(path: str) -> list[str]:
    """Outermost first."""
    return [path[:end] for end, character in enumerate(path) if character == "/"]


def _parameter_name(written: str) -> str:
    return written.partition("=")[0].partition(":")[0].strip("*. ?")
