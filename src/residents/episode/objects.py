"""Writing files so that a crash cannot corrupt them, and a store that keeps bytes under their hash."""

import hashlib
import os
import zlib
from pathlib import Path

from residents.domain.errors import SetupError


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write_whole(path: Path, data: bytes) -> None:
    """After a crash or a full disk, `path` holds its old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def append_line(path: Path, line: bytes, *, sync: bool = True) -> None:
    """If a crash left the last line unfinished, the new one still starts on a line of its own."""
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        is_torn = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * is_torn + line + b"\n")
        if sync:
            file.flush()
            os.fsync(file.fileno())


class ObjectStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, data: bytes) -> str:
        digest = digest_of(data)
        if not (self.folder / digest).exists():
            write_whole(self.folder / digest, zlib.compress(data))
        return digest

    def get(self, digest: str) -> bytes:
        try:
            return zlib.decompress((self.folder / digest).read_bytes())
        except (FileNotFoundError, zlib.error) as error:
            cause = f"The stored record {self.folder / digest} is missing or damaged."
            raise SetupError(cause, "Restore it from a backup, or start a new run.") from error
