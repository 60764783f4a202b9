"""What a search of the draft shows to be still undone, or done where it was not to be. Nothing is run."""

import re
from collections.abc import Collection
from dataclasses import replace

from residents.domain.operation import split_place
from residents.domain.paths import is_document, is_test
from residents.domain.plan import OldForm
from residents.domain.verdict import Finding
from residents.index.index import Index
from residents.refactoring.postconditions import leftovers
from residents.refactoring.python.relocation import relocated
from residents.syntax.module_uses import module_uses, parsed
from residents.verify.requirements import Requirements
from residents.verify.sources import source_of_place
from residents.workspace.document import Document, text_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree


def unfinished_operations(
    requirements: Requirements, tree: Tree, index: Index, draft: Draft, compiled: Collection[str]
) -> list[Finding]:
    spec = requirements.spec
    return [
        Finding("suspect", "requirement", path, text)
        for operation in spec.operations
        for path, text in leftovers(operation, tree, index, draft, spec.kept, spec.operations, compiled).items()
    ]


def open_questions(requirements: Requirements) -> list[Finding]:
    """What a document says breaks nothing."""
    return [
        Finding("note" if is_document(notice.recipient) else "suspect", "doubtful-place", notice.recipient, notice.text)
        for notice in requirements.open_questions
    ]


def edits_to_kept(requirements: Requirements, tree: Tree, draft: Draft) -> list[Finding]:
    return [
        Finding("suspect", "requirement", split_place(place)[0], f"{place} was to stay as it is, and was edited.")
        for place in requirements.spec.kept
        if split_place(place)[0] in draft.changes
        and source_of_place(place, tree, draft) != source_of_place(place, tree, requirements.carried)
    ]


def remains_of(form: OldForm, tree: Tree, draft: Draft) -> list[Finding]:
    severity = "suspect" if form.is_required else "note"
    paths = (draft.moves.get(path, path) for path in form.paths if not draft.is_deleted(path))
    places = ((path, lines_with(form, source_of(path, tree, draft))) for path in paths)
    return [Finding(severity, "left-over", path, f"{form} is left.", lines[0]) for path, lines in places if lines]


def lines_with(form: OldForm, code: str) -> list[int]:
    if form.names:
        return [use.node.lineno for use in module_uses(parsed(code), form.text) if use.name in form.names]
    whole = r"(?<!\w)" * form.text[0].isalnum() + re.escape(form.text) + r"(?!\w)" * form.text[-1].isalnum()
    return [code.count("\n", 0, match.start()) + 1 for match in re.finditer(whole, code)]


def as_if_migrated(draft: Draft, requirements: Requirements) -> Draft:
    """For the audit: an assertion that only follows a library's name to its new place asserts what it did before."""
    for form in (form for form in requirements.old_forms if form.homes):
        for path, change in draft.changes.items():
            if path.endswith(".py") and is_test(path) and change.before and (text := text_of(path, change.before)):
                data = Document.open(path, change.before.data).encode(relocated(text, form.text, dict(form.homes)))
                draft = draft.with_change(path, replace(change, before=replace(change.before, data=data)))
    return draft
