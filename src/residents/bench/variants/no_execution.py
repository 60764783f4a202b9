"""No check result reaches a model, or chooses among candidates or rounds. The last verdict is still real."""

from dataclasses import replace

from residents.app.crew import Crew
from residents.app.variant import Variant
from residents.app.workshop import Confirm, Workshop
from residents.domain.paths import is_test
from residents.domain.task import Task
from residents.syntax.outline import language_of
from residents.verify.verifier import Verifier
from residents.workspace.tree import Tree

_MOST_GUESSED_FILES = 6


class NoExecution(Variant):
    async def crew(self, workshop: Workshop, verifier: Verifier, confirm: Confirm) -> Crew:
        """A crew that was never given the checks or a sandbox has no result to let slip, not even the baseline's."""
        order, tree = workshop.order, workshop.project.tree
        blind = replace(
            workshop, order=replace(order, task=_unguided(order.task, tree)), sandbox=None, checks=(), shell=""
        )
        return blind.crew(await blind.verifier(tree), confirm)


def _unguided(task: Task, tree: Tree) -> Task:
    """`fix` finds its files by their failures. Without them it is a plain task, over the likeliest sources."""
    if task.job != "fix":
        return task
    paths = dict.fromkeys([*tree.recently_changed(), *sorted(tree.files())])
    sources = [path for path in paths if language_of(path) and not is_test(path) and tree.read(path)]
    return replace(task, job="run", files=task.files or tuple(sources[:_MOST_GUESSED_FILES]))
