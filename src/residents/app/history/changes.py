"""Applying a stored change by hand."""

from collections.abc import Sequence

from residents.app.history.history import History
from residents.app.project import Project
from residents.domain.errors import SetupError
from residents.domain.task import REVIEWS, Task
from residents.domain.verdict import Outcome, Verdict
from residents.domain.wording import first_line, listed
from residents.workspace.commit import check_can_commit, commit
from residents.workspace.draft import Draft


def apply_run(project: Project, history: History, paths: Sequence[str], *, force: bool, and_commit: bool) -> list[str]:
    """Gives what the user should be told."""
    whole, finished = history.draft, history.finished
    verdict = finished.verdict if finished else Verdict(Outcome.FAILED, "It was interrupted before its verdict.")
    if history.started.task.job in REVIEWS:
        raise SetupError(f"Run {history.run} judged edits that were in the tree already.", "There is nothing to apply.")
    if not whole:
        raise SetupError(f"Run {history.run} made no change.", "There is nothing to apply.")
    if verdict.outcome is Outcome.UNSAFE and not force:
        raise SetupError(f"Run {history.run} is {verdict.outcome}: {verdict.reason}", "Add --force to apply it anyway.")
    applied = project.journal.applied(history.run)
    chosen = _part(project, whole, paths).without(applied)
    if not chosen:
        raise SetupError(f"That is applied already, by run {history.run}.", "`residents undo` takes it back.")
    if and_commit:
        check_can_commit(project.tree.root)
    doubts = [] if verdict.outcome.is_applicable else [f"This change did not pass: {verdict.reason}"]
    if left := whole.without([*chosen.paths, *applied]).paths:
        doubts.append(f"The verdict is void: it was for the whole change, and this leaves out {listed(left)}.")
    elif finished and not applied and finished.tree != project.tree.snapshot().digest:
        doubts.append("Files were touched since the checks ran, so the verdict may no longer hold.")
    project.journal.apply(chosen, history.run)
    said = [f"Applied {listed(chosen.paths, 20)}.", *doubts]
    if and_commit:
        said.append(f"Committed as {commit_run(project, history.started.task, None if doubts else verdict, chosen)}.")
    return said


def commit_run(project: Project, task: Task, verdict: Verdict | None, draft: Draft) -> str:
    body = f"{verdict.outcome}: {verdict.reason}" if verdict else "Not verified as committed."
    return commit(
        project.tree.root, draft, project.secrets.mask(f"{first_line(task.text, 72).rstrip('.')}\n\n{body}\n")
    )


def _part(project: Project, draft: Draft, names: Sequence[str]) -> Draft:
    """The files named, or those under the folders named. A move is one change."""
    chosen: set[str] = set()
    for name in names:
        target = (project.tree.root / name).resolve()
        if not (found := [path for path in draft.paths if (project.tree.root / path).is_relative_to(target)]):
            raise SetupError(f"The run did not change {name}.", f"It changed {listed(draft.paths, 20)}.")
        chosen.update(found)
    return draft.without(draft.reverted(chosen).paths) if names else draft
