"""Another make of the harness: each part may be wrapped or replaced as a run is wired together."""

from typing import TYPE_CHECKING

from residents.families.context import RunContext
from residents.families.resident import Family
from residents.loop.run import Stages
from residents.verify.verifier import Verifier

if TYPE_CHECKING:
    from residents.app.crew import Crew
    from residents.app.workshop import Confirm, Workshop


class Variant:
    """Changes nothing, and so is the whole harness. One object serves many runs, so it keeps no state."""

    most_rounds: int | None = None  # in place of the setting

    async def crew(self, workshop: "Workshop", verifier: Verifier, confirm: "Confirm") -> "Crew":
        """Whatever verifier the crew works with, the last verdict is given by this one."""
        return workshop.crew(verifier, confirm)

    def context(self, context: RunContext) -> RunContext:
        return context

    def family(self, family: Family, context: RunContext) -> Family:
        return family

    def stages(self, stages: Stages, crew: "Crew") -> Stages:
        return stages


FULL = Variant()
