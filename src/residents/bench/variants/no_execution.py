"""No check result reaches a model, or chooses among candidates or rounds. The last verdict is still real."""

from dataclasses import replace

from residents.app.run.variant import Variant
from residents.domain.paths import is_test
from residents.domain.task import Task
from residents.families.context import RunContext
from residents.syntax.outline import language_of
from residents.verify.baseline import Baseline
from residents.workspace.tree import Tree

_MOST_GUESSED_FILES = 6


class NoExecution(Variant):
    sees_checks = False

    def context(self, context: RunContext) -> RunContext:
        """Removes the checks, the sandbox and the baseline, so that no stage can leak a result to a model."""
        task = _unguided(context.task, context.tree)
        return replace(context, task=task, sandbox=None, checks=(), shell="", baseline=Baseline())


def _unguided(task: Task, tree: Tree) -> Task:
    """`fix` finds its files by their failures. Without them it is a plain task, over the likeliest sources."""
    if task.job != "fix":
        return task
    paths = dict.fromkeys([*tree.recently_changed(), *sorted(tree.files())])
    sources = [path for path in paths if language_of(path) and not is_test(path) and tree.read(path)]
    return replace(task, job="run", files=task.files or tuple(sources[:_MOST_GUESSED_FILES]))
