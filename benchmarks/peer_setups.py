"""How each peer is started: as its documentation advises for a local model, and with nothing phoning home."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from residents.bench.tasks import BenchTask
from residents.domain.paths import is_test
from residents.domain.task import FIX_TEXT
from residents.workspace.draft import File

PORT = 8080  # on the sandbox's own loopback
_MODEL = "openai/local"  # a name for which no peer has settings of its own; the meter puts in the real one
_FIX = f"{FIX_TEXT} Do not change the tests."
ENVIRONMENT = {
    "OPENAI_API_BASE": f"http://127.0.0.1:{PORT}/v1",
    "OPENAI_API_KEY": "unused",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MSWEA_CONFIGURED": "true",
    "MSWEA_COST_TRACKING": "ignore_errors",
}
MINI_FLAGS = (
    *("--yolo", "--exit-immediately", "--cost-limit", "0", "--model", _MODEL),
    *("--model-class", "litellm_textbased", "--config", "mini_textbased.yaml"),  # for a model without tool calls
    *("--config", "model.model_kwargs.temperature=0"),  # as aider and Residents begin
)


@dataclass(frozen=True)
class Brief:
    task: BenchTask
    files: dict[str, File]
    window: int
    check_seconds: float
    folder: Path  # for the peer's own files, outside the project

    @property
    def check(self) -> str:
        checks = self.task.spec.check
        return checks[0] if len(checks) == 1 else " && ".join(f"({check})" for check in checks)

    def tiny(self, *, tests: bool) -> list[str]:
        """The tests or the other files, where they fill about a quarter of the window at most; else none."""
        files = {path: file for path, file in self.files.items() if is_test(path) == tests and file.data.strip()}
        return sorted(files) if sum(len(file.data) for file in files.values()) <= self.window else []


def aider(program: Path, brief: Brief) -> str:
    limits = dict.fromkeys(("max_tokens", "max_input_tokens", "max_output_tokens"), brief.window)
    free = {"input_cost_per_token": 0, "output_cost_per_token": 0}
    metadata = brief.folder / "metadata.json"
    metadata.write_text(json.dumps({_MODEL: {**limits, **free, "litellm_provider": "openai", "mode": "chat"}}))
    # aider gives a test no deadline, so one that hangs would use up its whole time.
    check = f"timeout {brief.check_seconds:g} sh -c {shlex.quote(brief.check)}"
    sources, task, message = brief.tiny(tests=False), brief.task.spec.task, brief.folder / "message.txt"
    message.write_text(task or f"{_FIX}\n\n$ {brief.check}\n", encoding="utf-8")
    arguments = [
        *("--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-detect-urls"),
        *("--yes-always", "--no-pretty", "--no-fancy-input", "--no-stream", "--no-show-model-warnings"),
        *("--no-auto-commits", "--no-dirty-commits", "--no-gitignore"),  # a commit message would cost a call
        *("--model", _MODEL, "--model-metadata-file", str(metadata), "--edit-format", "whole"),
        *("--test-cmd", check, "--auto-test"),
        *("--map-tokens", "0" if sources else "1024", "--message-file", str(message)),
        *(f"--file={path}" for path in sources),
        *(f"--read={path}" for path in brief.tiny(tests=True) if not task),
    ]
    # Its `--test` ends without asking the model (0.86.2), so what fails is put in the message.
    failure = "" if task else f"{check} >> {shlex.quote(str(message))} 2>&1; "
    return failure + shlex.join([str(program), *arguments])


def mini(program: Path, brief: Brief) -> str:
    arguments = [
        *MINI_FLAGS,
        f"--task={brief.task.spec.task or _FIX}\n\nThe checks run with: {brief.check}",
    ]
    return shlex.join([str(program), *arguments])


@dataclass(frozen=True)
class Peer:
    distribution: str
    command: Callable[[Path, Brief], str]  # for a shell, in the project's folder


PEERS = {"aider": Peer("aider-chat", aider), "mini": Peer("mini-swe-agent", mini)}
