"""Give every file a resident model. They change the repository together, and only what really ran counts."""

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
