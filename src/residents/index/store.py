"""The index's database: a cache that is brought up to date, and built anew when it cannot be trusted."""

import fcntl
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from residents.domain.errors import SetupError
from residents.episode.events import Event, Working
from residents.index import terms
from residents.index.records import FileRecord, Postings, read_text, record_of, text_digest
from residents.syntax.languages.known import LANGUAGES
from residents.syntax.symbols import last_part

_VERSION = 6  # raise it whenever the schema or an outline changes
_FORMAT_INPUTS = _VERSION, terms.VERSION, [language.name for language in LANGUAGES]
FORMAT = zlib.crc32(repr(_FORMAT_INPUTS).encode()) >> 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp INTEGER, digest TEXT, size INTEGER);
CREATE TABLE definitions (id INTEGER PRIMARY KEY, file INTEGER, name TEXT, last TEXT, kind TEXT);
CREATE TABLE imports (file INTEGER, module TEXT, name TEXT, alias TEXT, top_level INTEGER, implicit INTEGER);
CREATE INDEX definitions_by_file ON definitions (file);
CREATE INDEX definitions_by_name ON definitions (last);
CREATE INDEX imports_by_file ON imports (file);
CREATE INDEX imports_by_target ON imports (module, name, file);
CREATE VIRTUAL TABLE path_text USING fts5 (terms, content='', tokenize='ascii');
CREATE VIRTUAL TABLE file_text USING fts5 (terms, content='', tokenize='ascii');
CREATE VIRTUAL TABLE definition_text USING fts5 (terms, content='', tokenize='ascii');
-- Terms are gathered in memory up to this size. Fewer, larger pieces need less merging.
INSERT INTO file_text (file_text, rank) VALUES ('hashsize', 4000000);
INSERT INTO definition_text (definition_text, rank) VALUES ('hashsize', 4000000);
-- Before SQLite 3.43, a row of a contentless table is deleted only by repeating its terms.
CREATE TABLE postings (file INTEGER PRIMARY KEY, packed BLOB);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_DAMAGE = (sqlite3.DatabaseError, zlib.error)
_COARSEST_CLOCK_NS = 2_000_000_000
_REPORT_EVERY = 50
_COMMIT_EVERY = 5_000  # files, so that an interrupted index goes on where it was


class Store:
    """Any thread may use it, and several processes may share its file."""

    def __init__(
        self,
        database: Path,
        root: Path,
        paths: list[str],
        rewound: Mapping[str, bytes],
        notify: Callable[[Event], None],
    ) -> None:
        """`rewound` has the files that are to be indexed as they were, and not as they are on disk."""
        self._rewound = rewound
        self._database = database
        self._root = root
        self._paths = paths
        self._notify = notify
        self._lock = threading.Lock()
        with self._writing():
            try:
                self._open()
            except _DAMAGE:
                self._rebuild()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            try:
                return self._db.execute(sql, parameters).fetchall()
            except sqlite3.ProgrammingError:
                raise
            except sqlite3.DatabaseError:
                with self._writing():
                    self._db.close()
                    self._rebuild()
                    return self._db.execute(sql, parameters).fetchall()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _writing(self) -> Generator[None]:
        try:
            self._database.parent.mkdir(parents=True, exist_ok=True)
            with Path(f"{self._database}.lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except (OSError, sqlite3.Error) as error:
            if "fts5" in str(error):
                raise SetupError("This Python's SQLite lacks FTS5.", "Use a standard build of Python.") from error
            remedy = "Free some space, or set RESIDENTS_HOME to a folder that you can write to."
            raise SetupError(f"The index {self._database} cannot be written: {error}.", remedy) from error

    def _rebuild(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._database}{suffix}").unlink(missing_ok=True)
        self._open()

    def _open(self) -> None:
        self._db = sqlite3.connect(self._database, timeout=60, check_same_thread=False)
        try:
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000")
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
                self._db.executescript(_SCHEMA)
            if self._db.execute("PRAGMA user_version").fetchall() != [(FORMAT,)]:
                raise sqlite3.DatabaseError("it has another format")
            with self._db:
                self._update()
        except BaseException:
            self._db.close()
            raise

    def _update(self) -> None:
        stamps = _stamps(self._root, self._paths) | dict.fromkeys(self._rewound)
        known: dict[str, int | None] = dict(self._db.execute("SELECT path, stamp FROM files"))
        for path in [path for path, stamp in known.items() if not stamp or stamp != stamps.get(path)]:
            ((file, digest),) = self._db.execute("SELECT id, digest FROM files WHERE path = ?", (path,))
            if path not in stamps or digest != text_digest(read_text(self._root, path, self._rewound.get(path))):
                self._remove(file)
                del known[path]
            elif stamps[path] != known[path]:
                self._db.execute("UPDATE files SET stamp = ? WHERE id = ?", (stamps[path], file))
        for path in sorted(self._rewound.keys() - known.keys()):
            self._add(record_of(self._root, path, self._rewound[path]), None)
        if unread := [path for path in stamps if path not in known and path not in self._rewound]:
            self._read(unread, stamps)

    def _read(self, paths: list[str], stamps: dict[str, int | None]) -> None:
        from residents.index.workers import records_of

        with closing(records_of(self._root, paths)) as records:
            for done, record in enumerate(records, 1):
                self._add(record, stamps[record.path])
                if done % _COMMIT_EVERY == 0:
                    self._db.commit()
                if done in (1, len(paths)) or done % _REPORT_EVERY == 0:
                    self._notify(Working("Indexing", done, len(paths)))

    def _add(self, record: FileRecord, stamp: int | None) -> None:
        run, run_many = self._db.execute, self._db.executemany
        row = record.path, stamp, record.digest, record.size
        file = run("INSERT INTO files VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0
        if record.digest:
            definitions = [(file, name, last_part(name), kind) for name, kind in record.definitions]
            run_many("INSERT INTO definitions VALUES (NULL, ?, ?, ?, ?)", definitions)
            run_many("INSERT INTO imports VALUES (?, ?, ?, ?, ?, ?)", [(file, *row) for row in record.imports])
            run("INSERT INTO postings VALUES (?, ?)", (file, record.packed))
            self._post("INSERT INTO {0} (rowid, terms) VALUES (?, ?)", file, record.postings)

    def _remove(self, file: int) -> None:
        for (packed,) in self._db.execute("SELECT packed FROM postings WHERE file = ?", (file,)).fetchall():
            self._post("INSERT INTO {0} ({0}, rowid, terms) VALUES ('delete', ?, ?)", file, Postings.unpacked(packed))
        for table in ("postings", "definitions", "imports"):
            self._db.execute(f"DELETE FROM {table} WHERE file = ?", (file,))
        self._db.execute("DELETE FROM files WHERE id = ?", (file,))

    def _post(self, sql: str, file: int, postings: Postings) -> None:
        ids = self._db.execute("SELECT id FROM definitions WHERE file = ? ORDER BY id", (file,)).fetchall()
        described = [(row, bag) for (row,), bag in zip(ids, postings.definitions, strict=False) if bag]
        self._db.execute(sql.format("path_text"), (file, postings.path))
        self._db.execute(sql.format("file_text"), (file, postings.file))
        self._db.executemany(sql.format("definition_text"), described)


def _stamps(root: Path, paths: list[str]) -> dict[str, int | None]:
    """None for a file so fresh that another write could leave its times as they are."""
    stamps: dict[str, int | None] = dict.fromkeys(paths)
    settled = time.time_ns() - _COARSEST_CLOCK_NS
    folder = os.open(root, os.O_RDONLY)
    try:
        for path in paths:
            try:
                status = os.lstat(path, dir_fd=folder)
            except OSError:
                continue
            if status.st_ctime_ns < settled:
                stamps[path] = hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    finally:
        os.close(folder)
    return stamps
