"""`auto` takes the best kind that really works, and says what is missing."""

import os
import shutil
import subprocess
import sys

import pytest

from residents.domain.errors import SetupError
from residents.sandbox import kinds
from tests.support.projects import repository, write

CHOOSE = """
import asyncio, sys
from pathlib import Path
from residents.sandbox.sandbox import open_sandbox
from residents.workspace.draft import Draft
from residents.workspace.journal import Journal
from residents.workspace.tree import Tree

async def main(root, state):
    sandbox = await open_sandbox(Tree(root), Journal(root, state / "j"), state, state / "scratch", notify=print)
    completed = await sandbox.run("cat data/file", Draft(), timeout=60)
    print(sandbox.name, completed.output.strip(), len(sandbox.gaps), *sandbox.passed_over.values())

asyncio.run(main(*map(Path, sys.argv[1:])))
"""


def replace_bubblewrap(bench, monkeypatch, script):
    wrapper = write(bench.folder / "wrappers", {"bwrap": f"#!/bin/sh\n{script}\n"}) / "bwrap"
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    return wrapper


async def choose_after(bench, preparation):
    """In namespaces of the test's own, where it may mount."""
    await bench.need("namespaces")
    if not shutil.which("unshare"):
        pytest.skip("unshare is not installed")
    repository(bench.root, {"data/file": "plain"})
    bench.state.mkdir()
    script = f'{preparation} && exec "$@"'
    argv = ["unshare", "-Urm", "sh", "-c", script, "sh", sys.executable, "-c", CHOOSE, bench.root, bench.state]
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


async def test_the_best_kind_says_what_is_in_force(bench):
    await bench.need("bubblewrap")
    sandbox = await bench.open({}, "auto")
    assert (sandbox.name, sandbox.gaps, sandbox.passed_over) == ("bubblewrap", (), {})
    assert "overlay" in sandbox.protection and "network is off" in sandbox.protection


async def test_old_bubblewrap_still_gives_an_overlay_and_can_bind_a_copy(bench, monkeypatch):
    await bench.need("namespaces")
    await bench.need("bubblewrap-copy")
    refusal = 'case "$*" in *--overlay-src*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac'
    replace_bubblewrap(bench, monkeypatch, f'{refusal}\nexec {shutil.which("bwrap")} "$@"')

    sandbox = await bench.open({"a": "0"}, "auto")

    assert (sandbox.name, sandbox.gaps) == ("namespaces", ())
    assert sandbox.passed_over == {"bubblewrap": "bwrap: Unknown option --overlay-src"}
    await bench.open(kind="bubblewrap-copy")
    assert await bench.output("cat a", {"a": "1"}) == "1"
    with pytest.raises(SetupError, match=r"Unknown option.*Leave out --sandbox"):
        await bench.open(kind="bubblewrap")


async def test_without_bubblewrap_there_is_still_an_overlay(bench, monkeypatch):
    await bench.need("namespaces")
    bench.root.mkdir()
    monkeypatch.setenv("PATH", str(bench.home))
    sandbox = await bench.open(kind="auto")
    assert (sandbox.name, sandbox.passed_over) == ("namespaces", {"bubblewrap": "bwrap is not on PATH."})


async def test_a_wall_that_breaks_later_is_not_the_commands_exit_1(bench, monkeypatch):
    await bench.need("bubblewrap")
    wrapper = replace_bubblewrap(bench, monkeypatch, f'exec {shutil.which("bwrap")} "$@"')
    await bench.open({})
    wrapper.write_text("#!/bin/sh\necho 'bwrap: No space left on device' >&2; exit 1\n")
    with pytest.raises(SetupError, match="No space left on device"):
        await bench.run("exit 1")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
async def test_files_of_another_owner_are_served_by_a_copy(bench):
    await bench.need("namespaces-copy")
    write(bench.root, {"unpacked/a": "0"})
    for path in (bench.root / "unpacked", bench.root / "unpacked/a"):
        os.chown(path, 1234, 1234)

    sandbox = await bench.open(kind="auto")

    assert sandbox.name.endswith("-copy") and "another owner" in sandbox.passed_over["namespaces"]
    assert await bench.output("echo 1 >> unpacked/a; touch unpacked/new; cat unpacked/a") == "01\n"


async def test_a_nested_mount_is_served_by_a_copy(bench):
    output = await choose_after(bench, f"mount -t tmpfs none {bench.root}/data && echo nested > {bench.root}/data/file")
    assert "-copy nested 0 " in output and "mounted inside the tree" in output


async def test_state_that_cannot_be_an_upper_layer_is_served_by_a_copy(bench):
    output = await choose_after(bench, f"mount -t ramfs none {bench.state}")
    assert "-copy plain 0 " in output and "upper layer" in output


async def test_without_namespaces_the_gaps_are_named(bench):
    await bench.need("landlock")
    limits = " ".join(f"/proc/sys/user/max_{kind}_namespaces" for kind in ("user", "mnt"))  # of the test's namespace
    name, seen, gaps, *_ = (await choose_after(bench, f"echo 0 | tee {limits} > /dev/null")).split()
    assert (name, seen) == ("landlock", "plain") and int(gaps) >= 4


async def test_state_inside_the_tree_is_hidden_and_not_copied_into_itself(bench):
    await bench.need("namespaces-copy")
    repository(bench.root, {"a": "0"})
    bench.state = write(bench.root / "state", {"log": "marker"})
    sandbox = await bench.open(kind="auto")
    assert sandbox.name.endswith("-copy")
    assert await bench.output("cat a; test ! -e state/log") == "0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "docker"}, "no sandbox called 'docker'.*auto, bubblewrap"),
        ({"memory_mb": 0}, "--max-memory"),
        ({"read": "missing"}, "--allow-read cannot grant"),
        ({"write": "missing"}, "--allow-write cannot grant"),
    ],
)
async def test_a_bad_setting_is_named(bench, options, message):
    options = {name: (bench.folder / value,) if value == "missing" else value for name, value in options.items()}
    with pytest.raises(SetupError, match=message):
        await bench.open({}, **options)


async def test_a_state_folder_that_cannot_be_made_is_named(bench):
    bench.state.write_text("a file")
    with pytest.raises(SetupError, match="RESIDENTS_HOME"):
        await bench.open({})


@pytest.mark.skipif(sys.platform != "linux", reason="about Linux")
@pytest.mark.parametrize(("switch", "remedy"), [("1\n", "bwrap-userns-restrict"), ("0\n", "allow user namespaces")])
def test_a_weaker_sandbox_comes_with_the_reason_and_the_remedy(tmp_path, monkeypatch, switch, remedy):
    monkeypatch.setattr(kinds, "APPARMOR_SWITCH", write(tmp_path, {"switch": switch}) / "switch")
    said = kinds.why_no_better("landlock", {"namespaces-copy": "uid_map: Permission denied"})
    assert "Permission denied" in said and remedy in said
