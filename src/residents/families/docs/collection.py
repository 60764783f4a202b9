"""Where a docs resident's pages come from."""

import asyncio
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from residents.domain.errors import ResidentsError
from residents.episode.objects import digest_of
from residents.families.docs.formats import is_readable, pages_in
from residents.families.docs.pages import Page
from residents.families.specialist import UnreachableError
from residents.workspace.disk import read_file, status_of
from residents.workspace.secret_files import looks_secret

_MOST_FILES = 20_000
_MOST_BYTES, _MOST_PDF_BYTES = 5_000_000, 100_000_000
_NOT_DOCUMENTS = ("node_modules", "__pycache__", "site-packages", "_sources")


class Collection(Protocol):
    @property
    def edition(self) -> str:
        """Goes before each source, such as `requests 2.32.3`."""
        ...

    def signature(self) -> str:
        """Differs whenever the pages must be read again."""
        ...

    async def pages(self, skip: Callable[[str], None]) -> list[Page]:
        """`skip` is told of each document that cannot be read."""
        ...

    async def beyond(self, link: str, origin: str) -> list[Page]:
        """What a link on the page `origin` leads to, if that is part of the resource and was not read at first."""
        ...


@dataclass(frozen=True)
class LocalFiles:
    files: dict[str, Path]
    edition: str = ""

    def signature(self) -> str:
        statuses = ((name, status_of(path)) for name, path in self.files.items())
        stamps = [(name, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for name, status in statuses if status]
        return digest_of(ascii((self.edition, stamps)).encode())

    async def pages(self, skip: Callable[[str], None]) -> list[Page]:
        pages: list[Page] = []
        for name, path in self.files.items():
            await asyncio.sleep(0)  # so that Ctrl-C is heard
            try:
                file = read_file(path, _MOST_PDF_BYTES if name.lower().endswith(".pdf") else _MOST_BYTES)
                pages += pages_in(name, file.data) if file else []
            except ResidentsError as error:
                skip(error.cause)
        return pages

    async def beyond(self, link: str, origin: str) -> list[Page]:
        return []


def folder_of_documents(path: Path) -> LocalFiles:
    if not path.exists():
        raise UnreachableError(f"{path} is not there.", "Restore it, or add it again from where it is now.")
    return LocalFiles({path.name: path.resolve()} if path.is_file() else dict(files_under(path.resolve(), is_readable)))


def files_under(folder: Path, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Path]]:
    """Nothing hidden or secret-looking, and no link that leads out."""
    count = 0
    for above, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_DOCUMENTS)
        for path in (Path(above, name) for name in sorted(names) if is_wanted(name) and not name.startswith(".")):
            real, name = Path(os.path.realpath(path)), path.relative_to(folder).as_posix()
            if real.is_relative_to(folder) and not looks_secret(real.relative_to(folder).as_posix()):
                if (count := count + 1) > _MOST_FILES:
                    raise UnreachableError(f"{folder} has over {_MOST_FILES:,} documents.", "Add a part of it.")
                yield name.encode(errors="replace").decode(), real
