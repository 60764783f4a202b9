import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from residents.domain.errors import SetupError
from residents.episode.events import Working
from residents.index import store, terms, workers
from residents.index.index import Index
from residents.index.records import read_text, record_of
from residents.workspace.document import Document
from residents.workspace.tree import Tree
from tests.support.projects import write

FILES = {"a.py": "def apple(): pass\n", "b.py": "def pear(): pass\n", "c.md": "An apple a day.\n"}
MANY = {f"m{number}.py": f"def f{number}(): pass\n" for number in range(320)}
UNGUARDED_SCRIPT = """
import sys
from pathlib import Path
from residents.index.index import Index
from residents.index.records import read_text, record_of
from residents.workspace.document import Document
from residents.workspace.tree import Tree

print("began")
index = Index(Tree(Path.cwd()), Path(sys.argv[1]), lambda event: None)
print([path for path, _ in index.definers("f319")])
"""


def test_only_what_changed_is_indexed_again(indexed, tmp_path):
    indexed(FILES)
    (tmp_path / "project/c.md").unlink()
    events = []
    index = indexed({"a.py": "def melon(): pass\n", "b.py": FILES["b.py"]}, events.append)
    assert events == [Working("Indexing", 1, 1)]
    assert (index.mentions("apple"), index.mentions("melon"), index.mentions("pear")) == ([], ["a.py"], ["b.py"])


def test_an_updated_index_ranks_as_a_fresh_one(indexed, tmp_path):
    for number in range(4):
        updated = indexed(FILES | {"a.py": f"def apple(): return pear({number})\n"})
    with closing(Index(Tree(tmp_path / "project"), tmp_path / "fresh.db", lambda event: None)) as fresh:
        for within in ("file", "definition"):
            assert updated.search(within, "apple pear day") == fresh.search(within, "apple pear day") != []


def test_an_edit_that_keeps_size_and_time_is_seen(indexed, tmp_path):
    indexed(FILES)
    file = tmp_path / "project/a.py"
    status = file.stat()
    file.write_text("def grape(): pass\n")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert indexed({}).mentions("grape") == ["a.py"]


@pytest.mark.parametrize("kept", [0, 50, 4096, 12288])
def test_a_damaged_database_is_rebuilt(indexed, tmp_path, kept):
    indexed(FILES).close()
    database = tmp_path / "state/index.db"
    data = database.read_bytes()
    database.write_bytes(data[:kept] + b"\xff" * (len(data) - kept))
    assert indexed({}).mentions("apple") == ["a.py", "c.md"]


@pytest.mark.parametrize("statement", ["PRAGMA user_version = 999", "DROP TABLE file_text"])
def test_another_format_or_damage_that_only_a_query_meets_is_rebuilt(indexed, tmp_path, statement):
    indexed(FILES).close()
    with closing(sqlite3.connect(tmp_path / "state/index.db")) as connection:
        connection.execute(statement)
    events = []
    assert indexed({}, events.append).mentions("apple") == ["a.py", "c.md"]
    assert events[-1] == Working("Indexing", 3, 3)


def test_a_database_that_cannot_be_written_is_a_setup_error(indexed, tmp_path):
    (tmp_path / "state").write_text("a file")
    with pytest.raises(SetupError, match=r"cannot be written.*RESIDENTS_HOME"):
        indexed(FILES)


def test_an_interrupted_update_leaves_an_index_that_the_next_one_completes(indexed):
    def interrupt(event):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        indexed(FILES, interrupt)
    assert indexed({}).mentions("apple") == ["a.py", "c.md"]


def test_an_index_opened_on_one_thread_serves_another(indexed):
    with ThreadPoolExecutor(1) as pool:
        index = pool.submit(indexed, FILES).result()
    assert index.mentions("pear") == ["b.py"]


def test_scripts_without_a_main_guard_index_at_once_and_import_nothing_of_the_project(tmp_path):
    root = write(tmp_path / "project", MANY | {"pickle.py": "open('imported', 'w')\n"})
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, tmp_path / "script.py", tmp_path / "index.db"]
    scripts = [subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [script.communicate()[0] for script in scripts] == ["began\n['m319.py']\n"] * 2
    assert not (root / "imported").exists()


def test_many_files_are_read_by_other_processes_too(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    read_here = []
    monkeypatch.setattr(workers, "record_of", lambda root, path: read_here.append(path) or record_of(root, path))
    assert [record.path for record in workers.records_of(write(tmp_path, MANY), list(MANY))] == list(MANY)
    assert "m0.py" not in read_here


@pytest.mark.parametrize("interpreter", ["false", "no-such-python"])
def test_workers_that_die_or_cannot_start_lose_no_file(tmp_path, monkeypatch, interpreter):
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    monkeypatch.setattr(sys, "executable", interpreter)
    assert [record.path for record in workers.records_of(write(tmp_path, MANY), list(MANY))] == list(MANY)


def test_only_real_text_is_searched(indexed):
    cell = {"cell_type": "code", "source": ["def needle(): pass"], "metadata": {}, "outputs": []}
    index = indexed(
        {
            "broken.py": "def ( needle\n",
            "wide.txt": "needle\r\n".encode("utf-16"),
            "book.ipynb": json.dumps({"cells": [cell], "nbformat": 4}),
            "image.bin": b"needle\0\1\2\xff" * 9,
            "model.dat": "version https://git-lfs.github.com/spec/v1\noid needle\n",
            "api_pb2.py": "# Generated by the compiler.  DO NOT EDIT!\nneedle = 1\n",
            "bundle.js": "needle();" * 1_000,
            "package-lock.json": '{"needle": 1}',
            "huge.csv": "needle\n" * 200_000,
            ".env": "needle=1\n",
        }
    )
    assert index.mentions("needle") == ["book.ipynb", "broken.py", "wide.txt"]
    assert [path for path, _ in index.definers("needle")] == ["book.ipynb"]


def test_no_literal_reaches_the_database(indexed, tmp_path):
    key = "q7Zr2Lm9Xw4Tb8Kp1Vn6"
    index = indexed({"db.py": f'KEY = "{key}"\ndef connect(password="opensesame"): pass\n'})
    assert index.definers("connect")[0][1].signature == 'def connect(password="opensesame")'
    assert (index.search("file", key), index.mentions(key)) == ([], ["db.py"])
    index.close()
    with closing(sqlite3.connect(tmp_path / "state/index.db")) as connection:
        assert connection.execute("SELECT name FROM definitions").fetchall() == [("KEY",), ("connect",)]
    stored = b"".join(file.read_bytes() for file in (tmp_path / "state").iterdir()).lower()
    assert b"opensesame" not in stored
    assert key.lower().encode() not in stored


@given(st.text("aB_9 .\né—中", max_size=40), st.sampled_from([1, 70]))
def test_the_quick_bag_holds_the_terms_that_a_query_would_ask_for(piece, times):
    text = f"{piece} " * times
    expected = [term for word in terms.words_of(text) for term in terms.terms_of(word)]
    assert sorted(terms.bag_of(text).split()) == sorted(expected)


@pytest.mark.parametrize(
    "data",
    [b"a\r\nb", b"\xef\xbb\xbfa", b"#!x\n# coding: latin-1\n\xc3\xa9", b"caf\xe9", "# coding: utf-8\né".encode()],
)
def test_a_file_is_indexed_as_residents_see_it(tmp_path, data):
    assert read_text(write(tmp_path, {"a.py": data}), "a.py") == Document.open("a.py", data).text


def test_a_long_index_that_is_interrupted_keeps_what_it_has_done(indexed, monkeypatch):
    def interrupt(event):
        if event.done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(store, "_COMMIT_EVERY", 2)
    with pytest.raises(KeyboardInterrupt):
        indexed(FILES, interrupt)
    events = []
    assert indexed({}, events.append).mentions("apple") == ["a.py", "c.md"]
    assert events == [Working("Indexing", 1, 1)]
