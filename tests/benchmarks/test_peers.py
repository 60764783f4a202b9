"""The runner of peers, with a small program in a peer's place."""

import shutil
import sys
from argparse import Namespace

import pytest

from benchmarks.peers import compare
from residents.bench.results import Results
from residents.domain.errors import ModelError, SetupError
from tests.support.projects import write
from tests.support.server import ScriptedServer, Status

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is missing")

TASK = 'id = "a"\ncheck = "grep -q right value"\n[files]\nvalue = "wrong"\n[hidden]\nunseen = ""\n'
PROGRAM = f"""#!{sys.executable}
import json, os, urllib.request
body = json.dumps({{"messages": [{{"role": "user", "content": "What shall I run?"}}]}}).encode()
reply = json.load(urllib.request.urlopen(os.environ["OPENAI_API_BASE"] + "/chat/completions", body))
os.system(reply["choices"][0]["message"]["content"])
"""


def play(tmp_path, reply, program=PROGRAM, minutes=2):
    record = {"lib/python3/site-packages/mini_swe_agent-1.dist-info/METADATA": "Name: mini-swe-agent\nVersion: 1\n"}
    venv = write(tmp_path / "venv", {"bin/mini": program, **record})
    (venv / "bin/mini").chmod(0o755)
    unset = dict.fromkeys(("api_key_env", "context_window", "timeout", "max_memory", "first"))
    given = Namespace(peer="mini", venv=venv, out=tmp_path / "out", only=[], max_minutes=minutes, **unset)
    given.tasks = [write(tmp_path, {"a.toml": TASK}) / "a.toml"]
    with ScriptedServer(lambda _: reply) as server:
        given.model, given.base_url = "scripted", server.url
        compare(given)
    return Results(given.out).read()


def test_a_peer_is_confined_counted_and_judged(tmp_path):
    reply = f"test ! -e unseen && echo right > value; touch {tmp_path}/venv/escaped"
    [result] = play(tmp_path, reply)
    assert (result.arm.variant, result.solved, result.changed) == ("mini-swe-agent 1", True, ["value"])
    assert (result.usage.calls, result.usage.output_tokens) == (1, len(reply) // 4)
    assert not (tmp_path / "venv/escaped").exists()


@pytest.mark.full
def test_the_tree_is_judged_as_it_stands_at_the_limit(tmp_path):
    [result] = play(tmp_path, "", "#!/bin/sh\necho right > value\nsleep 600\n", minutes=0.1)
    assert (result.solved, result.error) == (True, "")


@pytest.mark.parametrize(
    ("reply", "program", "error"), [(Status(503), PROGRAM, ModelError), ("true", "#!/bin/sh\n", SetupError)]
)
def test_a_peer_does_not_fail_for_its_set_up(tmp_path, reply, program, error):
    with pytest.raises(error):
        play(tmp_path, reply, program)
    assert Results(tmp_path / "out").read() == []
