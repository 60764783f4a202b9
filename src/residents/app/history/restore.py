"""Going back: to a checkpoint, or by `undo`, which must not pass over a command that was cut off."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager

from residents.app.project import Project
from residents.domain.errors import ConflictError
from residents.domain.wording import listed
from residents.workspace.checkpoints import Checkpoint
from residents.workspace.disk import folders_above
from residents.workspace.record import JournalEntry


def restore(project: Project, checkpoint: Checkpoint) -> list[str]:
    """Through the journal, so `undo` brings back what it replaced. Gives what the user should be told."""
    _refuse_while_a_command_runs(project)
    change, uncovered = project.checkpoints.changes_since(checkpoint)
    gone = [path for path in change.paths if not change.changes[path].before]
    back = change.without(gone).paths
    with _without_links(project, back):
        project.journal.apply(change.reversed(), f"restore-{checkpoint.id}")
    if checkpoint.is_open:
        project.checkpoints.close(checkpoint)
    untouched = [
        path for path in uncovered if path not in {name for restored in back for name in folders_above(restored)}
    ]
    return [
        *([f"Restored {listed(back, 20)}."] if back else []),
        *([f"Removed, as newer than the checkpoint: {listed(gone, 20)}."] if gone else []),
        "`residents undo` takes that back." if change else "No file that it covers differs from the checkpoint.",
        *([f"Left alone, as no checkpoint covers them: {listed(untouched, 20)}."] if untouched else []),
    ]


def undo(project: Project) -> JournalEntry:
    _refuse_while_a_command_runs(project)
    for checkpoint in unfinished_checkpoints(project):
        project.checkpoints.close(checkpoint)
        if changed := project.checkpoints.changes_since(checkpoint)[0].paths:
            remedy = f"Its changes cannot be told from later ones: {listed(changed)}. Another `undo` skips it."
            raise ConflictError(restore_advice(checkpoint), remedy)
    last = project.journal.last
    before = next((checkpoint for checkpoint in project.checkpoints.all() if last and checkpoint.run == last.run), None)
    if not last or not before:
        return project.journal.undo()
    try:
        with _without_links(project, (change.path for change in last.changes if not change.after)):
            return project.journal.undo()
    except ConflictError as error:
        remedy = f"Or `residents checkpoint restore {before.id}` takes back all since that command, and can be undone."
        raise ConflictError(error.cause, f"{error.remedy} {remedy}") from error


def unfinished_checkpoints(project: Project) -> list[Checkpoint]:
    """Those of commands whose changes never reached the journal."""
    return (
        []
        if project.has_command_going
        else [checkpoint for checkpoint in project.checkpoints.all() if checkpoint.is_open]
    )


def restore_advice(checkpoint: Checkpoint) -> str:
    return f"Run {checkpoint.run} was cut off. `residents checkpoint restore {checkpoint.id}` goes back to before it."


@contextmanager
def _without_links(project: Project, paths: Iterable[str]) -> Generator[None]:
    """Removes any symlink that is in the way of these paths. The user is told its target, so nothing is lost."""
    root = project.tree.root
    found = (next((n for n in [*folders_above(path), path] if (root / n).is_symlink()), "") for path in paths)
    links = {name: (root / name).readlink() for name in found if name}
    for name in links:
        (root / name).unlink()
    try:
        yield
    except BaseException:
        for name, target in links.items():
            (root / name).symlink_to(target)
        raise
    project.notes += [
        f"The link {name}, to {target}, has made way for what was there." for name, target in links.items()
    ]


def _refuse_while_a_command_runs(project: Project) -> None:
    if project.has_command_going:
        raise ConflictError("A command under `residents exec` is changing this tree.", "Wait until it ends.")
