"""All the residents of a run, behind the one interface that the loop knows."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from residents.domain.addresses import SHELL, family_of, is_file, is_specialist
from residents.domain.consultation import Answer
from residents.domain.errors import ResidentsError
from residents.domain.turn import Message, Proposal, Turn
from residents.domain.wording import clip
from residents.episode.events import Noted
from residents.families.context import RunContext
from residents.families.file.family import FileFamily
from residents.families.plugins import family_called
from residents.families.resident import Briefing, FileEdit, Resident
from residents.families.shell.resident import ShellResident
from residents.families.specialist import ConnectorContext, Question, Specialist, UnreachableError
from residents.library.entry import Entry
from residents.library.recipes import FAMILY as RECIPE
from residents.models.model import TooLongError
from residents.workspace.draft import Draft

_LONGEST_QUESTION = 6_000
_LONGEST_ANSWER = 3_000


class ResidentRegistry:
    """A specialist, which is a resident of the library, is opened when it is first asked."""

    def __init__(self, context: RunContext, connectors: ConnectorContext) -> None:
        self.context = context
        self._connectors = connectors
        self._files = FileFamily(context)
        self._specialists: dict[str, Specialist] = {}

    def address(self, name: str, draft: Draft) -> str:
        name, context = name.strip(), self.context
        if name.partition(":")[0] == SHELL and not context.tree.current(name, draft):
            if not context.shell:
                raise ResidentsError("There is no shell resident in this run.")
            return context.shell
        if not is_file(name) and not context.tree.current(name, draft):
            if not is_specialist(name):
                raise ResidentsError(f"Only the harness brings in {name}.")
            if family_of(name) == RECIPE:
                raise ResidentsError(
                    f"{name} is a recipe, and takes no question.", "`residents run --recipe` follows it."
                )
            return context.catalog.library.usable(name).address
        return self._files.address(name, draft)

    def resident(self, address: str) -> Resident:
        if is_specialist(address) and (entry := self.context.catalog.library.entries.get(address)):
            return _SpecialistResident(entry, self)
        if address == self.context.shell:
            return ShellResident(self.context, self._connectors.timeout)
        return self._files.resident(address)

    def depends_on(self, address: str) -> set[str]:
        return self.context.index.imports(address) if is_file(address) else set()

    def accept(self, address: str, proposal: Proposal, draft: Draft) -> Draft:
        return self._files.accept(address, proposal, draft)

    def follow(self, edit: FileEdit, draft: Draft, spared: Collection[str]) -> tuple[Draft, list[Message]]:
        return self._files.follow(edit, draft, spared)

    async def ask(self, entry: Entry, question: Question) -> Answer:
        try:
            if entry.address not in self._specialists:
                specialist = family_called(entry.family).specialist(entry, self._connectors, self.context)
                self.context.stack.push_async_callback(specialist.aclose)
                self._specialists[entry.address] = specialist
            answer = await self._specialists[entry.address].answer(question)
        except TooLongError as error:
            return Answer(problem=error.cause)
        except ResidentsError:
            raise
        except Exception as error:  # other people's servers, documents and packages fail in every way
            raise UnreachableError(f"It failed with {error!r}.") from error
        return replace(answer, text=clip(answer.text, _LONGEST_ANSWER))


@dataclass(frozen=True)
class _SpecialistResident:
    entry: Entry
    registry: ResidentRegistry

    async def take_turn(self, briefing: Briefing) -> Turn:
        """Each question is put on its own, so that each has its own sources."""
        address, may_write = self.entry.address, briefing.task.job != "ask"
        notes = [message.text for message in briefing.inbox if message.kind == "note"]
        asked = notes or [briefing.assignment.objective]
        known = clip("\n".join(f"From {answer.sender}: {answer.text}" for answer in briefing.answers), _LONGEST_ANSWER)
        hints = "".join(f"\nHint: {hint}" for hint in briefing.task.hints)
        common = Question("", self.entry.instructions, briefing.draft, may_write, known=known)
        questions = [
            replace(common, text=clip(text + hints, _LONGEST_QUESTION), is_task=text == briefing.task.text)
            for text in dict.fromkeys(asked)
        ]
        answers = [await self._consult(question) for question in questions]
        return Turn(
            messages=tuple(Message(address, path, text) for answer in answers for path, text in answer.messages),
            text="\n\n".join(answer.text for answer in answers if answer.text),
            sources=tuple(dict.fromkeys(source for answer in answers for source in answer.sources)),
            problem=" ".join(dict.fromkeys(answer.problem for answer in answers if answer.problem)),
        )

    async def _consult(self, question: Question) -> Answer:
        """Asks and logs the answer. If the resource is down, the run goes on without this resident."""
        address, context = self.entry.address, self.registry.context
        gone = context.catalog.gone
        if address not in gone:
            try:
                answer = await self.registry.ask(self.entry, question)
            except UnreachableError as error:
                gone[address] = f"{address} cannot be used. {error}"
                context.log.record(Noted(f"{gone[address]} The run goes on without it.", "warning"))
            else:
                context.consulted(address, question.in_full, answer)
                return answer
        return Answer(problem=gone[address])
