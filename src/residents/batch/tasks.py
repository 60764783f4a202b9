"""Reads a file of tasks, in Residents' own format or as SWE-bench instances. A bad line does not stop the rest."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError

from residents.app.settings import Texts
from residents.domain.errors import SetupError
from residents.episode.objects import digest_of
from residents.sandbox.mounts import real
from residents.workspace.errors import NotTextError
from residents.workspace.text import Text

_URL = re.compile(r"[a-z][a-z+]*://.+|[\w.-]+@[\w.-]+:.+")
_Name = Annotated[str, StringConstraints(min_length=1, pattern=r"^[^\x00]*$")]


class _TaskLine(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    id: Annotated[_Name, BeforeValidator(lambda given: str(given) if type(given) is int else given)]
    repo: _Name
    task: str | None = None  # None: make the failing checks pass
    check: Annotated[Texts, BeforeValidator(lambda given: given or ())] = ()
    files: Texts = ()
    commit: Annotated[str, StringConstraints(pattern=r"^(\w[\w./~^-]*)?$")] = ""


class BatchTask(_TaskLine):
    written: str = ""  # its repository, as the line has it
    is_instance: bool = False  # of SWE-bench
    base_commit: str = ""  # that an instance's folder must hold
    recipe: str = ""  # the recipe's text, since a worker may have no library

    @property
    def is_remote(self) -> bool:
        return bool(_URL.fullmatch(self.repo))

    @property
    def is_cloned(self) -> bool:
        return self.is_remote or bool(self.commit)

    @property
    def digest(self) -> str:
        """Leaves out the repository's absolute path, so that a batch can be moved to another folder."""
        fields = self.model_dump(exclude={"repo"} if self.recipe else {"repo", "recipe"})
        return digest_of(json.dumps(fields).encode())[:16]


@dataclass(frozen=True)
class BadLine:
    id: str
    error: str


def read_tasks(path: Path, repo: Path | None) -> list[BatchTask | BadLine]:
    """`repo` is used for SWE-bench instances, and for lines that name no repository."""
    found: dict[str, BatchTask | BadLine] = {}
    for number, row in _rows(path):
        try:
            row = json.loads(row) if isinstance(row, str) else row
            task = _task(row, path.resolve().parent, repo and repo.resolve())
            if task.id in found:
                raise ValueError(f"its id {task.id!r} is used by an earlier line")
        except (ValueError, RuntimeError) as error:
            name = _id_in(row) if _id_in(row) not in found else ""
            task = BadLine(name or f"line-{number}", f"Line {number} of {path.name} is not a task: {_fault(error)}.")
        while isinstance(task, BadLine) and task.id in found:
            task = BadLine(f"{task.id}'", task.error)
        found[task.id] = task
    if not found:
        raise SetupError(f"{path} holds no task.", 'Write one task per line: {"id": "a", "repo": "DIR", "task": "..."}')
    return list(found.values())


def _rows(path: Path) -> Iterator[tuple[int, Any]]:
    try:
        text = Text.decode(path.name, path.read_bytes()).raw
        if path.suffix == ".json" and text.lstrip().startswith("["):
            rows: list[Any] = json.loads(text)
            return enumerate(rows, 1)
    except (OSError, ValueError, NotTextError) as error:
        raise SetupError(f"{path} cannot be read: {error}.", "Name a file with one JSON object per line.") from error
    return ((number, line) for number, line in enumerate(re.split(r"\r\n?|\n", text), 1) if line.strip())


def _task(row: Any, folder: Path, repo: Path | None) -> BatchTask:
    match row:
        case {"instance_id": str(name), "problem_statement": str(text), "repo": str(home), "base_commit": str(commit)}:
            # Nothing else of an instance is read: the rest holds its solution.
            place = {"repo": str(repo)} if repo else {"repo": f"https://github.com/{home}.git", "commit": commit}
            return BatchTask.model_validate(
                {"id": name, "task": text, "is_instance": True, "written": home, "base_commit": commit, **place}
            )
        case {"instance_id": _}:
            raise ValueError("an instance needs instance_id, repo, base_commit and problem_statement, as text")
        case {**fields}:
            line = _TaskLine.model_validate(({"repo": str(repo)} if repo else {}) | fields)
            task = BatchTask(**line.model_dump(), written=line.repo)
            if task.is_remote:
                return task
            return task.model_copy(update={"repo": str(real(folder / Path(task.repo).expanduser()))})
        case _:
            raise ValueError("it is not a JSON object")


def _id_in(row: Any) -> str:
    match row:
        case {"id": str(name) | int(name)} | {"instance_id": str(name)}:
            return str(name)
        case _:
            return ""


def _fault(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return f"it is not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else str(error)
    first = error.errors()[0]
    known = f"; the keys are {', '.join(_TaskLine.model_fields)}" if first["type"] == "extra_forbidden" else ""
    return f"`{''.join(map(str, first['loc'][:1]))}`: {first['msg'].lower()}{known}"
