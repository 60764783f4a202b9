"""The results file: one line for each task under each arm."""

import json
from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError

from residents.bench.arms import Arm
from residents.bench.tasks import BenchTask
from residents.domain.errors import SetupError, refuse_newer_record
from residents.domain.usage import Usage
from residents.domain.verdict import Outcome
from residents.episode.objects import append_line

FORMAT = 1
_NOT_FOR_GIT = "/.gitignore\n/calls\n/runs\n/lock\n"  # logs name paths of this machine


class BenchResult(BaseModel):
    """A count is None where the harness does not tell it."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    task: str
    digest: str
    kind: str = ""
    arm: Arm
    solved: bool
    outcome: Outcome | None = None
    error: str = ""  # what it crashed with
    seconds: float
    usage: Usage = Usage()
    by_role: dict[str, Usage] = {}
    by_model: dict[str, Usage] = {}
    replies: int | None = None
    valid_replies: int | None = None
    wrong_drafts: int | None = None
    caught_drafts: int | None = None
    gold: list[str] = []
    activated: list[str] | None = None
    changed: list[str] = []
    recoveries: list[str] = []
    log: str = ""  # relative to the results file


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / "results.jsonl"

    @contextmanager
    def held(self, tasks: Iterable[BenchTask]) -> Generator[None]:
        """Make the folder, and keep a second bench out of it."""
        if inside := next(
            (task for task in tasks if task.repo and self.folder.resolve().is_relative_to(task.repo)), None
        ):
            raise SetupError(f"{self.folder} lies inside the `repo` of {inside.id}.", "Give another --out.")
        if self.folder.exists() and not self.folder.is_dir():
            raise SetupError(f"{self.folder} is a file.", "Give a folder as --out.")
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / "lock", timeout=0).acquire()
        except Timeout:
            raise SetupError(f"Another bench is writing to {self.folder}.", "Wait, or give another --out.") from None
        with lock:
            if not (self.folder / ".gitignore").exists():
                (self.folder / ".gitignore").write_text(_NOT_FOR_GIT, encoding="utf-8")
            yield

    def read(self) -> list[BenchResult]:
        lines = self._path.read_bytes().split(b"\n") if self._path.exists() else []
        return [result for number, line in enumerate(lines, 1) if (result := self._parsed(line, number))]

    def missing(self, tasks: Iterable[BenchTask], arms: list[Arm]) -> list[tuple[BenchTask, Arm]]:
        """Task by task, so that a bench that is stopped early has pairs to compare."""
        done = {(result.task, result.digest, result.arm.key) for result in self.read()}
        return [(task, arm) for task in tasks for arm in arms if (task.id, task.digest, arm.key) not in done]

    def current(self, digests: Mapping[str, str]) -> list[BenchResult]:
        """Those of each task as it is now: as `digests` has it, or else as it was last run."""
        results = self.read()
        now = {result.task: result.digest for result in results} | dict(digests)
        return list({(r.task, r.arm.key): r for r in results if r.digest == now[r.task]}.values())

    def add(self, result: BenchResult) -> None:
        append_line(self._path, result.model_dump_json().encode())

    def _parsed(self, line: bytes, number: int) -> BenchResult | None:
        try:
            record = json.loads(line)
        except ValueError:
            return None  # torn by a crash or a full disk
        refuse_newer_record(self._path, record, FORMAT)
        try:
            return BenchResult.model_validate(record)
        except ValidationError as error:
            cause = f"Line {number} of {self._path} is not a result."
            raise SetupError(cause, "Delete that line, or give another --out.") from error
