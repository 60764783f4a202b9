"""Reading and changing the files of a draft."""

from dataclasses import replace

from residents.domain.turn import Proposal
from residents.workspace.document import NotTextError, text_of
from residents.workspace.draft import NEW_FILE_MODE, Change, Draft, File
from residents.workspace.tree import Tree


def source_of(path: str, tree: Tree, draft: Draft) -> str:
    """Empty for a file that is missing, or is not text."""
    try:
        return text_of(path, tree.current(path, draft))
    except NotTextError:
        return ""


def with_proposal(tree: Tree, draft: Draft, path: str, proposal: Proposal) -> Draft:
    current = tree.current(path, draft)
    change = draft.changes.get(path, Change(current, current))
    mode = proposal.mode or (current.mode if current else NEW_FILE_MODE)
    after = None if proposal.content is None else File(proposal.content, mode)
    if not proposal.move_to:
        return draft.with_change(path, replace(change, after=after))
    origin = change.moved_from or (path if change.before else "")
    draft = draft.with_change(path, Change(change.before, None))
    return draft.with_change(proposal.move_to, Change(tree.read(proposal.move_to), after, origin))
