"""A whole bench: each task under each arm, except what is done already."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from residents.app.sandboxes import open_project_sandbox
from residents.app.settings import Settings
from residents.app.setup.setting_sources import load_settings
from residents.bench.arms import Arm
from residents.bench.attempt import Conditions, attempt
from residents.bench.report import write_report
from residents.bench.results import BenchResult, Results
from residents.bench.reuse import SkippingLoop, gateway_for
from residents.bench.scratch import scratch_project
from residents.bench.tasks import BenchTask
from residents.bench.variants import VARIANTS
from residents.domain.errors import SetupError
from residents.episode.log import Listener
from residents.models.budget import Caps

DEFAULT_VARIANT = "full"

OnResult = Callable[[BenchResult, int, int], None]  # a result, its number, and how many there are to do


def run_bench(
    tasks: Sequence[BenchTask],
    variants: Sequence[str],
    flags: Mapping[str, Any],
    results: Results,
    *,
    reuse: bool = True,
    tell: OnResult = lambda _result, _number, _total: None,
    preparing: Listener = lambda _: None,
) -> None:
    if unknown := [name for name in variants if name not in VARIANTS]:
        raise SetupError(f"There is no variant called {unknown[0]!r}.", f"Give one of: {', '.join(VARIANTS)}.")
    settings = settings_from(flags)
    arms = [Arm.of(name, settings) for name in dict.fromkeys(variants or [DEFAULT_VARIANT])]
    conditions = Conditions(results.folder, flags, settings, gateway_for(results.folder / "calls", reuse=reuse))
    with results.held(tasks), asyncio.Runner(loop_factory=SkippingLoop) as runner:
        missing = results.missing(tasks, arms)
        if missing:
            runner.run(_prepare(conditions, preparing))
        for number, (task, arm) in enumerate(missing, 1):
            result = runner.run(attempt(task, arm, conditions))
            results.add(result)
            write_report(results, tasks)
            tell(result, number, len(missing))
        if not missing:
            write_report(results, tasks)


def settings_from(flags: Mapping[str, Any]) -> Settings:
    with scratch_project(None) as project:
        return load_settings(project, flags)


async def _prepare(conditions: Conditions, listener: Listener) -> None:
    """Opens the sandbox and the models first, so that no task is timed on a download or blamed for a bad set-up."""
    settings, choices = conditions.settings, conditions.settings.model_choices()
    with scratch_project(None) as project:
        log = project.log("prepare", listener)
        (await open_project_sandbox(project, settings, log)).close()
        caps = Caps(settings.max_cost, settings.max_tokens)
        async with aclosing(conditions.gateway_type(choices, caps, log, project.secrets)) as gateway:
            for role in choices:
                await gateway.info(role)
            if stronger := settings.stronger_choice():
                await gateway.with_resident(stronger).info("resident")
