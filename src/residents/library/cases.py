"""Questions that a resident has had, each with what a good answer shows."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from residents.domain.consultation import Answer, AnswerError
from residents.domain.wording import first_line
from residents.episode.objects import write_whole
from residents.library.entry import Entry
from residents.library.stored import Stored, bytes_in, parsed

_MOST_OF_EACH_SORT = 20


class Case(Stored):
    question: str
    source: str = ""  # a part of one of its sources
    says: tuple[str, ...] = ()
    stumbles: tuple[AnswerError, ...] = ()  # what went wrong when it was recorded, and must not again
    version: int = 0  # of the instructions then

    @staticmethod
    def of(question: str, answer: Answer, version: int, *, is_sound: bool) -> "Case":
        """The answer's source becomes an expectation only if its run ended well."""
        source = re.sub(r":\d+$", "", answer.sources[-1]) if answer.sources and is_sound else ""
        return Case(question=question, source=source, stumbles=answer.stumbles, version=version)

    def fault_in(self, answer: Answer) -> str:
        """Empty if the answer passes."""
        kinds = {error.lapse for error in self.stumbles}
        if again := [error for error in answer.stumbles if error.lapse in kinds]:
            return f"{again[0].lapse}: {first_line(again[0].detail)}"
        if answer.problem:
            return first_line(answer.problem)
        if self.source and not any(self.source in source for source in answer.sources):
            return f"its source is not {self.source}"
        said = " ".join([answer.text, *(f"{path} {text}" for path, text in answer.messages)]).casefold()
        return next((f"it does not say {words!r}" for words in self.says if words.casefold() not in said), "")


def cases_of(entry: Entry, learnt: Path) -> list[Case]:
    """The cases stored with the entry, and then those from runs in this project that ask something else."""
    old = {case.question: case for case in _read(entry.folder / "cases.jsonl")}
    return [*old.values(), *(case for case in _read(learnt / "cases.jsonl") if case.question not in old)]


def record(cases: Iterable[Case], learnt: Path) -> None:
    learnt.mkdir(parents=True, exist_ok=True)
    with FileLock(learnt / "lock"):
        known = {case.question: case for case in _read(learnt / "cases.jsonl")}
        for case in cases:
            earlier = known.pop(case.question, case)
            known[case.question] = case.model_copy(update={"source": case.source or earlier.source})
        faulty, smooth = ([case for case in known.values() if bool(case.stumbles) is sort] for sort in (True, False))
        write_whole(learnt / "cases.jsonl", as_lines([*smooth[-_MOST_OF_EACH_SORT:], *faulty[-_MOST_OF_EACH_SORT:]]))


def as_lines(cases: Iterable[Case]) -> bytes:
    return "".join(json.dumps(case.model_dump(mode="json")) + "\n" for case in cases).encode()


def _read(path: Path) -> list[Case]:
    lines = enumerate((bytes_in(path) or b"").split(b"\n"), 1)
    return [parsed(Case, line, f"Line {number} of {path}") for number, line in lines if line.strip()]
