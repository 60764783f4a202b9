"""Recipes in a run: the one that the user gave, and those that the task or its reading names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from residents.domain.addresses import family_of
from residents.domain.operation import Operation
from residents.domain.plan import OldForm, Plan
from residents.domain.spec import TaskSpec
from residents.domain.turn import Message
from residents.domain.wording import listed
from residents.episode.events import Noted
from residents.families.advice import assigned_in, is_tagged
from residents.families.context import RunContext
from residents.families.recipe.applying import Application, applications
from residents.library.recipes import FAMILY, Recipe, approved_recipe
from residents.loop.run import Stages, no_review, no_tests, record_program_edit
from residents.task.read import Reading
from residents.verify.requirements import Requirements
from residents.workspace.draft import Draft

_PICKED = re.compile(rf"""<assign\s+to\s*=\s*["']{FAMILY}:.*?</assign>""", re.DOTALL)


def with_recipes(reading: Reading, context: RunContext, draft: Draft) -> Reading:
    """Their operations and requirements join those of the reading."""
    spec, reply, task = reading.spec, reading.plan_reply or "", context.task
    if spec.kind == "question" or spec.question:
        return reading
    named = dict.fromkeys(name for name in (*spec.specialists, *assigned_in(reply)) if family_of(name) == FAMILY)
    given = [Recipe.model_validate_json(task.recipe)] if task.recipe else []
    entries = [context.catalog.library.entries[name] for name in named if name in context.catalog.library.entries]
    recipes = {recipe.name: recipe for recipe in [*map(approved_recipe, entries), *given]}
    if not recipes:
        return reading
    rest = _PICKED.sub("", reply)
    if task.is_only_recipe or (spec.is_assumed and rest != reply and not is_tagged(rest)):
        kind = "refactor" if all(recipe.keeps_behaviour for recipe in recipes.values()) else "change"
        spec = TaskSpec(kind, is_typed=task.is_only_recipe, kept=spec.kept, is_only_recipes=True)
    spec = replace(spec, specialists=tuple(name for name in spec.specialists if name not in named))
    for recipe in recipes.values():
        application = Application(recipe, context.tree, context.index)
        for path, names in application.files_with_namesakes(draft).items():
            said = f"{path} defines its own {listed(names)}, so recipe:{recipe.name} leaves that file alone."
            context.log.record(Noted(said, "warning"))
            spec = replace(spec, kept=(*spec.kept, path))
        spec = application.added_to(spec, draft)
    return Reading(spec, reading.plan_reply and rest)


def old_forms_of_recipes(context: RunContext, draft: Draft) -> tuple[OldForm, ...]:
    """What must be gone: from the files that have it now, and from those to which an earlier draft has added it."""
    forms: dict[str, OldForm] = {}
    for application in applications(context.spec, context.tree, context.index):
        for form in (*application.old_forms(Draft()), *(application.old_forms(draft) if draft else ())):
            known = forms.setdefault(form.text, replace(form, paths=()))
            added = set(form.paths) - {*known.paths, *map(draft.moves.get, known.paths), *context.spec.kept}
            forms[form.text] = replace(known, paths=(*known.paths, *sorted(added)))
    return tuple(form for form in forms.values() if form.paths)


def following_recipes(stages: Stages, context: RunContext) -> Stages:
    """The stages, changed to add a recipe's imports and to plan the places that its operations leave."""
    applied, spec = applications(context.spec, context.tree, context.index), context.spec

    def make_operations(operations: Sequence[Operation], start: Draft) -> tuple[Draft, list[Message]]:
        operated, notices = stages.make_operations(operations, start)
        draft = operated
        for application in applied:
            draft = application.with_imports(start, draft)
        record_program_edit("add imports to", draft.since(operated), context.log)
        return draft, notices

    async def plan(draft: Draft, requirements: Requirements) -> Plan:
        own = {
            given.address: given for application in applied for given in application.plan(draft, spec.kept).assignments
        }
        planned = Plan() if spec.is_only_recipes and not context.task.hints else await stages.plan(draft, requirements)
        others = (
            replace(given, objective=f"{given.objective}\n{own.pop(given.address).objective}", edit="")
            if given.address in own
            else given
            for given in planned.assignments
        )
        return replace(planned, assignments=(*others, *own.values()))

    if not applied:
        return stages
    followed = replace(stages, make_operations=make_operations, plan=plan)
    return replace(followed, add_tests=no_tests, review=no_review) if spec.is_only_operations else followed
