"""Going back: to a checkpoint, or by `undo`, which must not pass over a command that was cut off."""

from residents.app.project import Project
from residents.domain.errors import ConflictError
from residents.domain.wording import listed
from residents.workspace.checkpoints import Checkpoint
from residents.workspace.journal import Entry


def restore(project: Project, checkpoint: Checkpoint) -> list[str]:
    """Through the journal, so `undo` brings back what it replaced. Gives what the user should be told."""
    _refuse_while_a_command_runs(project)
    change, uncovered = project.checkpoints.changes_since(checkpoint)
    project.journal.apply(change.reversed(), f"restore-{checkpoint.id}")
    if checkpoint.is_open:
        project.checkpoints.close(checkpoint)
    gone = [path for path in change.paths if not change.changes[path].before]
    back = change.without(gone).paths
    return [
        *([f"Restored {listed(back, 20)}."] if back else []),
        *([f"Removed, as newer than the checkpoint: {listed(gone, 20)}."] if gone else []),
        "`residents undo` takes that back." if change else "No file that it covers differs from the checkpoint.",
        *([f"Left alone, as no checkpoint covers them: {listed(uncovered, 20)}."] if uncovered else []),
    ]


def undo(project: Project) -> Entry:
    _refuse_while_a_command_runs(project)
    for checkpoint in (one for one in project.checkpoints.all() if one.is_open):
        project.checkpoints.close(checkpoint)
        if changed := project.checkpoints.changes_since(checkpoint)[0].paths:
            raise ConflictError(
                f"Run {checkpoint.run} was cut off, so its changes cannot be told from later ones: {listed(changed)}.",
                f"`residents checkpoint restore {checkpoint.id}` goes back to before it. Another `undo` skips it.",
            )
    return project.journal.undo()


def _refuse_while_a_command_runs(project: Project) -> None:
    if project.has_command_going:
        raise ConflictError("A command under `residents exec` is changing this tree.", "Wait until it ends.")
