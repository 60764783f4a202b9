"""No recovery: one round, in which no check chooses among candidates. The change is still verified."""

from dataclasses import replace

from residents.app.variant import Variant
from residents.families.surroundings import Surroundings


class NoRecovery(Variant):
    most_rounds = 1

    def world(self, world: Surroundings) -> Surroundings:
        return replace(world, trial=None)
