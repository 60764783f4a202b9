"""`residents acp`, spoken to in plain JSON, and by a real client."""

import json
import os
import shlex
import shutil
import subprocess
import threading

import pytest

from tests.support.conversation import FEE, PRICES, READING, TAX
from tests.support.projects import write
from tests.support.scenario import COMMAND, flags_for, require, script_of
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.full
BOTH = {"activation": lambda _: READING, "price.py": TAX + FEE}


class Editor:
    """Each line of the agent's output must be JSON. `choices` answer its requests for permission."""

    def __init__(self, root, server, *flags):
        self.root, self.updates, self.buffers, self.choices, self.asked = root, [], {}, [], []
        words = [*COMMAND, "acp", *flags_for(server, root)[2:], *flags]
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.call("initialize", protocolVersion=1, clientCapabilities={"fs": {"readTextFile": True}})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        assert self.process.wait(30) == 0

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def call(self, method, **params):
        self.send(id="own", method=method, params=params)
        while "method" in (message := json.loads(self.process.stdout.readline())) or message["id"] != "own":
            self._serve(message)
        return message.get("result", message.get("error"))

    def open(self):
        self.session = self.call("session/new", cwd=str(self.root), mcpServers=[])["sessionId"]
        return self

    def prompt(self, text, *blocks):
        return self.call("session/prompt", sessionId=self.session, prompt=[{"type": "text", "text": text}, *blocks])

    def cancel(self):
        self.send(method="session/cancel", params={"sessionId": self.session})

    def of_kind(self, kind):
        return [update for update in self.updates if update["sessionUpdate"] == kind]

    @property
    def said(self):
        return "".join(update["content"]["text"] for update in self.of_kind("agent_message_chunk"))

    def _serve(self, message):
        params = message.get("params")
        match message.get("method"):
            case "session/update":
                self.updates.append(params["update"])
            case "fs/read_text_file":
                with open(params["path"]) as file:  # noqa: PTH123
                    self.send(id=message["id"], result={"content": self.buffers.get(params["path"], file.read())})
            case "session/request_permission":
                self.asked.append(params["toolCall"])
                if choice := self.choices.pop(0):
                    self.send(id=message["id"], result={"outcome": {"outcome": "selected", "optionId": choice}})
                else:
                    self.cancel()


def test_a_change_has_a_plan_and_diffs_waits_for_permission_and_spares_an_unsaved_buffer(tmp_path):
    root = write(tmp_path, PRICES)
    price = root / "price.py"
    with ScriptedServer(script_of(BOTH)) as server, Editor(root, server, "--after-run", "echo noise").open() as editor:
        editor.choices = ["reject", "apply", "apply"]
        link = {"type": "resource_link", "name": "price.py", "uri": price.as_uri()}
        assert editor.prompt("Mend ", link) == {"stopReason": "end_turn"} and "Mend price.py" in server.calls[0].prompt
        assert price.read_text() == PRICES["price.py"] and "Verified" in editor.said
        assert "tax is a fifth" in editor.of_kind("plan")[0]["entries"][0]["content"]
        (diff,) = next(update["content"] for update in editor.of_kind("tool_call_update") if "content" in update)
        assert (diff["path"], diff["oldText"]) == (str(price), PRICES["price.py"]) and [diff] == editor.asked[0][
            "content"
        ]
        editor.buffers[str(price)] = "# typed, and not saved\n"
        editor.prompt("/apply")
        assert price.read_text() == PRICES["price.py"] and "unsaved edits in price.py" in editor.said
        editor.buffers.clear()
        editor.prompt("/apply")
        assert price.read_text() == diff["newText"]


def test_a_turn_is_cancelled_at_any_point_and_goes_on_in_a_loaded_session(tmp_path):
    root, released, editors = write(tmp_path, PRICES), threading.Event(), []

    def resident(_call):
        if not released.is_set():
            editors[0].cancel()
            released.wait(60)
        return TAX + FEE

    with ScriptedServer(script_of({"activation": require("price.py::tax"), "price.py": resident})) as server:
        with Editor(root, server).open() as first:
            editors.append(first)
            assert first.prompt("Mend the tax") == {"stopReason": "cancelled"}
            assert first.of_kind("tool_call_update")[-1]["status"] == "failed"
            released.set()
            first.choices = [None]
            assert first.prompt("/resume") == {"stopReason": "cancelled"}
            assert (root / "price.py").read_text() == PRICES["price.py"]
        with Editor(root, server) as editor:
            editor.process.stdin.write("no JSON\n")
            assert (
                "no conversation x"
                in editor.call("session/load", sessionId="x", cwd=str(root), mcpServers=[])["message"]
            )
            editor.call("session/load", sessionId=first.session, cwd=str(root), mcpServers=[])
            assert editor.of_kind("user_message_chunk")[0]["content"]["text"] == "Mend the tax"
            editor.session, editor.choices = first.session, ["parts", "take", "reject"]
            editor.prompt("/apply")
    assert (root / "price.py").read_text() == PRICES["price.py"].replace("// 10", "// 5")


@pytest.mark.skipif(not shutil.which("acpx"), reason="acpx is not installed")
def test_acpx_takes_a_change_from_prompt_to_applied(tmp_path):
    root = write(tmp_path / "project", PRICES)
    with ScriptedServer(script_of(BOTH)) as server:
        agent = shlex.join([*COMMAND, "acp", *flags_for(server, root)[2:]])
        words = ["acpx", "--agent", agent, "--approve-all", "exec", "Mend the tax and the fee"]
        env = os.environ | {"HOME": str(tmp_path / "home")}
        done = subprocess.run(words, cwd=root, env=env, capture_output=True, text=True, timeout=120)
    assert "Applied to price.py" in done.stdout, done.stdout + done.stderr
    assert "net // 50" in (root / "price.py").read_text()
