"""Questions about Django 4.2's documentation, put to its docs resident. Only the first page that it cites counts.

python -m benchmarks.library.questions --out DIR [--set questions|development|unanswerable] [--search-only]
"""

import asyncio
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from benchmarks.library.running import HERE, Lines, added, model_flags, outcome_of, parser_for, project_in, share
from benchmarks.releases import rows_of, unpacked
from residents.families.docs.store import PageStore

_DJANGO = {
    "package": "django",
    "version": "4.2",
    "archive": "Django-4.2.tar.gz",
    "sha256": "c36e2ab12824e2ac36afa8b2515a70c53c7742f0d6eaefa7311ec379558db997",
}


def django_docs() -> Path:
    return unpacked(_DJANGO) / "docs"


async def measure(given: Namespace) -> None:
    project, rows = project_in(given.out, "project"), rows_of(HERE / f"django_{given.set}.jsonl")
    address = await added(project, str(django_docs()), "folder", "django")
    if given.search_only:
        with closing(PageStore(project.library.cache(address) / "pages.sqlite")) as store:
            found = [[hit.passage.page in row["pages"] for hit in store.search(row["question"], 6)] for row in rows]
        for most in (1, 3, 6):
            print(f"A right page among the first {most} passages: {share([any(hits[:most]) for hits in found])}")
        return
    lines = Lines(given.out / f"{given.set}.jsonl")
    for row in (row for row in rows if not lines.has(id=row["id"])):
        began = time.monotonic()
        result = await outcome_of(project, "ask", row["question"], [address], model_flags(given))
        page = next((source.rpartition(":")[0] for source in result.verdict.evidence), None)
        tokens = result.usage.input_tokens + result.usage.output_tokens
        right, seconds = page in (row["pages"] or [None]), round(time.monotonic() - began, 1)
        lines.add(id=row["id"], right=right, page=page, tokens=tokens, seconds=seconds, answer=result.answer)
    print(f"The right page, or none where there is none: {share([row['right'] for row in lines.rows])}")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--set", choices=("questions", "development", "unanswerable"), default="questions")
    parser.add_argument("--search-only", action="store_true", help="rank the pages, and ask no model")
    asyncio.run(measure(parser.parse_args()))
