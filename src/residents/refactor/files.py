"""Moving and deleting files and folders."""

from collections.abc import Iterable, Mapping
from posixpath import basename, dirname

from residents.domain.paths import is_document
from residents.domain.wording import listed
from residents.refactor.codebase import Codebase
from residents.refactor.errors import InUseError
from residents.refactor.javascript import is_javascript, respecified
from residents.refactor.prose import is_data, repathed, stem_of
from residents.refactor.python.names import NameResolver, is_python
from residents.refactor.python.redirect import Redirect
from residents.refactor.source import Splice
from residents.syntax.outline import language_of


def moves_of(codebase: Codebase, old: str, new: str) -> dict[str, str]:
    moves = {path: new + path.removeprefix(old) for path in codebase.below(old)}
    return moves | ({f"{old}i": f"{new}i"} if old.endswith(".py") and f"{old}i" in codebase.paths else {})


def move_files(codebase: Codebase, old: str, new: str) -> None:
    moves = moves_of(codebase, old, new)
    for path, destination in moves.items():
        codebase.move(path, destination)
    for path, text in _pointed_at(codebase, old, new, moves).items():
        codebase.write(moves.get(path, path), text)
    if is_python(old):
        make_packages(codebase, old, new)


def point_at(codebase: Codebase, old: str, new: str) -> None:
    """Only where the path of a file is written out."""
    for path in filter(codebase.may_edit, codebase.holding(basename(old))):
        source = codebase.source(path)
        codebase.splice(source, repathed(source, old, new, codebase, {}))


def make_packages(codebase: Codebase, old: str, new: str) -> None:
    """The new folders that a module goes into, if it comes from a package."""
    folder = dirname(new)
    while f"{dirname(old)}/__init__.py" in codebase.paths and folder and not codebase.below(folder):
        if not codebase.tree.current(f"{folder}/__init__.py", codebase.draft):
            codebase.write(f"{folder}/__init__.py", "")
        folder = dirname(folder)


def _pointed_at(codebase: Codebase, old: str, new: str, moves: Mapping[str, str]) -> dict[str, str]:
    """The new text of each file that changes when `old` moves."""
    modules = {
        path: to
        for path, to in moves.items()
        if to.endswith((".py", ".pyi")) and is_python(path) and path[:-1] not in moves
    }
    if modules and old not in moves:  # a folder need have no `__init__.py` to be imported
        folders = {dirname(path) for path in modules} | {old}
        modules |= {f"{folder}/__init__.py": f"{new}{folder.removeprefix(old)}/__init__.py" for folder in folders}
    redirect = Redirect(NameResolver(codebase), modules)
    importers = _importers(codebase, moves)
    words = {basename(old), *(stem_of(old) for path in moves if not is_python(path))}
    users = {*(user for word in words for user in codebase.holding(word)), *importers, *redirect.users()}
    texts: dict[str, str] = {}
    for path in sorted({user for user in users & codebase.paths if codebase.may_edit(user)} | set(moves)):
        source = redirect.names.source(path) if modules else codebase.source(path)
        imports = [] if is_python(path) else list(respecified(codebase, source, moves))
        paths = [s for s in repathed(source, old, new, codebase, moves) if not _overlaps(s, imports)]
        splices = codebase.unkept(source, [*imports, *paths])
        text = redirect.applied(path, tuple(splices)) if modules else source.spliced(splices)
        if text != source.text:
            texts[path] = text
    _ask_importers(codebase, old, new, importers - texts.keys() - moves.keys())
    return texts


def _importers(codebase: Codebase, paths: Iterable[str]) -> set[str]:
    """Python's are found by `Redirect`."""
    code = (path for path in paths if language_of(path) and not is_python(path))
    return {user for path in code for user in codebase.index.importers(path)}


def _overlaps(splice: Splice, others: list[Splice]) -> bool:
    return any(other.start < splice.end and splice.start < other.end for other in others)


def _ask_importers(codebase: Codebase, old: str, new: str, importers: Iterable[str]) -> None:
    """Those that were not edited, in languages whose modules are more than their paths."""
    is_within_package = old.endswith((".go", ".java")) and dirname(old) == dirname(new)
    for path in sorted(importers):
        if not is_within_package and not is_javascript(path):
            codebase.doubt(path, f"{old} is now {new}. Does this file import it? If so, make the import follow.")


def delete_files(codebase: Codebase, old: str) -> None:
    """Its users are the files that would have to change if it moved."""
    probe = Codebase(codebase.tree, codebase.index, codebase.draft)
    elsewhere = f"{dirname(old)}/_gone_{basename(old)}".lstrip("/")
    moves = moves_of(probe, old, elsewhere)
    edited = _pointed_at(probe, old, elsewhere, moves)
    importers = _importers(codebase, moves)
    importers = {user for user in importers if not codebase.is_changed(user)}
    users = sorted(filter(codebase.is_within_limits, {*edited, *probe.doubts, *importers} - moves.keys()))
    if using := [path for path in users if not _only_speaks_of_it(probe, path, edited.get(path, ""))]:
        raise InUseError(f"{old} is still used by {listed(using, 20)}.", "Remove those uses first.")
    for path in users:
        codebase.doubt(path, f"{old} is deleted. Should what this file says of it go too?")
    for path in moves:
        codebase.remove(path)


def _only_speaks_of_it(codebase: Codebase, path: str, edited: str) -> bool:
    if not language_of(path):
        return is_document(path) or (is_data(path) and not path.endswith("package.json"))
    changed = set(edited.split("\n")) - set(codebase.text(path).split("\n"))
    return bool(edited) and all(line.lstrip().startswith(("# ", "//", "* ")) for line in changed)
