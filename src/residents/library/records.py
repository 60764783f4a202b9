"""One small file for each model, on how its replies have turned out lately."""

import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from filelock import FileLock
from pydantic import BaseModel, Field

from residents.domain.model_stats import ModelStats
from residents.episode.objects import digest_of, write_whole

FORMAT = 1
_KEPT_BY_A_RUN = 0.9
_HALF_LIFE_SECONDS = 30 * 24 * 3_600
_LOCK_SECONDS = 5

_Amount = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]


class _RecordHeader(BaseModel):
    format: int


class _StoredRecord(BaseModel):
    format: Literal[1]
    model: str
    at: _Amount
    free: dict[str, _Amount]
    strict: dict[str, _Amount]


class _NewerError(Exception):
    pass


class ModelRecords:
    """A record is only advice, so no fault in one stops a run: `warn` is told, and the run goes on without it."""

    def __init__(self, home: Path, warn: Callable[[str], None], clock: Callable[[], float] = time.time) -> None:
        self._folder = home / "conduct"
        self._warn = warn
        self._clock = clock

    def path(self, model: str) -> Path:
        name = re.sub(r"\W+", "-", model, flags=re.ASCII)[-60:].strip("-")
        return self._folder / f"{name}-{digest_of(model.encode(errors='replace'))[:12]}.json"

    def recall(self, model: str) -> ModelStats:
        ignored = f"The record of {model} is ignored: {self.path(model)}"
        try:
            return self._read(model)
        except _NewerError as error:
            self._warn(f"{ignored} is in format {error}, and this version reads {FORMAT}. Upgrade Residents.")
        except ValueError:
            self._warn(f"{ignored} is damaged. The next run starts a new one.")
        except OSError as error:
            self._warn(f"{ignored} cannot be read: {error.strerror}.")
        return ModelStats()

    def add(self, model: str, seen: ModelStats) -> None:
        """What one run saw. It is added to the record as it is now, since other runs may have ended meanwhile."""
        path = self.path(model)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
                try:
                    total = self._read(model).faded(_KEPT_BY_A_RUN) + seen
                except ValueError:
                    total = seen
                stored = _StoredRecord(
                    format=FORMAT, model=model, at=self._clock(), free=total.free, strict=total.strict
                )
                write_whole(path, json.dumps(stored.model_dump(), indent=1).encode())
        except _NewerError:
            pass  # it is the newer version's to keep
        except OSError as error:
            self._warn(f"The record of {model} was not updated: {path}: {error.strerror or 'it is locked'}.")

    def _read(self, model: str) -> ModelStats:
        try:
            data = self.path(model).read_bytes()
        except FileNotFoundError:
            return ModelStats()
        if (version := _RecordHeader.model_validate_json(data).format) > FORMAT:
            raise _NewerError(version)
        stored = _StoredRecord.model_validate_json(data)
        age = max(self._clock() - stored.at, 0)
        return ModelStats(stored.free, stored.strict).faded(0.5 ** (age / _HALF_LIFE_SECONDS))
