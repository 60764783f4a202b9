"""A tool resident: it alone sees the operations, and its caller gets a short answer with its source."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from residents.domain.chat import Reply, Request
from residents.domain.consultation import Answer, AnswerError, AnswerErrorKind
from residents.domain.errors import ResidentsError
from residents.domain.policy import Policy
from residents.domain.wording import clip, first_line, listed
from residents.families.context import RunContext
from residents.families.converse import FollowUp, Retry, converse, opening_for
from residents.families.prompting import fenced, render
from residents.families.specialist import Question
from residents.families.tool.arguments import InvalidArgumentsError, object_in
from residents.families.tool.calling import Calls, CallSummary, StopError
from residents.families.tool.excerpts import excerpt
from residents.families.tool.operation import Connector, ToolOperation, ToolResult
from residents.families.tool.schemas import signature
from residents.families.tool.stepwise import Stepwise
from residents.index.terms import parts_of, words_by_term
from residents.library.entry import Entry
from residents.library.ranking import Ranking

_FORM = re.compile(r"""<call\s+name\s*=\s*["']([^"']+)["']\s*(?:/>|>(.*?)</call>)|<(search|find)>(.*?)</\3>""", re.S)
_CANNOT = re.compile(r"(?:\bCANNOT:|^\W*CANNOT\b)(.*)", re.DOTALL | re.MULTILINE)
_UNREADABLE = AnswerError(AnswerErrorKind.UNREADABLE, "That is no whole <call>.")
_NO_SOURCE = AnswerError(AnswerErrorKind.NO_SOURCE, "No call has succeeded, so that answer has no source.")
_MOST_REPLY_TOKENS = 2_048
_MOST_REPLIES, _MOST_AT_ONCE, _MOST_ERRORS = 20, 25, 6
_MOST_SHOWN, _MOST_NAMED = 6, 40
_SHOWN_CHARACTERS = 8_000

_Ending = tuple[str, str]  # the answer, and why there is none


class ToolResident:
    def __init__(
        self, entry: Entry, operations: Sequence[ToolOperation], connector: Connector, context: RunContext
    ) -> None:
        self._entry, self._connector, self._context = entry, connector, context
        self._operations = {operation.name: operation for operation in operations}
        self._ranking = ranking_of(operations)

    async def answer(self, question: Question) -> Answer:
        entry = self._entry
        summary = CallSummary(entry.address, is_job=not question.only_asks and self._calls_for_a_write(question.text))
        calls = Calls(entry, self._connector, self._context, question, summary)
        policy = await self._context.policy_of("resident")
        try:
            if policy.small_questions:
                ranked = [self._operations[name] for name in self._ranking.scores(question.text)]
                return await Stepwise(calls).answer(ranked)
            return await self._converse(calls, policy)
        except StopError as error:
            return calls.answer(problem=error.cause)
        except ResidentsError as error:
            calls.answer(problem=error.cause)  # a job that is cut short is not done
            raise

    async def aclose(self) -> None:
        await self._connector.aclose()

    def _calls_for_a_write(self, request: str) -> bool:
        """Whether the request has the first word of a writing operation.

        If a reading operation has that word too, it counts only at the start of a sentence.
        """
        operations = self._operations.values()
        writers = [found for found in operations if found.is_write_for(self._entry)]
        firsts = (word for writer in writers for word in (*parts_of(writer.name)[:1], *writer.description.split()[:1]))
        shared = words_by_term(" ".join(reader.name for reader in operations if reader not in writers)).keys()
        openings = words_by_term(" ".join(re.findall(r"(?:^|[.,;:] )(\w+)", request))).keys()
        return (
            not words_by_term(" ".join(firsts)).keys().isdisjoint(openings | (words_by_term(request).keys() - shared))
        )

    async def _converse(self, calls: Calls, policy: Policy) -> Answer:
        errors, latest = calls.summary.errors, ToolResult("")

        async def carry_out(forms: list[tuple[str, ...]], room: int) -> str:
            nonlocal latest
            latest, said = await self._carry_out(calls, forms, latest, min(room, _SHOWN_CHARACTERS))
            return said

        async def read(reply: Reply) -> _Ending | FollowUp[_Ending] | Retry[_Ending]:
            if forms := _FORM.findall(reply.text):
                if len(errors) > _MOST_ERRORS:
                    return "", f"It was stopped, as it went wrong too often: {errors[-1].detail}"
                endless = f"It was stopped, as it needed more than {_MOST_REPLIES} replies."
                return FollowUp(lambda room: carry_out(forms, room), ("", endless))
            if cannot := _CANNOT.search(reply.text):
                return "", f"It cannot: {cannot[1].strip()}"
            is_broken = reply.cut_off or "<call" in reply.text
            if not is_broken and calls.summary.sources:
                return reply.text, ""
            errors.append(_UNREADABLE if is_broken else _NO_SOURCE)
            ending = ("", "Its reply could not be read.") if is_broken else (reply.text, "")
            return Retry(f"{errors[-1].detail} Call an operation, or reply CANNOT: and the reason.", ending)

        ending = await converse(
            self._context.gateway,
            await self._opening(calls.question),
            read,
            follow_ups=_MOST_REPLIES - 1,
            retries=policy.retries,
            last_call="You can call no more. Give your answer.",
        )
        return calls.answer(*ending)

    async def _carry_out(
        self, calls: Calls, forms: list[tuple[str, ...]], latest: ToolResult, room: int
    ) -> tuple[ToolResult, str]:
        """Gives the latest result, and what the model is told."""
        said, share = list[str](), room // len(forms[:_MOST_AT_ONCE])
        for name, arguments, verb, words in forms[:_MOST_AT_ONCE]:
            latest = await self._call(calls, name, arguments) if name else latest
            label = f"{name} {first_line(arguments, 80)}".strip() if name and forms[1:] else name or "find"
            shown = fenced(excerpt(latest, words or calls.question.text, share))
            outcome = f"{label} {'failed' if latest.is_error else 'gave'}:\n{shown}"
            said.append(self._offer(words, share) if verb == "search" else outcome)
            if name and latest.is_error:
                break  # the later ones may count on it
        if unmade := len(forms) - len(said):
            said.append(f"The last {unmade} of that reply were NOT made. Send them again if they are still wanted.")
        return latest, "\n\n".join(said)

    async def _call(self, calls: Calls, name: str, arguments: str) -> ToolResult:
        if not (operation := self._operations.get(name)):
            nearest = listed(get_close_matches(name, self._operations, 3, 0))
            return calls.summary.record_error(
                AnswerErrorKind.UNKNOWN_OPERATION, f"There is no operation {name}. The nearest: {nearest}."
            )
        try:
            return await calls.make(operation, object_in(arguments))
        except InvalidArgumentsError as error:
            return calls.summary.record_error(AnswerErrorKind.INVALID_ARGUMENTS, error.cause)

    async def _opening(self, question: Question) -> Request:
        def prompt(room: int) -> str:
            offer = self._offer(question.text, min(room // 2, _SHOWN_CHARACTERS))
            request = clip(question.in_full, room // 3)
            return f"# Operations\n{offer}\n\nThe project's folder: {self._context.tree.root}\n\n# Request\n{request}"

        values = {"description": self._entry.card.description, "instructions": question.instructions}
        system, gateway = render("residents.families.tool", "system", **values), self._context.gateway
        return await opening_for(gateway, "resident", system, prompt, _MOST_REPLY_TOKENS, self._entry.address)

    def _offer(self, words: str, room: int) -> str:
        """The likeliest in full, and the next by name."""
        names = list(self._ranking.scores(words))
        names, shown = sorted(names, key=lambda name: name != words.strip()), list[str]()
        for text in (signature(self._operations[name]) for name in names[:_MOST_SHOWN]):
            if shown and len("".join([*shown, text])) > room * 3 // 4:
                break
            shown.append(clip(text, room * 3 // 4))
        rest = names[len(shown) :]
        return "\n\n".join([*shown, *[f"Others: {clip(listed(rest, _MOST_NAMED), room // 4)}"] * bool(rest)])


def ranking_of(operations: Sequence[ToolOperation]) -> Ranking[str]:
    def words_of(operation: ToolOperation) -> str:
        choices = (str(choice) for schema in operation.parameters.values() for choice in schema.get("enum", ())[:20])
        return " ".join([operation.name, operation.name, operation.description[:600], *operation.parameters, *choices])

    return Ranking({operation.name: words_of(operation) for operation in operations})
