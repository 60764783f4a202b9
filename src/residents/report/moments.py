"""A log's events, each with its time and its round."""

from collections.abc import Sequence
from dataclasses import dataclass

from residents.domain.task import BY_OTHERS
from residents.episode.events import Event, Planned, Started


@dataclass(frozen=True)
class Moment:
    at: float  # seconds since the run began, without the pauses before it was resumed
    round: int  # 0 before the first; a resumed run continues the count
    event: Event


def moments_of(timed: Sequence[tuple[float, Event]]) -> list[Moment]:
    moments: list[Moment] = []
    began, number = 0.0, 0
    for at, event in timed:
        if isinstance(event, Started) or not moments:
            began = at - (moments[-1].at if moments else 0)
        number += isinstance(event, Planned) or (isinstance(event, Started) and event.task.job in BY_OTHERS)
        moments.append(Moment(round(at - began, 3), number, event))
    return moments
