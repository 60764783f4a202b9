"""The turns of one conversation. Only their runs' ids are stored: all else is read from those runs' logs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from residents.app.history.history import History
from residents.app.project import Project
from residents.app.request import diffs_of
from residents.domain.errors import SetupError
from residents.domain.operation import split_place
from residents.domain.task import Task
from residents.domain.wording import code_names_in, first_line, listed, paths_in
from residents.episode.events import Planned
from residents.report.wording import verdict_in_words
from residents.syntax.outline import outline_of
from residents.syntax.symbols import last_part

_TURNS_RECALLED = 4  # so that no prompt grows with the conversation
_ASKED_CHARACTERS, _ANSWER_CHARACTERS = 200, 300


class Transcript:
    """A file with one run's id a line."""

    def __init__(self, project: Project, name: str = "") -> None:
        self.name = name or project.new_run()
        self._path = _folder(project) / self.name
        self.runs = self._path.read_text().split() if self._path.exists() else []

    @staticmethod
    def stored(project: Project) -> list[str]:
        """The least recently used first."""
        return [path.name for path in sorted(_folder(project).glob("*"), key=lambda path: path.stat().st_mtime_ns)]

    @staticmethod
    def of(project: Project, name: str | None) -> "Transcript":
        """With no name, the latest that has a turn."""
        names = [known for known in Transcript.stored(project) if name in (None, known)]
        found = (Transcript(project, known) for known in reversed(names))
        if transcript := next((stored for stored in found if stored.runs or name), None):
            return transcript
        cause = f"There is no {f'conversation {name}' if name else 'earlier conversation'} in {project.tree.root}."
        raise SetupError(cause, "Start a new one.")

    def add(self, *runs: str) -> None:
        self.runs += runs
        self._path.parent.mkdir(exist_ok=True)
        with self._path.open("a") as file:
            file.writelines(f"{run}\n" for run in runs)

    def turns(self, project: Project) -> Iterator[History]:
        """The latest first, without those that never began or whose logs have been cleared away."""
        for run in reversed(self.runs):
            with suppress(SetupError):
                yield History.at(project, run)

    def with_context(self, task: Task, project: Project) -> Task:
        """So that "it" and "the other one" can be understood."""
        turns = [turn for turn, _ in zip(self.turns(project), range(_TURNS_RECALLED), strict=False)]
        last_change = next((turn for turn in turns if turn.draft), None)
        return replace(
            task,
            conversation="\n".join(_summary(project, turn) for turn in reversed(turns)),
            topics=next((topics for turn in turns if (topics := _topics(project, turn))), ()),
            earlier_diffs=diffs_of(last_change) if last_change and project.journal.applied(last_change.run) else (),
        )


def ending_of(project: Project, turn: History) -> str:
    """For a person who comes back to the conversation."""
    if not (finished := turn.finished):
        return "Stopped before its end."
    if finished.question or (finished.answer and not turn.draft):
        return finished.question or finished.answer
    state = f"The change to {listed(turn.draft.paths)} {_fate(project, turn)}. " if turn.draft else ""
    return state + verdict_in_words(finished.verdict)


def _summary(project: Project, turn: History) -> str:
    task, finished = turn.started.task, turn.finished
    asked = first_line(" ".join(" / ".join([task.text, *task.hints[-1:]]).split()), _ASKED_CHARACTERS)
    if finished and finished.answer and not turn.draft:
        return f"- User: {asked}\n  Answer: {first_line(' '.join(finished.answer.split()), _ANSWER_CHARACTERS)}"
    places = listed(_topics(project, turn), 4)
    return f"- User: {asked}\n  " + (f"A change to {places} {_fate(project, turn)}." if turn.draft else "Not done.")


def _fate(project: Project, turn: History) -> str:
    if project.journal.applied(turn.run):
        return "is applied"
    return "was undone" if project.journal.was_undone(turn.run) else "was not applied"


def _topics(project: Project, turn: History) -> tuple[str, ...]:
    """The places that it was about, as they are called now. An answer is about the definitions that it names."""
    spec, answer = turn.spec, turn.finished.answer if turn.finished and not turn.draft else ""
    cited, names = paths_in(answer), code_names_in(answer)
    defined = {
        f"{path}::{found.name}" for path in cited for found in outline_of(path, project.text_of(path)).definitions
    }
    named = [place for name in names for place in sorted(defined) if last_part(split_place(place)[1]) == name]
    operated = (place for operation in spec.operations for place in operation.subjects) if spec else ()
    places = [spec.final_place(place) for place in (*operated, *spec.subjects)] if spec else []
    planned = [address for event in turn.all(Planned) for address in event.plan.addresses]
    return tuple(dict.fromkeys(named or places or turn.draft.paths or cited or planned))


def _folder(project: Project) -> Path:
    return project.folder / "sessions"
