"""What one turn does to its file: first what needs no model, then site after site."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from residents.domain.errors import ResidentsError
from residents.domain.paths import is_test
from residents.domain.turn import InterfaceChange
from residents.families.file.placing import replace_lines
from residents.families.file.strict.asking.asker import Asker
from residents.families.file.strict.change.choosing import News, own_sites, sites_left, using
from residents.families.file.strict.change.search import Change
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.mechanics.mechanic import Mechanic
from residents.families.file.strict.mechanics.results import access_to_old_result
from residents.families.file.strict.reading.contracts import concerns_users, new_result
from residents.families.file.strict.reading.intent import Intent
from residents.families.file.strict.reading.sites import (
    Site,
    instruction_for,
    nearest_lines,
)
from residents.families.file.strict.repair.search import Repair
from residents.families.file.strict.repair.suspects import repaired
from residents.syntax.interface import interface_changes
from residents.syntax.outline import lines_of, outline_of
from residents.syntax.symbols import last_part

_MOST_SITES = 12


class Edits:
    def __init__(self, asker: Asker, intent: Intent) -> None:
        self.new_results: list[InterfaceChange] = []  # which no syntax tree shows, so its users must be told
        self._asker, self._intent = asker, intent
        self._path, self._briefing = asker.path, asker.briefing
        self._mechanic = Mechanic(asker.path, intent, asker.context.index)
        self._text = asker.editor.text

    @property
    def is_repair(self) -> bool:
        briefing = self._briefing
        is_fault = briefing.task.job == "fix" or (self._intent.is_about_a_fault and bool(briefing.assignment.failures))
        return is_fault and not briefing.inbox and self._asker.context.candidates is not None

    async def make(self) -> str:
        asker, briefing = self._asker, self._briefing
        if self.is_repair:
            return await repaired(asker, instruction_for(self._path, Site(), briefing, self._intent))
        self._apply(partial(self._mechanic.rename_where_failed, failures=briefing.assignment.failures))
        self._apply(self._mechanic.carry_out)
        self._doubt_what_was_not_renamed()
        if briefing.draft and briefing.assignment.failures and asker.memory.sites and not briefing.inbox:
            return await self._retried()
        before, own = self._text, own_sites(self._path, asker.editor.text, self._text, briefing, self._intent)
        first = [one for one in own if one.is_subject or not outline_of(self._path, before).find(one.name)]
        for site in first:
            await self._change(site)
        news = [(message.sender, change) for message in briefing.inbox for change in message.changes]
        users = await self._followed([*news, *((self._path, change) for change in self._own_news(before, own))])
        for site in list({site.name: site for site in [*own, *users] if site not in first}.values())[:_MOST_SITES]:
            await self._change(site)
        return self._text

    async def _followed(self, news: Sequence[News]) -> list[Site]:
        """Follows what can be followed without a model, and gives the sites that are left."""
        path, asker = self._path, self._asker
        for sender, change in news:
            if not is_test(path) or change.kind in ("renamed", "moved"):
                self._apply(partial(self._mechanic.follow, sender=sender, change=change))
        if not news or not is_test(path):
            return sites_left(self._mechanic, asker.editor.text, self._text, news)
        # A test that passes needs no change, and a target must not get one.
        broken = {
            one.name
            for one in await asker.problems(self._text) or ()
            if one.path == path and one.id not in asker.context.targets
        }
        return [site for site in using(path, self._text, news) if site.name in broken]

    def _doubt_what_was_not_renamed(self) -> None:
        """What was taken for a namesake of a renamed member may be that member."""
        renamed, trials = set(map(last_part, self._intent.reshaping.renames)), self._asker.context.candidates
        members = [last_part(name) for _, name in self._intent.subjects if "." in name and last_part(name) in renamed]
        for one in outline_of(self._path, self._text).definitions if not is_test(self._path) else ():
            code = lines_of(self._text, one)
            if trials and one.kind == "function" and any(re.search(rf"\.{name}\b", code) for name in members):
                trials.must_be_reached(self._path, one.name)

    def _apply(self, edit: Callable[[str], str]) -> None:
        """An edit that would break the file is left out, and the checks then show what is missing."""
        with suppress(ResidentsError):
            text = self._asker.whole(self._text, edit(self._text))
            self._text = self._text if text is None else text

    def _own_news(self, before: str, sites: Sequence[Site]) -> list[InterfaceChange]:
        for site in (site for site in sites if site.is_subject):
            old, new = (Function.find(self._path, text, site.name) for text in (before, self._text))
            if old and new and old.code != new.code and (words := new_result(old.name, self._intent)):
                access = access_to_old_result(old, new, words)
                if access or concerns_users(self._intent):
                    self.new_results.append(InterfaceChange("result", site.name, after=words, access=access))
        return [*interface_changes(self._path, before, self._text), *self.new_results]

    async def _change(self, site: Site) -> None:
        asker = self._asker
        site = replace(site, instruction=instruction_for(self._path, site, self._briefing, self._intent))
        found = outline_of(self._path, self._text).find(site.name)[-1:] if site.name else []
        asker.memory.sites[site.name] = site, lines_of(self._text, found[0]) if found else ""
        failures = self._briefing.assignment.failures if self._briefing.task.job == "fix" else ()
        self._text = await Change(asker, self._intent, site, self._text, failures).best()
        if asker.context.candidates and Function.find(self._path, self._text, site.name) and not is_test(self._path):
            asker.context.candidates.must_be_reached(self._path, site.name)

    async def _retried(self) -> str:
        """Each blamed site starts again from its old code, with the failure in view. A new function is repaired."""
        asker, assignment = self._asker, self._briefing.assignment
        known = asker.memory.sites
        for site, original in [known[name] for name in assignment.focus if name in known] or list(known.values()):
            found = outline_of(self._path, self._text).find(site.name)[-1:] if site.name else []
            start = replace_lines(self._text, found[0], original) if found and original else self._text
            site = (
                site
                if site.name
                else replace(nearest_lines(self._path, start, site.instruction, ()), instruction=site.instruction)
            )
            problems, trials = await asker.problems(self._text), asker.context.candidates
            if problems and trials and not original and (new := Function.find(self._path, self._text, site.name)):
                self._text = await Repair(asker, trials, self._text, problems, site.instruction).of_functions([new])
            elif problems:
                self._text = await Change(asker, self._intent, site, start, assignment.failures).best(self._text)
        return self._text
