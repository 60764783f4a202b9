"""Which sites of its file a resident asks about, and what the model is told of each."""

import re
from collections.abc import Sequence
from dataclasses import replace

from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.plan import MOST_FOCUSED
from residents.domain.turn import InterfaceChange
from residents.domain.wording import clip, first_line, mentions
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.calls import Callee
from residents.families.file.strict.function import code_of, definition_of
from residents.families.file.strict.sites import EditSite, covers, merged, site_at
from residents.families.resident import Briefing
from residents.families.view import matching_lines
from residents.syntax.outline import Definition, outline_of
from residents.syntax.symbols import last_part, owner_of

_MOST_OPTIONS = 8
_INSTRUCTION_CHARACTERS = 900
_ANSWER_CHARACTERS = 400
_SOMETHING_NEW = "a new definition"
_MISSING = re.compile(r"(?:cannot import name|has no attribute|name) '(\w+)'")  # in Python's own error messages
_CITED_LINES = re.compile(r"\blines? (\d{1,7}(?:, \d{1,7})*)\b", re.IGNORECASE)  # as the harness writes them


def cited_lines(asker: Asker) -> list[int]:
    """The lines that the harness or another resident asks about."""
    is_answered = asker.briefing.inbox and asker.memory.sites  # mail has woken it again, with the same assignment
    cited = _CITED_LINES.findall(" ".join(asker.notes if is_answered else [_guidance(asker), *asker.notes]))
    numbers = [int(number) for numbers in cited for number in numbers.split(",")]
    return [number for number in numbers if 0 < number <= asker.editor.text.count("\n") + 1]


def suspect_sites(asker: Asker) -> list[EditSite]:
    """For a repair, likeliest first."""
    path, text, spec = asker.path, asker.editor.text, asker.spec
    subjects = [name for file, name in map(split_place, spec.subjects) if file == path and name]
    names = dict.fromkeys([*_missing_names(asker), *subjects, *asker.briefing.assignment.focus])
    sites = [EditSite(name) for name in names if text.strip()] or [_likeliest(asker, asker.briefing.task.text)]
    return [site for site in sites if not covers((*spec.kept, *spec.preserved), path, site.name)][:MOST_FOCUSED]


async def own_sites(asker: Asker) -> list[EditSite]:
    """Those that the spec, the assignment and the notes point at. What is new comes first, as the rest may use it."""
    path, text, briefing = asker.path, asker.editor.text, asker.briefing
    asked = [site_at(path, text, line) for line in cited_lines(asker)] or _named_in_notes(asker)
    subjects = await _subjects(asker, is_pointed=bool(asked))
    focus = [EditSite(name) for name in briefing.assignment.focus if definition_of(path, text, name)]
    if not subjects and not asked and not briefing.inbox and not asker.memory.sites:
        asked = [site for site in focus if covers(asker.spec.preserved, path, site.name)]
    if not subjects and not asked and _needs_a_site(asker):
        site = await _chosen(asker, " ".join(asker.notes) or briefing.assignment.objective)
        unplaced = tuple(requirement.text for requirement in asker.spec.requirements if not requirement.about)
        subjects = [replace(site, requirements=() if asker.notes else unplaced, is_subject=True)]
    is_by_hand = len(asker.operations_made) < len(asker.spec.operations)
    asked = [replace(site, callees=_operated(asker, site), is_subject=is_by_hand) for site in asked]
    sites = merged([*subjects, *asked])
    return sorted(sites, key=lambda site: bool(site.lines or code_of(path, text, site.name)))


def blamed_sites(asker: Asker) -> list[EditSite]:
    """In a later round: what the model has written, and what the failures point at."""
    path, text, assignment = asker.path, asker.editor.text, asker.briefing.assignment
    if asker.briefing.inbox or not assignment.failures or not (asker.briefing.draft and text.strip()):
        return []
    known = {name: site for name, site in asker.memory.sites.items() if name}
    names = [name for name in assignment.focus if name in known] or [*known, *assignment.focus[:1]]
    sites = [known.get(name, EditSite(name)) for name in [*_missing_names(asker), *names]]
    sites = sites or [_likeliest(asker, assignment.objective)]
    return [replace(site, is_optional=True) for site in sites if not is_test(path) or site.name in known]


def users_of(asker: Asker, text: str, callees: Sequence[Callee]) -> list[EditSite]:
    """A call that still fits need not change, unless its result has changed and the caller's must not."""
    path, sites = asker.path, list[EditSite]()
    for callee in callees:
        outdated = callee.outdated(path, text)
        for line in callee.lines_using(path, text):
            site = site_at(path, text, line)
            is_needed = line in outdated or (
                callee.change.kind == "result" and covers(asker.spec.preserved, path, site.name)
            )
            if (path, site.name) != (callee.path, callee.change.name):
                sites.append(replace(site, callees=(callee,), is_optional=not is_needed))
    return sorted(merged(sites), key=lambda site: not site.name)  # an old import goes when nothing needs it


def instruction_for(asker: Asker, site: EditSite) -> str:
    """What bears on this site. With nothing more exact to say, that is the task."""
    briefing, spec = asker.briefing, asker.spec
    notes = [message.text for message in briefing.inbox if not message.changes]
    orders = [order for order in [*site.requirements, _guidance(asker), *notes] if order]
    if not orders and briefing.task.job != "fix" and spec.kind != "checks":
        orders = [clip(briefing.task.text, _INSTRUCTION_CHARACTERS * 2 // 3)]
    if site.name and covers(spec.preserved, asker.path, site.name):
        orders.append(f"`{last_part(site.name)}` must behave as before.")
    facts = [str(callee.change) for callee in site.callees]
    answers = [first_line(" ".join(answer.text.split()), _ANSWER_CHARACTERS) for answer in briefing.answers]
    return clip(" ".join(dict.fromkeys([*facts, *orders, *briefing.task.hints, *answers])), _INSTRUCTION_CHARACTERS)


def told_of(briefing: Briefing) -> list[Callee]:
    return [Callee(message.sender, change) for message in briefing.inbox for change in message.changes]


async def _subjects(asker: Asker, *, is_pointed: bool) -> list[EditSite]:
    """One that was asked about before comes again only if it is as it was, or if there is more to say."""
    path, text, memory = asker.path, asker.editor.text, asker.memory
    sites: list[EditSite] = []
    for requirement in asker.spec.requirements:
        file, name = split_place(requirement.about)
        if file == path:
            site = _for_name(path, text, name) if name else await _chosen(asker, requirement.text)
            sites.append(replace(site, requirements=(requirement.text,), is_subject=True))

    def is_open(site: EditSite) -> bool:
        if site.name not in memory.originals:
            return True
        is_unchanged = memory.originals[site.name] == (code_of(path, text, site.name) if site.name else text)
        return not asker.briefing.inbox and (is_unchanged or (bool(_guidance(asker)) and not is_pointed))

    return list(filter(is_open, sites))


def _for_name(path: str, text: str, name: str) -> EditSite:
    """A new member of a class that only holds data is a field, and the class is asked for whole."""
    if definition := definition_of(path, text, name):
        return EditSite(definition.name)
    members = [member for member in outline_of(path, text).definitions if owner_of(member.name) == owner_of(name)]
    has_methods = any(member.kind == "function" and not member.is_constructor for member in members)
    is_field = bool(owner_of(name)) and not has_methods
    return EditSite(owner_of(name) if is_field else name)


def _needs_a_site(asker: Asker) -> bool:
    """The resident has been given work, and nothing has said where in its file."""
    briefing, spec = asker.briefing, asker.spec
    if briefing.inbox:
        return bool(asker.notes) or not (spec.subjects or asker.memory.sites or told_of(briefing))
    if _guidance(asker):
        return True
    is_edited = bool(asker.memory.sites) and asker.path in briefing.draft.changes
    is_only_blamed = briefing.draft and briefing.assignment.failures and spec.subjects
    return not (is_edited or is_only_blamed or spec.is_only_operations)


async def _chosen(asker: Asker, wish: str) -> EditSite:
    """The model picks among the file's real names. Where it cannot, the ranking decides."""
    path, text, picked = asker.path, asker.editor.text, asker.memory.picked
    ranked = _ranked_definitions(asker, wish)[:_MOST_OPTIONS]
    if not ranked:
        return _likeliest(asker, wish)
    if wish not in picked:
        options = [*(definition.name for definition in ranked), _SOMETHING_NEW]
        question = f"{clip(wish, _INSTRUCTION_CHARACTERS)}\n\nWhat in {path} must be written or changed for that?"
        picked[wish] = await asker.choice("\n".join([question, *options]), options) or options[0]
    return EditSite() if picked[wish] == _SOMETHING_NEW else _for_name(path, text, picked[wish])


def _ranked_definitions(asker: Asker, wish: str) -> list[Definition]:
    path, text = asker.path, asker.editor.text
    outline = outline_of(path, text)
    focus = [definition_of(path, text, name) for name in asker.briefing.assignment.focus]
    ranked = dict.fromkeys([*focus, *map(outline.at, matching_lines(text, wish)), *outline.definitions])
    return [definition for definition in ranked if definition and not covers(asker.spec.kept, path, definition.name)]


def _likeliest(asker: Asker, words: str) -> EditSite:
    """Where the frames point, or else the line that ranks best."""
    path, text = asker.path, asker.editor.text
    if not text.strip():
        return EditSite()
    failures, count = asker.briefing.assignment.failures, text.rstrip("\n").count("\n") + 1
    frames = [frame.line for failure in failures for frame in failure.frames if frame.path == path]
    return site_at(path, text, min(next(iter([*reversed(frames), *matching_lines(text, words)]), count), count))


def _named_in_notes(asker: Asker) -> list[EditSite]:
    notes = " ".join(asker.notes)
    return [
        EditSite(definition.name)
        for definition in outline_of(asker.path, asker.editor.text).definitions
        if definition.kind != "class" and mentions(notes, last_part(definition.name))
    ]


def _missing_names(asker: Asker) -> list[str]:
    """What the checks expect of this module, and is not in it."""
    stem = asker.path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]
    messages = [failure.message for failure in asker.briefing.assignment.failures if mentions(failure.message, stem)]
    names = dict.fromkeys(name for message in messages for name in _MISSING.findall(message))
    return [name for name in names if not mentions(asker.editor.text, name)]


def _operated(asker: Asker, site: EditSite) -> tuple[Callee, ...]:
    """What this site calls whose signature an operation has changed."""
    code, callees = code_of(asker.path, asker.editor.text, site.name), list[Callee]()
    for operation in asker.operations_made:
        path, name = split_place(operation.subjects[0])
        if operation.verb != "signature" or (path, name) == (asker.path, site.name):
            continue
        old = definition_of(path, asker.context.index.text(path), name)
        new = definition_of(path, asker.source(path), name)
        if old and new and mentions(code, last_part(name)):
            callees.append(Callee(path, InterfaceChange("signature", name, before=old.contract, after=new.contract)))
    return tuple(callees)


def _guidance(asker: Asker) -> str:
    """What the assignment adds to the user's own words."""
    objective = asker.briefing.assignment.objective.removeprefix(asker.briefing.task.text)
    for requirement in asker.spec.requirements:
        objective = objective.replace(requirement.text, "")
    return objective.strip()
