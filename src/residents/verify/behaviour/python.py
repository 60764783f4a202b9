"""Sets up the replay of Python functions, with the interpreter and the paths that the checks were seen to use."""

import json
import os
import shlex
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import TypeAdapter

from residents.checks.job import records_in
from residents.checks.probes.watcher import RECORDING
from residents.checks.readers.python import install_probes
from residents.domain.paths import is_test
from residents.verify.behaviour.calls import ReplayJob
from residents.workspace.editing import source_of

_START = "import sys; sys.path[0] = sys.argv[1]; from residents_probes.replay import main; main()"


@dataclass(frozen=True)
class WatchRecord:
    """A line of the recording: the arguments of one call, or how a process was set up."""

    place: str = ""
    arguments: str = ""  # a pickle, which only the sandbox may load
    python: str = ""
    folders: tuple[str, ...] = ()
    cwd: str = "."
    path: str = ""  # the watched file that it loaded, and under which name
    module: str = ""


_RECORD = TypeAdapter(WatchRecord)


def prepare(job: ReplayJob) -> str:
    lines = (line for name, data in job.recordings.items() if name.endswith(RECORDING) for line in data.splitlines())
    records = list(dict.fromkeys(records_in(lines, _RECORD)))
    samples: dict[str, list[str]] = defaultdict(list)
    for record in records:
        if record.arguments:
            samples[record.place].append(record.arguments)
    setups = sorted((record for record in records if record.python), key=lambda record: not record.path)
    setup = setups[0] if setups else WatchRecord(python=_usual_python(job))
    places = [place for function in job.functions for place in (function.old, function.new)]
    changed = (path for path in job.new.since(job.old).paths if path.endswith(".py") and not is_test(path))
    paths = list(dict.fromkeys([*(place.partition("::")[0] for place in places), *changed]))
    homes = {path: _home(job, path, setups) for path in paths}
    sides = {"old": job.old, "new": job.new}
    settings = {
        "functions": [{"old": function.old, "new": function.new} for function in job.functions],
        "sources": {side: {path: source_of(path, job.tree, draft) for path in paths} for side, draft in sides.items()},
        "modules": {path: module for path, (_, module) in homes.items()},
        "folders": list(dict.fromkeys([*setup.folders, *(folder for folder, _ in homes.values()), "."])),
        "cwd": setup.cwd,
        "samples": samples,
    }
    install_probes(job.folder)
    (job.folder / "replay.json").write_text(json.dumps(settings), encoding="utf-8")
    command = shlex.join([setup.python, "-c", _START, str(job.folder / "python")])
    # With another seed, an order that comes from a set is seen to vary.
    return f'export PYTHONHASHSEED=0; [ "$RESIDENTS_SIDE" != again ] || PYTHONHASHSEED=1; {command} </dev/null'


def _usual_python(job: ReplayJob) -> str:
    venvs = [venv for venv in (".venv", "venv", os.environ.get("VIRTUAL_ENV")) if venv]
    return next((f"{venv}/bin/python" for venv in venvs if (job.tree.root / venv / "bin/python").exists()), "python3")


def _home(job: ReplayJob, path: str, setups: list[WatchRecord]) -> tuple[str, str]:
    """The folder from which a file is imported, and its module's name."""
    parts = PurePosixPath(path.removesuffix(".py").removesuffix("/__init__")).parts
    for setup in setups:
        size = setup.module.count(".") + 1
        if setup.path == path and setup.module == ".".join(parts[-size:]):
            return "/".join(parts[:-size]) or ".", setup.module
    markers = ("/".join([*parts[: index + 1], "__init__.py"]) for index in range(len(parts)))
    is_package = [any(job.tree.current(marker, draft) for draft in (job.old, job.new)) for marker in markers]
    start = is_package.index(True) if any(is_package) else len(parts) - 1
    return "/".join(parts[:start]) or ".", ".".join(parts[start:])
