"""One editor, in one conversation a round, in place of the residents. All the other stages stay."""

from dataclasses import replace
from functools import partial

from residents.app.crew import Crew
from residents.app.variant import Variant
from residents.bench.variants.sitting import Sitting, edit_with
from residents.loop.run import Stages


class CentralEditor(Variant):
    def stages(self, stages: Stages, crew: Crew) -> Stages:
        return replace(stages, collaborate=partial(edit_with, Sitting.converse, crew))
