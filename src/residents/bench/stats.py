"""95% intervals and tests that hold for a dozen tasks."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, quantiles

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 2_000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None  # None for the mean of one value
    high: float | None


@dataclass(frozen=True)
class Share:
    count: int
    of: int
    value: float
    low: float
    high: float


def wilson(count: int, of: int) -> Share:
    """Wilson's score interval."""
    middle = (count + _Z**2 / 2) / (of + _Z**2)
    half = _Z * math.sqrt(count * (of - count) / of + _Z**2 / 4) / (of + _Z**2)
    return Share(count, of, count / of, middle - half if count else 0.0, middle + half if count < of else 1.0)


def pooled(counts: Sequence[tuple[int, int]]) -> Share | None:
    """A share of things that occur several times in a task, from (count, of) for each task.

    They are correlated within a task, so the bootstrap resamples tasks. Its interval has no width if all tasks are
    alike, so it is widened to at least Wilson's.
    """
    counts = [(count, of) for count, of in counts if of]
    if not counts:
        return None
    share = wilson(sum(count for count, _ in counts), sum(of for _, of in counts))
    low, high = _bootstrap(counts)
    return replace(share, low=min(low, share.low), high=max(high, share.high))


def mean(values: Sequence[float]) -> Estimate:
    low, high = _bootstrap([(value, 1) for value in values]) if len(values) > 1 else (None, None)
    return Estimate(sum(values) / len(values), low, high)


def paired_difference(both: int, won: int, lost: int, neither: int) -> Estimate:
    """Newcombe's score interval for paired proportions (1998, method 10). `won`: solved by this arm alone."""
    total = both + won + lost + neither
    ours, theirs = wilson(both + won, total), wilson(both + lost, total)
    agreement = both * neither - won * lost
    margins = ours.count * (total - ours.count) * theirs.count * (total - theirs.count)
    corrected = max(agreement - total / 2, 0) if agreement > 0 else agreement
    correlation = corrected / math.sqrt(margins) if margins else 0.0

    def reach(one: float, other: float) -> float:
        return math.sqrt(max(one**2 - 2 * correlation * one * other + other**2, 0))

    value = (won - lost) / total
    down = reach(ours.value - ours.low, theirs.high - theirs.value)
    up = reach(ours.high - ours.value, theirs.value - theirs.low)
    return Estimate(value, value - down, value + up)


def mcnemar(won: int, lost: int) -> float:
    """The exact two-sided p."""
    tail = sum(math.comb(won + lost, count) for count in range(min(won, lost) + 1))
    return min(1.0, 2 * tail / (1 << (won + lost)))


def _bootstrap(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Percentiles of a ratio of sums. Seeded and sorted, so the same results give the same interval."""
    pairs, chance = sorted(pairs), random.Random(0)
    samples = (chance.choices(pairs, k=len(pairs)) for _ in range(_RESAMPLES))
    cuts = quantiles((sum(top for top, _ in sample) / sum(under for _, under in sample) for sample in samples), n=40)
    return cuts[0], cuts[-1]
