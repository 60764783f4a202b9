"""Recognises a reply that was meant to change the file and did not, and asks again."""

import re

from residents.domain.turn import Turn
from residents.families.context import RunContext
from residents.families.editing.reply import ParsedReply
from residents.families.prompting import describe_failures
from residents.families.resident import Briefing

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


def misses_its_change(parsed: ParsedReply, turn: Turn, briefing: Briefing, context: RunContext) -> bool:
    """The model sent its code back unchanged, or claimed an edit and sent none. Declining to edit is fine."""
    address = briefing.assignment.address
    if turn.has_edit or turn.question or turn.messages or parsed.lookups or context.is_read_only(address, briefing):
        return False
    # A message may need no edit. If it has edited its file already, the checks decide whether that is enough.
    if briefing.inbox or address in briefing.draft.changes:
        return False
    words = re.sub(r"(?s)```.*?```", "", parsed.text)
    return bool(parsed.edits or _CLAIMS_AN_EDIT.search(words)) and not _DECLINES.search(words)


def asking_again(briefing: Briefing, context: RunContext) -> str:
    failures = describe_failures(briefing.assignment.failures, context.tree, briefing.draft, 3_000)
    evidence = f"So this still fails:\n{failures}" if failures else "So your objective is not met."
    return f"{NO_CHANGE} {evidence}\nSend an edit that differs from the file, or say that it needs no change."
