"""The library of a project: its own entries, the repository's, the user's, and the built-in ones."""

import secrets
import shutil
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from residents.domain.addresses import is_file
from residents.domain.errors import ResidentsError, SetupError
from residents.episode.objects import digest_of, write_whole
from residents.library.entry import CARD, Card, Entry, NewEntry, Scope, checked_name, instructions_file
from residents.library.stored import as_bytes, bytes_in, load, save
from residents.workspace.disk import is_direct

IN_REPOSITORY = ".residents/library"
_KEPT = ("instructions", "cases.jsonl")  # kept when the entry is added again with --replace


class Library:
    def __init__(self, root: Path, home: Path, state: Path) -> None:
        self.faults: dict[str, str] = {}  # why an entry could not be read, by address
        self.state = state
        self._folders: dict[Scope, Path] = {
            "project": state / "library",
            "repo": root / IN_REPOSITORY,
            "user": home / "library",
            "built-in": Path(__file__).with_name("builtin"),
        }

    @cached_property
    def stored(self) -> list[Entry]:
        """All entries, including those that are not trusted or are hidden by another."""
        return [entry for scope in self._folders for entry in self._in_scope(scope)]

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Those that a run may use."""
        return {entry.address: entry for entry in reversed(self.stored) if entry.is_trusted}

    @property
    def untrusted(self) -> list[Entry]:
        return [entry for entry in self.stored if not entry.is_trusted]

    def find(self, name: str) -> Entry:
        """By its address, or by its name alone. It may be one that is not trusted."""
        known = {entry.address: entry for entry in self.untrusted} | self.entries
        found = [entry for entry in known.values() if name in (entry.address, entry.name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise SetupError(f"{name} is the name of several entries.", f"Say {' or '.join(e.address for e in found)}.")
        if damaged := self._damaged(name):
            raise SetupError(f"{damaged} cannot be used. {self.faults[damaged]}")
        nearest = get_close_matches(name, known, 1)
        remedy = f"Did you mean {nearest[0]}?" if nearest else "`residents library list` shows what there is."
        raise SetupError(f"The library has no {name}.", remedy)

    def usable(self, name: str) -> Entry:
        entry = self.entries.get(name) or self.find(name)
        if not entry.is_trusted:
            cause = f"{entry.address} came with the repository, or has changed there, and is not trusted."
            raise SetupError(cause, f"Read `residents library show {entry.address}`, then run `residents trust`.")
        return entry

    def check_free(self, family: str, name: str, scope: Scope, *, replaces: bool) -> Path:
        folder, address = self._folders[scope] / family / checked_name(name), f"{family}:{name}"
        if is_file(address):
            raise SetupError(f"{address} would be mistaken for a file's path.", "Give a --name without dots.")
        if scope == "repo" and not is_direct(folder):
            raise SetupError(f"The path {folder} goes through a symbolic link.", "Replace the link with a folder.")
        if folder.exists() and not replaces:
            raise SetupError(f"The library has {address} already.", "Give another --name, or --replace.")
        if any(entry.folder == folder for entry in self.untrusted):
            cause = f"{address} has changed in the repository, and is not trusted, so its instructions cannot be kept."
            raise SetupError(cause, "Read it and run `residents trust`, or remove it first.")
        return folder

    def add(self, family: str, new: NewEntry, scope: Scope, *, replaces: bool = False) -> Entry:
        folder = self.check_free(family, new.name, scope, replaces=replaces)
        old = next((entry for entry in self.stored if entry.folder == folder), None)
        staged = folder.with_name(f".{secrets.token_hex(4)}")
        try:
            files, versions = {**(_kept_files(folder) if old else {}), **new.files}, old.card.versions if old else ()
            text = f"{new.instructions}\n".lstrip().encode(errors="replace")
            if not old or (text and text not in files.values()):  # an unchanged skill leaves its revisions in force
                versions = (*versions, _next_version(folder) if old else 1)
                files[instructions_file(versions[-1])] = text
            card = new.card.model_copy(update={"versions": versions})
            for name, data in {**files, CARD: as_bytes(card)}.items():
                write_whole(staged / name, data)
            _swap(staged, folder)
        finally:
            shutil.rmtree(staged, ignore_errors=True)
        return self._changed(Entry(family, new.name, scope, folder, card))

    def remove(self, name: str) -> str:
        """Returns the address of what was removed. A damaged entry can be removed too."""
        address = self._damaged(name) or self.find(name).address
        folders = (root.joinpath(*address.split(":")) for scope, root in self._folders.items() if scope != "built-in")
        if not (folder := next((folder for folder in folders if folder.is_dir()), None)):
            raise SetupError(
                f"{address} is built in, and cannot be removed.",
                "To change its instructions, use `residents library validate`.",
            )
        if folder.is_relative_to(self._folders["repo"]) and not is_direct(folder):
            raise SetupError(f"The path {folder} goes through a symbolic link.", "Remove the link by hand.")
        shutil.rmtree(folder)
        for kept in (self.learnt(address), self.cache(address)):
            shutil.rmtree(kept, ignore_errors=True)
        return address

    def trust(self, entry: Entry) -> None:
        write_whole(self._mark(entry), b"")

    def admit(self, entry: Entry, instructions: str, cases: bytes) -> Entry:
        """The card is written last, so the old instructions stand until all is there."""
        if entry.scope == "built-in":
            entry = self.add(entry.family, NewEntry(entry.name, entry.card, "", entry.instructions), "project")
        version = _next_version(entry.folder)
        write_whole(entry.folder / instructions_file(version), f"{instructions}\n".encode(errors="replace"))
        write_whole(entry.folder / "cases.jsonl", cases)
        return self._with_versions(entry, (*entry.card.versions, version))

    def roll_back(self, entry: Entry) -> Entry:
        if len(entry.card.versions) < 2:
            raise SetupError(f"{entry.address} still has its original instructions.", "There is nothing to roll back.")
        return self._with_versions(entry, entry.card.versions[:-1])

    def learnt(self, address: str) -> Path:
        """The folder for an entry's new cases and pending revision.

        A run never writes to the entry, which may be in git.
        """
        return self.state.joinpath("learnt", *address.split(":"))

    def cache(self, address: str) -> Path:
        return self.state.joinpath("library-cache", *address.split(":"))

    def _damaged(self, name: str) -> str:
        addresses = self.faults if self.stored else ()  # reading the folders is what finds them
        return next((address for address in addresses if name in (address, address.partition(":")[2])), "")

    def _with_versions(self, entry: Entry, versions: tuple[int, ...]) -> Entry:
        card = entry.card.model_copy(update={"versions": versions})
        save(card, entry.folder / CARD)
        return self._changed(replace(entry, card=card))

    def _changed(self, entry: Entry) -> Entry:
        if entry.scope == "repo":
            self.trust(entry)
        for cached in ("stored", "entries"):
            vars(self).pop(cached, None)
        return entry

    def _in_scope(self, scope: Scope) -> Iterator[Entry]:
        for path in sorted(self._folders[scope].glob(f"*/*/{CARD}")):
            family, name = path.parts[-3:-1]
            if is_file(address := f"{family}:{name}"):
                continue  # such as one that a killed `add` was staging
            try:
                if card := load(Card, path):
                    entry = Entry(family, name, scope, path.parent, card)
                    yield replace(entry, is_trusted=scope != "repo" or self._mark(entry).exists())
            except ResidentsError as error:
                self.faults[address] = str(error)

    def _mark(self, entry: Entry) -> Path:
        """The file whose existence says that the user trusts the entry, with exactly this content."""
        paths = sorted(path for path in entry.folder.rglob("*") if path.name != ".DS_Store")
        if not all(map(is_direct, [entry.folder, *paths])):
            raise SetupError(f"{entry.folder} holds a link.", "An entry is plain files.")
        files = [(str(path.relative_to(entry.folder)), digest_of(bytes_in(path) or b"")) for path in paths]
        return self.state / "trusted-entries" / digest_of(ascii((entry.address, files)).encode())


def _next_version(folder: Path) -> int:
    numbers = (path.stem for path in folder.glob("instructions/*.md"))
    return max((int(number) for number in numbers if number.isdecimal()), default=1) + 1


def _kept_files(folder: Path) -> dict[str, bytes]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if path.parts[0] in _KEPT}


def _swap(staged: Path, folder: Path) -> None:
    aside = staged.with_name(f"{staged.name}-old")
    if folder.exists():
        folder.rename(aside)
    staged.rename(folder)
    shutil.rmtree(aside, ignore_errors=True)
