"""Driving Residents as a user does, on state that a released version wrote. No internal name is used."""

import hashlib
import io
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from tests.support.server import Dropped, ScriptedServer

RECORDED = Path(__file__).with_name("0.1.0")
CHECK = "python -m unittest"
TASK = "Correct the arithmetic of add and double"
PROJECT = {
    ".gitignore": "__pycache__/\n",
    "calc.py": "def add(a, b):\n    return a - b\n",
    "scale.py": "def double(n):\n    return n * 3\n",
    "test_calc.py": """import unittest

from calc import add
from scale import double


class Tests(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_double(self):
        self.assertEqual(double(4), 8)
""",
}
FIXED = {"calc.py": "def add(a, b):\n    return a + b\n", "scale.py": "def double(n):\n    return n * 2\n"}
_PLAN = '<assign to="calc.py">Make add add.</assign>\n<assign to="scale.py">Make double double.</assign>'
# With these, the first commit has the same id everywhere. Stored runs and checkpoints name it.
_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_DEFAULT_HASH": "sha1"} | {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in {"NAME": "Test", "EMAIL": "test@example.invalid", "DATE": "1700000000 +0000"}.items()
}


def edit(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


FIXES = {"calc.py": edit("    return a - b", "    return a + b"), "scale.py": edit("n * 3", "n * 2")}
WRONG = FIXES | {"scale.py": edit("n * 3", "n * 4")}


def model(replies):
    """Replies go by address or role, since each version sends its own prompts, in its own order."""
    replies = {"task": _PLAN, "activation": _PLAN} | replies

    def script(call):
        reply = replies.get(call.address or call.role, "Nothing must change here.")
        return reply() if callable(reply) else reply

    return ScriptedServer(script)


def flags_for(server):
    return ["--model", "scripted", "--base-url", server.url]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))
        (folder / name).chmod(0o644)


@dataclass(frozen=True)
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Machine:
    """A folder with a project, `shop`, and Residents' home."""

    def __init__(self, folder):
        self.folder = folder.resolve()
        self.repo = self.folder / "shop"
        self.home = self.folder / "home"
        self.state = self.home / "projects" / f"shop-{hashlib.sha256(os.fsencode(self.repo)).hexdigest()[:12]}"
        self.env = os.environ | {
            "RESIDENTS_HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.folder / "config"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        write(self.repo, PROJECT)
        for words in ("init -q", "add -A", "commit -qm Start"):
            subprocess.run(["git", *words.split()], cwd=self.repo, env=self.env | _GIT, check=True)

    def lay_out(self, name):
        files = json.loads((RECORDED / f"{name}.json").read_text())
        state = str(self.state.relative_to(self.folder))
        placed = {path.replace("<STATE>", state): text for path, text in files.items()}
        write(self.folder, {path: text.replace("<FOLDER>", str(self.folder)) for path, text in placed.items()})
        return self

    def tree(self):
        return {path.name: path.read_text() for path in self.repo.iterdir() if path.is_file()}

    def residents(self, *words):
        """In this process, which saves a second of imports."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with (
            chdir(self.repo),
            patch.dict(os.environ, self.env),
            patch.multiple(sys, argv=["residents", *map(str, words)], stdin=io.StringIO()),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                runpy.run_module("residents", run_name="__main__")
                status = 0
            except SystemExit as ending:
                status = ending.code or 0
        return Done(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def ok(self, *words):
        done = self.residents(*words)
        assert done.status == 0, done.out + done.err
        return done

    def interrupt_a_run(self):
        """Ctrl-C, once calc.py has answered and scale.py is being asked."""
        ended = threading.Event()

        def press():
            process.send_signal(signal.SIGINT)
            ended.wait(60)
            return Dropped()

        with model(FIXES | {"scale.py": press}) as server:
            words = ["run", TASK, "--check", CHECK, "--concurrency", "1", "--json", *flags_for(server)]
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = subprocess.Popen(
                [sys.executable, "-m", "residents", *words], cwd=self.repo, env=self.env, **pipes
            )
            try:
                out, err = process.communicate(timeout=120)
            finally:
                ended.set()
                process.kill()
        return Done(process.returncode, out, err)
