"""Other people's servers and documents, on loopback. Only the model is scripted."""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from benchmarks.library.questions import django_docs
from residents.app.project import Project
from residents.domain.verdict import Outcome
from tests.support.library import add, ask, call, cite, last_said, put
from tests.support.projects import git, repository, write
from tests.support.scenario import block, play, unit_tests

pytestmark = pytest.mark.full

KINTO = """
[app:main]
use = egg:kinto
multiauth.policies = basicauth
kinto.userid_hmac_secret = for-tests
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.paginate_by = 2
[server:main]
use = egg:waitress#main
host = 127.0.0.1
port = {port}
"""


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(port, *command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_the_maintainers_git_server(tmp_path):
    repo = repository(tmp_path / "repo", {"a.py": "x = 1\n"})
    add(repo, program("mcp-server-git"), "git", "mcp")
    result, calls = ask(
        repo, "tool:git", "The last commit?", call("git_log", json.dumps({"repo_path": str(repo)})), "Start."
    )
    assert (result.outcome, "Start" in last_said(calls[1])) == (Outcome.ANSWERED, True)
    branch = {
        "tool:git": [call("git_create_branch", json.dumps({"repo_path": str(repo), "branch_name": "next"})), "Made."]
    }
    assert put(repo, "run", "Make the branch next", ["tool:git"], branch)[0].outcome is Outcome.FAILED
    assert "next" not in git(repo, "branch")
    result, _ = put(repo, "run", "Make the branch next", ["tool:git"], branch, allow_command="tool:git git_create_*")
    assert (result.outcome, "next" in git(repo, "branch")) == (Outcome.UNVERIFIED, True)


def test_a_file_djangos_documentation_and_the_maintainers_time_server_end_verified_together(tmp_path):
    test = unit_tests("import settings", it='self.assertEqual((settings.AGE, settings.OPENS), (1209600, "09:00"))')
    servers = {"mcpServers": {"time": {"command": program("mcp-server-time")}}}
    files = {"settings.py": 'AGE = 0\nOPENS = ""\n', "test_settings.py": test, ".mcp.json": json.dumps(servers)}
    repo = write(tmp_path / "repo", files)
    add(repo, repo / ".mcp.json")
    add(repo, django_docs(), "django")

    def convert(zone):
        return call("convert_time", json.dumps({"source_timezone": "UTC", "time": "00:00", "target_timezone": zone}))

    def clock(model_call):
        said = last_said(model_call)
        return "09:00" if "T09:00" in said else convert("Asia/Tokyo" if "failed" in said else "Tokyo")

    def manual(model_call):
        return (
            cite("ref/settings.txt", "Default: 1209600 (2 weeks") if "1209600" in model_call.prompt else "NOTHING HERE"
        )

    def settings(model_call):
        told = model_call.prompt.partition("What you have been told")[2].partition("# Failing")[0]
        return block('AGE = 0\nOPENS = ""', 'AGE = 1209600\nOPENS = "09:00"') * ("1209600" in told and "09:00" in told)

    plan = {
        "docs:django": "The default of SESSION_COOKIE_AGE?",
        "tool:time": "00:00 UTC in Tokyo?",
        "settings.py": "Set both.",
    }
    activation = "".join(f'<assign to="{address}">{text}</assign>' for address, text in plan.items())
    result, _ = play(
        repo, None, {"activation": activation, "docs:django": manual, "tool:time": clock, "settings.py": settings}
    )
    assert (result.outcome, result.rounds, result.usage_by_resident.keys()) == (Outcome.VERIFIED, 1, plan.keys())


def test_a_server_over_http(tmp_path):
    repo, port = write(tmp_path / "repo", {}), free_port()
    with serving(port, sys.executable, Path(__file__).parents[1] / "support/notes_server.py", str(port)) as url:
        assert add(repo, f"{url}/mcp").address == "tool:notes"
        assert "0 notes" in last_said(ask(repo, "tool:notes", "Notes?", call("list_notes"), "None.")[1][1])
    assert "cannot be reached" in ask(repo, "tool:notes", "Notes?", call("list_notes"))[0].verdict.reason


def test_kinto_with_its_key_its_writes_and_its_pages(tmp_path, monkeypatch):
    repo, port = write(tmp_path / "repo", {}), free_port()
    write(tmp_path, {"kinto.ini": KINTO.format(port=port)})
    monkeypatch.setenv("KINTO_LOGIN", "tester:password-1")
    with serving(port, Path(program("kinto")).resolve().with_name("pserve"), tmp_path / "kinto.ini") as url:
        add(repo, f"{url}/v1/__api__", "store", key_env=("KINTO_LOGIN",))
        making = "".join(call("create_bucket", json.dumps({"data": {"id": name}})) for name in "abcde")
        result, _ = put(
            repo, "run", "Make buckets", ["tool:store"], {"tool:store": [making, "Made."]}, allow_command="tool:store"
        )
        assert result.outcome is Outcome.UNVERIFIED
        _, calls = ask(repo, "tool:store", "How many buckets are there?", call("get_buckets"), "Five.")
    assert "[5 items in data.]" in last_said(calls[1])


def test_git_as_a_program(tmp_path):
    repo = repository(tmp_path / "repo", {"a.py": "x = 1\n"})
    add(repo, "git", card={"read_only": ("log",)})
    assert "log" in Project(repo).library.find("git").card.keywords.split()
    _, calls = ask(repo, "tool:git", "The last subject?", call("log", '{"arguments": "-1 --format=%s"}'), "Start.")
    assert last_said(calls[1]) == "log gave:\n```\nStart\n```"
