"""What can be taken from a task with no model: operations that the user typed, and the names that it holds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from residents.domain.errors import SetupError
from residents.domain.evidence import Result
from residents.domain.operation import Operation, parse_operations, split_place
from residents.domain.paths import is_document
from residents.domain.spec import TaskSpec
from residents.domain.task import Task
from residents.domain.verdict import Requirement
from residents.domain.wording import ERROR_NAME, first_line, mentions
from residents.index.clues import is_brief
from residents.index.index import Index
from residents.refactoring.engine import refactor, resolve
from residents.refactoring.errors import (
    AmbiguousNameError,
    InUseError,
    OperationError,
    UnknownNameError,
    UnsupportedError,
)
from residents.task.names import names_in
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MISSING_PROGRAM = re.compile(r"([\w.+-]+): (?:No such file|(?:command )?not found)")
_NOT_FOUND = re.compile(r"(?:import name|no attribute|keyword argument) '(\w+)'")
_MOST_NEW_FILES = 3


def assumed_spec(task: Task, failures: list[Result], index: Index) -> TaskSpec:
    """With no reading, little is assumed: no operations, and the whole task as one requirement."""
    if task.job == "fix" or not task.text:
        return TaskSpec("checks")
    names, text = names_in(task.own_wording, index), first_line(task.text, 300)
    # The paths in a long report are those of its writer's own project.
    new_files = names.new_files[:_MOST_NEW_FILES] if is_brief(task.text) and task.job != "ask" else ()
    places = dict.fromkeys([*names.definitions, *names.files, *new_files, *task.files])
    errors = tuple(word for word in names.words if ERROR_NAME.fullmatch(word))
    return TaskSpec(
        "question" if task.job == "ask" else "bug" if errors else "change",
        requirements=tuple(Requirement(text, about=place) for place in places) or (Requirement(text),),
        tests=tuple(failure.id for failure in failures if _is_named(failure, task.own_wording)),
        errors=errors,
        is_assumed=True,
    )


def typed_spec(task: Task, assumed: TaskSpec, tree: Tree, index: Index, draft: Draft) -> TaskSpec | None:
    """None unless the whole task is operations on things that exist, which "Move on to the tests" is not."""
    if task.job == "ask" or not (operations := parse_operations(task.text)):
        return None
    if not task.is_refactoring and any(operation.only and is_document(operation.only) for operation in operations):
        return None  # "rename a to b in README.md" is about that text, and not about the code
    spec = replace(assumed, requirements=(), tests=(), is_assumed=False, is_typed=True)
    try:
        resolved = resolve_all(operations, task, tree, index, draft)
    except AmbiguousNameError as error:
        return None if task.hints and task.has_model else replace(spec, question=str(error))
    except (UnknownNameError, UnsupportedError) as error:
        if task.is_refactoring and (isinstance(error, UnknownNameError) or not task.has_model):
            raise
        return None
    except OperationError:
        resolved = operations  # the refusal ends the run, when they are to be made
    subjects = [subject for operation in resolved for subject in operation.subjects]
    is_understood = not task.hints or _chosen_by_hint(subjects, task)  # any other hint takes a model to read
    if not is_understood and not task.has_model:
        raise SetupError("That hint needs a model to read it.", "Add --model, or start again with other operations.")
    return replace(spec, operations=resolved) if is_understood else None


def resolve_all(
    operations: tuple[Operation, ...], task: Task, tree: Tree, index: Index, draft: Draft
) -> tuple[Operation, ...]:
    """Each with full names, in the project as those before it leave it."""
    resolved: list[Operation] = []
    for operation in operations:
        if resolved:
            with suppress(InUseError):  # residents may yet remove its uses
                draft = refactor(resolved[-1:], tree, index, draft).draft
        try:
            resolved.append(resolve(operation, tree, index, draft))
        except AmbiguousNameError as error:
            meant = _chosen_by_hint(error.candidates, task)
            if len(meant) != 1 or len(operation.subjects) != 1:
                raise
            resolved.append(resolve(replace(operation, subjects=(meant[0],)), tree, index, draft))
    return tuple(resolved)


def is_about_missing_program(fault: SetupError, task: Task, tree: Tree) -> bool:
    """A program that a check cannot find may be what the task is to provide, or a mistake in a file that it names."""
    if not (missing := _MISSING_PROGRAM.search(fault.cause)):
        return False
    named = [*task.files, *(path for path in tree.files() if path in task.wording)]
    texts = [task.wording if task.job == "run" else "", *(source_of(path, tree, Draft()) for path in named)]
    return any(mentions(text, missing[1]) for text in texts)


def _chosen_by_hint(candidates: Sequence[str], task: Task) -> list[str]:
    """The candidates that the hint names. It must be only a place or a file, since more could be "not that one"."""
    hint = "/" + (task.hints[-1] if task.hints else "").strip("`. ")
    return [place for place in candidates if any(f"/{name}".endswith(hint) for name in (place, split_place(place)[0]))]


def _is_named(failure: Result, text: str) -> bool:
    """The text has its name, its file's, or that of what it does not find."""
    file_name = failure.path.rpartition("/")[2]
    names = [failure.path, file_name, *failure.name.split("."), *_NOT_FOUND.findall(failure.message)]
    return failure.kind != "diagnostic" and any(name in text and mentions(text, name) for name in names if name)
