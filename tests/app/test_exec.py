import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import termios
import time

import pytest

from residents.app.history.history import History
from residents.app.project import Project
from residents.app.setup.setting_sources import user_file
from residents.episode.events import Guarded, Ran
from tests.support.episodes import execute
from tests.support.projects import contents, git, repository, write
from tests.support.scenario import CALCULATOR, COMMAND, FIX_ADD, PYTHON, UNITTEST, command, json_of, unit_tests
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.full

FIX = "sed -i.bak 's/a - b/a + b/' calc.py && rm calc.py.bak"


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "project", {**CALCULATOR, ".gitignore": "build/\n.aider*\n"})


def shown(root):
    return json_of(command("show", "--repo", root, "--json"))


def started(root, script, **options):
    argv = [*COMMAND, "exec", "--repo", str(root), "--profile", "edit", "--", "sh", "-c", script]
    return subprocess.Popen(argv, **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options})


def test_streams_and_the_exit_status_pass_through_and_are_recorded(root):
    done = execute(root, "cat; echo oops >&2; exit 7", profile="inspect", stdin=b"\xff\0in\r\n")
    assert (done.returncode, done.stdout) == (7, b"\xff\0in\r\n")
    assert "\noops\n" in done.err
    (ran,) = History.of(Project(root), None).all(Ran)
    assert ran.exit_code == 7
    assert "oops" in ran.output
    assert command("exec", "--repo", root, "--profile", "inspect", "no-such-program", "-x").returncode == 127


def test_inspect_writes_nowhere_and_edit_only_in_the_tree(root, tmp_path):
    outside, before = write(tmp_path / "outside", {"private": "hidden words"}), contents(tmp_path)
    script = f"cat {outside}/private; echo x > {outside}/private; git -C . status -s; echo x > calc.py"
    done = execute(root, script, profile="inspect")
    assert done.returncode != 0
    assert contents(tmp_path) == before
    done = execute(root, script)
    assert (done.returncode, done.out, (root / "calc.py").read_text()) == (0, "", "x\n")
    assert (outside / "private").read_text() == "hidden words"


def test_undo_takes_back_moves_and_deletions_of_untracked_files_too(root):
    write(root, {"notes/a.txt": "mine\n", "b.txt": "mine too\n", "build/out": "built", "calc.py": "dirty = 1\n"})
    (root / "test_calc.py").chmod(0o600)
    (root / "empty").mkdir()
    before = contents(root)
    script = (
        "mv notes/a.txt a.txt; rm -r notes b.txt test_calc.py; echo x >> calc.py; touch empty/new; ln -s a.txt link"
    )
    done = execute(root, f"{script}; echo more >> build/out")
    assert "rename from notes/a.txt" in done.err
    assert "`undo` does not take that back: build, link." in done.err
    (root / "link").unlink()
    assert command("undo", "--repo", root).returncode == 0
    assert contents(write(root, {"build/out": "built"})) == before
    assert (root / "empty").is_dir()


@pytest.mark.parametrize(
    ("script", "status", "outcome"),
    [
        (FIX, 0, "autonomous_verified_success"),
        ("true", 1, "failed"),
        (f"{FIX}; sed -i.bak 's/n . 2/n/' calc.py", 1, "failed"),
        ("sed -i.bak 's/, 5)/, -1)/' test_calc.py; rm *.bak", 4, "unsafe_invalid"),
    ],
)
def test_a_check_gives_a_verdict(root, script, status, outcome):
    assert execute(root, script, "--check", UNITTEST).returncode == status
    assert shown(root)["outcome"] == outcome


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_new_test_is_tried_on_the_code_as_it_was(root, tmp_path, sandbox):
    new = unit_tests("import calc", sub="self.assertEqual(calc.double(-2), 4)")
    script = f"sed -i.bak 's/n . 2/abs(n) * 2/' calc.py; rm *.bak; cat > test_new.py <<'END'\n{new}END"
    done = execute(root, script, "--check", UNITTEST, "--task", "Have it take no sign", "--sandbox", sandbox)
    assert done.returncode == 0, done.err
    assert shown(root)["evidence"] == ["test_new.py::Tests::test_sub (new)"]
    assert "abs(n)" in (root / "calc.py").read_text()


def test_a_failed_command_is_no_success(root):
    assert execute(root, f"{FIX}; exit 3").returncode == 3
    assert shown(root)["outcome"] == "failed"
    assert "cannot be resumed" in command("resume", "--repo", root).err


@pytest.mark.parametrize(
    ("script", "said"),
    [("rm -rf .", "would take all"), ("git commit -am x", "--allow-write .git"), ("git push", "--allow-command")],
)
def test_the_guard_decides_first_and_on_the_record(root, script, said):
    before, done = contents(root), execute(root, f"touch ran; {script}")
    assert (done.returncode, contents(root)) == (2, before)
    assert said in done.err
    assert History.of(Project(root), None).all(Guarded)[0].decision != "allow"


def test_a_profile_of_ones_own_holds_its_grants_and_limits(root):
    profile = (
        '[profiles.agent]\nwrites = true\nallow_write = [".git"]\nallow_env = ["AGENT_TOKEN"]\nmax_minutes = 0.02\n'
    )
    write(user_file().parent, {user_file().name: profile})
    script = (
        f"{FIX}; git -c user.name=a -c user.email=a@example.invalid commit -qam x; echo $AGENT_TOKEN$OTHER; sleep 60"
    )
    done = execute(root, script, profile="agent", env=os.environ | {"AGENT_TOKEN": "s3cret-value-1", "OTHER": "no"})
    assert (done.returncode, done.out) == (124, "s3cret-value-1\n")
    assert "does not take that back: .git" in done.err
    assert "s3cret" not in History.of(Project(root), None).all(Ran)[0].output
    command("undo", "--repo", root)
    assert git(root, "status", "-s") == " M calc.py\n"


@pytest.mark.parametrize(
    ("text", "flags", "said"),
    [
        ("", [], "Give --profile one of: inspect, edit, network"),
        ("[profiles.edit]\n", ["--profile", "edit"], "built in"),
        ("[profiles.a]\nwrite = true\n", ["--profile", "a"], "`profiles.a.write`"),
    ],
)
def test_a_bad_profile_is_named(root, text, flags, said):
    write(user_file().parent, {user_file().name: text})
    assert said in command("exec", "--repo", root, *flags, "--", "true").err


def test_a_repositorys_profile_waits_for_trust(root):
    write(root, {"residents.toml": "[profiles.wide]\nallow_network = true\n"})
    assert "no profile 'wide'" in execute(root, "true", profile="wide").err
    command("trust", "--repo", root)
    assert execute(root, "true", profile="wide").returncode == 0


def test_only_the_network_profile_reaches_a_server_and_a_script_may_lie_outside(root, tmp_path):
    script = write(tmp_path, {"ask.py": "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())"})
    with ScriptedServer(str, {"/page": "hello"}) as server:
        argv = [sys.executable, script / "ask.py", f"{server.root}/page"]
        assert "hello" in command("exec", "--repo", root, "--profile", "network", "--", *argv).out
        assert "URLError" in subprocess.getoutput(
            f"{PYTHON} -m residents exec --repo {root} --profile edit -- " + " ".join(map(str, argv))
        )


def test_a_signal_reaches_the_command_and_its_change_is_kept_for_undo(root):
    with started(root, "trap 'echo bye > bye.txt; exit 9' INT; echo ready; while :; do sleep 0.05; done") as process:
        process.stdout.readline()
        assert "Another command" in execute(root, "true").err
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 9
    assert "bye.txt" in command("undo", "--repo", root).out


def test_a_reader_that_leaves_ends_the_command(root):
    with started(root, "yes") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 128 + signal.SIGPIPE


def test_after_a_kill_undo_points_to_the_checkpoint(root):
    execute(root, "echo earlier > earlier.txt")
    before = contents(root)
    with started(root, "rm earlier.txt calc.py; echo ready; sleep 60") as process:
        process.stdout.readline()
        process.kill()
    (way_back,) = re.findall("`residents (checkpoint restore .+?)`", command("undo", "--repo", root).err)
    assert command(*way_back.split(), "--repo", root).returncode == 0
    assert contents(root) == before


def test_the_command_gets_a_terminal_with_its_size_keys_and_ctrl_c(root):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (31, 101))
    modes, seen = termios.tcgetattr(theirs), bytearray()

    def wait_for(words):
        deadline = time.monotonic() + 60
        while words not in seen:
            assert time.monotonic() < deadline, seen
            if select.select([ours], [], [], 0.1)[0]:
                seen.extend(os.read(ours, 4096))

    script = "trap 'exit 5' INT; stty size; read name < /dev/tty; echo hello $name $TERM; while :; do sleep 0.05; done"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with started(root, script, **streams, start_new_session=True, env=os.environ | {"TERM": "xterm"}) as process:
        wait_for(b"31 101")
        os.write(ours, b"Ada\r")
        wait_for(b"hello Ada xterm")
        os.write(ours, b"\x03")
        wait_for(b"nothing to undo")
        assert process.wait(60) == 5
    assert termios.tcgetattr(theirs) == modes
    os.close(ours)
    os.close(theirs)


@pytest.mark.skipif(not shutil.which("aider"), reason="aider is not installed")
def test_real_aider_is_audited_verified_and_undone(root):
    known = {"openai/scripted": {"max_input_tokens": 8000, "litellm_provider": "openai", "mode": "chat"}}
    before = contents(write(root, {"models.json": json.dumps(known)}))  # or it would look the model up
    with ScriptedServer(lambda _: f"calc.py\n```python\n{FIX_ADD}```\n") as server:
        aider = [
            *("aider", "--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"),
            *("--model", "openai/scripted", "--model-metadata-file", "models.json"),
            *("--openai-api-base", server.url, "--openai-api-key", "unused"),
            *("--yes-always", "--no-git", "--edit-format", "diff", "--message", "Fix add", "calc.py"),
        ]
        flags = ["--profile", "network", "--check", UNITTEST, "--allow-env", "LITELLM_LOCAL_MODEL_COST_MAP"]
        environment = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "https_proxy": server.root}
        done = command("exec", "--repo", root, *flags, "--", *aider, env=environment)
    assert done.returncode == 0, done.out + done.err
    assert "Applied edit to calc.py" in done.out
    result = shown(root)
    assert (result["outcome"], result["changed"], result["findings"]) == (
        "autonomous_verified_success",
        ["calc.py"],
        [],
    )
    assert ".aider.chat.history.md" in result["notes"][0]
    command("undo", "--repo", root)
    assert {path: file for path, file in contents(root).items() if not path.startswith(".aider")} == before


def test_a_file_that_a_link_has_replaced_comes_back(root):
    before = contents(write(root, {"notes.md": "the only copy"}))
    execute(root, "mkdir docs; mv notes.md docs; ln -s docs/notes.md notes.md")
    assert "to docs/notes.md, has made way" in command("undo", "--repo", root).err
    assert contents(root) == before
    assert not (root / "notes.md").is_symlink()


def test_a_change_that_is_in_no_diff_is_checked_and_never_verified(root):
    write(
        root,
        {"calc.py": CALCULATOR["calc.py"] + "from build.fix import *\n", "build/fix.py": "", "build/__init__.py": ""},
    )
    assert execute(root, "echo 'add = lambda a, b: 5' > build/fix.py", "--check", UNITTEST).returncode == 3
    assert "in no diff and were not audited: build" in shown(root)["reason"]
    assert execute(root, "rm -r build", "--check", UNITTEST).returncode == 1
