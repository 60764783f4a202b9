"""The work of `residents memory`."""

from pathlib import Path

from residents.app.memory import add_note
from residents.cli.plain import say_json
from residents.cli.terminal import open_project, say
from residents.domain.wording import counted, listed
from residents.library.memory.recall import Recall


def list_facts(repo: Path, as_json: bool) -> None:
    project = open_project(repo)
    facts = [(fact, bool(fact.checked(project.text_of))) for fact in project.memory.facts()]
    if as_json:
        rows = [
            {
                "id": fact.id,
                "kind": fact.kind,
                "text": fact.text,
                "files": fact.paths,
                "evidence": fact.evidence,
                "run": fact.run or None,
                "holds": holds,
            }
            for fact, holds in facts
        ]
        say_json({"facts": rows})
        return
    for fact, holds in facts:
        say(f"{fact.id}  {fact.kind:<10} {fact.text}", "" if holds else "dim")
        doubt = "" if holds else "Not used: its files have changed"
        say(f"{'':<19}{'; '.join(filter(None, [doubt, ', '.join(fact.paths), fact.evidence, fact.run]))}", "dim")
    if not facts:
        say("Nothing is remembered yet. Verified runs leave facts here, and `residents memory add` keeps a note.")


def add(repo: Path, text: str, files: list[str]) -> None:
    note = add_note(project := open_project(repo), text, files)
    say(f"Kept as {note.id}.")
    for anchor in (anchor for anchor in note.anchors if not anchor.names):
        say(f"It names no code in {anchor.path}, so it will not be used once that file changes.", "yellow")
    notes = [fact for fact in project.memory.facts() if fact.kind == "note" and {*fact.paths} <= {*note.paths}]
    if unshown := [other.id for other in notes if other.text not in Recall(notes).about(note.paths)]:
        say(f"A prompt has no room for the older {listed(unshown)}. Shorten them, or use AGENTS.md.", "yellow")


def forget(repo: Path, ids: list[str]) -> None:
    open_project(repo).memory.forget(ids)
    say(f"Forgot {counted(len(set(ids)), 'fact')}.")
