"""A run's use of the record of each model: read once at its start, and added to at its end."""

from collections.abc import Mapping

from residents.app.orders import Order
from residents.app.project import Project
from residents.domain.model_stats import ModelStats
from residents.episode.events import Noted, Recalled
from residents.episode.log import EventLog
from residents.library.records import ModelRecords


def recall(project: Project, order: Order, log: EventLog) -> dict[str, ModelStats]:
    choices = [*order.settings.model_choices().values(), order.settings.stronger_choice()]
    models, records = sorted({choice.label for choice in choices if choice}), _records(project, log)
    recalled = {model: order.recalled.get(model) or records.recall(model) for model in models}
    log.record(Recalled(recalled))
    return recalled


def remember(project: Project, seen: Mapping[str, ModelStats], log: EventLog) -> None:
    """Only for a run that reached its end: one that is resumed grades the same replies again."""
    for model, conduct in seen.items():
        _records(project, log).add(model, conduct)


def _records(project: Project, log: EventLog) -> ModelRecords:
    return ModelRecords(project.home, lambda text: log.record(Noted(text, "warning")))
