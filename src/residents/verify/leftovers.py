"""Searches a draft for work that is still undone, and for edits that were forbidden. Nothing is run."""

import re
from collections.abc import Collection, Iterator

from residents.checks.declarations import names_declared_in
from residents.checks.faults import is_declared, module_of
from residents.domain.operation import split_place
from residents.domain.paths import is_document, is_history
from residents.domain.plan import OldForm
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Finding
from residents.domain.wording import mentions
from residents.index.index import Index
from residents.refactoring.postconditions import leftovers
from residents.refactoring.rewrite import found_in, has_variables
from residents.syntax.lexer import is_code, without_comments
from residents.syntax.module_uses import module_uses, parsed
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part
from residents.verify.reach import Reach
from residents.verify.requirements import Requirements
from residents.verify.sources import source_of_place
from residents.verify.verdict import GIVEN_UP, KNOWN_UNMET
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


def uses_of_dropped_packages(tree: Tree, index: Index, draft: Draft) -> list[Finding]:
    """A Python package that is no longer declared stays importable for the checks, so they cannot tell."""
    before, after = (
        {name for path in draft.paths for name in names_declared_in(path, source_of(path, tree, state))}
        for state in (Draft(), draft)
    )
    modules = {module_of(name) for name in before - after}
    return [
        Finding("suspect", KNOWN_UNMET, path, f"{module} is no longer a dependency, and is imported here.", found.start)
        for module in sorted(module for module in modules if not is_declared(module, tree, draft))
        for path in sorted({*index.mentions(module), *draft.paths})
        for found in (outline_of(path, source_of(path, tree, draft)).imports if path.endswith(".py") else ())
        if found.top_level and found.module.partition(".")[0] == module and not index.graph.trail_of_dotted(module)
    ]


def open_questions(requirements: Requirements) -> list[Finding]:
    """Places where an operation was unsure. In a document that is only a note."""
    return [
        Finding("note" if is_document(notice.recipient) else "suspect", "doubtful-place", notice.recipient, notice.text)
        for notice in requirements.open_questions
    ]


def given_up(requirements: Requirements) -> list[Finding]:
    return [
        Finding("suspect", GIVEN_UP, split_place(place)[0], f"The model found no sound edit for {place}. {why}")
        for place, why in requirements.given_up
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
    places = ((path, lines_with(form, source_of(path, tree, draft), path)) for path in paths)
    return [Finding(severity, "left-over", path, f"{form} is left.", lines[0]) for path, lines in places if lines]


def files_with(text: str, tree: Tree, index: Index, draft: Draft) -> Iterator[tuple[str, str]]:
    """The path and code of each file that may hold this text or pattern."""
    word = max(re.findall(r"(?<![$\w])\w+", text), key=len, default="")
    for path in sorted({*(index.mentions(word) if word else index.paths), *draft.paths}):
        if not is_history(path):
            yield path, source_of(path, tree, draft)


def lines_with(form: OldForm, code: str, path: str = "") -> list[int]:
    if form.is_code and has_variables(form.text) and language_of(path):
        return sorted(node.range().start.line + 1 for node in found_in(path, code, form.text))
    code = without_comments(path, code) if form.is_code and is_code(path) else code
    if form.names:
        return [use.node.lineno for use in module_uses(parsed(code), form.text) if use.name in form.names]
    whole = r"(?<!\w)" * form.text[0].isalnum() + re.escape(form.text) + r"(?!\w)" * form.text[-1].isalnum()
    return [code.count("\n", 0, match.start()) + 1 for match in re.finditer(whole, code)]


def missing_definitions(spec: TaskSpec, wording: str, reach: Reach) -> list[Finding]:
    """Definitions that a requirement is about, and that no file has even after the change.

    The name must also occur in the task's text. Otherwise a name that the model made up when it read the task would
    fail a correct change.
    """
    texts = [source_of(path, reach.tree, reach.draft) for path in reach.draft.paths if not is_document(path)]
    found: list[Finding] = []
    for path, name in map(split_place, () if spec.is_assumed or spec.operations else spec.subjects):
        word = last_part(name)
        is_written = any(word.replace("_", "").lower() in text.replace("_", "").lower() for text in texts)
        if word and mentions(wording, word) and not is_written and not reach.index.mentions(word):
            found.append(Finding("suspect", KNOWN_UNMET, path, f"{name} was asked for, and has not been written."))
    return found
