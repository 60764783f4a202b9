import json
import os
import py_compile
import shutil
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from residents.domain.errors import ConflictError, SetupError
from residents.workspace import journal as journal_module
from residents.workspace.draft import Change, Draft, File
from residents.workspace.journal import Journal
from tests.support.projects import contents, draft_of, write

LINES = "1\n2\n3\n4\n5\n"


@pytest.fixture
def root(tmp_path):
    return write(tmp_path / "root", {"a.py": LINES, "b.py": "b\n", "pkg/sub/c.py": "c\n"})


@pytest.fixture
def journal(root, tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "_LOCK_WAIT_SECONDS", 0)
    return Journal(root, tmp_path / "journal")


def test_undo_goes_back_through_several_runs_and_can_be_undone(root, journal):
    journal.apply(draft_of(root, {"a.py": "first", "new.py": ""}), "one")
    journal.apply(draft_of(root, {"a.py": "second"}), "two")
    journal.apply(Draft(), "nothing")
    assert [journal.undo().run, journal.applied("two"), journal.applied("one")] == ["two", [], ["a.py", "new.py"]]
    assert (journal.undo().paths, (root / "a.py").read_text()) == (["a.py", "new.py"], LINES)
    with pytest.raises(ConflictError, match="nothing to undo"):
        journal.undo()
    assert [journal.redo().run, journal.redo().run, (root / "a.py").read_text()] == ["one", "two", "second"]
    with pytest.raises(ConflictError, match="nothing to redo"):
        journal.redo()


@pytest.mark.parametrize("by_hand", ["a.py", "b.py", "new/d.py", "new", "new/d.py/e"])
def test_a_hand_edit_during_the_run_stops_the_whole_apply(root, journal, state_of, by_hand):
    draft = draft_of(root, {"a.py": "ours", "b.py": None, "new/d.py": "ours", "pkg/sub/c.py": "ours"})
    before = state_of(write(root, {by_hand: "mine"}))
    with pytest.raises(ConflictError, match=f"Nothing was written: {by_hand[:3]}"):
        journal.apply(draft, "run")
    assert state_of(root) == before


def test_undo_keeps_a_file_made_by_hand_and_refuses_to_lose_an_edit(root, journal, state_of):
    journal.apply(draft_of(root, {"a.py": "ours", "new/d.py": "ours"}), "run")
    edited = state_of(write(root, {"new/mine.py": "mine", "new/d.py": "edited"}))
    with pytest.raises(ConflictError, match=r"new/d\.py"):
        journal.undo()
    assert state_of(root) == edited
    write(root, {"new/d.py": "ours"})
    journal.undo()
    assert sorted(contents(root)) == ["a.py", "b.py", "new/mine.py", "pkg/sub/c.py"]


def test_a_file_put_back_by_hand_does_not_block_undo(root, journal):
    journal.apply(draft_of(root, {"a.py": "ours", "b.py": "ours"}), "run")
    write(root, {"a.py": LINES})
    assert journal.applied("run") == ["b.py"]
    journal.undo()
    assert (root / "b.py").read_text() == "b\n"


@pytest.mark.parametrize("mode", [0o755, 0o444, 0o600])
def test_a_mode_set_by_hand_survives(root, journal, mode):
    draft = draft_of(root, {"a.py": "ours", "b.py": None})
    (root / "a.py").chmod(mode), (root / "b.py").chmod(mode)
    journal.apply(draft, "run")
    assert contents(root)["a.py"] == (b"ours", 0o100000 | mode)
    journal.undo()
    assert contents(root)["a.py"][1] == contents(root)["b.py"][1] == 0o100000 | mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_owners_are_kept_and_new_files_belong_to_the_folders_owner(root, journal):
    os.chown(root / "a.py", 1001, 1002), os.chown(root, 1003, 1004)
    journal.apply(draft_of(root, {"a.py": "ours", "new/d.py": ""}), "run")
    owners = [((root / path).stat().st_uid, (root / path).stat().st_gid) for path in ["a.py", "new", "new/d.py"]]
    assert owners == [(1001, 1002), (1003, 1004), (1003, 1004)]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_folder_that_cannot_be_written_stops_the_whole_apply(root, journal, state_of):
    (root / "pkg/sub").chmod(0o555)
    before = state_of(root)
    with pytest.raises(SetupError, match="Permission denied"):
        journal.apply(draft_of(root, {"a.py": "ours", "pkg/sub/c.py": None}), "run")
    assert state_of(root) == before


@pytest.mark.parametrize("linked", ["pkg", "pkg/sub/c.py"])
def test_nothing_is_written_through_a_link_that_appeared(root, journal, tmp_path, linked):
    draft = draft_of(root, {"pkg/sub/c.py": "ours"})
    (root / linked).symlink_to((root / linked).rename(tmp_path / "elsewhere"))
    with pytest.raises(ConflictError):
        journal.apply(draft, "run")
    assert ((root / "pkg/sub/c.py").read_text(), (root / linked).is_symlink()) == ("c\n", True)


@pytest.mark.parametrize("path", ["../out.py", "{}/out.py", ".git/hooks/pre-commit", "./x"])
def test_a_path_outside_the_project_is_refused(journal, tmp_path, path):
    with pytest.raises(ConflictError, match="not a path inside"):
        journal.apply(Draft({path.format(tmp_path): Change(None, File(b""))}), "run")


def test_emptied_folders_go_and_come_back_and_older_ones_stay(root, journal, state_of):
    (root / "empty").mkdir(), (root / "pkg").chmod(0o700)
    before = state_of(root)
    py_compile.compile(root / "pkg/sub/c.py", root / "pkg/sub/__pycache__/c.cpython-311.pyc")
    journal.apply(draft_of(root, {"pkg/sub/c.py": None, "empty/new/d.py": ""}), "run")
    assert sorted(state_of(root)) == ["a.py", "b.py", "empty", "empty/new", "empty/new/d.py"]
    journal.undo()
    assert state_of(root) == before


def test_written_files_are_new_to_build_tools_and_to_python(root, journal):
    write(root, dict.fromkeys(["__pycache__/a.cpython-311.pyc", "__pycache__/ab.cpython-311.pyc"], ""))
    os.utime(root / "a.py", (0, 0))
    start = time.time()
    journal.apply(draft_of(root, {"a.py": "ours"}), "run")
    assert (root / "a.py").stat().st_mtime > start - 2
    assert [path.name for path in (root / "__pycache__").iterdir()] == ["ab.cpython-311.pyc"]


def test_history_and_its_objects_are_bounded(root, journal, tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_HISTORY", 3)
    os.truncate(write(root, {"huge.csv": ""}) / "huge.csv", 200_000_000_000)
    for number in range(10):
        journal.apply(draft_of(root, {"a.py": str(number)}), str(number))
    assert len(list((tmp_path / "journal/objects").iterdir())) == 4
    assert [journal.undo().run for _ in range(3)] == ["9", "8", "7"]


@pytest.mark.parametrize(
    ("record", "reason"), [(json.dumps({"format": 2}), "format 2"), ("{", "damaged"), ("[]", "damaged")]
)
def test_a_newer_or_damaged_journal_is_refused(root, journal, tmp_path, record, reason):
    write(tmp_path, {"journal/history.json": record})
    with pytest.raises(SetupError, match=reason):
        journal.apply(draft_of(root, {"a.py": "ours"}), "run")
    assert (root / "a.py").read_text() == LINES


def test_a_loan_is_taken_back_whatever_happens_and_leaves_no_history(root, journal, state_of):
    before = state_of(root)
    draft = draft_of(root, {"a.py": "ours", "pkg/sub/c.py": None, "new/d.py": "d"})
    with pytest.raises(FileNotFoundError), journal.lend(draft):
        assert sorted(state_of(root)) == ["a.py", "b.py", "new", "new/d.py"]
        write(root, {"new/__pycache__/d.cpython-311.pyc": ""})
        (root / "pkg/sub/c.py").read_text()
    assert state_of(root) == before
    with pytest.raises(ConflictError, match="nothing to undo"):
        journal.undo()


def test_a_live_loan_is_neither_recovered_nor_written_over(root, journal, tmp_path):
    other = Journal(root, tmp_path / "journal")
    with journal.lend(draft_of(root, {"a.py": "lent"})):
        assert other.recover() == []
        with pytest.raises(ConflictError, match="Another Residents process"):
            other.apply(draft_of(root, {"b.py": "theirs"}), "run")
        assert (root / "a.py").read_text() == "lent"


def test_a_hand_edit_during_a_loan_stays_without_our_change(root, journal):
    with journal.lend(draft_of(root, {"a.py": LINES.replace("1", "ours")})):
        write(root, {"a.py": "ours\n2\n3\n4\nmine\n"})
        (root / "a.py").chmod(0o755)
    assert contents(root)["a.py"] == (b"1\n2\n3\n4\nmine\n", 0o100755)


@pytest.mark.parametrize("lent", ["ours\n2\n3\n4\n5\n", None])
def test_a_hand_edit_that_overlaps_is_left_and_the_original_saved(root, journal, lent):
    with pytest.raises(ConflictError) as caught, journal.lend(draft_of(root, {"a.py": lent, "b.py": "ours"})):
        write(root, {"a.py": "ours and mine\n"})
    assert ((root / "a.py").read_text(), (root / "b.py").read_text()) == ("ours and mine\n", "b\n")
    assert Path(caught.value.cause.partition("saved as ")[2].removesuffix(".")).read_text() == LINES
    assert journal.recover() == []


def test_a_lent_new_file_that_was_edited_by_hand_stays(root, journal):
    with pytest.raises(ConflictError, match="did not exist before"), journal.lend(draft_of(root, {"new/d.py": "d"})):
        write(root, {"new/d.py": "mine"})
    assert (root / "new/d.py").read_text() == "mine"


def without_clashes(files):
    return {path: file for path, file in files.items() if not any(other.startswith(f"{path}/") for other in files)}


PATHS = st.sampled_from(["a", "a/b", "a/b/c", "a/d", "e.py", "ü/f g"])
FILES = st.builds(File, st.sampled_from([b"", b"1", b"\xff\r\n\0"]), st.sampled_from([0o644, 0o755, 0o444]))


@settings(max_examples=40)
@given(st.lists(st.dictionaries(PATHS, FILES).map(without_clashes), min_size=1, max_size=4))
def test_any_series_of_changes_can_be_lent_applied_undone_and_redone(tmp_path_factory, state_of, versions):
    top = tmp_path_factory.mktemp("series")
    root = write(top / "root", {})
    journal, states = Journal(root, top / "journal"), [{}]
    for old, new in zip([{}, *versions], versions, strict=False):
        draft = Draft({p: Change(old.get(p), new.get(p)) for p in old | new if old.get(p) != new.get(p)})
        with journal.lend(draft):
            lent = state_of(root)
        assert state_of(root) == states[-1]
        journal.apply(draft, "run")
        assert contents(root) == {path: (file.data, 0o100000 | file.mode) for path, file in new.items()}
        assert state_of(root) == lent
        states += [lent] * bool(draft)
    for step, expected in [(journal.undo, states[-2::-1]), (journal.redo, states[1:])]:
        for state in expected:
            step()
            assert state_of(root) == state
    shutil.rmtree(top)
