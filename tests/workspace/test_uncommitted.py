"""What counts as the change that is in a tree."""

import subprocess

import pytest

from residents.domain.errors import SetupError
from residents.index.index import Index
from residents.workspace.checkpoints import Checkpoints
from residents.workspace.disk import MAX_FILE_BYTES
from residents.workspace.tree import Tree
from residents.workspace.uncommitted import change_since
from tests.support.projects import git, repository, write

LONG = "".join(f"def f{number}():\n    return {number}\n" for number in range(9))


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "repo", {"a.py": "a = 1\n", "lib/b.py": LONG, ".gitignore": "out\n"})


def change_in(root, base="HEAD"):
    tree = Tree(root)
    return change_since(tree, Checkpoints(tree, root.parent / "checkpoints"), base)


def commit(root, files):
    write(root, files)
    git(root, "add", "-A")
    git(root, "commit", "-qm", "More")


def test_staged_unstaged_and_untracked_files_count_and_an_edited_move_is_followed(root):
    git(root, "mv", "lib/b.py", "lib/c.py")
    write(root, {"lib/c.py": f"{LONG}x = 1\n", "a.py": "a = 2\n", "new.bin": b"\0\1", "out": "ignored"})
    draft = change_in(root).draft
    assert (draft.paths, draft.moves) == (["a.py", "lib/b.py", "lib/c.py", "new.bin"], {"lib/b.py": "lib/c.py"})
    assert change_in(root / "lib").draft.moves == {"b.py": "c.py"}


def test_a_rewound_tree_and_its_index_are_as_before_the_change(root, tmp_path):
    (root / "lib/b.py").unlink()
    write(root, {"a.py": "renamed = 1\n", "new.py": "fresh = 1\n"})
    tree = Tree(root)
    tree.rewind(change_in(root).draft)
    for state, names in [(tree, ["a", "f0"]), (Tree(root), ["renamed", "fresh"]), (tree, ["a", "f0"])]:
        index = Index(state, tmp_path / "index.sqlite", print)
        assert [name for name in ("a", "f0", "renamed", "fresh") if index.definers(name)] == names
        index.close()


def test_a_branch_is_compared_with_where_it_left_its_base_also_in_a_worktree_and_a_merge(root, tmp_path):
    git(root, "branch", "-m", "trunk")
    git(root, "worktree", "add", "-qb", "feature", linked := tmp_path / "linked")
    commit(root, {"theirs.py": "", "a.py": "a = 3\n"})
    commit(linked, {"ours.py": "", "a.py": "a = 2\n"})
    assert change_in(linked, "trunk").draft.paths == ["a.py", "ours.py"]

    with pytest.raises(subprocess.CalledProcessError):
        git(linked, "merge", "trunk")
    with pytest.raises(SetupError, match=r"conflicts in a\.py"):
        change_in(linked)
    write(linked, {"a.py": "a = 3\n"})
    assert change_in(linked, "trunk").draft.paths == ["ours.py"]


def test_a_base_that_cannot_be_had_names_its_remedy(root, tmp_path):
    with pytest.raises(SetupError, match=r"'--all' is neither a commit .*git fetch origin"):
        change_in(root, "--all")
    git(root, "branch", "old")
    commit(root, {"a.py": "a = 2\n"})
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", root.as_uri(), "shallow")
    for base in ("origin/old", "HEAD~1"):
        with pytest.raises(SetupError, match="--unshallow"):
            change_in(tmp_path / "shallow", base)


def test_with_no_commit_all_is_new_and_with_no_git_a_checkpoint_serves(tmp_path):
    root = write(tmp_path / "plain", {"a.py": "a = 1\n"})
    with pytest.raises(SetupError, match="checkpoint create"):
        change_in(root)
    Checkpoints(Tree(root), tmp_path / "checkpoints").create("start")
    write(root, {"b.py": ""})
    assert change_in(root, "start").draft.paths == ["b.py"]
    git(root, "init", "-q")
    assert change_in(root).draft.paths == ["a.py", "b.py"]


def test_what_a_checkout_does_to_files_is_no_change_and_a_hidden_edit_is_one(root, tmp_path):
    git(tmp_path, "clone", "-q", "--config", "core.autocrlf=true", root, clone := tmp_path / "clone")
    assert b"\r\n" in (clone / "a.py").read_bytes()
    git(clone, "sparse-checkout", "set", "elsewhere")
    assert not change_in(clone).draft

    git(clone, "update-index", "--assume-unchanged", "a.py")
    assert not change_in(clone).draft
    write(clone, {"a.py": b"a = 1\r\nb = 2\r\n"})
    assert change_in(clone).draft.changes["a.py"].before.data == b"a = 1\r\n"


def test_what_no_draft_can_hold_is_named(root, tmp_path):
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", repository(tmp_path / "sub", {"s.py": ""}))
    (root / "old-link").symlink_to("a.py")
    commit(root, {})
    assert change_in(root).unseen == ()

    write(root, {"sub/s.py": "s = 1\n", ".env": "KEY=1\n", "huge.csv": b"0" * (MAX_FILE_BYTES + 1)})
    (root / "link").symlink_to("a.py")
    change = change_in(root)
    assert (change.draft.paths, change.unseen) == ([], (".env", "huge.csv", "link", "sub"))
