"""The server over HTTP, and driven by other people's clients."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager

import httpx2
import pytest
import uvicorn

from residents.mcp.server import http_app, server_for
from residents.mcp.tools import Tools
from tests.support.projects import repository
from tests.support.scenario import CALCULATOR, COMMAND, FIX_ADD, flags_for, script_of
from tests.support.server import Raw, ScriptedServer, event

# The others call tools, prompts and resources that only the suite's own example server has.
SCENARIOS = [
    *("server-initialize", "ping", "tools-list", "resources-list", "prompts-list"),
    *("server-sse-multiple-streams", "dns-rebinding-protection"),
]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def needs(program):
    skip = pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")
    return lambda test: pytest.mark.full(skip(test))


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "shop", CALCULATOR)


@contextmanager
def over_http(root):
    with subprocess.Popen(
        [*COMMAND, "mcp", "--repo", root, "--http", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stderr.readline().split()[-1], server.stderr.readline().split()[-1]
        finally:
            server.terminate()


def test_http_wants_the_token_and_a_local_origin(root):
    with over_http(root) as (url, token), httpx2.Client(trust_env=False, timeout=60) as client:

        def status(**headers):
            body = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
            return client.post(
                url, json=body, headers={"accept": "application/json, text/event-stream", **headers}
            ).status_code

        assert url.startswith("http://127.0.0.1:")
        assert status() == status(authorization="Bearer wrong") == 401
        assert status(authorization=f"Bearer {token}", origin="http://pages.example") == 403
        assert status(authorization=f"Bearer {token}", host="pages.example") == 421
        assert status(authorization=f"Bearer {token}", origin="http://localhost:6274") == 200


@needs("mcp-inspector")
def test_the_inspector_calls_tools_over_both_transports(root, tmp_path):
    def inspected(*arguments):
        done = subprocess.run(
            ["mcp-inspector", "--cli", *arguments], capture_output=True, cwd=root, env=alone, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    alone = os.environ | {"HOME": str(tmp_path / "home")}
    launcher = shutil.which("residents")
    assert len(inspected(launcher, "mcp", "--method", "tools/list")["tools"]) == 11
    call = ["--method", "tools/call", "--tool-name", "impact", "--tool-arg", "target=calc.py::add"]
    assert inspected(launcher, "mcp", *call)["structuredContent"]["files"][0]["path"] == "test_calc.py"
    with over_http(root) as (url, token):
        result = inspected(url, *call, "--header", f"Authorization: Bearer {token}")
    assert result["structuredContent"]["files"][0]["path"] == "test_calc.py"


@needs("conformance")
def test_the_conformance_suite(root, tmp_path):
    app = http_app(server_for(Tools([root], {})), "token")

    async def with_the_token(scope, receive, send):  # the suite cannot send one
        await app({**scope, "headers": [*scope.get("headers", ()), (b"authorization", b"Bearer token")]}, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(with_the_token, log_level="error", timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        for scenario in SCENARIOS:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            words = ["conformance", "server", "--url", url, "--scenario", scenario]
            done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, timeout=120)
            assert done.returncode == 0 and re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", done.stdout), done.stdout
    finally:
        server.should_exit = True
        thread.join()


def codex_model(call):
    """Speaks the Responses API: starts a job, waits for it, and applies it."""
    outputs = [json.dumps(item["output"]) for item in call.body["input"] if item.get("type") == "function_call_output"]
    last = outputs[-1] if outputs else ""
    tool = "start" if not outputs else "status" if "running" in last else "apply" if "not applied" in last else ""
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": f"Last: {last}"}]}
    if tool:
        named = {"namespace": "mcp__residents", "name": tool, "arguments": "{}"}
        item = {"type": "function_call", "call_id": f"call-{len(outputs)}", **named}
    events = [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]
    return Raw([f"event: {data['type']}\n{event(data)}" for data in events])


@needs("codex")
def test_codex_takes_a_job_from_start_to_apply(root, tmp_path):
    with ScriptedServer(script_of({"calc.py": FIX_ADD})) as small, ScriptedServer(codex_model) as large:
        arguments = [*COMMAND[1:], "mcp", *map(str, flags_for(small, root))]
        (tmp_path / "codex").mkdir()
        (tmp_path / "codex/config.toml").write_text(f"""
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}
model_providers.scripted = {{ name = "scripted", base_url = "{large.url}", wire_api = "responses" }}

[mcp_servers.residents]
command = {json.dumps(COMMAND[0])}
args = {json.dumps(arguments)}
env_vars = ["RESIDENTS_HOME", "XDG_CONFIG_HOME"]
required = true
startup_timeout_sec = 60
default_tools_approval_mode = "approve"
""")
        alone = {"CODEX_HOME": str(tmp_path / "codex"), "HTTPS_PROXY": large.root, "https_proxy": large.root}
        words = ["codex", "exec", "Have residents fix the tests."]
        done = subprocess.run(
            words,
            cwd=root,
            env=os.environ | alone,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
    assert "Applied calc.py." in done.stdout, done.stdout + done.stderr
    assert "a + b" in (root / "calc.py").read_text()
