"""One editor, in one conversation a round, in place of the residents. All the other stages stay."""

from dataclasses import replace
from functools import partial

from residents.app.run.variant import Variant
from residents.app.settings import Settings
from residents.bench.variants.editor_session import EditorSession, edit_with
from residents.loop.plan import Planner
from residents.loop.run import Stages


class CentralEditor(Variant):
    def stages(self, stages: Stages, planner: Planner, settings: Settings) -> Stages:
        return replace(stages, collaborate=partial(edit_with, EditorSession.converse, planner, settings))
