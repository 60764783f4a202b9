"""Which lines of a function a fault is likeliest in."""

import math
import re
from collections.abc import Sequence

from residents.domain.evidence import Evidence, Result, Status
from residents.families.file.strict.function import SourceFunction

_FRAME, _VALUE, _UNKNOWN = 1.0, 0.3, 0.5
_VALUES = re.compile(r"""'([^'\n]{2,})'|"([^"\n]{2,})"|(?<![\w.])(\d{2,})\b""")


def suspicion(function: SourceFunction, failures: Sequence[Result], coverage: Evidence) -> dict[int, float]:
    """By line, likeliest first. Lines that no failing test ran are left out, where that is known."""
    failing = [coverage.results[failure.id].reached for failure in failures if failure.id in coverage.results]
    passing = [result.reached for result in coverage.results.values() if result.status is Status.PASSED]
    frames = {frame.line for failure in failures for frame in failure.frames if frame.path == function.path}
    values = {"".join(groups) for failure in failures for groups in _VALUES.findall(failure.message)}
    lines = [line for line in function.body if _is_code(function.lines[line - 1])]
    is_traced = any(f"{function.path}::{line}" in reached for reached in failing for line in lines)

    def spectrum(line: int) -> float:
        """Ochiai's measure."""
        failed, passed = (sum(f"{function.path}::{line}" in reached for reached in runs) for runs in (failing, passing))
        return failed / math.sqrt(len(failing) * (failed + passed)) if failed else 0

    scores = {line: spectrum(line) if is_traced else _UNKNOWN for line in lines}
    for line in lines:
        scores[line] += _FRAME * (line in frames) + _VALUE * any(value in function.lines[line - 1] for value in values)
    return {line: scores[line] for line in sorted(lines, key=lambda line: -scores[line]) if scores[line]}


def is_reached(function: SourceFunction, failure: Result, coverage: Evidence) -> bool:
    """Whether the failing test ran this function. True where that is not known."""
    reached = coverage.results.get(failure.id, failure).reached
    return not reached or f"{function.path}::{function.definition.name}" in reached


def _is_code(line: str) -> bool:
    return re.search(r"\w", line) is not None and not line.lstrip().startswith(("#", "//", "else:", "try:", "finally:"))
