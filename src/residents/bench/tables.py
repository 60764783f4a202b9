"""A summary as tables of text, for the terminal and for Markdown alike."""

from collections.abc import Callable
from dataclasses import dataclass

from residents.bench.arms import setting_text
from residents.bench.stats import Estimate, Share
from residents.bench.summary import ArmSummary, BenchSummary
from residents.domain.usage import Usage

_NOTHING = "-"


@dataclass(frozen=True)
class Table:
    title: str
    head: list[str]
    rows: list[list[str]]


def preface(summary: BenchSummary) -> str:
    shared = ", ".join(setting_text(name, value) for name, value in summary.settings.items())
    return f"{f'All arms: {shared}. ' if shared else ''}Brackets are 95% intervals."


def tables_of(summary: BenchSummary) -> list[Table]:
    arms = summary.arms
    tables = [
        Table(
            "Solved",
            ["Arm", "Solved", "False successes", "Crashes"],
            [[arm.name, share(arm.solved), share(arm.false_successes), str(arm.crashes)] for arm in arms],
        ),
        _differences(arms),
        Table(
            "Stages",
            ["Arm", "Valid output", "Wrong drafts caught", "Activation recall", "Activation precision"],
            [[arm.name, *map(share, shares)] for arm in arms if any(shares := _stages(arm))],
        ),
        Table(
            "Mean per task",
            ["Arm", "Tokens in", "Tokens out", "Seconds", "Dollars"],
            [
                [arm.name, *map(estimate, (arm.input_tokens, arm.output_tokens, arm.seconds)), _dollars(arm.cost)]
                for arm in arms
            ],
        ),
        _usage("Role", arms, lambda arm: arm.by_role),
        _usage("Model", arms, lambda arm: arm.by_model),
        Table(
            "Solved by kind",
            ["Kind", "Arm", "Solved"],
            sorted(
                ([kind, arm.name, share(solved)] for arm in arms for kind, solved in arm.by_kind.items()),
                key=lambda row: row[0],
            ),
        ),
        Table(
            "Recoveries that worked",
            ["Arm", "Recovery", "Solved tasks"],
            [[arm.name, way, str(count)] for arm in arms for way, count in arm.recoveries.items()],
        ),
    ]
    return [table for table in tables if table.rows]


def share(given: Share | None) -> str:
    return f"{given.count}/{given.of} {given.value:.0%} [{given.low:.0%}, {given.high:.0%}]" if given else _NOTHING


def estimate(given: Estimate, form: str = "z,.0f") -> str:
    return f"{given.value:{form}}" + ("" if given.low is None else f" [{given.low:{form}}, {given.high:{form}}]")


def _dollars(cost: Estimate | None) -> str:
    return "not known" if cost is None else estimate(cost, ".4f") if cost.value else "0"


def _stages(arm: ArmSummary) -> list[Share | None]:
    return [arm.valid_output, arm.wrong_drafts_caught, arm.activation_recall, arm.activation_precision]


def _differences(arms: list[ArmSummary]) -> Table:
    rows = [
        [
            arm.name,
            f"{paired.won} won, {paired.lost} lost of {paired.tasks}",
            estimate(paired.solved, "+z.0%"),
            f"{paired.p:.2g}",
            estimate(paired.tokens, "+z,.0f"),
            estimate(paired.seconds, "+z,.0f"),
        ]
        for arm in arms
        if (paired := arm.difference)
    ]
    title = f"Against {arms[0].name}, on the tasks that both ran" if arms else ""
    return Table(title, ["Arm", "Tasks", "Solved", "McNemar p", "Tokens per task", "Seconds per task"], rows)


def _usage(part: str, arms: list[ArmSummary], parts_of: Callable[[ArmSummary], dict[str, Usage]]) -> Table:
    rows = [
        [
            arm.name,
            name,
            *(f"{count:,}" for count in (usage.calls, usage.input_tokens, usage.output_tokens)),
            f"{usage.tokens / (arm.usage.tokens or 1):.0%}",
        ]
        for arm in arms
        for name, usage in parts_of(arm).items()
    ]
    return Table(f"Tokens by {part.lower()}", ["Arm", part, "Calls", "In", "Out", "Share of tokens"], rows)
