"""Telling what is wrong with a reply that could be read, and the answer to it."""

import re
from dataclasses import replace

from residents.domain.turn import Turn
from residents.families.context import RunContext
from residents.families.editing.reply import ParsedReply
from residents.families.file.strays import Strays
from residents.families.prompting import describe_failures
from residents.families.resident import Briefing
from residents.workspace.document import EditError

NO_CHANGE = "The reply leaves the file as it was."
_CLAIMS_AN_EDIT = re.compile(
    r"\b(?:I(?:'ve| have)?|(?:has|have) been|is now) (?:now )?(?:fixed|changed|updated|corrected|renamed|added)\b"
    r"|\bhere(?:'s| is) the (?:fixed|corrected|updated)\b",
    re.IGNORECASE,
)
_DECLINES = re.compile(
    r"(?:\bno|\bnothing|\bnot|n't)\b[^.\n]{0,40}\b(?:chang|edit|modif)"
    r"|\balready\b|\b(?:is|looks) (?:fine|correct)\b",
    re.IGNORECASE,
)


class WrongFileError(EditError):
    """The edit is for a file that may not change."""


def with_strays_passed_on(parsed: ParsedReply, strays: Strays) -> ParsedReply:
    """An edit for another file becomes a message to that file's resident, who decides."""
    if strays.briefing.task.job == "ask" or any(message.is_question for message in strays.briefing.inbox):
        return parsed  # an answer may quote any file
    owned = [(strays.owner(edit), edit) for edit in parsed.edits]
    foreign = [*((owner, str(edit)) for owner, edit in owned if owner), *((p.path, str(p)) for p in parsed.patches)]
    messages = list(parsed.messages)
    for owner in dict.fromkeys(owner for owner, _ in foreign):
        if strays.context.is_read_only(owner, strays.briefing):
            cause = f"That edit is for {owner}, which is read-only in this task."
            raise WrongFileError(cause, f"You can change only {strays.address}.")
        edits = "\n".join(edit for path, edit in foreign if path == owner)
        messages.append((owner, f"I wrote this, but it belongs in your file. Make the edit if it is right.\n{edits}"))
    return replace(parsed, edits=[edit for owner, edit in owned if not owner], messages=messages)


def misses_its_change(parsed: ParsedReply, turn: Turn, briefing: Briefing, context: RunContext) -> bool:
    """It sent its code back as it was, or told of an edit and sent none. To say that none is needed is no error."""
    address = briefing.assignment.address
    if turn.has_edit or turn.question or turn.messages or parsed.lookups or context.is_read_only(address, briefing):
        return False
    # Mail may rightly need nothing done, and to stand by an edit of its own is a matter for the checks.
    if briefing.inbox or address in briefing.draft.changes:
        return False
    words = re.sub(r"(?s)```.*?```", "", parsed.text)
    return bool(parsed.edits or _CLAIMS_AN_EDIT.search(words)) and not _DECLINES.search(words)


def asking_again(briefing: Briefing, context: RunContext) -> str:
    failures = describe_failures(briefing.assignment.failures, context.tree, briefing.draft, 3_000)
    evidence = f"So this still fails:\n{failures}" if failures else "So your objective is not met."
    return f"{NO_CHANGE} {evidence}\nSend an edit that differs from the file, or say that it needs no change."
