import asyncio

import psutil
import pytest

from residents.sandbox.writes import Writes
from residents.workspace.draft import Draft, File
from tests.support.projects import contents, draft_of

FILES = {".gitignore": "build/\n", "a.txt": "a\n", "b.txt": "b\n", "same.txt": "s\n", "run.sh": "true\n"}
FILES |= {"old/x.txt": "x\n", "again/y.txt": "y\n", "again/z.txt": "z\n", "swap": "file\n"}
WRITES = """
cat drafted.txt >> a.txt; rm b.txt drafted.txt; touch same.txt; chmod 755 run.sh; rm -r old again swap
mkdir again build swap; echo y > again/y.txt; echo o > build/out; echo n > swap/new; mkfifo pipe; ln -s a.txt link
"""
WRITTEN = {
    "a.txt": File(b"a\nd\n"),
    "run.sh": File(b"true\n", 0o755),
    "swap/new": File(b"n\n"),
    **dict.fromkeys(["b.txt", "drafted.txt", "old/x.txt", "again/z.txt", "swap"]),
}


async def test_what_commands_write_is_captured_and_the_tree_stays(walled):
    sandbox = await walled.open(FILES)
    before, writes = contents(walled.root), Writes()
    draft = draft_of(walled.root, {"drafted.txt": "d\n", "kept.txt": "k\n"})
    async with sandbox.terminal(draft, writes) as terminal:
        done = await terminal.run(f"umask 022; set -e; {WRITES} echo A=1 > .env", 60)
        assert (done.exit_code, done.output) == (0, "")
    assert (writes.files, sorted(writes.left_out)) == (WRITTEN, [".env", "link"])
    assert contents(walled.root) == before


async def test_builds_and_background_processes_last_until_the_terminal_closes(walled):
    sandbox = await walled.open(FILES)
    async with sandbox.terminal(Draft(), Writes()) as terminal:
        await terminal.run("mkdir build; sleep 98765 & echo $! > build/pid", 60)
        hung = await terminal.run("echo begun; sleep 600", 0.5)
        alive = await terminal.run("kill -0 $(cat build/pid) && echo alive; read line; exit 3", 60)
    assert hung.exit_code is None and "begun" in hung.output + alive.output
    assert alive.exit_code == 3 and alive.output.endswith("alive\n")
    assert not [child for child in psutil.Process().children(True) if child.is_running() and "98765" in child.cmdline()]


async def test_a_cancelled_terminal_frees_the_sandbox(bench):
    sandbox = await bench.open(FILES)
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.3), sandbox.terminal(Draft(), Writes()) as terminal:
            await terminal.run("yes", 600)
    assert await bench.output("cat a.txt") == "a\n"


async def test_on_the_machine_only_what_lies_outside_the_project_stays(bench):
    sandbox = await bench.open(FILES, "none")
    before, writes = contents(bench.root), Writes()
    async with sandbox.machine(draft_of(bench.root, {"drafted.txt": "d\n"}), writes) as terminal:
        done = await terminal.run(f"umask 022; set -e; {WRITES} rm link; echo there > ../outside", 60)
        assert (done.exit_code, (await terminal.run("sleep 600", 0.1)).exit_code) == (0, None)
    assert writes.files == WRITTEN
    assert (bench.folder / "outside").read_text() == "there\n"
    assert {path: file for path, file in contents(bench.root).items() if path != "build/out"} == before
