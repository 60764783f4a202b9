"""Every request of a few whole runs, compared with the text files here. `make prompts` rewrites them."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.released.driving import CHECK, TASK, Machine, edit, flags_for
from tests.support.scenario import fence, script_of
from tests.support.server import ScriptedServer

PLAN = """<require about="calc.py::add">add gives the sum</require>
<require about="scale.py::double">double gives twice as much</require>
<assign to="calc.py">Make add add.</assign>
<assign to="scale.py">Make double double.</assign>"""
# The first edit to scale.py is wrong, so that there is a diagnosis and a second round.
EDITS = {
    "task": PLAN,
    "activation": PLAN,
    "calc.py": edit("    return a - b", "    return a + b"),
    "scale.py": [edit("n * 3", "n * 4"), edit("n * 4", "n * 2")],
    "diagnosis": '<assign to="scale.py">Multiply by two, not by four.</assign>',
}
REWRITES = {
    "calc.py": lambda call: fence("def add(a, b):\n    return a + b"),
    "scale.py": lambda call: fence("def double(n):\n    return n * 2"),
}
# The change comes with no test, so the reproducer is asked for one.
FEATURE = {
    "activation": '<require about="calc.py::half">half halves</require><assign to="calc.py">Add half.</assign>',
    "calc.py": fence('def half(n):\n    """Of any number."""\n    return n / 2'),
}
ANSWER = {"calc.py": "It subtracts, at calc.py:2."}
RUNS = {
    "run-light": (["run", TASK, "--check", CHECK, "--policy", "light"], EDITS),
    "run-strict": (["run", TASK, "--check", CHECK, "--policy", "strict"], REWRITES),
    "feature-light": (["run", "Add half", "--check", CHECK, "--policy", "light", "--accept-unverified"], FEATURE),
    "fix-light": (["fix", "--check", CHECK, "--policy", "light"], EDITS),
    "fix-strict": (["fix", "--check", CHECK, "--policy", "strict"], REWRITES),
    "ask-light": (["ask", "What does add do?", "--policy", "light"], ANSWER),
    "ask-strict": (["ask", "What does add do?", "--policy", "strict"], ANSWER),
}


def as_text(call):
    options = {name: value for name, value in call.body.items() if name != "messages"}
    messages = [f"-------- {message['role']}\n{message['content']}\n" for message in call.body["messages"]]
    return "\n".join([f"======== {call.role} {call.address}".rstrip(), json.dumps(options, sort_keys=True), *messages])


def steady(text, machine):
    """Without the folder, and the marks that newer Pythons put under a line of a traceback."""
    return re.sub(r"(?m)^ *[~^]+\n", "", text.replace(str(machine.folder), "<FOLDER>"))


@pytest.mark.parametrize("name", RUNS)
def test_the_prompts_are_as_recorded(tmp_path, name):
    (words, replies), machine = RUNS[name], Machine(tmp_path)
    with ScriptedServer(script_of(replies)) as server:
        machine.ok(*words, "--concurrency", "1", *flags_for(server))
    text = steady("\n".join(map(as_text, server.calls)), machine)

    snapshot = Path(__file__).with_name(f"{name}.txt")
    if os.environ.get("REWRITE_PROMPTS"):
        snapshot.write_text(text)
    assert text == snapshot.read_text(), "If the change is meant, run `make prompts` and read the diff."
