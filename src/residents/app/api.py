"""Residents from Python."""

import asyncio
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from residents.app.project import Project
from residents.app.request import new_request, refactoring_request
from residents.app.result import RunResult
from residents.app.review.review import ReviewRequest, review_change
from residents.app.run.run import run_task
from residents.domain.errors import ResidentsError
from residents.domain.usage import Usage
from residents.domain.verdict import Outcome

__all__ = [
    "Outcome",
    "ResidentsError",
    "RunResult",
    "Usage",
    "fix",
    "fix_async",
    "refactor",
    "refactor_async",
    "review",
    "review_async",
    "run",
    "run_async",
]


def run(task: str, *, repo: str | Path = ".", files: Sequence[str] = (), **settings: Any) -> RunResult:
    """Carry out a task. `settings` are the keys of `residents.toml`, such as `check`, `model` or `apply=False`.

    Raises `ResidentsError` where the command would exit with status 2.
    """
    return _wait_for(run_async(task, repo=repo, files=files, **settings))


def fix(*, repo: str | Path = ".", files: Sequence[str] = (), **settings: Any) -> RunResult:
    """Make the failing checks pass. The arguments are those of `run`."""
    return _wait_for(fix_async(repo=repo, files=files, **settings))


def refactor(*operations: str | Sequence[str], repo: str | Path = ".", **settings: Any) -> RunResult:
    """Make operations, such as "rename total to net_total". No model is opened unless `model` is given."""
    return _wait_for(refactor_async(*operations, repo=repo, **settings))


def review(*, base: str = "HEAD", task: str = "", repo: str | Path = ".", **settings: Any) -> RunResult:
    """Judge how the working tree differs from `base`. Writes nothing, and opens a model only to read a `task`."""
    return _wait_for(review_async(base=base, task=task, repo=repo, **settings))


async def run_async(task: str, *, repo: str | Path = ".", files: Sequence[str] = (), **settings: Any) -> RunResult:
    project = Project(Path(repo))
    return await run_task(project, new_request(project, "run", task, files, settings))


async def fix_async(*, repo: str | Path = ".", files: Sequence[str] = (), **settings: Any) -> RunResult:
    project = Project(Path(repo))
    return await run_task(project, new_request(project, "fix", "", files, settings))


async def refactor_async(*operations: str | Sequence[str], repo: str | Path = ".", **settings: Any) -> RunResult:
    project = Project(Path(repo))
    lines = [line for given in operations for line in ([given] if isinstance(given, str) else given)]
    return await run_task(project, refactoring_request(project, lines, settings))


async def review_async(*, base: str = "HEAD", task: str = "", repo: str | Path = ".", **settings: Any) -> RunResult:
    project = Project(Path(repo))
    return await review_change(project, ReviewRequest.of(project, base, task, (), settings))


def _wait_for(work: Coroutine[Any, Any, RunResult]) -> RunResult:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as pool:  # a notebook's loop is already running
        return pool.submit(asyncio.run, work).result()
