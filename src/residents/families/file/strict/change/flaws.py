"""What a program can see wrong in an answer, where no test may."""

import re

from residents.domain.requests import code_names_in
from residents.domain.wording import mentions
from residents.families.file.notices import describe
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.code.loose_names import loose_names
from residents.families.file.strict.mechanics.calls import Parameters
from residents.families.file.strict.mechanics.mechanic import Mechanic
from residents.families.file.strict.reading.contracts import changes_signature
from residents.families.file.strict.reading.described import holds
from residents.families.file.strict.reading.intent import Intent
from residents.families.file.strict.reading.sites import Site
from residents.syntax.symbols import last_part


class Flaws:
    def __init__(self, mechanic: Mechanic, site: Site, before: str) -> None:
        self._mechanic, self._site, self._before = mechanic, site, before
        self._path, self._intent = mechanic.path, mechanic.intent
        self.wanted = _wanted_names(site, mechanic.intent)

    def count(self, text: str) -> int:
        old, new = (Function.find(self._path, one, self._site.name) for one in (self._before, text))
        code = f"{new.header}\n{new.code}" if new else text
        flaws = [
            bool(self.loose_names(text)),
            bool(self.wanted) and not any(mentions(code, one) for one in self.wanted),
        ]
        return sum([*flaws, *self._of_body(old, new), *self._of_signature(old, new)] if old and new else flaws)

    def loose_names(self, text: str) -> set[str]:
        return loose_names(self._path, text) - loose_names(self._path, self._before)

    def _of_body(self, old: Function, new: Function) -> list[bool]:
        site, intent = self._site, self._intent
        calls = [self._mechanic.calls(new.text, *one) for one in zip(site.senders, site.changes, strict=True)]
        return [
            any(line in new.body for one in calls for line in one.misfits()),
            any(not mentions(new.code, last_part(one.name)) for one in site.changes if one.kind != "removed"),
            *(line in new.code for line in intent.copies.get((self._path, site.name), ())),
            *(new.code.count(one) >= old.code.count(one) for one in intent.outgoing if holds(old.code, one)),
            *(holds(new.code, value) and not holds(old.code, value) for value in intent.configured),
        ]

    def _of_signature(self, old: Function, new: Function) -> list[bool]:
        """Annotations alone are no change, and a new parameter must be used."""
        if not self._site.is_subject or not changes_signature(old.name, self._intent):
            return []
        was, now = (Parameters.of(one.definition.signature) for one in (old, new))
        if not was or not now:
            return [new.header == old.header]
        unused = [not mentions(new.code, name) for name in now.names if name not in was.names]
        return [was == now and _defaults(new) == _defaults(old), *unused]


def _wanted_names(site: Site, intent: Intent) -> list[str]:
    """An answer that uses none of these has missed the point."""
    told = site.instruction
    for change in site.changes:
        told = told.replace(describe(change), "")
    if site.changes:  # what a caller is to pass is seldom new, and the callee's own names are not for it
        callee = " ".join(f"{change.name} {change.after} {site.name}" for change in site.changes)
        return [
            name
            for name in code_names_in(told)
            if not mentions(callee, name) and name not in (last_part(n) for _, n in intent.subjects)
        ]
    if intent.sibling and site.name not in (name for names in intent.homes.values() for name in names):
        return [path.rpartition("/")[2].partition(".")[0] for path in intent.homes]
    fresh = [name for name in intent.fresh if name not in intent.reshaping.renames.values()]
    return [name for name in fresh if name in code_names_in(told) or f"[{name}]" in told]


def _defaults(function: Function) -> list[str]:
    return re.findall(r"=\s*([^,)]+)", function.definition.signature.replace("'", '"'))
