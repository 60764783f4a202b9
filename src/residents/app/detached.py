"""Runs that go on in a process of their own, whatever becomes of the one that started them."""

import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from residents.app.project import Project
from residents.domain.errors import SetupError
from residents.domain.task import Job

# It forks before any slow import and the parent exits, so starting is quick and the job outlives its caller.
_BOOT = """
import json, os, sys
request = json.load(sys.stdin)
if child := os.fork():
    print(child, flush=True)
    os._exit(0)
os.dup2(2, 1)
from residents.app.detached_work import main
main(request)
"""
_PROCESS, _ERRORS = "process.json", "errors.txt"

DetachedJob = Job | Literal["refactor"]


@dataclass(frozen=True)
class DetachedRequest:
    root: str
    run: str
    job: DetachedJob
    text: str
    files: list[str]
    flags: dict[str, Any]
    has_foreign_checks: bool  # the MCP client chose them, not the user, so they must pass the guard
    base: str = ""


@dataclass(frozen=True)
class Detached:
    folder: Path

    @staticmethod
    def of(project: Project, run: str) -> "Detached":
        return Detached(project.folder / "runs" / run)

    def start(self, request: DetachedRequest) -> None:
        self.folder.mkdir(parents=True)
        (self.folder / "events.jsonl").touch()  # from now on it is among the project's runs
        with (self.folder / _ERRORS).open("wb") as errors:
            started = subprocess.run(
                [sys.executable, "-P", "-c", _BOOT],
                input=json.dumps(asdict(request), default=str).encode(),
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        if started.returncode:
            raise SetupError(f"The job could not be started. {self.error}", "Try again.")
        with suppress(psutil.Error):
            process = psutil.Process(int(started.stdout))
            (self.folder / _PROCESS).write_text(json.dumps([process.pid, process.create_time()]))

    @property
    def exists(self) -> bool:
        return (self.folder / _ERRORS).exists()

    @property
    def process(self) -> psutil.Process | None:
        """None once it has ended. Its start time tells it from a later process with the same id."""
        with suppress(OSError, ValueError, psutil.Error):
            number, born = json.loads((self.folder / _PROCESS).read_bytes())
            process = psutil.Process(number)
            if abs(process.create_time() - born) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    @property
    def error(self) -> str:
        """The last line of its standard error, for when it ended before its log could say why."""
        with suppress(OSError):
            return (self.folder / _ERRORS).read_text(errors="replace").strip().rpartition("\n")[2]
        return ""
