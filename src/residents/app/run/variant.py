"""A variant of the harness, for benchmarks: each part may be wrapped or replaced as a run is wired together."""

from residents.app.settings import Settings
from residents.families.context import RunContext
from residents.families.resident import Registry
from residents.loop.plan import Planner
from residents.loop.run import Stages


class Variant:
    """Changes nothing, and so is the whole harness. One object serves many runs, so it keeps no state."""

    most_rounds: int | None = None  # in place of the setting
    reads_task = True
    plans_while_reading = True
    checks_candidates = True
    sees_checks = True  # where its `context` hides them, the last verdict is still given by the real ones

    def context(self, context: RunContext) -> RunContext:
        """As the models and the stages get it."""
        return context

    def registry(self, registry: Registry, context: RunContext) -> Registry:
        return registry

    def stages(self, stages: Stages, planner: Planner, settings: Settings) -> Stages:
        return stages


FULL = Variant()
