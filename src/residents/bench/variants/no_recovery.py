"""No recovery: one round, in which no check chooses among candidates. The change is still verified."""

from residents.app.run.variant import Variant


class NoRecovery(Variant):
    most_rounds = 1
    checks_candidates = False
