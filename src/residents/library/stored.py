"""Small versioned JSON records, as the library keeps them."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from residents.domain.errors import SetupError, refuse_newer
from residents.episode.objects import write_whole
from residents.workspace.disk import read_file

FORMAT = 1
_MOST_BYTES = 50 << 20


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT


class _FormatHeader(BaseModel):
    format: int = FORMAT


_S = TypeVar("_S", bound=Stored)


def parsed(kind: type[_S], data: bytes, place: str) -> _S:
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        refuse_newer(place, _FormatHeader.model_validate_json(data).format, FORMAT)
        return kind.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        fault = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise SetupError(f"{place} is damaged ({fault}).", "Fix it, or delete it.") from error


def bytes_in(path: Path) -> bytes | None:
    file = read_file(path, _MOST_BYTES)
    return file.data if file else None


def load(kind: type[_S], path: Path) -> _S | None:
    data = bytes_in(path)
    return None if data is None else parsed(kind, data, str(path))


def as_bytes(record: Stored) -> bytes:
    return json.dumps(record.model_dump(mode="json"), indent=2, ensure_ascii=False).encode(errors="replace") + b"\n"


def save(record: Stored, path: Path) -> None:
    write_whole(path, as_bytes(record))
