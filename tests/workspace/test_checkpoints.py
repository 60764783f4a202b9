import json
import shutil

import pytest

from residents.app.history.restore import restore, undo
from residents.app.project import Project
from residents.domain.errors import SetupError
from tests.support.projects import contents, git, repository, write

FILES = {"a.py": "a = 1\n", "pkg/b.py": "b = 1\n", "sp ace é.txt": "c\n", ".gitignore": "build/\n.env\n*.log\n"}


def go_back(root, checkpoint):
    return restore(Project(root), checkpoint)


@pytest.mark.parametrize("kind", ["committed", "no commit", "no git", "sub-folder"])
def test_every_kind_of_change_is_taken_back_and_that_can_be_undone(tmp_path, kind):
    root = write(tmp_path / "top" / "project", FILES)
    if kind == "no commit":
        git(root, "init", "-q")
    elif kind != "no git":
        repository(root.parent if kind == "sub-folder" else root, {})
    write(root, {"a.py": "a = 2\n", "notes/mine.txt": "untracked\n", "data.bin": b"\0\1", ".env": "KEY=1\n"})
    before, checkpoint = contents(root), Project(root).checkpoints.create()
    (root / "notes/mine.txt").rename(root / "moved.txt")
    shutil.rmtree(root / "pkg")
    (root / "data.bin").unlink()
    (root / "sp ace é.txt").chmod(0o755)
    write(root, {"a.py": "a = 3\n", "pkg": "a file now\n", "new/deep/c.py": "c = 1\n", ".env": "KEY=2\n"})
    after = contents(root)
    go_back(root, checkpoint)
    assert contents(root) == before
    assert not (root / "new").exists()
    undo(Project(root))
    assert contents(root) == after


def test_only_what_differs_from_the_commit_is_stored(tmp_path):
    root = repository(tmp_path, FILES)
    project = Project(root)
    assert project.checkpoints.create().files == {}
    write(root, {"a.py": "a = 2\n", "build/out": "x", "pkg/__pycache__/b.pyc": "x", "env/pyvenv.cfg": "", "env/x": ""})
    assert list(project.checkpoints.create().files) == ["a.py"]
    assert len(list((project.folder / "journal/checkpoints/objects").iterdir())) == 1


def test_commits_made_since_do_not_hide_a_change(tmp_path):
    root = repository(tmp_path, FILES)
    before, checkpoint = contents(root), Project(root).checkpoints.create()
    repository(root, {"a.py": "a = 2\n", "new.py": "n = 1\n"})
    go_back(root, checkpoint)
    assert contents(root) == before
    assert len(git(root, "log", "--oneline").splitlines()) == 2


def test_what_was_ignored_is_never_removed_even_once_it_is_not(tmp_path):
    root = write(repository(tmp_path, FILES), {"build/out": "dear", "run.log": "dear"})
    before, checkpoint = contents(root), Project(root).checkpoints.create()
    (root / ".gitignore").unlink()
    go_back(root, checkpoint)
    assert contents(root) == before


@pytest.mark.parametrize("hidden_by", ["attributes", "autocrlf", "assume-unchanged"])
def test_bytes_that_git_status_passes_over_come_back_exactly(tmp_path, hidden_by):
    root = repository(tmp_path, {".gitattributes": "*.txt text\n" * (hidden_by == "attributes")})
    git(root, "config", "core.autocrlf", "input" if hidden_by == "autocrlf" else "false")
    repository(root, {"a.txt": b"one\r\ntwo\n"})
    if hidden_by == "assume-unchanged":
        git(root, "update-index", "--assume-unchanged", "a.txt")
        write(root, {"a.txt": "mine\n"})
    assert not git(root, "status", "--porcelain")
    before, checkpoint = contents(root), Project(root).checkpoints.create()
    (root / "a.txt").unlink()
    go_back(root, checkpoint)
    assert contents(root) == before


def test_a_link_makes_way_for_files_and_is_never_written_through(tmp_path):
    root = repository(tmp_path / "project", FILES)
    outside = write(tmp_path / "outside", {"b.py": "theirs\n"})
    checkpoint = Project(root).checkpoints.create()
    shutil.rmtree(root / "pkg")
    (root / "pkg").symlink_to(outside)
    (root / "new").symlink_to("a.py")
    assert go_back(root, checkpoint)[-1].endswith("covers them: new.")
    assert (root / "pkg/b.py").read_text() == "b = 1\n"
    assert (outside / "b.py").read_text() == "theirs\n"


def test_a_lost_commit_and_a_newer_format_are_refused_by_name(tmp_path):
    root = repository(tmp_path, FILES)
    project = Project(root)
    checkpoint = project.checkpoints.create("mine")
    shutil.rmtree(root / ".git")
    with pytest.raises(SetupError, match="no longer a repository"):
        go_back(root, checkpoint)
    repository(root, {"other": ""})
    with pytest.raises(SetupError, match="git no longer has"):
        go_back(root, checkpoint)
    file = project.folder / "journal/checkpoints" / f"{checkpoint.id}.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    with pytest.raises(SetupError, match="format 2; this version reads 1"):
        project.checkpoints.find("mine")


def test_removing_one_keeps_what_the_others_need(tmp_path):
    root = write(tmp_path, {"a": "shared", "b": "first"})
    checkpoints = Project(root).checkpoints
    first = checkpoints.create()
    before, second = contents(write(root, {"b": "second"})), checkpoints.create()
    checkpoints.remove([first])
    go_back(write(root, {"a": "lost", "b": "lost"}), second)
    assert contents(root) == before
    assert checkpoints.all() == [second]
