"""How a small model reads a task: it translates the task into steps, and then confirms each operation.

Every request begins with the same examples and the same task, so a server reads both once. No request holds an earlier
reply, which a small model would only agree with.
"""

import posixpath
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from residents.domain.chat import Request
from residents.domain.operation import Operation, split_place
from residents.domain.spec import Kind, TaskSpec
from residents.domain.verdict import Requirement
from residents.index.index import Index
from residents.refactor.engine import resolve
from residents.refactor.errors import AmbiguousNameError, OperationError, UnknownNameError
from residents.syntax.symbols import last_part, owner_of
from residents.task.grounding import Grounding
from residents.task.names import Names
from residents.task.steps import EXAMPLES, OPERATIONS, SYSTEM, Step, one_of, parse_steps, steps_grammar, with_question
from residents.workspace.tree import Tree

Ask = Callable[[Request], Awaitable[str]]

_START, _END = 900, 400  # the characters of a long task that are read
_REPLY_TOKENS = 160
_MOST_LISTED = 40  # definitions to choose from
_KINDS: dict[str, Kind] = {
    "edit": "change",
    "write": "change",
    "fix": "bug",
    "pass checks": "checks",
    "test": "tests",
    "run commands": "commands",
}  # where a task is of several kinds, the first counts
_ROLES_OF_A_WORD = ("a new name", "a type", "a technique", "a value", "something else")


async def read_in_steps(text: str, names: Names, tree: Tree, index: Index, ask: Ask) -> TaskSpec | None:
    """None if the model's reply is no reading."""
    try:
        return await _Reader(text, Grounding(names, index), tree, ask).read()
    except AmbiguousNameError as error:
        return TaskSpec(question=f"{error.cause} {error.remedy}")


class _Reader:
    def __init__(self, text: str, grounding: Grounding, tree: Tree, ask: Ask) -> None:
        self._text = text
        self._is_cut = len(text.strip()) > _START + _END
        self._shown = f"{text[:_START]}\n[...]\n{text[-_END:]}".strip() if self._is_cut else text.strip()
        self._grounding = grounding
        self._tree = tree
        self._ask = ask

    async def read(self) -> TaskSpec | None:
        steps = parse_steps(await self._reply(self._shown, steps_grammar(self._grounding.offered)))
        forms = {step.form for step in steps}
        if forms.isdisjoint([*OPERATIONS, *_KINDS, "explain"]):
            return None
        if "explain" in forms and forms <= {"explain", "nothing"}:
            return TaskSpec("question")
        operations: list[Operation] = []
        is_covered = not self._is_cut and forms.isdisjoint([*_KINDS, "new behaviour"])
        for step in steps:
            if step.form in OPERATIONS:
                found = await self._operations(step)
                is_covered &= bool(found)
                for operation in found:
                    subjects = tuple(_afterwards(subject, operations) for subject in operation.subjects)
                    operations.append(replace(operation, subjects=subjects))
        about = self._places(steps, "edit", "fix", "test") + self._new_places(steps)
        if "new behaviour" in forms and len(operated := self._places(steps, *OPERATIONS.keys() - {"delete"})) == 1:
            about += operated
        touched = {*about, *(subject for step in steps if step.form != "leave" for subject in self._meant(step))}
        spared = [
            place for place in self._places(steps, "leave") if not any(_overlap(place, other) for other in touched)
        ]
        places = dict.fromkeys(_afterwards(place, operations) for place in about) or [""]
        return TaskSpec(
            next((kind for form, kind in _KINDS.items() if form in forms and not operations), "change"),
            tuple(operations),
            () if operations and is_covered else tuple(Requirement(self._text, about=place) for place in places),
            preserved=tuple(place for place in spared if "::" in place),
            kept=tuple(place for place in spared if "::" not in place),
        )

    async def _operations(self, step: Step) -> list[Operation]:
        """Empty unless the model confirms all of the step, and the index accepts it."""
        operations: list[Operation] = []
        try:
            for spelling in step.subjects:
                operations.append(await self._operation(step, spelling))
        except OperationError as error:
            if isinstance(error, AmbiguousNameError):
                raise
            return []
        if {(operation.verb, operation.to) for operation in operations} == {("move", operations[0].to)}:
            subjects = tuple(subject for operation in operations for subject in operation.subjects)
            return [replace(operations[0], subjects=subjects)]  # they may need each other
        return operations

    async def _operation(self, step: Step, spelling: str) -> Operation:
        candidates = self._grounding.candidates(spelling, step)
        if not candidates:
            raise UnknownNameError(f"The task does not name {spelling}.", "Name it.")
        place = await self._chosen(spelling, candidates)
        operation = await self._proposed(step, place or candidates[0])
        if not (operation and await self._is_confirmed(step, operation)):
            raise OperationError(f"The task may not ask to {step.form} {spelling}.", "Write it as an operation.")
        if not place:
            raise AmbiguousNameError(spelling, candidates)
        return resolve(operation, self._tree, self._grounding.index)

    async def _proposed(self, step: Step, place: str) -> Operation | None:
        path, name = split_place(place)
        if step.form in ("add parameter", "remove parameter"):
            return self._grounding.signature(step, place)
        if step.form == "rename parameter":
            return Operation("rename", (f"{place}({step['parameter']})",), step["word"])
        if step.form == "delete":
            return Operation("delete", (place,))
        if step.form == "rename" and name:
            to = last_part(step["target"])
            return Operation("rename", (place,), to) if to in self._grounding.names.words else None
        destinations = self._grounding.destinations(step, path)
        if not destinations:
            return None
        if len(destinations) > 1:
            raise AmbiguousNameError(step["destination"], destinations)
        to, is_old = destinations[0], destinations[0] in self._grounding.index.paths
        if step.form == "move part":
            part = await self._part(path)
            return Operation("move", part, to) if part else None
        if name:
            return Operation("move", (place,), to)
        if to in self._grounding.names.subjects and not is_old:  # a folder
            return Operation("rename", (path,), posixpath.join(to, posixpath.basename(path)))
        return Operation("merge" if is_old and step.form != "rename" else "rename", (path,), to)

    async def _is_confirmed(self, step: Step, operation: Operation) -> bool:
        """In doubt a small model says no, so no question is confirmed by that."""
        place = operation.subjects[0]
        path, name = split_place(place)
        subject, file = self._grounding.described(place), posixpath.basename(path)
        if step.form in ("rename", "rename parameter"):
            question = f'What is "{step["target"] or step["word"]}" here?'
            return await self._choice(question, _ROLES_OF_A_WORD) == _ROLES_OF_A_WORD[0]
        if step.form == "add parameter":
            question = f"Afterwards, does the {subject} have a parameter {step['word']}?"
        elif step.form == "remove parameter":
            question = f"Is the parameter {step['parameter']} to be deleted from the {subject}?"
        elif step.form == "delete":
            question = f"Is the whole {subject} to be deleted{f' from {file}' if name else ''}?"
        else:
            old, new = file, posixpath.basename(operation.to)
            old, new = (path, operation.to) if old == new else (old, new)
            question = f"Afterwards, which file {'defines' if name else 'has the code of'} the {subject}?"
            return await self._choice(question, [old, new]) == new
        return await self._choice(question, ["yes", "no"]) == "yes"

    async def _chosen(self, spelling: str, candidates: Sequence[str]) -> str:
        """Empty if the task does not say which."""
        return candidates[0] if len(candidates) == 1 else ""

    async def _part(self, path: str) -> tuple[str, ...]:
        kinds = {definition.name: definition.kind for definition in self._grounding.top_level(path)}
        if not 1 < len(kinds) <= _MOST_LISTED:
            return ()
        listing = ", ".join(f"{kind} {name}" for name, kind in kinds.items())
        question = f"{posixpath.basename(path)} defines {listing}. Which of these names are to be moved?"
        grammar = f'root ::= name (", " name)*\nname ::= {one_of(kinds)}'
        chosen = (await self._reply(with_question(self._shown, question), grammar)).replace(",", " ").split()
        return tuple(f"{path}::{name}" for name in kinds if name in chosen) if kinds.keys() >= set(chosen) else ()

    def _meant(self, step: Step) -> list[str]:
        meant = (self._grounding.candidates(spelling, step) for spelling in step.subjects)
        return [places[0] for places in meant if len(places) == 1]

    def _places(self, steps: Sequence[Step], *forms: str) -> list[str]:
        places = (place for step in steps if step.form in forms for place in self._meant(step))
        return [place for place in dict.fromkeys(places) if split_place(place)[0] in self._grounding.index.paths]

    def _new_places(self, steps: Sequence[Step]) -> list[str]:
        return [
            f"{paths[0]}::{word}"
            for step in steps
            if step.form == "write" and len(paths := self._grounding.candidates(step["destination"], step)) == 1
            for word in step["words"].replace(",", " ").split()
            if word in self._grounding.names.words and paths[0] in self._grounding.names.files
        ]

    async def _choice(self, question: str, options: Sequence[str]) -> str:
        reply = await self._reply(with_question(self._shown, question), f"root ::= {one_of(options)}")
        said = " ".join(word.strip("`*\"'.,!") for word in reply.lower().split())
        return next((option for option in options if f"{said} ".startswith(f"{option.lower()} ")), "")

    async def _reply(self, message: str, grammar: str) -> str:
        conversation = (*EXAMPLES, message)
        return await self._ask(
            Request("task", SYSTEM, conversation, _REPLY_TOKENS, grammar=grammar, fixed_prefix=len(EXAMPLES))
        )


def _afterwards(place: str, operations: Sequence[Operation]) -> str:
    """Where a place is once the operations are done."""
    for operation in operations:
        for subject in operation.subjects:
            path, name = split_place(subject)
            if not _holds(subject, place) or "(" in subject:
                continue
            if operation.verb == "move":
                place = f"{operation.to}::{last_part(name)}{place[len(subject) :]}"
            elif operation.verb in ("rename", "merge"):
                new = f"{path}::{owner_of(name)}.{operation.to}".replace("::.", "::") if name else operation.to
                place = new + place[len(subject) :]
    return place


def _holds(outer: str, inner: str) -> bool:
    return inner == outer or inner.startswith((f"{outer}::", f"{outer}.", f"{outer}/", f"{outer}("))


def _overlap(place: str, other: str) -> bool:
    return _holds(place, other) or _holds(other, place)
