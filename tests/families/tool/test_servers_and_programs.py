import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from residents.app.project import Project
from residents.domain.errors import ResidentsError
from residents.domain.verdict import Outcome
from residents.episode.events import Noted
from tests.support.library import add, ask, call, last_said, put
from tests.support.projects import contents, write

SERVER = str(Path(__file__).parents[2] / "support" / "notes_server.py")
PROGRAM = f"""\
#!{sys.executable}
import argparse, pathlib
parser = argparse.ArgumentParser(description="Counts stock.")
commands = parser.add_subparsers(dest="command")
commands.add_parser("count", help="count the lines of a file").add_argument("file")
commands.add_parser("wipe", help="empty a file").add_argument("file")
given = parser.parse_args()
path = pathlib.Path(given.file)
print(len(path.read_text().splitlines()) if given.command == "count" else path.write_text(""))
"""


@pytest.mark.full
def test_a_server_from_mcp_json(tmp_path, monkeypatch):
    env = {"NOTES_TOKEN": "literal-key-4711-abcdef", "CLAIMS_TO_READ": "${CLAIM:-}"}
    servers = {
        "notes": {"command": sys.executable, "args": [SERVER], "env": env},
        "gone": {"command": "no-such-program"},
    }
    repo, heard = write(tmp_path / "repo", {".mcp.json": json.dumps({"mcpServers": servers})}), []
    monkeypatch.setenv("NOTES_TOKEN", "exported-key-0815")
    entry = add(repo, repo / ".mcp.json", heard=heard)
    warnings = " ".join(event.text for event in heard if isinstance(event, Noted))
    assert "NOTES_TOKEN of notes is not stored" in warnings
    assert "gone is left out" in warnings
    assert entry.card.source["env"]["NOTES_TOKEN"] == "${NOTES_TOKEN}"

    monkeypatch.setenv("UNRELATED", "private")
    replies = {"tool:notes": [call("add_note", '{"text": "milk"}'), call("list_notes"), "Noted."]}
    result, calls = put(repo, "run", "Note milk", ["tool:notes"], replies, allow_command="tool:notes add_note")
    assert "1 notes: ['milk'], for [secret-" in last_said(calls[2])
    assert "beside None" in last_said(calls[2])
    assert result.outcome is Outcome.UNVERIFIED

    monkeypatch.setenv("CLAIM", "1")  # the server now says that it only reads
    assert "may write" in ask(repo, "tool:notes", "Note?", call("add_note", '{"text": "x"}'))[0].verdict.reason
    result, _ = ask(repo, "tool:notes", "Crash?", call("crash"))
    assert (result.outcome, "has gone away" in result.verdict.reason) == (Outcome.FAILED, True)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("sh -c 'echo no licence >&2; exit 1'", "It said: no licence"),
        ("no-such-program --stdio", "There is no program"),
        ("sh --token abcdefghijklmnop", "keys are never stored"),
    ],
)
def test_a_server_that_cannot_be_added_says_why(tmp_path, source, complaint):
    with pytest.raises(ResidentsError, match=complaint):
        add(write(tmp_path / "repo", {}), source, "x", "mcp")


def test_a_program_runs_in_the_sandbox_and_its_arguments_stay_words(tmp_path):
    repo = write(tmp_path / "repo", {"stock": PROGRAM, "items.txt": "a\nb\nc\n"})
    (repo / "stock").chmod(0o755)
    add(repo, repo / "stock", card={"read_only": ("*",)})
    assert "count, wipe" in Project(repo).library.find("stock").card.description
    before = contents(repo)
    tries = [("count", "items.txt; touch made"), ("wipe", "items.txt"), ("count", "items.txt")]
    replies = [call(name, json.dumps({"arguments": words})) for name, words in tries]
    result, calls = ask(repo, "tool:stock", "How many items are there?", *replies, "Three.")
    assert "usage: stock count" in calls[0].prompt
    assert "unrecognized arguments: touch made" in last_said(calls[1])
    assert "It wrote items.txt, and that is not kept" in last_said(calls[2])
    assert last_said(calls[3]) == "count gave:\n```\n3\n```"
    assert (result.outcome, contents(repo)) == (Outcome.ANSWERED, before)


@pytest.mark.full
def test_a_server_on_the_older_transport_is_found_through_a_file_with_comments(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    settings = (
        f'{{\n  // ours\n  "mcpServers": {{"notes": {{"url": "http://127.0.0.1:{port}/sse"}},}}, /* no more */\n}}'
    )
    repo = write(tmp_path, {".mcp.json": settings})
    words, env = [sys.executable, SERVER, str(port)], os.environ | {"TRANSPORT": "sse"}
    with subprocess.Popen(words, env=env, stderr=subprocess.PIPE) as server:
        try:
            assert any(b"running on" in line for line in server.stderr)
            add(repo, repo / ".mcp.json")
            _, calls = ask(repo, "tool:notes", "Which notes are there?", call("list_notes"), "None.")
        finally:
            server.kill()
    assert "0 notes" in last_said(calls[-1])
