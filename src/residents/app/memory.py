"""A person's own notes in a project's memory."""

from collections.abc import Sequence

from residents.app.project import Project
from residents.domain.errors import SetupError
from residents.domain.wording import code_names_in
from residents.library.memory.facts import Anchor, Fact

_LONGEST_NOTE = 400


def add_note(project: Project, text: str, files: Sequence[str]) -> Fact:
    """After an edit to one of its files it holds while the code that it names is still there."""
    text = " ".join(text.encode(errors="replace").decode().split())
    if not text or len(text) > _LONGEST_NOTE:
        remedy = f"Say one thing in up to {_LONGEST_NOTE} characters. Longer rules belong in AGENTS.md."
        raise SetupError(f"The note has {len(text):,} characters.", remedy)
    if project.secrets.mask(text) != text:
        raise SetupError("The note seems to hold a secret.", "Name the variable that holds it instead.")
    texts = {path: project.text_of(path) for path in map(project.tree.address, files)}
    for path in (path for path, held in texts.items() if not held):
        raise SetupError(f"{path} is missing, empty, or not text.", "Name a file that the note is about, or none.")
    anchors = tuple(Anchor.to(path, held, tuple(code_names_in(text))) for path, held in texts.items())
    note = Fact("note", text, "added by hand", anchors)
    project.memory.add([note], project.text_of)
    return note
