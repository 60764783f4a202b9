"""Having the program make operations in a run's draft: those of the reading, a resident or a diagnosis."""

from collections.abc import Sequence

from residents.domain.addresses import HARNESS
from residents.domain.errors import ResidentsError
from residents.domain.operation import Operation
from residents.domain.turn import Message, Proposal
from residents.domain.wording import counted, listed
from residents.episode.events import Acted, Noted, Working
from residents.families.context import RunContext
from residents.refactoring.engine import Refactored, refactor
from residents.refactoring.errors import OperationError
from residents.refactoring.postconditions import leftovers
from residents.refactoring.python.relocation import relocated
from residents.syntax.module_uses import module_uses, parsed
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.draft import Draft
from residents.workspace.editing import with_proposal


def operate(operations: Sequence[Operation], draft: Draft, context: RunContext) -> tuple[Draft, list[Message]]:
    """The new draft, and a message to each file where the program could not finish.

    An operation that is refused falls to the residents, unless the user typed it: then the refusal is raised.
    """
    log, messages = context.log, list[Message]()
    for operation in operations:
        log.record(Working(f"making the change: {operation}"))
        is_asked = operation in context.spec.operations
        try:
            made = check_operations([operation], draft, context)
        except OperationError as error:
            if is_asked and context.spec.is_typed:
                raise
            log.record(Noted(f"The program cannot {operation}. {error.cause}", "warning"))
            left = leftovers(operation, context.tree, context.index, draft, context.spec.kept) if is_asked else {}
            made = Refactored(
                (), draft, {path: f"This is to be done by hand: {operation}. {left[path]}" for path in left}
            )
        if changes := made.draft.since(draft):
            summary = f"{operation}: {counted(len(changes.paths), 'file')}, with no model"
            log.record(Acted(HARNESS, summary, changes.store(log.objects)))
        messages += [Message(HARNESS, path, question, "interface") for path, question in made.doubts.items()]
        draft = made.draft
    return draft, messages


def check_operations(operations: Sequence[Operation], draft: Draft, context: RunContext) -> Refactored:
    """Their result, without recording it. Raises `OperationError` for what may not be done."""
    spec = context.spec
    if (key := (tuple(operations), draft.digest, spec.kept)) not in context.refactored:
        context.refactored[key] = refactor(operations, context.tree, context.index, draft, spec.kept, context.servers)
    made = context.refactored[key]
    referred_to = {*spec.subjects, *(subject for operation in spec.operations for subject in operation.subjects)}
    for subject in (operation.subjects[0] for operation in made.operations if operation.verb == "delete"):
        if subject not in referred_to:
            raise OperationError(f"The task does not refer to {subject}, so it is not deleted.")
    if protected := [path for path in made.draft.since(draft).changes if context.is_read_only(path)]:
        raise OperationError(f"That would change {listed(protected)}, which is read-only in this task.")
    return made


def relocate(notices: Sequence[Message], draft: Draft, context: RunContext) -> tuple[Draft, list[Message]]:
    """Points files at the new places of a library's names. Gives the notices that are left for residents."""
    start, left = draft, [notice for notice in notices if not notice.is_certain]
    for notice in (notice for notice in notices if notice.is_certain):
        try:
            draft = _relocated(notice, draft, context)
        except ResidentsError:
            left.append(notice)
    if changes := draft.since(start):
        summary = f"point {counted(len(changes.paths), 'file')} at a library's new names, with no model"
        context.log.record(Acted(HARNESS, summary, changes.store(context.log.objects)))
    return draft, left


def _relocated(notice: Message, draft: Draft, context: RunContext) -> Draft:
    editor, module = context.editor(notice.recipient, draft), owner_of(notice.changes[0].name)
    homes = {last_part(change.name): owner_of(change.new_name) for change in notice.changes}
    text = relocated(editor.text, module, homes)
    if any(use.name in homes for use in module_uses(parsed(text), module)):
        raise OperationError(f"{notice.recipient} still uses the old names.")
    return with_proposal(context.tree, draft, notice.recipient, Proposal(editor.encoded(text)))
