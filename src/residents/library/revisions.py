"""New instructions are admitted only if they fix a case and break none, and a person approves."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from residents.domain.consultation import AnswerErrorKind
from residents.domain.errors import SetupError
from residents.domain.wording import counted
from residents.episode.objects import digest_of
from residents.library.cases import Case, as_lines, cases_of
from residents.library.entry import Entry
from residents.library.library import Library
from residents.library.stored import Stored, load, save

_CASES_FOR_A_HABIT = 2


@dataclass(frozen=True)
class CaseResult:
    """One case under the old and the new instructions. An empty fault is a pass."""

    question: str
    fault_before: str
    fault_after: str
    is_harmful: bool = False  # broken, even if it failed before too


@dataclass(frozen=True)
class Validation:
    subject: str  # the digest of all that was tried: both instructions and the cases
    model: str
    trials: tuple[CaseResult, ...]

    @property
    def fixed(self) -> list[CaseResult]:
        return [result for result in self.trials if result.fault_before and not result.fault_after]

    @property
    def broken(self) -> list[CaseResult]:
        return [
            result for result in self.trials if result.is_harmful or (result.fault_after and not result.fault_before)
        ]

    @property
    def objection(self) -> str:
        if self.broken:
            return f"It breaks {counted(len(self.broken), 'case')}."
        return "" if self.fixed else "It fixes no case."


@dataclass(frozen=True)
class Revision:
    instructions: str
    reason: str
    validation: Validation | None = None


class _RevisionState(Stored):
    pending: Revision | None = None
    answered: tuple[str, ...] = ()  # digests of the cases that have led to a proposal


@dataclass(frozen=True)
class Revisions:
    """The cases and the pending revision of one entry."""

    library: Library
    entry: Entry

    @property
    def cases(self) -> list[Case]:
        return cases_of(self.entry, self._learnt)

    @property
    def pending(self) -> Revision | None:
        return self._state.pending

    def habit(self) -> tuple[AnswerErrorKind, list[Case]] | None:
        """One kind of error in several cases under today's instructions, for which nothing has been proposed."""
        state, version = self._state, self.entry.version
        fresh = [case for case in self.cases if case.version == version and _key(case) not in state.answered]
        kinds = Counter(kind for case in fresh for kind in dict.fromkeys(error.lapse for error in case.stumbles))
        for kind, count in kinds.most_common(0 if state.pending else 1):
            if count >= _CASES_FOR_A_HABIT:
                return kind, [case for case in fresh if any(error.lapse is kind for error in case.stumbles)]
        return None

    def propose(self, revision: Revision, cases: tuple[Case, ...] = ()) -> None:
        self._save(_RevisionState(pending=revision, answered=(*self._state.answered, *map(_key, cases))[-200:]))

    def subject(self, instructions: str) -> str:
        return digest_of(ascii((self.entry.instructions, instructions)).encode() + as_lines(self.cases))

    def required(self) -> Revision:
        if not (pending := self.pending):
            remedy = f"Propose one with `residents library validate {self.entry.address} --instructions FILE`."
            raise SetupError(f"{self.entry.address} has no revision waiting.", remedy)
        return pending

    def approve(self) -> Entry:
        revision, remedy = self.required(), f"Run `residents library validate {self.entry.address}`."
        if not revision.validation:
            raise SetupError("The revision has not been validated.", remedy)
        if revision.validation.subject != self.subject(revision.instructions):
            raise SetupError("The instructions or the cases have changed since it was validated.", remedy)
        if objection := revision.validation.objection:
            raise SetupError(f"The revision is refused. {objection}", "Reject it, or validate another.")
        entry = self.library.admit(self.entry, revision.instructions, as_lines(self.cases))
        self.drop()
        return entry

    def drop(self) -> None:
        self.required()
        self._save(_RevisionState(answered=self._state.answered))

    @property
    def _learnt(self) -> Path:
        return self.library.learnt(self.entry.address)

    @property
    def _state(self) -> _RevisionState:
        return load(_RevisionState, self._learnt / "revision.json") or _RevisionState()

    def _save(self, state: _RevisionState) -> None:
        save(state, self._learnt / "revision.json")


def _key(case: Case) -> str:
    return digest_of(ascii((case.question, case.version)).encode())[:16]
