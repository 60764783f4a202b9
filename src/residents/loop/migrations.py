"""Migrations: where one old form must go from many files, each is found by search and told in the same round."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from residents.checks.installed import missing_from
from residents.domain.addresses import HARNESS
from residents.domain.evidence import Result
from residents.domain.plan import OldForm, Plan
from residents.domain.turn import InterfaceChange, Message
from residents.domain.wording import counted
from residents.episode.events import Noted
from residents.families.advice import without_edits
from residents.families.context import RunContext
from residents.index.missing import IN_MODULE
from residents.syntax.module_uses import module_uses, parsed
from residents.verify.leftovers import files_with, lines_with
from residents.workspace.draft import Draft

_EVERYWHERE = re.compile(r"""<everywhere\s+text\s*=\s*(["'])(.+?)\1\s*>(.*?)</everywhere>""", re.DOTALL)
_SHORTEST_TEXT = 4


def everywhere_in(reply: str, draft: Draft, context: RunContext, *, is_required: bool) -> Plan:
    """Notices for each text that a model says must change wherever it stands."""
    plan = Plan()
    for _, text, objective in _EVERYWHERE.findall(without_edits(reply)) if context.task.job != "ask" else ():
        if len(text.strip()) >= _SHORTEST_TEXT:
            form = OldForm(text, is_required=is_required)
            paths = tuple(
                path for path, code in files_with(text, context.tree, context.index, draft) if lines_with(form, code)
            )
            words = f"Wherever your file has `{text}`: {objective.strip()}"
            plan += _plan_of_notices(
                replace(form, paths=paths), [Message(HARNESS, path, words, "interface") for path in paths], context
            )
    return plan


@dataclass(frozen=True)
class Migrations:
    context: RunContext
    _searched: set[str] = field(default_factory=set[str])  # modules, each once in a run

    async def dropped_apis(self, failures: Sequence[Result], draft: Draft) -> tuple[Plan, list[Result]]:
        """Notices for every file that uses what a library has dropped, and the failures that are left unexplained."""
        plan = Plan()
        for module in dict.fromkeys(module for failure in failures for module, _ in _missing_in(failure)):
            if module not in self._searched and not self.context.index.graph.trail_of_dotted(module):
                self._searched.add(module)
                plan += await self._users_of_dropped(module, failures, draft)
        explained = {(notice.recipient, change.name) for notice in plan.notices for change in notice.changes}

        def is_explained(failure: Result) -> bool:
            places = (frame.path for frame in failure.frames[-1:])
            return any((path, ".".join(pair)) in explained for path in places for pair in _missing_in(failure))

        return plan, [failure for failure in failures if not is_explained(failure)]

    async def _users_of_dropped(self, module: str, failures: Sequence[Result], draft: Draft) -> Plan:
        context = self.context
        files = (
            pair
            for pair in files_with(module.split(".")[0], context.tree, context.index, draft)
            if pair[0].endswith(".py")
        )
        used = {path: {use.name for use in module_uses(parsed(code), module)} for path, code in files}
        names = set[str]().union(*used.values())
        homes = (
            await missing_from(module, names, context.checks, context.sandbox, draft)
            if context.sandbox and names
            else {}
        )
        seen = {name for failure in failures for holder, name in _missing_in(failure) if holder == module}
        homes = homes if seen <= homes.keys() else {name: list[str]() for name in seen}  # that was another Python
        users = {path: sorted(names & homes.keys()) for path, names in used.items() if names & homes.keys()}

        def notice(path: str) -> Message:
            changes = tuple(_change(module, name, homes[name]) for name in users[path])
            is_certain = all(change.kind == "relocated" for change in changes)
            return Message(HARNESS, path, " ".join(map(str, changes)), "interface", changes, is_certain)

        moved = tuple((name, found[0]) for name, found in homes.items() if len(found) == 1)
        form = OldForm(module, tuple(users), names=tuple(sorted(homes)), homes=moved)
        return _plan_of_notices(form, list(map(notice, users)), context)


def _plan_of_notices(form: OldForm, notices: list[Message], context: RunContext) -> Plan:
    if not form.paths:
        return Plan()
    context.log.record(Noted(f"{form} is found in {counted(len(form.paths), 'file')}."))
    editable = tuple(notice for notice in notices if not context.is_read_only(notice.recipient))
    return Plan(notices=editable, old_forms=(form,))


def _missing_in(failure: Result) -> list[tuple[str, str]]:
    found = IN_MODULE.finditer(failure.message)
    return [(match["module"] or match["holder"], match["name"] or match["member"]) for match in found]


def _change(module: str, name: str, homes: list[str]) -> InterfaceChange:
    if len(homes) == 1:
        return InterfaceChange("relocated", f"{module}.{name}", f"{homes[0]}.{name}")
    return InterfaceChange("removed", f"{module}.{name}")
