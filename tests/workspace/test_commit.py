import os

import pytest

from residents.domain.errors import ConflictError, SetupError
from residents.workspace.commit import check_can_commit, commit
from residents.workspace.journal import Journal
from tests.support.projects import draft_of, git, repository, write


@pytest.fixture(autouse=True)
def identity(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "root", dict.fromkeys(["a.py", "b.py", "c.py", "*.py", "app/d.py"], "old\n"))


@pytest.fixture
def committed(tmp_path):
    def apply_and_commit(root, files):
        draft = draft_of(root, files)
        Journal(root, tmp_path / "journal").apply(draft, "run")
        return commit(root, draft, "--Fix ü; $(it)")

    return apply_and_commit


def last_commit(root):
    return git(root, "show", "--format=%h %s", "--name-status", "--no-renames").split("\n\n")


def hook(root, script):
    write(root, {".git/hooks/pre-commit": f"#!/bin/sh\n{script}\n"})
    (root / ".git/hooks/pre-commit").chmod(0o755)


def test_only_our_paths_are_committed_and_staged_work_stays_staged(root, committed):
    git(write(root, {"b.py": "staged\n", "c.py": "unstaged\n", "mine.py": ""}), "add", "b.py")
    name = committed(root, {"*.py": "new\n", "a.py": None, ":new/e.py": "e\n"})
    assert last_commit(root) == [f"{name} --Fix ü; $(it)", "M\t*.py\nA\t:new/e.py\nD\ta.py\n"]
    assert git(root, "status", "--porcelain") == "M  b.py\n M c.py\n?? mine.py\n"


@pytest.mark.parametrize("edit", ["unstaged", "staged only", "mode", "untracked"])
def test_the_users_own_edit_in_our_file_is_not_committed(root, committed, edit):
    path = "mine.py" if edit == "untracked" else "a.py"
    if edit == "mode":
        (root / path).chmod(0o755)
    else:
        write(root, {path: "mine\n"})
    if edit == "staged only":
        git(root, "add", path)
        write(root, {path: "old\n"})
    with pytest.raises(ConflictError, match=f"edits of yours in {path}"):
        committed(root, {path: "ours\n"})
    assert git(root, "log", "--format=%s") == "Start\n"


def test_line_endings_that_git_converts_are_no_edit(tmp_path, committed):
    root = repository(tmp_path / "crlf", {".gitattributes": "app/*.txt text eol=crlf\n", "app/a.txt": b"a\r\n"})
    committed(root / "app", {"a.txt": b"b\r\n"})
    assert git(root, "cat-file", "-s", "HEAD:app/a.txt") == "2\n"


def test_a_failing_hook_is_quoted_and_leaves_the_index_as_it_was(root, committed):
    git(write(root, {"b.py": "staged\n"}), "add", "b.py")
    hook(root, "echo refused: $(git diff --cached --name-only); exit 1")
    index = (root / ".git/index").read_bytes()
    with pytest.raises(SetupError, match=r"refused: a\.py new\.py\n"):
        committed(root, {"a.py": "new\n", "new.py": ""})
    assert (root / ".git/index").read_bytes() == index
    assert (root / "a.py").read_text() == "new\n"


def test_a_hook_may_format_our_files(root, committed):
    hook(root, "echo formatted > a.py; git add a.py")
    committed(root, {"a.py": "new\n"})
    assert (git(root, "show", "HEAD:a.py"), git(root, "status", "--porcelain")) == ("formatted\n", "")


def test_a_sub_folder_of_a_linked_worktree_commits(root, tmp_path, committed):
    side = tmp_path / "side"
    git(root, "worktree", "add", "-q", str(side))
    committed(side / "app", {"d.py": "new\n"})
    assert (last_commit(side)[1], git(side, "status", "--porcelain")) == ("M\tapp/d.py\n", "")


@pytest.mark.parametrize("staged", [[], ["b.py"]])
def test_the_first_commit_takes_our_files_whole(tmp_path, committed, staged):
    root = write(tmp_path / "fresh", {"a.py": "a\n", "b.py": "b\n"})
    git(root, "init", "-q")
    git(root, "add", "--", *staged)
    committed(root, {"a.py": "new\n", "c.py": "c\n"})
    assert last_commit(root)[1] == "A\ta.py\nA\tc.py\n"
    assert git(root, "status", "--porcelain") == ("A  b.py\n" if staged else "?? b.py\n")


def test_what_would_stop_a_commit_is_known_before_the_run(root, tmp_path, monkeypatch):
    check_can_commit(root)
    with pytest.raises(SetupError, match="git init"):
        check_can_commit(write(tmp_path / "plain", {}))
    with pytest.raises(SetupError, match="merge is under way"):
        check_can_commit(write(root, {".git/MERGE_HEAD": git(root, "rev-parse", "HEAD")}))
    monkeypatch.setenv("GIT_AUTHOR_NAME", "")
    with pytest.raises(SetupError, match=r"user\.name"):
        check_can_commit(root)
