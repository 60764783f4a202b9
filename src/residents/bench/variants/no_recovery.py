"""No recovery: one round, in which no check chooses among candidates. The change is still verified."""

from dataclasses import replace

from residents.app.variant import Variant
from residents.families.context import RunContext


class NoRecovery(Variant):
    most_rounds = 1

    def context(self, context: RunContext) -> RunContext:
        return replace(context, candidates=None)
