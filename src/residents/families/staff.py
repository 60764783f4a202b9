"""The residents of the library in one run. Each is opened when it is first asked."""

from dataclasses import dataclass, replace

from residents.domain.consultation import Answer
from residents.domain.errors import ResidentsError
from residents.domain.turn import Message, Turn
from residents.domain.wording import clip
from residents.episode.events import Noted
from residents.families.context import RunContext
from residents.families.registry import family_called
from residents.families.resident import Briefing
from residents.families.specialist import ConnectorContext, Question, Specialist, UnreachableError
from residents.library.entry import Entry
from residents.models.model import TooLongError

_LONGEST_QUESTION = 6_000
_LONGEST_ANSWER = 3_000


class Staff:
    def __init__(self, premises: ConnectorContext, context: RunContext) -> None:
        self.context = context
        self._premises = premises
        self._open: dict[str, Specialist] = {}

    def resident(self, address: str) -> "LibraryResident":
        return LibraryResident(self._premises.library.entries[address], self)

    async def ask(self, entry: Entry, question: Question) -> Answer:
        try:
            if entry.address not in self._open:
                self._open[entry.address] = family_called(entry.family).specialist(entry, self._premises, self.context)
            answer = await self._open[entry.address].answer(question)
        except TooLongError as error:
            return Answer(problem=error.cause)
        except ResidentsError:
            raise
        except Exception as error:  # other people's servers, documents and packages fail in every way
            raise UnreachableError(f"It failed with {error!r}.") from error
        return replace(answer, text=clip(answer.text, _LONGEST_ANSWER))

    async def consult(self, entry: Entry, question: Question) -> Answer:
        """As `ask`, but on the record, and a resource that is down costs only its own resident."""
        address, log, gone = entry.address, self.context.log, self.context.roster.gone
        if address not in gone:
            try:
                answer = await self.ask(entry, question)
            except UnreachableError as error:
                gone[address] = f"{address} cannot be used. {error}"
                log.record(Noted(f"{gone[address]} The run goes on without it.", "warning"))
            else:
                self.context.consulted(address, question.in_full, answer)
                return answer
        return Answer(problem=gone[address])

    async def aclose(self) -> None:
        while self._open:
            await self._open.popitem()[1].aclose()


@dataclass(frozen=True)
class LibraryResident:
    entry: Entry
    staff: Staff

    async def take_turn(self, briefing: Briefing) -> Turn:
        """Each question is put on its own, so that each has its own sources."""
        address, may_write = self.entry.address, briefing.task.job != "ask"
        asked = [one.text for one in briefing.inbox if one.kind == "note"] or [briefing.assignment.objective]
        known = clip("\n".join(f"From {one.sender}: {one.text}" for one in briefing.answers), _LONGEST_ANSWER)
        hints = "".join(f"\nHint: {hint}" for hint in briefing.task.hints)
        texts = (clip(text + hints, _LONGEST_QUESTION) for text in dict.fromkeys(asked))
        questions = [Question(text, self.entry.instructions, briefing.draft, may_write, known=known) for text in texts]
        answers = [await self.staff.consult(self.entry, question) for question in questions]
        return Turn(
            messages=tuple(Message(address, path, text) for one in answers for path, text in one.messages),
            text="\n\n".join(one.text for one in answers if one.text),
            sources=tuple(dict.fromkeys(source for one in answers for source in one.sources)),
            problem=" ".join(dict.fromkeys(one.problem for one in answers if one.problem)),
        )
