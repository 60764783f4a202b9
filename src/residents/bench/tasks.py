"""Task files: reading them, and laying a task's project out on disk."""

import json
import os
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from residents.domain.errors import SetupError, refuse_newer_record
from residents.domain.paths import is_test
from residents.domain.wording import listed
from residents.episode.objects import digest_of
from residents.workspace.disk import folders_above
from residents.workspace.draft import File

FORMAT = 1
_SUFFIXES = (".jsonl", ".toml")
_NOT_COPIED = (".git", "__pycache__", ".pytest_cache")  # history may hold the answer, and bytecode an old file
_KEYS = "A task has `id`, `check`, and `files` or `repo`; and may have `task`, `kind`, `hidden`, `judge`, `solution`."


def _inside(path: str) -> str:
    if "\0" in path or any(part.lower() in ("", ".", "..", ".git") for part in path.split("/")):
        raise ValueError(f"{path!r} is not a plain path inside the project")
    return path


_Path = Annotated[str, AfterValidator(_inside)]
_Words = Annotated[str, Field(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]
_Commands = Annotated[tuple[_Words, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Spec(BaseModel):
    """A task as it is written."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = Field(FORMAT, ge=1)
    id: str = Field(pattern=r"^[^\s\p{Cc}]([^\p{Cc}]*[^\s\p{Cc}])?$", max_length=200)
    kind: str = ""
    task: _Words | None = None
    check: _Commands = ()
    files: dict[_Path, str] | None = None
    repo: _Words | None = None
    hidden: dict[_Path, str] = {}
    judge: _Words | None = None
    solution: dict[_Path, str] = {}
    gold: tuple[_Path, ...] = ()

    @model_validator(mode="after")
    def _is_one_project(self) -> Self:
        if (self.files is None) == (self.repo is None):
            raise ValueError("give either `files` or `repo`")
        if not self.check and not (self.judge and self.task):
            raise ValueError("give `check`, or else `task` and `judge`")
        paths = {*(self.files or ()), *self.hidden}
        if both := paths & {folder for path in paths for folder in folders_above(path)}:
            raise ValueError(f"{min(both)} is both a file and a folder")
        return self


@dataclass(frozen=True)
class BenchTask:
    spec: Spec
    source: Path  # the file that it is written in

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def repo(self) -> Path | None:
        return (self.source.parent / self.spec.repo).resolve() if self.spec.repo else None

    @property
    def gold(self) -> list[str]:
        """The files that a right answer changes, tests aside."""
        spec = self.spec
        changed = (path for path, text in spec.solution.items() if (spec.files or {}).get(path) != text)
        return sorted(path for path in {*spec.gold, *changed} if not is_test(path))

    @cached_property
    def digest(self) -> str:
        """Changes with the task's content, and not with where it is kept."""
        written = self.spec.model_dump(exclude={"format", "repo"}, exclude_defaults=True)
        files = {path: digest_of(file.data) for path, file in files_in(self.repo).items()} if self.repo else {}
        return digest_of(json.dumps([written, files], sort_keys=True).encode())[:16]

    def lay_out(self, root: Path) -> None:
        """Make `root` the project as a run first sees it."""
        if self.repo:
            shutil.copytree(self.repo, root, symlinks=True, ignore=shutil.ignore_patterns(*_NOT_COPIED))
        root.mkdir(exist_ok=True)
        for path, text in (self.spec.files or {}).items():
            put(root, path, File(text.encode()))


def put(root: Path, path: str, file: File | None) -> None:
    """Write or delete a file, never through a link, which could lead out of `root`."""
    for folder in sorted(folders_above(path), key=len):
        if (root / folder).is_symlink() or (root / folder).is_file():
            (root / folder).unlink()
    target = root / path
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    target.unlink(missing_ok=True)
    if file:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.data)
        target.chmod(file.mode)


def files_in(root: Path) -> dict[str, File]:
    """The regular files that `lay_out` would copy."""
    found: dict[str, File] = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _NOT_COPIED]
        for path in (Path(folder, name) for name in names if name not in _NOT_COPIED):
            if path.is_file() and not path.is_symlink():
                found[path.relative_to(root).as_posix()] = File(path.read_bytes(), path.stat().st_mode & 0o777)
    return found


def load_tasks(sources: Sequence[Path], first: int | None = None, only: Sequence[str] = ()) -> list[BenchTask]:
    """`first` counts in each source, so that several sets can be cut alike."""
    sets = [[task for file in _files_of(source) for task in _tasks_in(file)] for source in sources]
    known: dict[str, BenchTask] = {}
    for source, tasks in zip(sources, sets, strict=True):
        if not tasks:
            raise SetupError(f"There is no task in {source}.", "Name a .jsonl file, a .toml file or a folder of them.")
        for task in tasks:
            if known.setdefault(task.id, task) is not task:
                cause = f"The id {task.id!r} is used twice, in {known[task.id].source} and {task.source}."
                raise SetupError(cause, "Give each task its own id.")
    if unknown := [name for name in only if name not in known]:
        raise SetupError(f"No task has the id {listed(map(repr, unknown))}.", f"The ids are {listed(known)}.")
    return [task for tasks in sets for task in [task for task in tasks if not only or task.id in only][:first]]


def _files_of(source: Path) -> list[Path]:
    if source.is_dir():
        return sorted(path for path in source.iterdir() if path.suffix in _SUFFIXES and path.is_file())
    if not source.is_file() or source.suffix not in _SUFFIXES:
        raise SetupError(f"{source} is not a task file.", "Name a .jsonl file, a .toml file or a folder of them.")
    return [source]


def _tasks_in(file: Path) -> Iterator[BenchTask]:
    place = str(file)
    try:
        text = file.read_text(encoding="utf-8-sig")
        if file.suffix == ".toml":
            yield _task(tomllib.loads(text), file, place)
            return
        for number, line in enumerate(text.split("\n"), 1):
            place = f"{file}, line {number},"
            if line.strip():
                yield _task(json.loads(line), file, place)
    except ValidationError as error:
        first = error.errors()[0]
        key = f"`{first['loc'][0]}`: " if first["loc"] else ""
        raise SetupError(f"{place} is not a task: {key}{first['msg'].removeprefix('Value error, ')}.", _KEYS) from error
    except ValueError as error:
        raise SetupError(
            f"{place} cannot be read: {error}.", "Write UTF-8: TOML, or one JSON object per line."
        ) from error


def _task(record: Any, file: Path, place: str) -> BenchTask:
    refuse_newer_record(place, record, FORMAT)
    json.dumps(record, ensure_ascii=False, default=str).encode()  # raises for a lone surrogate, which no file can hold
    task = BenchTask(Spec.model_validate(record), file.resolve())
    if task.repo and not task.repo.is_dir():
        raise SetupError(f"{place} names {task.repo}, which is not a folder.", "Give `repo` relative to the task file.")
    if task.repo and task.source.is_relative_to(task.repo):
        raise SetupError(f"{place} lies inside its own `repo`, where a run could read it.", "Move it out.")
    return task
