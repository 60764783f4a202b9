"""Asking the Python that runs the checks what an installed module has."""

import re
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib.resources import files

from pydantic import TypeAdapter

from residents.sandbox.sandbox import Sandbox
from residents.workspace.draft import Draft

_SECONDS = 60
_RUNNER = re.compile(r"^(.*?)(?<![^\s/;&|('\"])(?:(python[\d.]*)|pytest|py\.test)(['\"]?)(?=\s|$)", re.DOTALL)
_HOMES = TypeAdapter(dict[str, list[str]])


async def missing_from(
    module: str, names: Collection[str], commands: Sequence[str], sandbox: Sandbox, draft: Draft
) -> dict[str, list[str]]:
    """The names that it lacks, each with the submodules that export it. Empty if that cannot be learnt."""
    found = next(filter(None, map(_RUNNER.match, commands)), None)
    python = f"{found[1]}{found[2] or 'python3'}{found[3]}" if found else "python3"
    probe = (files("residents.checks.probes") / "api_probe.py").read_text(encoding="utf-8")
    command = f"{python} -c {shlex.join([probe, module, *sorted(names)])}"
    done = await sandbox.run(command, draft, timeout=_SECONDS, shield=True)
    with suppress(ValueError):
        return _HOMES.validate_json(done.output.strip().rpartition("\n")[2])
    return {}
