"""What a reader is given, and what it gives back."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import TypeAdapter, ValidationError

from residents.checks.sources import Sources
from residents.domain.evidence import Observations, Result, Watch
from residents.sandbox.command import Completed

MAX_REPORT_BYTES = 256 * 2**20

_Record = TypeVar("_Record")


@dataclass
class CheckJob:
    """One run of one command. Readers change `script` and `env` before it starts."""

    command: str
    folder: Path  # empty at first, outside the tree, and writable by the command
    sources: Sources
    only: frozenset[str]
    trace: bool
    script: str  # what the shell is given
    env: dict[str, str] = field(default_factory=dict[str, str])
    lines_of: str = ""  # a file whose lines are traced too
    watch: Watch = field(default_factory=Watch)

    def prepend(self, variable: str, value: str, separator: str) -> None:
        """Done in the shell, since only it knows whether the sandbox passes on the user's value."""
        if variable not in os.environ:
            self.env[variable] = value
            return
        self.script = f'export {variable}={shlex.quote(value)}"${{{variable}:+{separator}${variable}}}"; {self.script}'

    def reports(self, pattern: str) -> dict[Path, bytes]:
        """Plain files that the command left in the folder, oldest first."""
        inside = self.folder.resolve()
        files = [file for file in inside.glob(pattern) if file.is_file() and file.resolve() == file]
        files.sort(key=lambda file: file.stat().st_mtime_ns)
        return {file.relative_to(inside): file.read_bytes() for file in files if file.stat().st_size < MAX_REPORT_BYTES}


@dataclass(frozen=True)
class ReaderOutput:
    tools: tuple[str, ...] = ()  # those that were seen to run
    results: tuple[Result, ...] = ()
    complete: bool = True
    observed: Observations = field(default_factory=Observations)


class Reader(Protocol):
    """A module in `readers/`. Every reader sees every command, since any tool may be buried in a script."""

    def prepare(self, job: CheckJob) -> None: ...

    def read(self, job: CheckJob, done: Completed) -> ReaderOutput: ...


def records_in(lines: Iterable[bytes], adapter: TypeAdapter[_Record]) -> Iterator[_Record]:
    """Parse JSON lines. Invalid ones are skipped, since a killed process may leave half a line."""
    for line in lines:
        with suppress(ValidationError):
            yield adapter.validate_json(line)
