"""What goes where on the page: the graph's rounds and waves, and the timeline's bars."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from residents.domain.addresses import HARNESS
from residents.domain.wording import counted
from residents.report.episode import Episode, Failure, MessageRecord, RoundVerdict, Showing, ToolUse, TurnRecord

_GAP_SECONDS = 2
CROWD = 12  # a wave with more turns is drawn as one box


@dataclass(frozen=True)
class Node:
    turn: TurnRecord
    inbox: list[MessageRecord]
    outbox: list[MessageRecord]
    calls: list[Showing]
    tools: list[ToolUse]
    planned: list[TurnRecord]

    @property
    def state(self) -> str:
        if self.turn.address == HARNESS:
            return "planner"
        return "edited" if self.turn.changed else "trouble" if self.turn.summary.startswith("no edit:") else "quiet"


@dataclass(frozen=True)
class RoundLayout:
    number: int
    waves: list[list[Node]]
    verdict: RoundVerdict | None
    failure: Failure | None

    @property
    def edges(self) -> list[tuple[int, int, str]]:
        """Pairs of turn ids, with the kind of edge. Where there is both a message and a plan, the message is drawn."""
        nodes = [node for wave in self.waves for node in wave]
        pairs = {(node.turn.planned_by, node.turn.id): "plan" for node in nodes}
        pairs |= {(mail.from_turn, node.turn.id): "mail" for node in nodes for mail in node.inbox}
        return [(source, target, kind) for (source, target), kind in pairs.items() if source is not None]


@dataclass(frozen=True)
class Bar:
    label: str
    kind: str
    start: float
    end: float
    busy: float | None = None  # the seconds of actual work, if less than the time from start to end

    @property
    def seconds(self) -> float:
        return self.end - self.start if self.busy is None else self.busy


def rounds_of(episode: Episode) -> list[RoundLayout]:
    nodes = {turn.id: Node(turn, [], [], [], [], []) for turn in episode.actions.turns}
    by_turn = defaultdict[int | None, Node](
        lambda: Node(TurnRecord(-1, 0, 0, "", "", "", 0, 0), [], [], [], [], []), {**nodes}
    )
    for mail in episode.actions.messages:
        by_turn[mail.to_turn].inbox.append(mail)
        by_turn[mail.from_turn].outbox.append(mail)
    for call in episode.context:
        by_turn[call.turn].calls.append(call)
    for use in episode.tools:
        by_turn[use.turn].tools.append(use)
    for turn in episode.actions.turns:
        by_turn[turn.planned_by].planned.append(turn)
    verdicts = {verdict.round: verdict for verdict in episode.verification.rounds}
    failures = {failure.round: failure for failure in episode.attribution}
    return [
        RoundLayout(
            number,
            [[*wave] for _, wave in groupby(own, lambda n: n.turn.wave)],
            verdicts.get(number),
            failures.get(number),
        )
        for number, own in groupby(nodes.values(), lambda node: node.turn.round)
    ]


def bars_of(episode: Episode) -> list[Bar]:
    """One for each wave, and one for the checks of one purpose that follow each other."""
    bars: list[Bar] = []
    for _, wave in groupby(episode.actions.turns, lambda turn: turn.wave):
        first, *others = turns = list(wave)
        label = counted(len(turns), "resident") if others else first.address
        kind = "plan" if first.address == HARNESS else "turn"
        label = f"planning round {first.round}" if kind == "plan" else label
        bars.append(Bar(label, kind, first.start, max(turn.end for turn in turns)))
    for (_, purpose), same in groupby(episode.verification.checks, lambda check: (check.round, check.purpose)):
        checks = list(same)
        label = f"check: {purpose}" + (f" (\u00d7{len(checks)})" if len(checks) > 1 else "")
        took = [0 if purpose.startswith("cached") else check.seconds for check in checks]
        bars.append(Bar(label, "check", max(checks[0].at - took[0], 0), checks[-1].at, sum(took)))
    return list(_with_gaps(sorted(bars, key=lambda bar: bar.start)))


def _with_gaps(bars: list[Bar]) -> Iterator[Bar]:
    reached = 0.0
    for bar in bars:
        if bar.start - reached > _GAP_SECONDS:
            yield Bar("other work, such as loading", "plan", reached, bar.start)
        yield bar
        reached = max(reached, bar.end)
