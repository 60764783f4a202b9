"""BM25 with a weight for each term. A few rare terms search the tree, and all are then scored on a shortlist."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Literal

from residents.index.facts import Facts
from residents.index.terms import all_of

Within = Literal["file", "path", "definition"]
Scores = dict[tuple[str, str], dict[str, float]]  # by path and definition, and then by term

_CONSIDERED = 400  # terms, from the start of the text
# What an occurrence counts for. With less than 1, it takes more of them before a term's score levels off.
_OCCURRENCE: dict[Within, float] = {"file": 0.4, "path": 1, "definition": 1}
_WANTED = "SELECT id, path FROM files WHERE path IN (SELECT value FROM json_each(?))"


def rarities_of(facts: Facts, terms: Iterable[str]) -> dict[str, float]:
    """The inverse document frequency of each term that some file holds, in its text or else in its path."""
    ((files,),) = facts.rows("SELECT count(*) FROM files")
    count = "SELECT count(*) FROM {}_text(value)"
    sql = f"SELECT value, coalesce(nullif(({count.format('file')}), 0), ({count.format('path')})) FROM json_each(?)"
    holders = facts.rows(sql, json.dumps(list(terms)[:_CONSIDERED]))
    return {term: math.log((files + 1) / (number + 0.5)) for term, number in holders if number}


def best_files(facts: Facts, within: Literal["file", "path"], terms: Iterable[str], count: int) -> list[str]:
    ranked = f"SELECT rowid, bm25({within}_text) AS cost FROM {within}_text(?) ORDER BY cost LIMIT ?"
    sql = f"SELECT path FROM ({ranked}) r JOIN files ON id = r.rowid ORDER BY cost, path"
    query = " OR ".join(terms)
    return [path for (path,) in facts.rows(sql, query, count)] if query else []


def holding(facts: Facts, text: str, most: int) -> list[str]:
    """The files with all the words of a text, in any order. Empty if there are more than `most`."""
    query = all_of(text)
    sql = "SELECT path FROM file_text(?) t JOIN files ON id = t.rowid LIMIT ?"
    paths = [path for (path,) in facts.rows(sql, query, most + 1)] if query else []
    return paths if len(paths) <= most else []


def scores_of(facts: Facts, within: Within, terms: Iterable[str], paths: Collection[str]) -> Scores:
    owners = f"SELECT id, path, '' FROM ({_WANTED})"
    if within == "definition":
        owners = f"SELECT d.id, path, name FROM ({_WANTED}) f JOIN definitions d ON file = f.id"
    places = {row: (path, name) for row, path, name in facts.rows(owners, json.dumps(list(paths)))}
    # With the plus, a term's rows are read once and sifted. Without it, the term is sought anew for each row.
    sql = (
        f"SELECT t.rowid, term.value, -bm25({within}_text, ?) FROM json_each(?) term CROSS JOIN {within}_text t"
        f" WHERE {within}_text MATCH term.value AND +t.rowid IN (SELECT value FROM json_each(?))"
    )
    scores: Scores = defaultdict(dict)
    for row, term, score in facts.rows(sql, _OCCURRENCE[within], json.dumps(list(terms)), json.dumps(list(places))):
        scores[places[row]][term] = score
    return scores
