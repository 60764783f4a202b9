"""Failures, grouped by what seems to cause them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.wording import first_line

Cause = tuple[Result, ...]

_MISSING = re.compile(r"cannot import name '\w+'|No module named '[\w.]+'|has no attribute '\w+'|'\w+' is not defined")
_QUOTES_AND_NUMBERS = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\d+""")


def causes_of(failures: Sequence[Result], traced: Evidence) -> list[Cause]:
    """The largest group comes first."""
    reached = {failure.id: traced.results.get(failure.id, failure).reached for failure in failures}
    failing = Counter(name for names in reached.values() for name in names if not is_test(name.partition("::")[0]))
    passing = Counter(
        name for result in traced.results.values() if result.status is Status.PASSED for name in result.reached
    )
    # Ranked by the share of a function's tests that fail. By count alone, a helper that all tests call would win.
    suspicion = {name: (count / (count + passing[name]), count) for name, count in failing.items()}
    groups: dict[object, list[Result]] = defaultdict(list)
    for failure in failures:
        groups[_group_key(failure, reached[failure.id], suspicion)].append(failure)
    return sorted(map(tuple, groups.values()), key=len, reverse=True)


def _group_key(failure: Result, reached: frozenset[str], suspicion: Mapping[str, tuple[float, int]]) -> object:
    if missing := _MISSING.search(failure.message):
        return missing[0]
    words = _QUOTES_AND_NUMBERS.sub("", first_line(failure.message))
    if failure.kind == "diagnostic":
        return words
    if frames := [frame for frame in failure.frames if not is_test(frame.path)]:
        return frames[-1].path, frames[-1].function, words.partition(":")[0]
    return max(sorted(reached & suspicion.keys()), key=suspicion.__getitem__, default=failure.path or failure.id)
