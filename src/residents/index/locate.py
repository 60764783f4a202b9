"""The files that a text is about, and those around one of them."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain, zip_longest

from residents.domain.paths import is_document, is_test
from residents.domain.wording import listed
from residents.index.index import Index
from residents.index.lead import Lead
from residents.index.signal_scores import signal_scores
from residents.index.uses import lines_of, used_at
from residents.syntax.outline import language_of

_READ = 20  # files, for each definition
_FOCUS = 3  # definitions of a lead whose neighbours are sought


def locate(index: Index, text: str, top: int) -> list[Lead]:
    """Best first."""
    return signal_scores(index, text, top).leads(top)


def neighbours(index: Index, lead: Lead, top: int) -> list[Lead]:
    """Its callers, callees, tests, configuration and docs, in turns, so that a short list holds some of each."""
    focus = lead.definitions[:_FOCUS]
    users = _merged([user for name in focus for user in index.users(lead.path, name, most=_READ)])
    users = users or index.users(lead.path, most=_READ)
    tests = sorted((user for user in users if is_test(user.path)), key=lambda user: _stem(lead.path) not in user.path)
    others = [user for user in users if not is_test(user.path)]
    callers = sorted((user for user in others if language_of(user.path)), key=lambda user: not user.definitions)
    settings = sorted((user for user in others if not language_of(user.path)), key=lambda user: is_document(user.path))
    turns = chain.from_iterable(zip_longest(callers, _callees(index, lead.path, focus), tests, settings))
    return _merged([lead for lead in turns if lead])[: max(top, 0)]


def _callees(index: Index, path: str, focus: tuple[str, ...]) -> list[Lead]:
    if not focus:
        return [Lead(other, f"{path} imports it", score=1) for other in sorted(index.imports(path))]
    used: dict[str, list[str]] = defaultdict(list)
    edges = used_at(index, path, {line for name in focus for line in lines_of(index, path, name)})
    for edge in sorted(edges, key=lambda edge: not edge.certain):
        if edge.path != path and (edge.certain or edge.path in index.graph.imports(path)):
            used[edge.path].append(edge.symbol)
    return [Lead(other, f"{path} uses its {listed(names, 3)}", tuple(names), 1) for other, names in used.items()]


def _merged(leads: list[Lead]) -> list[Lead]:
    """One lead for each file: the first, with the definitions of all."""
    found: dict[str, Lead] = {}
    for lead in sorted(leads, key=lambda lead: not lead.certain):
        first = found.setdefault(lead.path, lead)
        found[lead.path] = replace(first, definitions=tuple(dict.fromkeys(first.definitions + lead.definitions)))
    return list(found.values())


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
