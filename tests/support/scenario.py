"""Playing a whole run against a scripted model."""

import json
import os
import shlex
import subprocess
import sys
from collections import Counter
from textwrap import dedent

import residents
from tests.support.server import ScriptedServer

PYTHON = shlex.quote(sys.executable)
UNITTEST = f"{PYTHON} -m unittest"  # starts several times faster than pytest
NO_PLUGINS = "-p no:hypothesispytest -p no:asyncio -p no:anyio -p no:xdist -p no:xdist.looponfail"
PYTEST = f"{PYTHON} -m pytest -q {NO_PLUGINS}"
COMMAND = [sys.executable, "-m", "residents"]
NO_EDIT = "Nothing must change here."


def unit_tests(imports, **tests):
    """A unittest file with one statement in each test."""
    methods = "\n".join(f"    def test_{name}(self):\n        {body}\n" for name, body in tests.items())
    return f"import unittest\n\n{imports}\n\n\nclass Tests(unittest.TestCase):\n{methods}"


CALCULATOR = {
    "calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(n):\n    return n * 2\n",
    "test_calc.py": unit_tests(
        "from calc import add, double",
        add="self.assertEqual(add(2, 3), 5)",
        double="self.assertEqual(double(4), 8)",
    ),
}


def block(search, replacement):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE\n"


def fence(code, language="python"):
    return f"```{language}\n{dedent(code).strip()}\n```\n"


def message(recipient, text):
    return f'<message to="{recipient}">{text}</message>\n'


def assign(address, text):
    return f'<assign to="{address}">{text}</assign>\n'


def do(operation):
    return f"<do>{operation}</do>\n"


def require(about, text="It is as the task says."):
    return f'<require about="{about}">{text}</require>\n'


def kind(name):
    return f"<kind>{name}</kind>\n"


FIX_ADD = block("    return a - b", "    return a + b")


def script_of(replies):
    """`replies` maps an address or a role to one reply, a list of them in turn, or a function of the call."""
    counts = Counter()

    def script(call):
        key = call.address or call.role
        given = replies.get(key, [])
        if callable(given):
            return given(call)
        turns = given if isinstance(given, list) else [given]
        counts[key] += 1
        return turns[counts[key] - 1] if counts[key] <= len(turns) else NO_EDIT

    return script


def play(repo, task, replies, **settings):
    """`fix` where there is no task. Gives the result, and the model's calls but for an unscripted reading."""
    with ScriptedServer(script_of(replies)) as server:
        settings = {"model": "scripted", "base_url": server.url, "check": UNITTEST, "repo": repo, **settings}
        result = residents.run(task, **settings) if task else residents.fix(**settings)
    return result, [call for call in server.calls if call.role != "task" or "task" in replies]


def prompts_to(calls, key):
    return [call.prompt for call in calls if (call.address or call.role) == key]


def on_path(folder):
    """Puts a `residents` command into this folder, and gives a PATH that finds it."""
    folder.mkdir(exist_ok=True)
    (folder / "residents").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (folder / "residents").chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def run_process(words, stdin, **options):
    return subprocess.run([*COMMAND, *words], input=stdin, capture_output=True, timeout=120, **options)


def command(*arguments, stdin=b"", **options):
    done = run_process([*map(str, arguments)], stdin, **options)
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert "Traceback" not in done.err
    return done


def flags_for(server, repo):
    return ["--repo", repo, "--check", UNITTEST, "--model", "scripted", "--base-url", server.url]


def json_of(done):
    return json.loads(done.out)
