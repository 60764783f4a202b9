"""Learning a recipe from a run, trying and approving it, and finding the one that a run is to follow."""

from collections.abc import Mapping
from contextlib import aclosing, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from residents.app.checks import open_index
from residents.app.history.history import History
from residents.app.place import home_folder
from residents.app.project import Project
from residents.app.request import RunRequest, lasting_settings, new_request
from residents.app.setup.setting_sources import load_settings
from residents.domain.errors import ModelError, SetupError
from residents.domain.policy import is_small
from residents.domain.wording import listed
from residents.episode.events import Noted, Planned, Working
from residents.episode.log import EventLog, Listener
from residents.episode.secrets import MASK, Secrets
from residents.families.recipe.cases import fault_in, slips_in
from residents.families.recipe.learning import Learner
from residents.library.entry import Entry, Scope
from residents.library.library import Library
from residents.library.recipes import FAMILY, Recipe, approved_recipe, recipe_of
from residents.models.budget import Caps
from residents.models.gateway import Gateway


async def learn(
    project: Project,
    run: str | None,
    name: str,
    scope: Scope,
    flags: Mapping[str, Any],
    *listeners: Listener,
    replaces: bool,
    accepts_unverified: bool,
) -> Entry:
    """It is stored unapproved."""
    history = History.of(project, run) if run else History.latest_change(project)
    project.library.check_free(FAMILY, name, scope, replaces=replaces)
    verdict = history.finished.verdict if history.finished and history.draft else None
    if not (verdict and (verdict.outcome.is_verified or (accepts_unverified and verdict.outcome.is_applicable))):
        remedy = "Name a run that did: `residents runs` lists them."
        if verdict and verdict.outcome.is_applicable:
            remedy = "If you have read its change and it is right, add --accept-unverified."
        raise SetupError(f"Run {history.run} made no verified change.", remedy)
    secrets = history.secrets(project)
    project.tree.rewind(history.draft)
    with project.temporary_log(*listeners) as log:
        with closing(await open_index(project, log)) as index:
            learner, spec = Learner(history.draft, project.tree, index), history.spec
            recipe = learner.first_draft(name, history.started.task.text, spec.operations if spec else ())
            is_restructuring = bool(spec and (spec.kind == "refactor" or spec.is_only_operations))
            is_alike = not any(difference.is_sure for difference in verdict.differences)
            recipe = recipe.model_copy(update={"keeps_behaviour": is_restructuring and is_alike})
            if learner.needs_generalising(recipe) and (history.started.task.has_model or "model" in flags):
                settings = load_settings(project, flags, lasting_settings(history))
                caps = Caps(settings.max_cost, settings.max_tokens)
                async with aclosing(Gateway(settings.model_choices(), caps, log, secrets)) as gateway:
                    recipe = await _generalised(learner, recipe, gateway, log)
            known = [form.text for planned in history.all(Planned) for form in planned.plan.old_forms if not form.names]
            recipe, left_out = learner.completed(recipe, known)
        if left_out:
            log.record(Noted(f"The edits to {listed(left_out)} are no part of the recipe.", "warning"))
    new = _without_secrets(recipe, secrets).as_entry(is_approved=False)
    return project.library.add(FAMILY, new, scope, replaces=replaces)


def faults_in(entry: Entry) -> list[str]:
    recipe = recipe_of(entry)
    faults = ((number, fault_in(recipe, case)) for number, case in enumerate(recipe.cases, 1))
    return [*slips_in(recipe), *(f"In case {number}, {fault}." for number, fault in faults if fault)]


def approve(project: Project, entry: Entry) -> None:
    if faults := faults_in(entry):
        raise SetupError(
            f"{entry.address} is refused. {' '.join(faults)}", "Correct its recipe.json, or learn it again."
        )
    project.library.add(FAMILY, recipe_of(entry).as_entry(is_approved=True), entry.scope, replaces=True)


def recipe_called(project: Project, name: str) -> Recipe:
    return approved_recipe(project.library.usable(_address(name)))


def recipe_for_batch(folder: Path, name: str) -> Recipe:
    """A batch may be started in a folder that is no project. The user's own recipes are known there too."""
    if Path.home().resolve().is_relative_to(folder.resolve()) or home_folder().is_relative_to(folder.resolve()):
        with TemporaryDirectory() as empty:
            return approved_recipe(Library(Path(empty), home_folder(), Path(empty)).usable(_address(name)))
    return recipe_called(Project(folder), name)


def recipe_request(
    project: Project, recipe: Recipe, text: str, files: list[str], flags: Mapping[str, Any]
) -> RunRequest:
    """The task holds the whole recipe, so the run's record says what was followed, and it can be resumed."""
    request = new_request(project, "run", text or f"{recipe.description}\n{recipe.instructions}", files, flags)
    return replace(request, task=replace(request.task, recipe=recipe.model_dump_json(), is_only_recipe=not text))


def _address(name: str) -> str:
    return name if ":" in name else f"{FAMILY}:{name}"


async def _generalised(learner: Learner, recipe: Recipe, gateway: Gateway, log: EventLog) -> Recipe:
    log.record(Working("asking for patterns"))
    try:
        if not is_small((await gateway.info("diagnosis")).parameters):
            return await learner.generalised(recipe, gateway)
        cause = "A small model cannot write patterns. --model names another."
    except (ModelError, SetupError) as error:
        cause = str(error)
    log.record(Noted(f"{cause} The recipe has only what the run did, which may not suit other projects.", "warning"))
    return recipe


def _without_secrets(recipe: Recipe, secrets: Secrets) -> Recipe:
    def is_clean(*texts: str) -> bool:
        return not any(MASK.search(secrets.mask(text)) for text in texts)

    if not is_clean(*recipe.operations, *recipe.old_forms, *recipe.imports):
        raise SetupError("That change is about a secret, which no recipe may hold.", "Learn from another run.")
    examples, cases = (
        tuple(pair for pair in pairs if is_clean(pair.before, pair.after)) for pairs in (recipe.examples, recipe.cases)
    )
    words = {"description": secrets.mask(recipe.description), "instructions": secrets.mask(recipe.instructions)}
    return recipe.model_copy(update={"examples": examples, "cases": cases, **words})
