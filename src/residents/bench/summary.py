"""The figures of a bench. Field names are the keys of `--json`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from residents.bench.arms import Arm, shared_settings
from residents.bench.results import BenchResult
from residents.bench.stats import Estimate, Share, mcnemar, mean, paired_difference, pooled, wilson
from residents.domain.usage import Usage, totals


@dataclass(frozen=True)
class Difference:
    """An arm minus the first arm, on the tasks that both have run."""

    tasks: int
    won: int
    lost: int
    solved: Estimate
    p: float
    tokens: Estimate
    seconds: Estimate


@dataclass(frozen=True)
class ArmSummary:
    """An estimate is a mean for one task; a usage is a total. None: there was nothing to count."""

    name: str
    solved: Share
    valid_output: Share | None
    wrong_drafts_caught: Share | None
    false_successes: Share | None
    activation_recall: Share | None
    activation_precision: Share | None
    crashes: int
    input_tokens: Estimate
    output_tokens: Estimate
    seconds: Estimate
    cost: Estimate | None
    usage: Usage
    by_role: dict[str, Usage]
    by_model: dict[str, Usage]
    by_kind: dict[str, Share]
    recoveries: dict[str, int]  # in how many solved tasks each gave a reply without an error
    difference: Difference | None


@dataclass(frozen=True)
class BenchSummary:
    settings: dict[str, Any]  # those that all arms share
    arms: list[ArmSummary]


def summarise(results: Sequence[BenchResult]) -> BenchSummary:
    """Arms are in the order in which they first ran."""
    groups: dict[str, list[BenchResult]] = {}
    for result in results:
        groups.setdefault(result.arm.key, []).append(result)
    arms: list[Arm] = [group[0].arm for group in groups.values()]
    first = next(iter(groups.values()), list[BenchResult]())
    summaries = [
        _summary(group[0].arm.name_among(arms), group, None if group is first else _difference(group, first))
        for group in groups.values()
    ]
    return BenchSummary(shared_settings(arms), summaries)


def _summary(name: str, results: list[BenchResult], difference: Difference | None) -> ArmSummary:
    verified = [result for result in results if result.outcome and result.outcome.is_verified]
    activations = [(set(r.gold), set(r.activated)) for r in results if r.gold and r.activated is not None]
    costs = [result.usage.cost for result in results if result.usage.cost is not None]
    kinds = sorted({result.kind for result in results if result.kind})
    return ArmSummary(
        name=name,
        solved=_solved(results),
        valid_output=pooled([(result.valid_replies or 0, result.replies or 0) for result in results]),
        wrong_drafts_caught=pooled([(result.caught_drafts or 0, result.wrong_drafts or 0) for result in results]),
        false_successes=wilson(sum(not result.solved for result in verified), len(verified)) if verified else None,
        activation_recall=pooled([(len(gold & woken), len(gold)) for gold, woken in activations]),
        activation_precision=pooled([(len(gold & woken), len(woken)) for gold, woken in activations]),
        crashes=sum(bool(result.error) for result in results),
        input_tokens=mean([result.usage.input_tokens for result in results]),
        output_tokens=mean([result.usage.output_tokens for result in results]),
        seconds=mean([result.seconds for result in results]),
        cost=mean(costs) if len(costs) == len(results) else None,
        usage=sum((result.usage for result in results), Usage()),
        by_role=_sorted_totals(result.by_role for result in results),
        by_model=_sorted_totals(result.by_model for result in results),
        by_kind={kind: _solved([result for result in results if result.kind == kind]) for kind in kinds},
        recoveries=dict(Counter(way for result in results for way in result.recoveries).most_common()),
        difference=difference,
    )


def _solved(results: list[BenchResult]) -> Share:
    return wilson(sum(result.solved for result in results), len(results))


def _sorted_totals(parts: Iterable[dict[str, Usage]]) -> dict[str, Usage]:
    return dict(sorted(totals(pair for part in parts for pair in part.items()).items()))


def _difference(results: list[BenchResult], first: list[BenchResult]) -> Difference | None:
    theirs = {result.task: result for result in first}
    pairs = [(result, theirs[result.task]) for result in results if result.task in theirs]
    if not pairs:
        return None
    table = Counter((ours.solved, other.solved) for ours, other in pairs)
    won, lost = table[True, False], table[False, True]
    return Difference(
        tasks=len(pairs),
        won=won,
        lost=lost,
        solved=paired_difference(table[True, True], won, lost, table[False, False]),
        p=mcnemar(won, lost),
        tokens=mean([ours.usage.tokens - other.usage.tokens for ours, other in pairs]),
        seconds=mean([ours.seconds - other.seconds for ours, other in pairs]),
    )
