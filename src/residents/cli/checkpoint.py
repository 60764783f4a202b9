"""The work of `residents checkpoint`."""

from pathlib import Path

from residents.app.history.restore import restore
from residents.cli.plain import say_json
from residents.cli.terminal import local_time, open_project, say, say_notes
from residents.domain.wording import counted, first_line
from residents.workspace.checkpoints import NOT_COVERED, Checkpoint


def create(repo: Path, name: str) -> None:
    made = open_project(repo).checkpoints.create(name)
    say(f"Checkpoint {made.id}: {_contents(made)}.")
    say(f"It does not cover {NOT_COVERED}.", "dim")


def list_all(repo: Path, as_json: bool) -> None:
    found = open_project(repo).checkpoints.all()[::-1]
    if as_json:
        rows = [
            {
                "id": checkpoint.id,
                "name": checkpoint.name,
                "at": checkpoint.at,
                "commit": checkpoint.commit or None,
                "run": checkpoint.run or None,
            }
            | {"files": sorted(checkpoint.files)}
            for checkpoint in found
        ]
        say_json({"checkpoints": rows})
        return
    for checkpoint in found:
        name = f"{'before: ' * bool(checkpoint.run)}{first_line(checkpoint.name)}"
        say(f"{checkpoint.id}  {local_time(checkpoint.at)}  {_contents(checkpoint)}  {name}")
    if not found:
        say("There is no checkpoint yet. `residents checkpoint create` makes one.")


def restore_one(repo: Path, name: str | None) -> None:
    project = open_project(repo)
    found = project.checkpoints.find(name)
    for sentence in [f"Checkpoint {found.id}, of {local_time(found.at)}. {found.name}", *restore(project, found)]:
        say(sentence)
    say_notes(project)


def remove(repo: Path, name: str) -> None:
    checkpoints = open_project(repo).checkpoints
    checkpoints.remove([found := checkpoints.find(name)])
    say(f"Removed checkpoint {found.id}.")


def _contents(checkpoint: Checkpoint) -> str:
    files = counted(len(checkpoint.files), "file")
    return f"commit {checkpoint.commit[:10]} with changes to {files}" if checkpoint.commit else files
