"""What the tools give back. Clients cut long results, so each fits in 8 KB, and the rest is on further pages."""

import json
from collections.abc import Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from residents.domain.errors import SetupError

Change = Literal["none", "not applied", "applied", "undone", "in the tree"]
_T = TypeVar("_T")
_PAGE_BYTES = 5_000
_SENTENCE_BYTES = 1_100
_NEXT_PAGE = Field(None, description="Pass this as `page` to get more. Null on the last page.")


class ListedFile(BaseModel):
    path: str
    why: str


class FileList(BaseModel):
    summary: str
    files: list[ListedFile]
    next_page: int | None = _NEXT_PAGE


class JobStatus(BaseModel):
    verdict: str = Field(description="`running`, `stopped`, or the outcome.")
    reason: str
    job: str
    task: str = Field(description="Its beginning.")
    change: Change
    next: str = Field(description="What to do now.")
    details: list[str] = Field(description="The answer, changed files, evidence, failures and the audit's findings.")
    next_page: int | None = _NEXT_PAGE


class Diff(BaseModel):
    verdict: str
    job: str
    diff: str = Field(description="Secrets are masked. The pages, joined, are the whole diff.")
    next_page: int | None = _NEXT_PAGE


class Done(BaseModel):
    summary: str


def paged(items: Sequence[_T], page: int) -> tuple[list[_T], int | None]:
    """With the number of the next page."""
    pages: list[list[_T]] = [[]]
    room = _PAGE_BYTES
    for item in items:
        if (weight := _weight(item)) > room and pages[-1]:
            pages.append([])
            room = _PAGE_BYTES
        pages[-1].append(item)
        room -= weight
    if page > len(pages):
        raise SetupError(f"There is no page {page}.", f"The last is {len(pages)}.")
    return pages[page - 1], page + 1 if page < len(pages) else None


def pieces(text: str, most: int = _SENTENCE_BYTES) -> list[str]:
    """Parts that are each light enough, and together the whole."""
    text = text.encode(errors="backslashreplace").decode()
    middle = len(text) // 2
    return [text] if _weight(text) <= most else [*pieces(text[:middle], most), *pieces(text[middle:], most)]


def brief(text: str, most: int = _SENTENCE_BYTES) -> str:
    kept = text.encode(errors="backslashreplace").decode()[:most]
    while _weight(kept) > most:
        kept = kept[: len(kept) * 9 // 10]
    return kept if len(kept) >= len(text) else f"{kept}..."


def _weight(item: object) -> int:
    """A result travels twice, as data and as text, and the text is escaped again."""
    once = json.dumps(to_jsonable_python(item))
    return len(once) + len(json.dumps(once)) + 4
