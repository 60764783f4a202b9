from dataclasses import dataclass
from datetime import datetime

from bikes.rates import cost


@dataclass
class Ride:
    kind: str
    minutes: int


def total(rides):
    return sum(cost(ride.kind, ride.minutes) for ride in rides)


def this_month():
    return datetime.utcnow().strftime("%Y-%m")
