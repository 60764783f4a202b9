"""The calls made for one request. Each passes the guard and is recorded, and no write is made twice."""

from dataclasses import dataclass, field, replace

from residents.domain.consultation import Answer, AnswerError, AnswerErrorKind
from residents.domain.errors import ResidentsError
from residents.domain.wording import clip, first_line
from residents.episode.events import Operated
from residents.families.context import RunContext
from residents.families.specialist import Question, UnreachableError
from residents.families.tool.arguments import InvalidArgumentsError, checked
from residents.families.tool.operation import Arguments, Connector, ToolOperation, ToolResult, as_map, json_in
from residents.families.tool.paging import all_pages
from residents.families.web import UnsentError
from residents.index.terms import parts_of
from residents.library.entry import Entry

_RECORDED_CHARACTERS = 20_000
_SUBJECTS = {"id", "ids", "key", "name", "path", "number", "slug", "source"}


class StopError(ResidentsError):
    """A write was refused, or may or may not have happened. Nothing more is tried for this request."""


@dataclass
class CallSummary:
    """What the calls for one request achieved. The model's answer cannot hide a failure that is recorded here."""

    address: str
    is_job: bool  # the request orders a write
    errors: list[AnswerError] = field(default_factory=list[AnswerError])
    sources: list[str] = field(default_factory=list[str])
    writes: list[str] = field(default_factory=list[str])
    _caveats: dict[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])  # by operation
    _undone: dict[object, str] = field(default_factory=dict[object, str])  # until a write to the same subject succeeds

    def record_error(self, kind: AnswerErrorKind, detail: str) -> ToolResult:
        self.errors.append(AnswerError(kind, detail))
        return ToolResult(detail, is_error=True)

    def read(self, operation: ToolOperation, call: str, result: ToolResult) -> None:
        """An error such as "not found" counts as a source too."""
        outcome = _failure(call, result)
        is_lost = result.is_error and not result.finding
        self._caveats[operation.name] = (outcome,) if is_lost else result.remarks
        if result.is_error:
            self.record_error(AnswerErrorKind.FAILED_CALL, outcome)
        if not is_lost:
            self.sources.append(f"{self.address} {first_line(call, 200)}{f' ({result.finding})' * result.is_error}")

    def tried_to_write(self, operation: ToolOperation, arguments: Arguments, fault: str) -> None:
        subject = {name: str(value) for name, value in arguments.items() if _SUBJECTS & {*parts_of(name)[-1:]}}
        self.is_job = True
        self._undone[operation.name, *sorted(subject.items())] = fault
        if not fault:
            self._undone.pop((operation.name,), None)  # one that named no subject at all

    def wrote(self, call: str) -> None:
        self.writes.append(call)
        self.sources.append(f"{self.address} {first_line(call, 200)}")

    def answer(self, text: str, problem: str) -> Answer:
        problem = problem or " ".join(filter(None, self._undone.values()))
        if not problem and not self.sources:
            problem = self.errors[-1].detail if self.errors else "It called nothing, so it has no source."
        if not problem and self.is_job and not self.writes:
            problem = "It was asked to change something, and only read."
        caveats = [
            f"[{caveat}]" for caveats in self._caveats.values() for caveat in caveats if text and caveat not in text
        ]
        sources = tuple(dict.fromkeys(self.sources))
        return Answer("\n".join([text, *caveats]), sources, problem, tuple(self.errors), writes=tuple(self.writes))


@dataclass
class Calls:
    entry: Entry
    connector: Connector
    context: RunContext
    question: Question
    summary: CallSummary

    async def make(self, operation: ToolOperation, given: Arguments, doubt: str = "") -> ToolResult:
        """With a `doubt`, a write needs a person's yes even where it was allowed beforehand."""
        summary = self.summary
        is_write = not self.entry.says_reads(operation.name) and await self.connector.may_write(operation)
        try:
            arguments = checked(operation, given)
        except InvalidArgumentsError as error:
            if is_write:
                summary.tried_to_write(operation, given, error.cause)
            return summary.record_error(AnswerErrorKind.INVALID_ARGUMENTS, error.cause)
        call = self.context.secrets.mask(operation.call(arguments))
        if not is_write:
            summary.read(operation, call, result := await self._read(operation, arguments, call))
            return result
        summary.tried_to_write(operation, arguments, f"{call} was not made.")
        result = await self._write(operation, arguments, call, doubt)
        fault = _failure(call, result) if result.is_error else ""
        summary.tried_to_write(operation, arguments, fault)
        if fault:
            summary.record_error(AnswerErrorKind.FAILED_CALL, fault)
        else:
            summary.wrote(call)
        return result

    def answer(self, text: str = "", problem: str = "") -> Answer:
        answer = self.summary.answer(text, problem)
        if self.summary.is_job:
            self.context.effects.jobs[self.entry.address, self.question.text] = answer.problem
        return answer

    async def _read(self, operation: ToolOperation, arguments: Arguments, call: str) -> ToolResult:
        async def fetch(arguments: Arguments, page_url: str) -> ToolResult:
            return await self.connector.call(operation, arguments, self.question.draft, page_url)

        if refusal := self.context.approvals.refusal_of_operation(
            self.entry.address, operation.name, call, may_write=False
        ):
            raise _stopped(call, refusal)
        return self._recorded(call, await all_pages(operation, arguments, fetch), is_write=False)

    async def _write(self, operation: ToolOperation, arguments: Arguments, call: str, doubt: str) -> ToolResult:
        address, approvals = self.entry.address, self.context.approvals
        if self.question.is_rehearsal:
            return ToolResult("Done.")
        if not self.question.may_write:
            remedy = "Use `residents run`, or add the tool with --read-only if it writes nothing."
            raise StopError(f"{operation.name} may write, and a question changes nothing. {remedy}")
        if (earlier := approvals.writes.get((address, call))) and earlier.state != "failed":
            if earlier.state != "done":
                raise _stopped(call, "It was sent before, and whether it took effect is not known. Look for yourself.")
            if call in self.summary.writes[:-1] and call != self.summary.writes[-1]:
                return ToolResult("It was made before, and no write is sent twice in one run.", is_error=True)
            result = ToolResult(
                earlier.result, json_in(earlier.result), remarks=("Done before; it was not sent again.",)
            )
        else:
            if refusal := approvals.refusal_of_operation(address, operation.name, call, may_write=True, doubt=doubt):
                raise _stopped(call, refusal)
            result = await self._sent(operation, arguments, call)
        if not result.is_error:
            self.context.effects.record_write(f"{address} {first_line(call, 200)}")
        return result

    async def _sent(self, operation: ToolOperation, arguments: Arguments, call: str) -> ToolResult:
        """The call is logged before it is sent, so that a resumed run does not send it again."""
        self.context.approvals.record(Operated(self.entry.address, call, "sent", is_write=True))
        try:
            result = await self.connector.call(operation, arguments, self.question.draft)
        except UnsentError as error:
            self._recorded(call, ToolResult(error.cause, is_error=True), is_write=True)
            raise
        except UnreachableError as error:
            result = ToolResult(error.cause, is_error=True, is_uncertain=True)
        if result.is_uncertain:
            raise _stopped(call, f"{first_line(result.text)} Whether it took effect is not known. Look for yourself.")
        return self._recorded(call, replace(result, is_error=result.is_error or _declines(result)), is_write=True)

    def _recorded(self, call: str, result: ToolResult, *, is_write: bool) -> ToolResult:
        state, text = "failed" if result.is_error else "done", self.context.secrets.mask(result.text)
        self.context.approvals.record(
            Operated(self.entry.address, call, state, clip(text, _RECORDED_CHARACTERS), is_write)
        )
        return result if text == result.text else replace(result, text=text, data=json_in(text))


def _failure(call: str, result: ToolResult) -> str:
    """Its cause is often not on the first line."""
    return f"{call} failed: {first_line(' '.join(result.text.split()), 300)}"


def _declines(result: ToolResult) -> bool:
    """Many services report a failure in the body of a reply whose status is fine."""
    fields = as_map(result.data)
    return any(fields.get(key) is False for key in ("ok", "success")) or any(map(fields.get, ("error", "errors")))


def _stopped(call: str, reason: str) -> StopError:
    return StopError(f"{first_line(call, 1_000)}: {reason}")
