"""The pages of one resource, searchable. It is a cache: a damaged or outdated one is made again."""

import json
import math
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from residents.families.docs.pages import Page, Passage, passages_of
from residents.index.terms import VERSION, keywords_of, terms_of, words_of

_FORMAT = f"1.{VERSION}"
_SCHEMA = """
create table about(format, signature, edition);
create table pages(name unique, text, links, has_lines);
create table passages(page, line, headings, text);
create virtual table passage_terms using fts5(title, heading, body, content='');
create virtual table page_terms using fts5(title, headings, body, content='');
create virtual table spread using fts5vocab(passage_terms, row);
"""
_ASKING = re.compile(r"how|what|why|where|who|my|me|our|way|want|need|there|any|some|am|i|they|them|so|get", re.I)
_HISTORY = re.compile(r"(?:^|/)(?:releases?|change(?:s|log)|news|history|whats_?new)\b", re.IGNORECASE)
_OF_HISTORY = re.compile(r"\b(?:releases?|changelog|deprecat\w+|removed|introduced|new in|which version)\b", re.I)
_CANDIDATES = 200
_PAIR_WEIGHT, _PAGE_WEIGHT, _HISTORY_WEIGHT = 0.3, 0.5, 0.6
_MOST_FROM_A_PAGE = 2


@dataclass(frozen=True)
class PassageHit:
    passage: Passage
    coverage: float  # the share of the question that it holds, rare words counting for more


class PageStore:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
        try:
            self._format, self.signature, self.edition = self._db.execute("select * from about").fetchone()
        except BaseException:
            self.close()
            raise

    @staticmethod
    def at(path: Path) -> "PageStore | None":
        with suppress(sqlite3.Error):
            store = PageStore(path)
            return store if store._format == _FORMAT else store.close()
        return None

    def close(self) -> None:
        self._db.close()

    def names(self) -> list[str]:
        return [name for (name,) in self._db.execute("select name from pages")]

    def headings(self) -> list[str]:
        return [" ".join(json.loads(trail)) for (trail,) in self._db.execute("select distinct headings from passages")]

    def page(self, name: str) -> Page | None:
        row = self._db.execute("select * from pages where name = ?", [name]).fetchone()
        return row and Page(row[0], row[1], tuple(json.loads(row[2])), bool(row[3]))

    def weights(self, question: str) -> dict[str, float]:
        """How rare each term of the question is. A term that no page has counts as the rarest."""
        (total,) = self._db.execute("select count(*) from passages").fetchone()
        terms = dict.fromkeys(term for word in _words_asked(question) for term in terms_of(word))
        spread = {term: self._db.execute("select doc from spread where term = ?", [term]).fetchone() for term in terms}
        return {term: math.log(1 + total / (row[0] if row else 1)) for term, row in spread.items()}

    def search(self, question: str, most: int) -> list[PassageHit]:
        weights = self.weights(question)
        words = " OR ".join(f'"{term}"' for term in weights)
        asked = set(_words_asked(question))
        pairs = [f'"{terms}"' for pair in pairwise(words_of(question)) if asked >= {*pair} and (terms := _terms(pair))]
        by_words = self._scores("passage_terms", "1.0, 2.5, 1.0", words)
        by_pairs = self._scores("passage_terms", "1.0, 2.5, 1.0", " OR ".join(pairs[:_CANDIDATES]))
        by_page = self._scores("page_terms", "6.0, 2.0, 1.0", words)
        scored: list[tuple[float, Passage]] = []
        for row, score in by_words.items():
            query = "select pages.rowid, name, line, headings, passages.text from passages, pages"
            found = self._db.execute(f"{query} where passages.rowid = ? and pages.rowid = page", [row]).fetchone()
            score += _PAIR_WEIGHT * by_pairs.get(row, 0) + _PAGE_WEIGHT * by_page.get(found[0], 0)
            is_past = _HISTORY.search(found[1]) and not _OF_HISTORY.search(question)
            passage = Passage(found[1], found[2], tuple(json.loads(found[3])), found[4])
            scored.append((score * (_HISTORY_WEIGHT if is_past else 1), passage))
        taken: defaultdict[str, int] = defaultdict(int)
        hits: list[PassageHit] = []
        for _, passage in sorted(scored, key=lambda pair: -pair[0]):
            taken[passage.page] += 1
            if taken[passage.page] <= _MOST_FROM_A_PAGE and len(hits) < most:
                hits.append(PassageHit(passage, share_in(" ".join([*passage.headings, passage.text]), weights)))
        return hits

    def _scores(self, table: str, weights: str, query: str) -> dict[int, float]:
        """BM25 scores by row, scaled so that the best is 1."""
        select = f"select rowid, -bm25({table}, {weights}) from {table} where {table} match ? order by 2 desc limit ?"
        rows = self._db.execute(select, [query, _CANDIDATES]).fetchall() if query else []
        return {row: score / rows[0][1] for row, score in rows}


def write_store(path: Path, pages: Sequence[Page], signature: str, edition: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with closing(sqlite3.connect(partial)) as db:
            db.executescript(_SCHEMA)
            db.execute("insert into about values (?, ?, ?)", [_FORMAT, signature, edition])
            for page in {page.name: page for page in pages}.values():
                _insert(db, page)
            db.commit()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def share_in(text: str, weights: dict[str, float]) -> float:
    held = set(_terms(words_of(text)).split())
    return sum(weight for term, weight in weights.items() if term in held) / (sum(weights.values()) or 1)


def _insert(db: sqlite3.Connection, page: Page) -> None:
    fields = [page.name, page.text, json.dumps(page.links), page.has_lines]
    row, passages = db.execute("insert into pages values (?, ?, ?, ?)", fields).lastrowid, list(passages_of(page))
    title = _terms(words_of(" ".join([page.name, *[name for passage in passages for name in passage.headings][:1]])))
    bodies = [_terms(words_of(passage.text)) for passage in passages]
    for passage, body in zip(passages, bodies, strict=True):
        fields = [row, passage.line, json.dumps(passage.headings), passage.text]
        own = db.execute("insert into passages values (?, ?, ?, ?)", fields).lastrowid
        fields = [own, title, _terms(words_of(" ".join(passage.headings[1:][-2:]))), body]
        db.execute("insert into passage_terms(rowid, title, heading, body) values (?, ?, ?, ?)", fields)
    headings = _terms(words_of(" ".join(dict.fromkeys(name for passage in passages for name in passage.headings))))
    fields = [row, title, headings, " ".join(bodies)]
    db.execute("insert into page_terms(rowid, title, headings, body) values (?, ?, ?, ?)", fields)


def _terms(words: Iterable[str]) -> str:
    return " ".join(term for word in words for term in terms_of(word))


def _words_asked(question: str) -> list[str]:
    return [word for word in keywords_of(question) if not _ASKING.fullmatch(word)]
