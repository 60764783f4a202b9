"""A real process is stopped before each of its steps in turn."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from residents.domain.errors import ConflictError, SetupError
from residents.workspace.journal import Journal
from tests.support.projects import draft_of, write

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]

BEFORE = {"a.py": "1\n2\n3\n", "old/b.py": "b\n", "swap": "file\n", "z.py": "1\n2\n3\n"}
CHANGE = {"a.py": "ours\n2\n3\n", "old/b.py": None, "swap": None, "swap/c.py": "c\n", "z.py": "ours\n2\n3\n"}
STEPS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.chown"}


class Scene:
    def __init__(self, top):
        shutil.rmtree(top, ignore_errors=True)
        self.root = write(top / "root", BEFORE)
        self.journal = Journal(self.root, top / "journal")
        self.draft = draft_of(self.root, CHANGE)

    def apply(self):
        self.journal.apply(self.draft, "run")

    def lend(self):
        with self.journal.lend(self.draft):
            pass

    def edit(self, path):
        with (self.root / path).open("a") as file:
            file.write("mine\n")


def in_child(action, before_step):
    """Run `action` in a process of its own, and give its exit status."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    status = 1
    try:
        steps = itertools.count()
        sys.addaudithook(lambda event, arguments: event in STEPS and before_step(next(steps), event, arguments))
        action()
        status = 0
    except KeyboardInterrupt:
        status = 130
    finally:
        os._exit(status)


def stopped_at(step, action, how=signal.SIGKILL):
    """False once the action has fewer steps."""
    status = in_child(action, lambda number, *_: number == step and signal.raise_signal(how))
    assert status in (0, -signal.SIGKILL, 130)
    return status != 0


def killed_before_writing(name, action):
    def kill(_, event, arguments):
        if event == "os.rename" and str(arguments[1]).endswith(name):
            signal.raise_signal(signal.SIGKILL)

    assert in_child(action, kill) == -signal.SIGKILL


@pytest.fixture
def states(tmp_path, state_of):
    def before_and_after(edited=()):
        found = []
        for applied in (False, True):
            scene = Scene(tmp_path / "model")
            if applied:
                scene.apply()
            for path in edited:
                scene.edit(path)
            found.append(state_of(scene.root))
        return found

    return before_and_after


@pytest.mark.parametrize("edited", [("a.py",), ("a.py", "z.py")])
@pytest.mark.parametrize("action", ["apply", "undo", "lend"])
def test_after_a_kill_the_tree_is_wholly_before_or_after_with_hand_edits_kept(
    tmp_path, state_of, states, action, edited
):
    whole, seen = states(edited), set()
    for step in itertools.count():
        scene = Scene(tmp_path / "scene")
        if action == "undo":
            scene.apply()
        if not stopped_at(step, scene.journal.undo if action == "undo" else getattr(scene, action)):
            break
        for path in edited:
            scene.edit(path)
        scene.journal.recover()
        assert state_of(scene.root) in whole, step
        is_applied = state_of(scene.root) == whole[1]
        assert scene.journal.applied("run") == (scene.draft.paths if is_applied else []), step
        assert scene.journal.recover() == []
        seen.add(is_applied)
    assert seen == ({False} if action == "lend" else {False, True})


@pytest.mark.parametrize(("edited", "outcome"), [((), 1), (("a.py", "z.py"), 0)])
def test_recovery_itself_may_be_killed(tmp_path, state_of, states, edited, outcome):
    expected = states(edited)[outcome]
    for step in itertools.count():
        scene = Scene(tmp_path / "scene")
        killed_before_writing("z.py", scene.apply)
        for path in edited:
            scene.edit(path)
        was_stopped = stopped_at(step, scene.journal.recover)
        scene.journal.recover()
        assert state_of(scene.root) == expected, step
        if not was_stopped:
            break
    assert step > 2


def test_recovery_says_what_it_did_and_respects_a_file_put_back_by_hand(tmp_path, state_of, states):
    scene = Scene(tmp_path / "scene")
    killed_before_writing("z.py", scene.apply)
    assert scene.journal.recover() == [f"Finished the interrupted apply of run run: {', '.join(CHANGE)}."]
    scene = Scene(tmp_path / "scene")
    killed_before_writing("z.py", scene.apply)
    write(scene.root, {"a.py": BEFORE["a.py"]})
    assert scene.journal.recover() == [f"Took back the interrupted apply of run run: {', '.join(CHANGE)}."]
    assert state_of(scene.root) == states()[0]


def test_the_next_writer_recovers_first(tmp_path, state_of, states):
    scene = Scene(tmp_path / "scene")
    killed_before_writing("z.py", scene.lend)
    scene.apply()
    assert state_of(scene.root) == states()[1]


@pytest.mark.parametrize("action", ["apply", "lend"])
def test_ctrl_c_leaves_the_tree_whole_without_any_recovery(tmp_path, state_of, states, action, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    whole = states()[: 2 if action == "apply" else 1]
    for step in itertools.count():
        scene = Scene(tmp_path / "scene")
        if not stopped_at(step, getattr(scene, action), signal.SIGINT):
            break
        assert state_of(scene.root) in whole, step
    assert step > 20


def test_a_hand_edit_in_the_middle_of_a_transaction_takes_it_back(tmp_path, state_of, states):
    scene = Scene(tmp_path / "scene")

    def edit_once(_, event, arguments):
        if event == "os.rename" and str(arguments[1]).endswith("c.py"):
            scene.edit("z.py")

    def apply():
        with pytest.raises(ConflictError, match=r"z\.py was edited"):
            scene.apply()

    assert in_child(apply, edit_once) == 0
    assert state_of(scene.root) == states(["z.py"])[0]


@pytest.mark.parametrize("data", [b"x" * 100_000, os.urandom(100_000)], ids=["in the tree", "in the journal"])
def test_a_write_that_does_not_fit_changes_nothing(tmp_path, state_of, data):
    scene = Scene(tmp_path / "scene")
    scene.draft = draft_of(scene.root, CHANGE | {"z.py": data})
    before = state_of(scene.root)

    def apply_under_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        with pytest.raises(SetupError, match="Free some space"):
            scene.apply()

    assert in_child(apply_under_limit, lambda *_: None) == 0
    assert (state_of(scene.root), scene.journal.recover()) == (before, [])


FILL_THE_DISK = """
import os, pathlib, sys
from residents.domain.errors import SetupError
from residents.workspace.journal import Journal
from tests.support.projects import contents, draft_of, write

disk = pathlib.Path(sys.argv[1])
root = write(disk / "root", {"a.py": "a", "b.py": "b"})
before, journal = contents(root), Journal(root, disk / "journal")
draft = draft_of(root, {"a.py": "A" * 9000, "b.py": None, "new/c.py": "C" * 9000})
space = os.statvfs(disk)
for free in range(space.f_bavail):
    (disk / "filler").write_bytes(bytes((space.f_bavail - free) * space.f_frsize))
    try:
        journal.apply(draft, "run")
        break
    except SetupError as error:
        assert contents(root) == before and journal.recover() == []
        print(error.cause)
print(sorted(contents(root)))
"""


def test_a_really_full_disk_fails_cleanly_until_there_is_room(tmp_path, pytestconfig):
    mounted = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=1m none "$0" && exec "$@"', tmp_path]
    can_mount = False
    with suppress(FileNotFoundError):
        can_mount = subprocess.run([*mounted, "true"], capture_output=True).returncode == 0
    if not can_mount:
        pytest.skip("needs unshare and user namespaces")
    command = [*mounted, sys.executable, "-c", FILL_THE_DISK, tmp_path]
    *failures, last = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).splitlines()
    assert last == "['a.py', 'new/c.py']"
    assert len(failures) > 2
    assert all("No space left on device" in failure for failure in failures)


def test_an_undo_that_is_killed_and_typed_again_takes_back_one_run(tmp_path):
    scene = Scene(tmp_path / "top")
    scene.journal.apply(draft_of(scene.root, {"first.py": "kept\n"}), "first")
    scene.apply()

    def kill_at_last_file(_step, event, arguments):
        if event == "os.rename" and str(arguments[1]).endswith("z.py"):
            os.kill(os.getpid(), signal.SIGKILL)

    assert in_child(scene.journal.undo, kill_at_last_file) == -signal.SIGKILL
    scene.journal.recover()

    assert (scene.journal.undo().run, scene.journal.runs()) == ("run", {"first"})
