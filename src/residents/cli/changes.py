"""The commands that show, write and take back a change."""

import sys
from pathlib import Path

from residents.app.history import restore
from residents.app.history.changes import apply_run
from residents.app.history.history import History
from residents.app.project import Project
from residents.cli.summary import show_diff
from residents.cli.terminal import err, open_project, out, say, say_notes
from residents.domain.wording import listed
from residents.workspace.patch import readable_diff, unified_diff


def diff(repo: Path, name: str | None) -> None:
    project = open_project(repo)
    history = _history(project, name)
    if not (draft := history.draft):
        say(f"Run {history.run} made no change.", to=err)
    elif out.is_terminal:
        show_diff(readable_diff(draft))
    else:
        sys.stdout.buffer.write(unified_diff(draft, project.tree.prefix))


def apply(repo: Path, name: str | None, paths: list[str], *, commit: bool, force: bool) -> None:
    project = open_project(repo)
    if not name and paths and paths[0] in project.runs():
        name, *paths = paths
    for sentence in apply_run(project, _history(project, name), paths, force=force, and_commit=commit):
        say(sentence)


def undo(repo: Path) -> None:
    entry = restore.undo(project := open_project(repo))
    say_notes(project)
    say(f"Took back run {entry.run}: {listed(entry.paths, 20)}. `residents redo` restores it.")


def redo(repo: Path) -> None:
    entry = open_project(repo).journal.redo()
    say(f"Restored run {entry.run}: {listed(entry.paths, 20)}.")


def _history(project: Project, name: str | None) -> History:
    return History.of(project, name) if name else History.latest_change(project)
