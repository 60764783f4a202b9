"""Which sites of its file a resident must ask about: its own, and those that use what has changed."""

import re
from collections.abc import Sequence
from dataclasses import replace

from residents.domain.turn import InterfaceChange
from residents.domain.wording import mentions
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.mechanics.mechanic import Mechanic
from residents.families.file.strict.reading.contracts import OF_CALLERS, changes_signature, new_result
from residents.families.file.strict.reading.described import stems_of
from residents.families.file.strict.reading.intent import Intent
from residents.families.file.strict.reading.sites import Site, clauses_for, missing_names, nearest_lines
from residents.families.resident import Briefing
from residents.syntax.outline import language_of, lines_of, outline_of
from residents.syntax.symbols import last_part

News = tuple[str, InterfaceChange]  # with the file that it comes from


def own_sites(path: str, original: str, text: str, briefing: Briefing, intent: Intent) -> list[Site]:
    """Those of its assignment, and of the notes that it got. `text` is `original` after the mechanical edits."""
    if intent.reshaping.is_all:
        return []
    outline = outline_of(path, text)
    notes = " ".join(message.text for message in briefing.inbox if not message.changes)
    renames = {last_part(old): new for old, new in intent.reshaping.renames.items()}
    focus = [one for name in briefing.assignment.focus for one in outline.find(renames.get(last_part(name), name))[-1:]]
    new = _new_names(path, text, briefing, intent)
    classes = [one.name for one in focus if one.kind == "class"]
    if classes and new and re.search(r"\b(?:method|property)\b", intent.text):
        new, focus = [f"{classes[0]}.{name}" for name in new], [one for one in focus if one.kind != "class"]
    noted = [one for one in outline.definitions if one.kind != "class" and mentions(notes, last_part(one.name))]
    names = list(dict.fromkeys([*new, *(one.name for one in [*noted, *focus])]))
    is_done = (text != original and bool(language_of(path))) or (
        path in intent.homes and path in briefing.draft.changes
    )
    is_done |= bool(renames or intent.reshaping.moves) and bool(language_of(path)) and not notes  # it only follows
    if not names and not is_done and (notes or not briefing.inbox):
        return [nearest_lines(path, text, notes or briefing.assignment.objective, briefing.assignment.failures)]

    def is_subject(name: str) -> bool:
        is_changed = changes_signature(last_part(name), intent) or new_result(last_part(name), intent)
        is_named = (path, name) in intent.subjects and not briefing.inbox
        return is_named and bool(is_changed or not Function.find(path, text, name))

    return [Site(name, is_subject=is_subject(name)) for name in names]


def using(path: str, text: str, news: Sequence[News]) -> list[Site]:
    sites: list[Site] = []
    for one in (one for one in outline_of(path, text).definitions if one.kind != "class"):
        told = [(sender, change) for sender, change in news if mentions(lines_of(text, one), last_part(change.name))]
        told = [(sender, change) for sender, change in told if (sender, change.name) != (path, one.name)]
        if told:
            sites.append(Site(one.name, changes=tuple(change for _, change in told), senders=tuple(s for s, _ in told)))
    return sites


def sites_left(mechanic: Mechanic, original: str, text: str, news: Sequence[News]) -> list[Site]:
    """After the mechanic has followed what it can."""
    path = mechanic.path
    if not language_of(path) and news and text == original:
        words = " ".join(last_part(change.name) for _, change in news)
        return [replace(nearest_lines(path, text, words, ()), changes=tuple(change for _, change in news))]
    return [
        site
        for site in using(path, text, news)
        if any(_needs_a_model(mechanic, text, site.name, *one) for one in zip(site.senders, site.changes, strict=True))
    ]


def _needs_a_model(mechanic: Mechanic, text: str, name: str, sender: str, change: InterfaceChange) -> bool:
    path, intent = mechanic.path, mechanic.intent
    if change.kind in ("renamed", "moved") or (sender, change.name) in intent.reshaping.moves:
        return False
    if (path, name) in intent.subjects or change.kind == "removed" or not path.endswith(".py"):
        return True
    calls, one = mechanic.calls(text, sender, change), outline_of(path, text).find(name)[-1]
    if change.access or not any(one.start <= line <= one.end for line in calls.lines):
        return False
    if calls.added is None or any(one.start <= line <= one.end for line in calls.misfits()):
        return True
    # The call still fits. It must change if a parameter took another's place, or if the task speaks of this caller.
    told = " ".join(clauses_for(path, Site(name, changes=(change,)), intent))
    is_addressed = OF_CALLERS.search(told) or stems_of(told) & stems_of(f"{path.rpartition('/')[2]} {name}")
    return bool(calls.added) and (calls.replaces_a_parameter or bool(is_addressed))


def _new_names(path: str, text: str, briefing: Briefing, intent: Intent) -> list[str]:
    if language_of(path) != "python":
        return []
    names = intent.homes.get(path, [])
    if not intent.homes and not briefing.inbox and [home for home, _ in intent.subjects[:1]] == [path]:
        names = [new for new in intent.fresh if new[0].isupper() and not new.isupper()]  # a class goes beside its user
    return [*(name for name in names if not outline_of(path, text).find(name)), *missing_names(path, text, briefing)]
