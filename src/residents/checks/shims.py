"""Small scripts that stand first on PATH, for tools that no variable can steer."""

import os
import shlex
import shutil

from residents.checks.job import CheckJob
from residents.checks.probes.recorder import SWITCH

# The switch is unset under a test runner, whose tests must get the plain tool.
_SHIM = """#!/bin/sh
real={real} folder=${switch}
[ -n "$folder" ] || exec "$real" "$@"
{script}
exec "$real" "$@"
"""


def shim(job: CheckJob, program: str, script: str) -> None:
    """`script` may change the arguments and variables, or run `"$real"` itself. A missing program stays missing."""
    real = shutil.which(program)
    if not real or not real.startswith("/"):
        return
    file = job.folder / "programs" / program
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(os.fsencode(_SHIM.format(real=shlex.quote(real), switch=SWITCH, script=script)))
    file.chmod(0o755)
    job.env["PATH"] = f"{file.parent}:{os.environ.get('PATH', os.defpath)}"
