"""Running `residents review`, and what a result line keeps of it."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.releases import rows_of
from residents.bench.stats import wilson

Row = dict[str, Any]
VERIFIED = ("autonomous_verified_success", "assisted_verified_success")
REFUSED = ("failed", "unsafe_invalid")
_KEPT = "outcome reason evidence requirements failing findings doubts expectations differences untested notes"
# The sandbox's temporary folder. Its name is new each time, and would make an old input look new.
_SCRATCH = re.compile(r"(?:/[\w.-]+)+/residents-[a-z0-9_]{8}\b")


def review(root: Path, state: Path, check: str, flags: Sequence[str]) -> Row:
    """The outcome is `error` if the command gave no verdict."""
    environment = {**os.environ, "RESIDENTS_HOME": str(state)}
    command = [sys.executable, "-m", "residents", "review", "--json", "--no-memory", "--check", check, *flags]
    if (root / "go.mod").exists():  # an empty build cache would cost half a minute
        environment["GOCACHE"] = subprocess.check_output(["go", "env", "GOCACHE"], text=True).strip()
        command += ["--allow-env", "GOCACHE", "--allow-write", environment["GOCACHE"]]
    began = time.monotonic()
    done = subprocess.run(command, cwd=root, env=environment, input="", capture_output=True, errors="replace")
    try:
        result = json.loads(_SCRATCH.sub("$TMPDIR", done.stdout))
        row = {key: result[key] for key in _KEPT.split()}
    except (ValueError, KeyError):
        row = {"outcome": "error", "reason": (done.stdout or done.stderr)[-1000:]}
    return row | {"seconds": round(time.monotonic() - began, 1)}


def append(out: Path, row: Row, root: Path, work: Path) -> None:
    """With no path of this machine. One write is not torn by another process's."""
    line = json.dumps(row).replace(f"{root}/", "")
    programs = (Path(folder).parent for folder in os.environ["PATH"].split(os.pathsep))
    folders = {root, work, Path(__file__).parents[2], Path(sys.base_prefix), Path.home(), *programs}
    for folder in sorted((str(folder) for folder in folders if len(folder.parts) > 2), key=len, reverse=True):
        line = line.replace(folder, "...")
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("ab", buffering=0) as stream:
        stream.write(f"{line.replace(f'{Path.home()}/', '~/')}\n".encode())


def latest(files: Sequence[Path]) -> dict[str, Row]:
    """The last line for each case."""
    return {row["case"]: row for file in files if file.exists() for row in rows_of(file)}


def finished(out: Path) -> set[str]:
    return {case for case, row in latest([out]).items() if row["outcome"] != "error"}


def share(count: int, of: int) -> str:
    if not of:
        return "none"
    interval = wilson(count, of)
    return f"{count}/{of} {interval.value:.0%} ({interval.low:.0%}-{interval.high:.0%})"
