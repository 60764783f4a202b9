"""Residents makes a change across a project, and checks it by running it.

From Python, call `run`, `fix`, `refactor` or `review`, which are defined in `app/api.py`. To read the code, start at
`run_task` in `app/run/run.py`, and then `run_rounds` in `loop/run.py`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from residents.app.api import (
        Outcome,
        ResidentsError,
        RunResult,
        Usage,
        fix,
        fix_async,
        refactor,
        refactor_async,
        review,
        review_async,
        run,
        run_async,
    )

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


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `residents --help` stays quick.
    if name in __all__:
        from residents.app import api

        return getattr(api, name)
    raise AttributeError(f"module 'residents' has no attribute {name!r}")
