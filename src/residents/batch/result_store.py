"""A batch's folder: one result line and one episode for each task, and what it takes to go on after a stop."""

import json
import re
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from residents.app.project import Project
from residents.batch.tasks import BatchTask
from residents.domain.errors import SetupError, refuse_newer
from residents.domain.usage import Usage
from residents.episode.objects import append_line, digest_of, write_whole

FORMAT = 1
RESULTS, PREDICTIONS = "results.jsonl", "predictions.jsonl"
Line = dict[str, Any]


class ResultStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lines: dict[str, Line] = {}
        self.spent = Usage()
        self._begun: dict[str, str] = {}  # the run of each task that has no line yet

    @contextmanager
    def opened(self, tasks: Mapping[str, BatchTask]) -> Generator[None]:
        """Locks the folder, and drops the results of tasks that ended in an error or were edited, so they run again."""
        if self.folder.is_file():
            raise SetupError(f"{self.folder} is a file.", "Name a folder with --out.")
        try:
            lock = FileLock(self.folder / ".lock", timeout=0).acquire()
        except Timeout:
            raise SetupError(f"Another batch is writing to {self.folder}.", "Wait until it ends.") from None
        with lock:
            self._load()
            for name, line in list(self.lines.items()):
                is_due = line["error"] and (name in tasks or not line["digest"])
                if is_due or (name in tasks and line["digest"] != tasks[name].digest):
                    del self.lines[name]
            self._save_state()
            write_whole(self.folder / RESULTS, b"".join(map(_encoded, self.lines.values())))
            predicted = {prediction["instance_id"]: prediction for prediction in _lines_in(self.folder / PREDICTIONS)}
            if predicted:
                kept = (prediction for name, prediction in predicted.items() if name in self.lines)
                write_whole(self.folder / PREDICTIONS, b"".join(map(_encoded, kept)))
            yield

    def run_for(self, task: BatchTask) -> str:
        if (key := f"{task.digest} {task.repo}") not in self._begun:
            self._begun[key] = Project.new_run()
            self._save_state()
        return self._begun[key]

    def forget_run(self, task: BatchTask) -> None:
        self._begun.pop(f"{task.digest} {task.repo}", None)

    def note_spending(self, spent: Usage) -> None:
        self.spent = spent
        self._save_state()

    def add(self, line: Line, prediction: Line | None = None) -> None:
        if prediction:
            append_line(self.folder / PREDICTIONS, json.dumps(prediction).encode())
        self.lines[line["id"]] = {"format": FORMAT, **line}
        append_line(self.folder / RESULTS, json.dumps(self.lines[line["id"]]).encode())

    @staticmethod
    def episode_of(name: str) -> str:
        """Only a plain id in lower case can be a folder's name on every file system."""
        if re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,99}", name):
            return f"episodes/{name}"
        return f"episodes/{re.sub(r'[^A-Za-z0-9_-]+', '-', name)[:60]}+{digest_of(ascii(name).encode())[:8]}"

    def _load(self) -> None:
        state = next(iter(_lines_in(self.folder / "batch.json")), None)
        lines = _lines_in(self.folder / RESULTS)
        if (lines or (self.folder / PREDICTIONS).exists()) and not state:
            raise SetupError(f"{self.folder} holds results that no batch wrote.", "Name another folder with --out.")
        if state:
            refuse_newer(self.folder, state["format"], FORMAT)
            self.spent, self._begun = Usage(**state["spent"]), state["begun"]
        self.lines = {line["id"]: line for line in lines}

    def _save_state(self) -> None:
        state = {"format": FORMAT, "spent": asdict(self.spent), "begun": self._begun}
        write_whole(self.folder / "batch.json", _encoded(state))


def _lines_in(path: Path) -> list[Line]:
    lines: list[Line] = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # torn by a crash
            lines.append(json.loads(line))
    return lines


def _encoded(line: Line) -> bytes:
    return json.dumps(line).encode() + b"\n"
