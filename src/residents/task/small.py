"""How a small model reads a task: it translates the task into steps, and then confirms each operation."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from residents.domain.operation import Operation, holds, split_place
from residents.domain.spec import Kind, TaskSpec
from residents.domain.verdict import Requirement
from residents.domain.wording import code_names_in, mentions
from residents.index.index import Index
from residents.refactoring.engine import resolve
from residents.refactoring.errors import AmbiguousNameError, OperationError
from residents.task.confirmation import SURE, YES, Ask, Confirmer
from residents.task.grounding import Grounding
from residents.task.names import Names, is_written_as_code
from residents.task.steps import ACCESS, OPERATIONS, TRANSLATION, Step, parse_steps, steps_grammar
from residents.workspace.tree import Tree

_START, _END = 900, 400  # the characters of a long task that are read
_MOST_FOLLOW_UPS, _MOST_PARTS, _MOST_LEFT = 3, 40, 3
# Where a task is of several kinds, the first counts.
_KINDS: dict[str, Kind] = {
    "edit": "change",
    "write": "change",
    "fix": "bug",
    "pass checks": "checks",
    "test": "tests",
    "run commands": "commands",
}


async def read_in_steps(text: str, names: Names, tree: Tree, index: Index, ask: Ask) -> TaskSpec | None:
    """None if the model's reply is no reading."""
    try:
        return await _StepReader(text, Grounding(names, index), tree, ask).read()
    except AmbiguousNameError as error:
        return TaskSpec(question=str(error))


async def only_reads(text: str, ask: Ask) -> bool:
    """For a request to a tool. The steps are about code, and make a question of "Could you refund order 7?"."""
    return (await ask(ACCESS.request('root ::= "read" | "write"', text[:_START]))).text.strip() == "read"


class _StepReader:
    def __init__(self, text: str, grounding: Grounding, tree: Tree, ask: Ask) -> None:
        self._text = text
        self._grounding = grounding
        self._tree = tree
        self._ask = ask
        self._has_gaps = len(text) > _START + _END  # something may be asked for that no step says
        self._steps: list[Step] = []
        self._is_passed = False  # the task surely says what calls are to pass for a new parameter
        self._shown = (f"{text[:_START]}\n[...]\n{text[-_END:]}" if self._has_gaps else text).strip()
        self._confirmer = Confirmer(self._shown, grounding, ask)

    async def read(self) -> TaskSpec | None:
        steps = await self._translated()
        forms = {step.form for step in steps}
        if forms.isdisjoint([*OPERATIONS, *_KINDS]):
            if "explain" not in forms:
                return None
            is_report = await self._confirmer.is_report()  # it may only end in a question mark
            return TaskSpec("bug", requirements=(Requirement(self._text),)) if is_report else TaskSpec("question")
        self._steps = [await self._spelt_out(step) for step in steps]
        operations = await self._operations(self._steps)
        about = self._places(steps, "edit", "fix", "test")
        for place in self._new_places(steps):
            name = split_place(place)[1]
            if is_written_as_code(name) or await self._confirmer.asks_to(f"write a function or class named {name}"):
                about.append(place)
        if "new behaviour" in forms and len(operations) == 1 and operations[0].verb != "delete":
            about += [subject.partition("(")[0] for subject in operations[0].subjects]
        edited = [*about, *(subject for operation in operations for subject in operation.subjects)]
        edited += [operation.to for operation in operations]
        spared = [place for place in self._places(steps, "leave") if not any(_overlap(place, p) for p in edited)]
        # Where nothing is said of its callers, a new parameter is more often one whose use the model left out.
        self._has_gaps |= not ("update uses" in forms or self._is_passed) and any(
            s.form == "add parameter" and not s["limit"] for s in steps
        )
        self._has_gaps |= bool(self._grounding.unplaced(code_names_in(self._text), operations))
        is_covered = operations and not self._has_gaps and forms.isdisjoint([*_KINDS, "new behaviour"])
        places = dict.fromkeys(map(TaskSpec(operations=tuple(operations)).final_place, about)) or [""]
        kinds: list[Kind] = [kind for form, kind in _KINDS.items() if form in forms]
        return TaskSpec(
            kinds[0] if kinds and not operations else "change",
            tuple(operations),
            () if is_covered else tuple(Requirement(self._text, about=place) for place in places),
            preserved=tuple(place for place in spared if "::" in place),
            kept=tuple(place for place in spared if place in self._grounding.names.files),
            doubt=self._doubt(operations) if is_covered else "",
        )

    def _doubt(self, operations: Sequence[Operation]) -> str:
        """What the user should check. Operations are verified as exact, which does not show that they were wanted."""
        if self._confirmer.is_unsure:
            return "The model was not sure of its reading, so check that these operations are what you meant."
        added = (step["keyword"] for step in self._steps if step.form == "add parameter")
        unused = next((word for word in added if any(mentions(done.to, word) for done in operations)), "")
        return unused and f"Nothing uses the new parameter `{unused}` yet. If it should do something, ask for that."

    async def _translated(self) -> list[Step]:
        """A small model often stops after one operation, so it is asked about the names that it left out."""
        offered = self._grounding.offered
        reply = (await self._ask(TRANSLATION.request(steps_grammar(offered), self._shown))).text
        steps = parse_steps(reply)
        if all(step.does_nothing for step in steps if step.form in OPERATIONS):  # so something else is to be done there
            return [Step("edit", step.fields) if step.does_nothing else step for step in steps]
        steps = [step for step in steps if not step.does_nothing]
        for _ in range(_MOST_FOLLOW_UPS):
            if not (unmentioned := self._grounding.unmentioned(steps)):
                return steps
            name = unmentioned[0]
            only = {field: [name] * (name in offered[field]) for field in ("file", "function")} | {"name": [name]}
            grammar = steps_grammar(offered | only, is_follow_up=True)
            answer = await self._ask(TRANSLATION.request(grammar, self._shown, reply, f"And {name}?"))
            added = [step for step in parse_steps(answer.text) if not step.does_nothing]
            self._has_gaps |= not added
            steps += [*added, Step("nothing", {"name": name})]
        self._has_gaps |= bool(self._grounding.unmentioned(steps))
        return steps

    async def _spelt_out(self, step: Step) -> Step:
        if step.form == "move part":
            return await self._with_part(step)
        if step["passed"] and step["passed"] == step["default"]:  # more often a slip than meant
            default = await self._confirmer.default_of(step["keyword"], step["default"])
            return replace(step, fields={**step.fields, "default": default})
        return step

    async def _with_part(self, step: Step) -> Step:
        """The task only describes what is to move, so the model picks among the file's definitions."""
        paths = self._grounding.candidates(step["file"], step)
        if len(paths) > 1:
            raise AmbiguousNameError(step["file"], paths)
        parts = self._grounding.parts(paths[0]) if paths else {}
        picked = await self._confirmer.moved_among(parts) if 0 < len(parts) <= _MOST_PARTS else []
        move = Step("move", {"destination": step.destination})
        left = [place for place in parts.values() if place not in picked]
        doubtful = [*picked, *(left if len(left) <= _MOST_LEFT else ())]
        places = tuple([place for place in doubtful if await self._confirmed(move, place)])
        self._has_gaps |= not places
        self._confirmer.is_unsure |= bool(places) and set(places) != set(picked)
        is_whole = places and len({*places, *picked}) == len(parts) and not step.destination.startswith("class ")
        if is_whole and len(places) < len(parts):  # its answers disagree
            whole = f"move all of the file {posixpath.basename(paths[0])} into {step.destination.removeprefix('new ')}"
            is_whole = await self._confirmer.chance_of(whole) >= SURE
        return replace(step, form="move") if is_whole else replace(move, places=places)

    async def _operations(self, steps: Sequence[Step]) -> list[Operation]:
        """Those that the model confirms and the index accepts."""
        left_alone = {spelling for step in steps if step.form == "leave" for spelling in step.subjects}
        operations: list[Operation] = []
        for step in (step for step in steps if step.form in OPERATIONS):
            if step is not steps[0] and left_alone.issuperset(step.subjects):
                continue
            found: list[Operation | None] = []
            for spelling in step.subjects:
                found.append(await self._operation(step, spelling, may_ask=step is steps[0]))
                if not found[-1]:
                    self._has_gaps, found = True, []
                    break
            for operation in _joined([*filter(None, found)]):
                is_gone = any(done.verb != "signature" and done.subjects == operation.subjects for done in operations)
                if is_gone and step.form == "delete":
                    continue  # "and remove the old one": it has left its place already
                subjects = tuple(map(TaskSpec(operations=tuple(operations)).final_place, operation.subjects))
                operations.append(replace(operation, subjects=subjects))
        return operations

    async def _operation(self, step: Step, spelling: str, *, may_ask: bool) -> Operation | None:
        candidates = self._candidates(step, spelling)
        if not candidates:
            return None
        if not (operation := await self._confirmed(step, candidates[0])):
            return None
        if len(candidates) > 1:
            if may_ask or is_written_as_code(spelling):
                raise AmbiguousNameError(spelling, candidates)
            return None
        if step.destination and len(files := self._grounding.destinations(step, split_place(candidates[0])[0])) > 1:
            raise AmbiguousNameError(step.destination, files)
        calls = f"change {'some ' if step['limit'] else 'the '}calls to have {operation.passing}"
        chance = await self._confirmer.chance_of(calls) if operation.passing else 0
        self._is_passed |= chance >= SURE and step["passed"] != step["default"]
        if operation.passing and chance < YES:
            operation = replace(operation, passing="", only="", excluded="")
            self._has_gaps |= bool(step["limit"]) or any(other.form == "update uses" for other in self._steps)
        try:
            return resolve(operation, self._tree, self._grounding.index)
        except OperationError:
            return None

    async def _confirmed(self, step: Step, place: str) -> Operation | None:
        if step.form == "delete" and (heir := self._grounding.other_file(place)):
            # "Remove a.py and put its content in b.py" begins like a deletion.
            merge = Operation("merge", (place,), heir)
            if await self._confirmer.confirms(replace(step, form="merge"), merge):
                return merge
        operation = self._grounding.operation(step, place)
        is_one_of_several = sum(len(other.subjects) for other in self._steps if other.form in OPERATIONS) > 1
        if operation and await self._confirmer.confirms(step, operation, is_one_of_several=is_one_of_several):
            return operation
        return None

    def _candidates(self, step: Step, spelling: str) -> list[str]:
        candidates = self._grounding.candidates(spelling, step)
        if len(candidates) > 1 and all("::" in place for place in candidates):
            with suppress(OperationError):  # a method and its overrides are one
                (place,) = resolve(Operation("delete", (spelling,)), self._tree, self._grounding.index).subjects
                return [place] if place in candidates else candidates
        return candidates

    def _places(self, steps: Sequence[Step], *forms: str) -> list[str]:
        meant = (
            self._grounding.candidates(name, step) for step in steps if step.form in forms for name in step.subjects
        )
        places = dict.fromkeys(candidates[0] for candidates in meant if len(candidates) == 1)
        return [place for place in places if split_place(place)[0] in self._grounding.index.paths]

    def _new_places(self, steps: Sequence[Step]) -> list[str]:
        return [
            f"{paths[0]}::{word}"
            for step in steps
            if step.form == "write" and len(paths := self._grounding.destinations(step, "")) == 1
            for word in step["words"].replace(",", " ").split()
            if word in self._grounding.names.words and (paths[0] in self._grounding.index.paths or "/" in paths[0])
        ]


def _joined(operations: Sequence[Operation]) -> Sequence[Operation]:
    """Definitions that go to one file move together, since they may need each other."""
    if operations and {(operation.verb, operation.to) for operation in operations} == {("move", operations[0].to)}:
        return [replace(operations[0], subjects=tuple(operation.subjects[0] for operation in operations))]
    return operations


def _overlap(place: str, other: str) -> bool:
    return holds(place, other) or holds(other, place)
