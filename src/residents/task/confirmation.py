"""The narrow questions with which a small model checks its translation of a task.

They have their own prompt and do not show the translation, which a small model would only agree with.
"""

import posixpath
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

from residents.domain.chat import Reply, Request
from residents.domain.operation import Operation, split_place
from residents.domain.wording import mentions
from residents.families.excerpt import chance_of_yes
from residents.index.terms import parts_of
from residents.task.grounding import Grounding
from residents.task.steps import CONFIRMATION, Step, one_of

Ask = Callable[[Request], Awaitable[Reply]]

YES, _LIKELY, SURE = 0.5, 2 / 3, 0.8  # likelihoods of a yes


class Confirmer:
    def __init__(self, text: str, grounding: Grounding, ask: Ask) -> None:
        self.is_unsure = False  # of an operation that it confirmed
        self._text, self._grounding, self._ask = text, grounding, ask
        self._chances: dict[str, float | None] = {}

    async def confirms(self, step: Step, operation: Operation, *, is_one_of_several: bool = False) -> bool:
        path, name = split_place(operation.subjects[0])
        subject, to = f"the {self._grounding.described(operation.subjects[0])}", posixpath.basename(operation.to)
        to = f"the class {split_place(to)[1]}" if "::" in to else to
        to = operation.to if to == posixpath.basename(path) else to
        is_moved = name or to.endswith(f"/{posixpath.basename(path)}")
        source = f" from {posixpath.basename(path)}" if name and self._grounding.names.files else ""
        # With any verb but `delete`, "among other things" wins a yes for wrong operations too.
        action = {
            "rename": f"rename {subject} to {to}",
            "rename parameter": f"rename the parameter {step['parameter']} of {subject} to {to}",
            "delete": f"delete {subject}{source}{', among other things' * is_one_of_several}",
            "add parameter": f"add the parameter {step['keyword']} to {subject}",
            "remove parameter": f"remove the parameter {step['parameter']} from {subject}",
        }.get(step.form, f"move {subject} to {to}" if is_moved else f"move all of {subject} into {to}")
        if (chance := await self.chance_of(action)) < YES:
            return False
        self.is_unsure |= chance < SURE
        if step.form == "rename" and name and len(parts_of(to)) == 1:  # "change digest to sha1" is no rename
            question = f'Is "{to}" a well-known algorithm, file format, library or built-in type?'
            return await self._chance(question, 1) < YES
        return True

    async def is_report(self) -> bool:
        """Whether a text that was read as a question reports a bug.

        It takes two likely answers, since a small model leans to yes and treating it as a question does no harm.
        """
        second = f"{self._text}\n\nDoes this say that something is broken, or ask for a change?"
        first = await self.chance_of("fix or change something")
        return first >= YES and (first + await self._chance(second, first)) / 2 >= _LIKELY

    async def asks_to(self, action: str) -> bool:
        return await self.chance_of(action) >= YES

    async def chance_of(self, action: str) -> float:
        return await self._chance(f"{self._text}\n\nDoes this ask to {action}?", 0)

    async def default_of(self, parameter: str, guess: str) -> str:
        options, question = [guess, "True", "False", "None"], f"What is the default value of {parameter}?"
        reply = await self._ask(CONFIRMATION.request(f"root ::= {one_of(options)}", f"{self._text}\n\n{question}"))
        return next((option for option in options if option in reply.text), guess)

    async def moved_among(self, parts: Mapping[str, str]) -> list[str]:
        """`parts` has the place of each name."""
        listing = ", ".join(map(self._grounding.described, parts.values()))
        question = f"{self._text}\n\nIt has: {listing}\nWhich of them does this ask to move?"
        grammar = f'root ::= name (", " name){{0,{len(parts) - 1}}}\nname ::= {one_of(parts)}'
        reply = await self._ask(CONFIRMATION.request(grammar, question))
        return [place for name, place in parts.items() if mentions(reply.text, name)]

    async def _chance(self, question: str, otherwise: float) -> float:
        if question not in self._chances:
            request = replace(CONFIRMATION.request("", question), choices=("yes", "no"), alternatives=10)
            self._chances[question] = chance_of_yes(await self._ask(request), plainly=(1, 0))
        return otherwise if (chance := self._chances[question]) is None else chance
