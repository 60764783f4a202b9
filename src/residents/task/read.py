"""Reading a task, once: as typed operations, by a capable model in one call, or by a small one in steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from residents.domain.addresses import TOOL, family_of
from residents.domain.chat import Reply, Request
from residents.domain.errors import ResidentsError
from residents.domain.operation import parse_operations, split_place
from residents.domain.rules import RULES
from residents.domain.spec import TaskSpec
from residents.domain.task import Task
from residents.episode.events import Noted, Working
from residents.families.advice import is_tagged
from residents.families.advisor import Advisor
from residents.families.context import RunContext
from residents.families.excerpt import Excerpt
from residents.families.prompting import render
from residents.models.model import TooLongError
from residents.refactoring.errors import AmbiguousNameError
from residents.task.confirmation import Ask
from residents.task.literal import typed_spec
from residents.task.names import is_written_as_code, names_in
from residents.task.small import only_reads, read_in_steps
from residents.task.survey import Survey, UnansweredError
from residents.task.tags import TagReader
from residents.workspace.draft import Draft

_FILES_SHOWN_WITHOUT_PLANNING = 4
_MOST_CORRECTION_TOKENS = 400


@dataclass(frozen=True)
class Reading:
    spec: TaskSpec
    plan_reply: str | None = None  # the model's reply, where it may hold a plan too


async def read_task(
    context: RunContext, draft: Draft, planning: str, survey: Callable[[int, int, Sequence[str]], str]
) -> Reading:
    """`context.spec` is what is assumed, and stands if there is no usable reading.

    With `planning`, the instructions for it, the same call also plans. `survey` shows a model the task and at most so
    many files, in so many characters, with the places that the task names loosely.
    """
    task = context.task
    if context.spec.kind == "checks" or (task.job == "ask" and task.files):  # the command says it all
        return Reading(context.spec)
    if typed := typed_spec(task, context.spec, context.tree, context.index, draft):
        return Reading(typed)
    advisor = Advisor(context, "activation" if planning else "task")
    reader = TagReader(context, names_in(task.wording, context.index), draft, not await advisor.is_capable())
    if reader.is_small:
        return Reading(context.spec) if task.job == "ask" else await _read_in_steps(reader)
    values = {"asking": task.job == "ask", "rules": RULES, "planning": planning}
    most_files = await advisor.most_files() if planning else _FILES_SHOWN_WITHOUT_PLANNING
    request = await advisor.request(
        render("residents.task", "reading", **values), lambda room: survey(most_files, room, reader.names.guessed)
    )
    return _reading_in(await advisor.consult(request, draft, reader.fault_in), reader)


async def within_reach(context: RunContext) -> Task:
    """The task without earlier turns if the model is small, since it would take them for the task.

    If the task names nothing itself, it is told what those turns were about.
    """
    task = context.task
    if not task.conversation or parse_operations(task.text) or await Advisor(context, "task").is_capable():
        return task
    names, task = names_in(task.own_wording, context.index), replace(task, conversation="")
    if names.files or any(map(is_written_as_code, names.meanings)) or not task.topics:
        return replace(task, earlier_diffs=())
    places = (" in ".join(filter(None, reversed(split_place(place)))) for place in task.topics[:2])
    return replace(task, earlier=f"it was about {' and '.join(places)}")


class _RepliedInTagsError(Exception):
    """A model that was asked a narrow question has given a whole reading."""

    def __init__(self, request: Request, reply: str) -> None:
        self.request, self.reply = request, reply


async def _read_in_steps(reader: TagReader) -> Reading:
    context, assumed = reader.context, reader.context.spec

    async def reply_to(request: Request) -> Reply:
        reply = await context.gateway.ask(request)
        if is_tagged(reply.text):
            raise _RepliedInTagsError(request, reply.text)
        return reply

    context.log.record(Working("reading the task"))
    text = replace(context.task, questions=()).wording
    families = set(map(family_of, context.task.files))
    try:
        if families == {TOOL}:
            spec = TaskSpec("question")  # or an order, which is asked next; no step about code can apply
        else:
            spec = await read_in_steps(text, reader.names, context.tree, context.index, reply_to)
        if spec and spec.kind == "question" and TOOL in (*families, *map(family_of, assumed.specialists)):
            spec = spec if await only_reads(text, reply_to) else None
        if spec and spec.kind in ("change", "bug") and spec.requirements and not spec.question:
            spec = await _surveyed(spec, reader, reply_to)
    except TooLongError:
        spec = None
    except _RepliedInTagsError as replied:
        return _reading_in(await _corrected(replied.request, replied.reply, reader), reader)
    if spec is None:
        return Reading(assumed)
    if spec.kind == "bug":
        spec = replace(
            spec, doubt="A fix is searched for until the tests pass, and they may show only part of the bug."
        )
    return Reading(replace(spec, tests=assumed.tests, errors=assumed.errors, specialists=assumed.specialists))


async def _surveyed(spec: TaskSpec, reader: TagReader, ask: Ask) -> TaskSpec:
    context = replace(reader.context, spec=spec)
    if context.task.files:
        return spec
    try:
        return await Survey(spec, Excerpt.of(context), reader.names, ask).completed()
    except (UnansweredError, TooLongError):
        return spec


async def _corrected(asked: Request, reply: str, reader: TagReader) -> str:
    if not (fault := reader.fault_in(reply)):
        return reply
    request = Request("task", asked.system, (*asked.conversation, reply, fault), _MOST_CORRECTION_TOKENS)
    corrected = await Advisor(reader.context, "task").consult(request, reader.draft)
    return corrected if is_tagged(corrected) else reply


def _reading_in(reply: str, reader: TagReader) -> Reading:
    assumed = reader.context.spec
    try:
        return Reading(reader.spec_in(reply), reply)
    except AmbiguousNameError as error:
        return Reading(replace(assumed, question=str(error)))
    except ResidentsError as error:
        reader.context.log.record(Noted(f"The model's reading of the task is not used. {error.cause}", "warning"))
        return Reading(reader.restrictions_in(reply), reply)
