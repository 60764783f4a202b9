"""Turning the names of an operation into exact places, and refusing one that cannot be carried out."""

import re
from collections.abc import Iterable
from dataclasses import replace
from posixpath import basename, dirname, join, normpath, splitext
from typing import assert_never

from rapidfuzz import fuzz, process

from residents.domain.errors import ResidentsError
from residents.domain.operation import Operation, parameter_in, split_place
from residents.domain.wording import listed
from residents.refactoring import rewrite
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import AmbiguousNameError, OperationError, UnknownNameError, UnsupportedError
from residents.refactoring.javascript.members import is_set_on_this
from residents.refactoring.languages import refactorer_for, refactorers
from residents.refactoring.python.names import Binding, NameResolver, is_python
from residents.refactoring.refactorer import Parameters
from residents.refactoring.source import is_javascript
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of

_MOST_NAMESAKES = 30  # more are not worth reading to see whether all override one


def resolved(operation: Operation, codebase: Codebase) -> Operation:
    for word, globs in (("in", operation.only), ("except", operation.excluded)):
        if globs and not codebase.has_files_in(globs):
            raise UnknownNameError(f"No file matches `{word} {globs}`.", "Write a glob such as tests/**.")
    if (verb := operation.verb) == "rewrite":
        return _rewrite(operation, codebase)
    subjects = tuple(dict.fromkeys(_subject(codebase, subject) for subject in operation.subjects))
    operation = replace(operation, subjects=subjects)
    path, name = split_place(subjects[0])
    if verb != "rename" and any(map(parameter_in, subjects)):
        raise OperationError(f"`{verb}` does not take a parameter.", "To drop one, use `signature`.")
    match verb:
        case "signature":
            return _signature(operation, codebase)
        case "rename" | "move" if not name:
            return _file_move(operation, codebase, path)
        case "rename":
            return _rename(operation, codebase)
        case "move" | "merge":
            return _move(operation, codebase)
        case "delete":
            return _delete(operation, codebase, path)
        case _:
            assert_never(verb)


def _signature(operation: Operation, codebase: Codebase) -> Operation:
    _parameters(codebase, operation.subjects[0]).check_change(operation.to, operation.passing)
    if not operation.caller:
        return operation
    _parameters(codebase, caller := _subject(codebase, operation.caller))
    return replace(operation, caller=caller)


def _delete(operation: Operation, codebase: Codebase, path: str) -> Operation:
    if operation.only and not codebase.is_within_limits(path):
        cause = f"`delete` removes the definition itself, and {operation.subjects[0]} is not in {operation.only}."
        raise UnsupportedError(cause, "Describe the change in words.")
    return operation


def _subject(codebase: Codebase, subject: str) -> str:
    written, _, parameter = subject.removeprefix("./").removesuffix(")").partition("(")
    ending = f"({parameter})" if parameter else ""
    if "::" in written:
        file, _, name = written.partition("::")
        paths, name = _files(codebase, file), name.replace("::", ".")
        if not paths:
            raise UnknownNameError(f"There is no file {file}.", _nearest(file, codebase.paths))
        if not (found := [f"{path}::{full}" for path in paths for full in _defined(codebase, path, name)]):
            known = [f"{path}::{d.name}" for path in paths for d in codebase.outline(path).definitions]
            elsewhere = ["::".join(place) for place in codebase.definitions(last_part(name))]
            advice = f"Did you mean {listed(elsewhere)}?" if elsewhere else _nearest(name, known)
            raise UnknownNameError(f"{listed(paths)} does not define {name}.", advice)
    elif not (found := _bare(codebase, written)):
        names = (row[0] for row in codebase.index.rows("SELECT DISTINCT name FROM definitions"))
        raise UnknownNameError(f"The project has no {written}.", _nearest(written, [*names, *codebase.paths]))
    if len(found) > 1:
        raise AmbiguousNameError(written, found)
    return found[0] + ending


def _bare(codebase: Codebase, name: str) -> list[str]:
    if name in codebase.paths or "/" in name:
        return _files(codebase, name)
    places = codebase.definitions(name)
    if 1 < len(places) <= _MOST_NAMESAKES:
        places = [(path, full) for path, full in places if not _is_a_copy(codebase, path, full)] or places
    if not places and "." in name:
        found = NameResolver(codebase).dotted(name.replace(":", "."))
        places = [(found.path, found.name)] if found and found.path and found.name else []
    if not places and "." in name:  # an attribute that is only set on `self` or `this`
        members = ((path, f"{owner}.{last_part(name)}") for path, owner in codebase.definitions(owner_of(name)))
        places = [(path, full) for path, member in members for full in _defined(codebase, path, member)]
    if len(places) > 1 and not is_python(places[0][0]) and len({full for _, full in places}) == 1:
        sources = [place for place in places if not splitext(place[0])[1].startswith(".h")]
        places = sources if len(sources) == 1 else places  # a header only declares it
    return [f"{path}::{full}" for path, full in places] or _files(codebase, name)


def _is_a_copy(codebase: Codebase, path: str, name: str) -> bool:
    """Whether it only repeats another definition: a stub, a constructor named after its class, or an override."""
    if path.endswith(".pyi") or not owner_of(name) or not is_python(path):
        return path[:-1] in codebase.paths if path.endswith(".pyi") else last_part(owner_of(name)) == last_part(name)
    if not any(found.bases for found in codebase.outline(path).find(owner_of(name))):
        return False
    names = NameResolver(codebase)
    kind = names.member(Binding(path), owner_of(name))
    return any(names.own_member(base, last_part(name)) for base in (names.lineage(kind)[1:] if kind else ()))


def _files(codebase: Codebase, name: str) -> list[str]:
    """The files or folders that a path, the end of one, or a module's name may mean."""
    name = name.rstrip("/")
    if name and codebase.below(name):
        return [name]
    folders = {folder for path in codebase.paths if name in path or "." in name for folder in _folders(path)}
    for ending in (f"/{name}", f"/{name.replace('.', '/')}.py", f"/{name.replace('.', '/')}"):
        if found := sorted(path for path in {*codebase.paths, *folders} if f"/{path}".endswith(ending)):
            return found
    return sorted(path for path in codebase.paths if language_of(path) and f"/{splitext(path)[0]}".endswith(f"/{name}"))


def _folders(path: str) -> Iterable[str]:
    while path := dirname(path):
        yield path


def _defined(codebase: Codebase, path: str, name: str) -> list[str]:
    if found := list(dict.fromkeys(definition.name for definition in codebase.outline(path).find(name))):
        return found
    if is_javascript(path):
        return [name] if owner_of(name) and is_set_on_this(codebase, path, name) else []
    names = NameResolver(codebase)
    kind = names.member(Binding(path), owner_of(name)) if is_python(path) and owner_of(name) else None
    return [name] if kind and kind.path == path and names.own_member(kind, last_part(name)) else []


def _nearest(name: str, known: Iterable[str]) -> str:
    def ending(text: str) -> str:
        return re.split("[/:]", text)[-1].lower()

    near = process.extract(name, sorted(known), scorer=fuzz.ratio, processor=ending, limit=3, score_cutoff=60)
    return f"Did you mean {listed(match[0] for match in near)}?" if near else "Check the spelling."


def _parameters(codebase: Codebase, place: str) -> Parameters:
    path, name = split_place(place)
    if not name:
        raise UnsupportedError(f"{place} is not a function.", "Name one, as in shop/price.py::total.")
    return refactorer_for(codebase, path).parameters(path, name)


def _rename(operation: Operation, codebase: Codebase) -> Operation:
    (path, name), parameter = split_place(operation.subjects[0]), parameter_in(operation.subjects[0])
    written = operation.to.removeprefix(f"{path}::")
    new = written.removeprefix(f"{owner_of(name)}.").removeprefix(f"{last_part(name)}(" if parameter else "")
    new = new.removesuffix(")")
    refactorer, full = refactorer_for(codebase, path), f"{owner_of(name)}.{new}".lstrip(".")
    refactorer.check_name(path, name, new)
    if parameter:
        _parameters(codebase, operation.subjects[0]).check_rename(parameter, new)
    elif refactorer.is_taken(path, full):
        raise OperationError(f"{path} already has a {full}.", "Choose another name.")
    return replace(operation, to=new)


def _file_move(operation: Operation, codebase: Codebase, path: str) -> Operation:
    if len(operation.subjects) > 1:
        if not (operation.to.endswith("/") or not splitext(operation.to)[1]):
            raise OperationError(f"Several files cannot all become {operation.to}.", "Name a folder, or use `merge`.")
        for subject in operation.subjects:
            _free(codebase, join(operation.to, basename(subject)))
        return replace(operation, to=f"{normpath(operation.to)}/")
    new, is_file = operation.to.removeprefix("./"), path in codebase.paths
    if (new.endswith("/") and is_file) or (
        operation.verb == "move" and new not in codebase.paths and codebase.below(new)
    ):
        new = join(new, basename(path))
    elif is_file and language_of(path) and "/" not in operation.to:
        new = refactorer_for(codebase, path).module_path(new, path)
    elif "/" not in operation.to:
        new = join(dirname(path), new)
    new = _free(codebase, new + splitext(path)[1] if is_file and not splitext(new)[1] and language_of(path) else new)
    for refactorer in refactorers(codebase):
        refactorer.check_path(path, new)
    if new.startswith(f"{path}/"):
        raise OperationError(f"{path} cannot move into itself.", "Choose another place.")
    return file_rename(operation, new)


def file_rename(operation: Operation, new: str) -> Operation:
    """A destination at the top of the project is written `./name`, since a bare name means the file's own folder."""
    is_bare = "/" in operation.subjects[0] and "/" not in new
    return replace(operation, verb="rename", to=f"./{new}" if is_bare else new)


def _free(codebase: Codebase, path: str) -> str:
    path = _address(codebase, path)
    if codebase.below(path) or codebase.tree.current(path, codebase.draft):
        raise OperationError(f"{path} already exists.", "Choose another name, or use `merge`.")
    return path


def _address(codebase: Codebase, path: str) -> str:
    if codebase.below(path := normpath(path)):
        return path
    try:
        if (codebase.tree.root / path).is_dir():  # one that the draft has emptied
            return dirname(codebase.tree.address(f"{path}/_", codebase.draft))
        return codebase.tree.address(path, codebase.draft)
    except ResidentsError as error:
        raise OperationError(error.cause, error.remedy) from error


def _move(operation: Operation, codebase: Codebase) -> Operation:
    places = [split_place(subject) for subject in operation.subjects]
    if any(bool(name) == (operation.verb == "merge") for _, name in places):
        raise OperationError("`merge` joins two files, and `move` takes definitions to a file.", "Use one of those.")
    path, refactorer = places[0][0], refactorer_for(codebase, places[0][0])
    new, owner = _destination(codebase, operation.to.removeprefix("./"), path)
    if not language_of(path) or not all(refactorer.serves(file) for file in (new, *(file for file, _ in places))):
        raise OperationError(f"{new} and {path} are not code of one language.", f"Name a file such as {path}.")
    refactorer.check_path(path, new)
    if owner and operation.verb == "merge":
        raise OperationError("`merge` joins two files.", "To put definitions into a class, use `move`.")
    for file, name in places:
        if (file, owner_of(name)) == (new, owner):
            raise OperationError(f"{name or file} is in {owner or new} already.", "Name where it should go to.")
    return replace(operation, to=f"{new}::{owner}" if owner else new)


def _destination(codebase: Codebase, written: str, near: str) -> tuple[str, str]:
    """A file, and the class in it if one is named. The file may be new, and so may a class in a named file."""
    file, _, owner = written.partition("::")
    classes = [(path, name) for path, name in codebase.definitions(file) if codebase.is_class(path, name)]
    if classes and not owner and not _files(codebase, file):
        if len(classes) > 1:
            raise AmbiguousNameError(file, ["::".join(place) for place in classes])
        return classes[0]
    if "/" not in file and file not in codebase.paths:
        beside = refactorer_for(codebase, near).module_path(file, near)
        found = [beside] if beside in codebase.paths else [p for p in _files(codebase, file) if p in codebase.paths]
        if len(found) > 1:
            raise AmbiguousNameError(file, found)
        file = found[0] if found else beside
    elif file not in codebase.paths and len(found := _files(codebase, file)) == 1:
        file = found[0]
    file = _address(codebase, f"{file}/__init__.py" if f"{file}/__init__.py" in codebase.paths else file)
    if owner and codebase.outline(file).find(owner) and not codebase.is_class(file, owner):
        raise OperationError(f"{owner} in {file} is not a class.", "Name a file or a class.")
    return file, owner


def _rewrite(operation: Operation, codebase: Codebase) -> Operation:
    pattern = operation.subjects[0]
    rewrite.check_pattern(pattern, operation.to)
    if not any(rewrite.open_matches(codebase, path, pattern) for path in rewrite.candidates(codebase, pattern)):
        raise UnknownNameError(f"No code matches `{pattern}`.", "Write whole code, with $NAME for a part that varies.")
    return operation
