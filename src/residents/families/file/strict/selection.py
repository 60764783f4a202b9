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
from residents.families.file.strict.function import code_of, definition_of
from residents.families.file.strict.novelty import copies_of, tests_result_of
from residents.families.file.strict.sites import EditSite, covers, merged, site_at
from residents.families.view import matching_lines
from residents.syntax.outline import Definition, language_of, outline_of, references_of
from residents.syntax.symbols import last_part, owner_of

_MOST_OPTIONS = 8
_INSTRUCTION_CHARACTERS = 900
_ANSWER_CHARACTERS = 400
_SOMETHING_NEW = "a new definition"
_MISSING = re.compile(r"(?:cannot import name|has no attribute|name) '(\w+)'")  # in Python's own error messages
_CITED_LINES = re.compile(r"\blines? (\d{1,7}(?:, \d{1,7})*)\b", re.IGNORECASE)  # as the harness writes them


def _lines_asked_about(asker: Asker) -> list[int]:
    """The lines that the harness or another resident asks about."""
    is_answered = asker.briefing.inbox and asker.memory.sites  # a message has woken it again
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
    asked = [site_at(path, text, line) for line in _lines_asked_about(asker)] or _named_in_notes(asker)
    subjects = await _subjects(asker, is_pointed=bool(asked))
    focus = [EditSite(name) for name in briefing.assignment.focus if definition_of(path, text, name)]
    if not subjects and not asked and not briefing.inbox and not asker.memory.sites:
        asked = [site for site in focus if covers(asker.spec.preserved, path, site.name)]
    if not subjects and not asked and _needs_a_site(asker):
        site = await _chosen(asker, " ".join(asker.notes) or briefing.assignment.objective)
        unplaced = tuple(requirement.text for requirement in asker.spec.requirements if not requirement.about)
        subjects = [replace(site, requirements=() if asker.notes else unplaced, is_subject=True)]
    notes = tuple(filter(None, [_guidance(asker), *asker.notes, *(answer.text for answer in briefing.answers)]))
    asked = [replace(site, is_subject=asker.is_by_hand) for site in asked]
    if copies := copies_in_project(asker, text):  # they show where the new code belongs better than a guess does
        subjects = [site for site in subjects if not code_of(path, text, site.name) or (path, site.name) in copies]
    sites = (replace(site, notes=notes, callees=_operated(asker, site)) for site in merged([*subjects, *asked]))
    return sorted(sites, key=lambda site: _depth(path, text, site))


def copies_in_project(asker: Asker, text: str) -> list[tuple[str, str]]:
    """The path and name of the definitions that hold what one does that the task has added."""
    excerpt = asker.dialogue.excerpt
    new = [(path, name) for path, name in map(split_place, asker.spec.subjects) if name]
    new = [(path, name) for path, name in new if not code_of(path, excerpt.source(path), name)]
    texts = {path: excerpt.source(path) for path in excerpt.texts} if new else {}
    codes = ((path, code_of(path, text if path == asker.path else asker.source(path), name)) for path, name in new)
    return [copy for path, code in codes for copy in copies_of(path, code, texts)]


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


def users_of(asker: Asker, text: str, changes: Sequence[InterfaceChange]) -> list[EditSite]:
    """The sites that use what has changed. Most are optional, unless a name is gone or a result has a new form."""
    path, sites = asker.path, list[EditSite]()
    for change in changes:
        name = last_part(change.name)
        if change.kind == "added":
            copies = (copy for file, copy in copies_in_project(asker, text) if file == path)
            sites += [EditSite(copy, callees=(change,), must_use=(name,), must_behave_alike=True) for copy in copies]
            continue
        for site in (site_at(path, text, line) for line in _lines_using(path, text, change)):
            code = code_of(path, text, site.name)
            if change.after.startswith("raises") and not tests_result_of(path, code, name):
                continue  # it lets the error pass to its own caller
            is_reshaped = change.kind == "result" and bool(change.after)
            is_optional = change.kind in ("result", "signature") and not is_reshaped
            told = (change,) if change.kind != "result" or is_reshaped else ()
            sites.append(replace(site, callees=told, is_optional=is_optional, must_behave_alike=is_reshaped))
    return sorted(merged(sites), key=lambda site: not site.name)  # an old import goes when nothing needs it


def _lines_using(path: str, text: str, change: InterfaceChange) -> list[int]:
    """Searches by name, as the index does not know the draft."""
    name = last_part(change.name)
    if not language_of(path) or change.kind not in ("signature", "result"):
        return [number for number, line in enumerate(text.split("\n"), 1) if mentions(line, name)]
    outline = outline_of(path, text)
    names = {name, *(given.alias for found in outline.imports for given in found.names if given.name == name)}
    lines = {use.line for use in references_of(path, text) if last_part(use.name) in names}
    return sorted(
        line for line in lines if not (holder := outline.at(line)) or holder.name not in ("exports", change.name)
    )


def _depth(path: str, text: str, site: EditSite) -> int:
    """What others may use comes first: new code, then classes and tables."""
    definition = definition_of(path, text, site.name)
    return 0 if not (definition or site.lines) else 1 if definition and definition.kind != "function" else 2


def instruction_for(asker: Asker) -> str:
    """What a repair is told. With nothing more exact to say, that is the task."""
    briefing = asker.briefing
    orders = [order for order in [_guidance(asker), *asker.notes] if order]
    if not orders and briefing.task.job != "fix" and asker.spec.kind != "checks":
        orders = [clip(briefing.task.text, _INSTRUCTION_CHARACTERS * 2 // 3)]
    answers = [first_line(" ".join(answer.text.split()), _ANSWER_CHARACTERS) for answer in briefing.answers]
    return clip(" ".join(dict.fromkeys([*orders, *briefing.task.hints, *answers])), _INSTRUCTION_CHARACTERS)


async def _subjects(asker: Asker, *, is_pointed: bool) -> list[EditSite]:
    """The sites that requirements are about. One is asked about again only if it is unchanged, or there is news."""
    path, text, memory = asker.path, asker.editor.text, asker.memory
    sites: list[EditSite] = []
    for requirement in asker.spec.requirements:
        file, name = split_place(requirement.about)
        if file == path:
            site = _for_name(path, text, name) if name else await _chosen(asker, requirement.text)
            own = () if requirement.text in asker.briefing.task.wording else (requirement.text,)
            is_first = not own and requirement.about == _first_old(asker)
            is_guess = bool(code_of(path, text, name)) and not own and (not is_first or asker.may_be_done)
            unused = _unused_new_names(asker) if is_first else ()
            sites.append(replace(site, requirements=own, must_use=unused, is_subject=True, is_optional=is_guess))

    def is_open(site: EditSite) -> bool:
        if site.name not in memory.originals:
            return True
        is_unchanged = memory.originals[site.name] == (code_of(path, text, site.name) if site.name else text)
        return not asker.briefing.inbox and (is_unchanged or (bool(_guidance(asker)) and not is_pointed))

    return list(filter(is_open, sites))


def _first_old(asker: Asker) -> str:
    """The reading's first place that exists already. A small model's other places are only guesses."""
    return next((place for place in asker.spec.subjects if place in asker.dialogue.excerpt.definitions), "")


def _unused_new_names(asker: Asker) -> tuple[str, ...]:
    """The task's one new definition, unless other code uses it by now."""
    excerpt = asker.dialogue.excerpt
    places = [(path, name) for path, name in map(split_place, asker.spec.subjects) if name]
    new = [last_part(name) for path, name in places if not code_of(path, excerpt.source(path), name)]
    users = (code_of(path, asker.source(path), name) for path, name in places if last_part(name) not in new)
    return tuple(new) if len(new) == 1 and not any(mentions(code, new[0]) for code in users) else ()


def _for_name(path: str, text: str, name: str) -> EditSite:
    """A class is changed in its constructor. A new member of one that only holds data is a field."""
    if definition := definition_of(path, text, name):
        members = (member for member in outline_of(path, text).definitions if owner_of(member.name) == definition.name)
        return EditSite(next((member.name for member in members if member.is_constructor), definition.name))
    members = [member for member in outline_of(path, text).definitions if owner_of(member.name) == owner_of(name)]
    has_methods = any(member.kind == "function" and not member.is_constructor for member in members)
    is_field = bool(owner_of(name)) and not has_methods
    return EditSite(owner_of(name) if is_field else name)


def _needs_a_site(asker: Asker) -> bool:
    """The resident has been given work, and nothing has said where in its file."""
    briefing, spec = asker.briefing, asker.spec
    if briefing.inbox:
        return bool(asker.notes) or not (
            spec.subjects or asker.memory.sites or any(message.changes for message in briefing.inbox)
        )
    if _guidance(asker):
        return True
    is_edited = bool(asker.memory.sites) and asker.path in briefing.draft.changes
    is_only_blamed = briefing.draft and briefing.assignment.failures and spec.subjects
    return not (is_edited or is_only_blamed or spec.is_only_operations)


async def _chosen(asker: Asker, request: str) -> EditSite:
    """The model picks among the file's real names. Where it cannot, the ranking decides."""
    path, text, picked = asker.path, asker.editor.text, asker.memory.picked
    ranked = _ranked_definitions(asker, request)[:_MOST_OPTIONS]
    if not ranked:
        return _likeliest(asker, request)
    if request not in picked:
        options = [*(definition.name for definition in ranked), _SOMETHING_NEW]
        question = f"{clip(request, _INSTRUCTION_CHARACTERS)}\n\nWhat in {path} must be written or changed for that?"
        picked[request] = await asker.choice("\n".join([question, *options]), options) or options[0]
    return EditSite() if picked[request] == _SOMETHING_NEW else _for_name(path, text, picked[request])


def _ranked_definitions(asker: Asker, request: str) -> list[Definition]:
    path, text = asker.path, asker.editor.text
    outline = outline_of(path, text)
    focus = [definition_of(path, text, name) for name in asker.briefing.assignment.focus]
    ranked = dict.fromkeys([*focus, *map(outline.at, matching_lines(text, request)), *outline.definitions])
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


def _operated(asker: Asker, site: EditSite) -> tuple[InterfaceChange, ...]:
    """What this site calls whose signature an operation has changed."""
    code, callees = code_of(asker.path, asker.editor.text, site.name), list[InterfaceChange]()
    for operation in asker.operations_made:
        path, name = split_place(operation.subjects[0])
        if operation.caller and not mentions(code, last_part(name)):
            path, name = split_place(operation.caller)
        if operation.verb != "signature" or (path, name) == (asker.path, site.name):
            continue
        old = definition_of(path, asker.context.index.text(path), name)
        new = definition_of(path, asker.source(path), name)
        if old and new and mentions(code, last_part(name)):
            callees.append(InterfaceChange("signature", name, before=old.contract, after=new.contract))
    return tuple(callees)


def _guidance(asker: Asker) -> str:
    """What the assignment adds to the user's own words."""
    objective = asker.briefing.assignment.objective.removeprefix(asker.briefing.task.text)
    for requirement in asker.spec.requirements:
        objective = objective.replace(requirement.text, "")
    return objective.strip()
