"""One cause in many places. They are all searched for, and all told in the same round."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from residents.checks.installed import missing_from
from residents.domain.addresses import HARNESS
from residents.domain.evidence import Result
from residents.domain.paths import is_test
from residents.domain.task import Task
from residents.domain.turn import InterfaceChange, Message
from residents.domain.wording import counted, listed
from residents.episode.events import Noted
from residents.families.context import RunContext
from residents.families.file.notices import describe
from residents.families.file.relocation import relocated
from residents.index.missing import IN_MODULE
from residents.syntax.borrowed import borrowings, parsed
from residents.verify.demands import Demands, OldForm
from residents.verify.retirements import HISTORY
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

_EVERYWHERE = re.compile(r"""<everywhere\s+text\s*=\s*(["'])(.+?)\1\s*>(.*?)</everywhere>""", re.DOTALL)
_SHORTEST_TEXT = 4


@dataclass(frozen=True)
class Patterns:
    task: Task
    context: RunContext
    demands: Demands
    _searched: set[str] = field(default_factory=set[str])

    async def removed_apis(self, failures: Sequence[Result], draft: Draft) -> tuple[list[Message], list[Result]]:
        """Notices for every file that uses what a library has dropped, and the failures that are left unexplained."""
        notices: list[Message] = []
        explained: set[tuple[str, str]] = set()
        for module in dict.fromkeys(module for one in failures for module, _ in _missing_in(one)):
            if module not in self._searched and not self.context.index.graph.trail_of_dotted(module):
                self._searched.add(module)
                found = await self._users_of_dropped(module, failures, draft)
                explained |= {(one.recipient, change.name) for one in found for change in one.changes}
                notices += found

        def is_explained(failure: Result) -> bool:
            places = (frame.path for frame in failure.frames[-1:])
            return any((path, ".".join(pair)) in explained for path in places for pair in _missing_in(failure))

        return notices, [failure for failure in failures if not is_explained(failure)]

    def named_in(self, reply: str, draft: Draft, *, is_required: bool) -> list[Message]:
        """For each text that a model says must change wherever it stands."""
        notices: list[Message] = []
        for _, text, objective in _EVERYWHERE.findall(reply) if self.task.job != "ask" else ():
            if len(text.strip()) >= _SHORTEST_TEXT:
                whole = re.compile(r"(?<!\w)" * text[0].isalnum() + re.escape(text) + r"(?!\w)" * text[-1].isalnum())
                paths = [path for path, code in self._files_with(text, draft) if whole.search(code)]
                self._expect_gone(
                    OldForm(f"`{text}`", tuple(paths), lambda code, at=whole: _lines(at, code), is_required)
                )
                words = f"Wherever your file has `{text}`: {objective.strip()}"
                notices += [Message(HARNESS, path, words, "interface") for path in paths if self._may_change(path)]
        return notices

    async def _users_of_dropped(self, module: str, failures: Sequence[Result], draft: Draft) -> list[Message]:
        context = self.context
        files = ((path, code) for path, code in self._files_with(module.split(".")[0], draft) if path.endswith(".py"))
        used = {path: {one.name for one in borrowings(parsed(code), module)} for path, code in files}
        names = set[str]().union(*used.values())
        homes = await missing_from(module, names, context.checks, context.sandbox) if context.sandbox and names else {}
        seen = {name for one in failures for holder, name in _missing_in(one) if holder == module}
        homes = homes if seen <= homes.keys() else {name: list[str]() for name in seen}  # that was another Python
        users = {path: sorted(names & homes.keys()) for path, names in used.items() if names & homes.keys()}

        def lines_in(code: str) -> list[int]:
            return [one.node.lineno for one in borrowings(parsed(code), module) if one.name in homes]

        def notice(path: str) -> Message:
            changes = tuple(_change(module, name, homes[name]) for name in users[path])
            is_certain = all(change.kind == "relocated" for change in changes)
            return Message(HARNESS, path, " ".join(map(describe, changes)), "interface", changes, is_certain)

        self._expect_gone(
            OldForm(f"What {module} has dropped ({listed(sorted(homes))})", tuple(users), lines_in, False)
        )
        moved = {name: found[0] for name, found in homes.items() if len(found) == 1}
        self.demands.relocations.append(partial(relocated, module=module, homes=moved))
        return [notice(path) for path in users if self._may_change(path)]

    def _files_with(self, text: str, draft: Draft) -> Iterator[tuple[str, str]]:
        index, word = self.context.index, max(re.findall(r"\w+", text), key=len, default="")
        for path in sorted({*(index.mentions(word) if word else index.paths), *draft.paths}):
            if not HISTORY.search(path):
                yield path, source_of(path, self.context.tree, draft)

    def _expect_gone(self, form: OldForm) -> None:
        if form.paths:
            self.demands.old_forms.setdefault(form.words, form)
            self.context.log.record(Noted(f"{form.words} stands in {counted(len(form.paths), 'file')}."))

    def _may_change(self, path: str) -> bool:
        return self.task.job == "run" or self.task.allow_test_changes or not is_test(path)


def _missing_in(failure: Result) -> list[tuple[str, str]]:
    found = IN_MODULE.finditer(failure.message)
    return [(match["module"] or match["holder"], match["name"] or match["member"]) for match in found]


def _change(module: str, name: str, homes: list[str]) -> InterfaceChange:
    if len(homes) == 1:
        return InterfaceChange("relocated", f"{module}.{name}", f"{homes[0]}.{name}")
    return InterfaceChange("removed", f"{module}.{name}")


def _lines(pattern: re.Pattern[str], code: str) -> list[int]:
    return [code.count("\n", 0, match.start()) + 1 for match in pattern.finditer(code)]
