"""Moving and deleting files and folders."""

import re
from collections.abc import Mapping
from posixpath import basename, dirname

from residents.domain.paths import is_document
from residents.domain.wording import listed, mentions
from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import InUseError
from residents.refactoring.javascript.paths import is_other_module
from residents.refactoring.languages import refactorer_for, refactorers
from residents.refactoring.prose import is_data, repathed, stem_of
from residents.refactoring.source import Source, Splice
from residents.syntax.outline import language_of


def _moves_of(codebase: Codebase, old: str, new: str) -> dict[str, str]:
    moves = {path: new + path.removeprefix(old) for path in codebase.below(old)}
    return moves | {path: to for found in refactorers(codebase) for path, to in found.files_with(old, new).items()}


def move_files(codebase: Codebase, old: str, new: str) -> None:
    moves = _moves_of(codebase, old, new)
    _follow(codebase, old, new, moves)
    for path, destination in moves.items():
        codebase.move(path, destination)


def _follow(codebase: Codebase, old: str, new: str, moves: Mapping[str, str]) -> None:
    for refactorer in refactorers(codebase):
        with codebase.step() as later:
            later.arriving = moves.values()
            type(refactorer)(later).follow_files(old, new, moves)
    point_at(codebase, old, new, moves)


def point_at(codebase: Codebase, old: str, new: str, moves: Mapping[str, str]) -> None:
    """Updates the places where the path of a file or folder is written out."""
    with codebase.step() as later:
        for path in (path for path in later.holding(basename(old)) if later.may_edit(path) or path in moves):
            source, original = later.source(path), codebase.text(path)
            splices = repathed(source, old, new, codebase, moves)
            splices = [splice for splice in splices if not is_other_module(codebase, source, splice.start, moves)]
            # A path that was not there before is one that an import has just been given.
            if splices := [splice for splice in splices if _whole_path(source, splice) in original]:
                later.splice(source, splices)


def _whole_path(source: Source, splice: Splice) -> str:
    return re.split(r"[^\w./-]", source.before(splice.start))[-1] + source.between(splice.start, splice.end)


def delete_files(codebase: Codebase, old: str) -> None:
    """Finds the users by a trial move: they are the files that would have to change."""
    probe = Codebase(codebase.tree, codebase.index, codebase.draft)
    elsewhere = f"{dirname(old)}/_gone_{basename(old)}".lstrip("/")
    moves = _moves_of(probe, old, elsewhere)
    _follow(probe, old, elsewhere, moves)
    edited = {path: probe.edited().text(path) for path in probe.draft.since(codebase.draft).paths}
    code = (path for path in moves if language_of(path) not in ("", "python"))
    importers = {user for path in code for user in codebase.index.importers(path)}
    importers = {user for user in importers if not codebase.is_changed(user)}
    users = sorted(filter(codebase.is_within_limits, {*edited, *probe.doubts, *importers} - moves.keys()))
    for path in list(users):
        text = refactorer_for(codebase, path).without_file(path, old)
        if text != codebase.text(path) and not mentions(text, stem_of(old)):
            codebase.write(path, text)
            users.remove(path)
    if using := [path for path in users if not _only_mentions_it(probe, path, edited.get(path, ""))]:
        raise InUseError(f"{old} is still used by {listed(using, 20)}.", "Remove those uses first.")
    for path in users:
        codebase.doubt(path, f"{old} is deleted. Should what this file says of it go too?")
    for path in moves:
        codebase.remove(path)


def _only_mentions_it(codebase: Codebase, path: str, edited: str) -> bool:
    if not language_of(path):
        return is_document(path) or (is_data(path) and not path.endswith("package.json"))
    changed = set(edited.split("\n")) - set(codebase.text(path).split("\n"))
    return bool(edited) and all(line.lstrip().startswith(("# ", "//", "* ")) for line in changed)
