"""Run aider or mini-swe-agent on the tasks of `residents bench`, as one more arm in the same folder.

python -m benchmarks.peers aider|mini TASKS... --venv DIR --out DIR --max-minutes N

Give it the flags that the bench was given. Needs bubblewrap: a peer runs commands that the model wrote.
"""

import argparse
import asyncio
import shlex
import shutil
import sys
import time
from contextlib import aclosing, closing
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import peer_bridge
from benchmarks.peer_meter import Meter
from benchmarks.peer_setups import ENVIRONMENT, PEERS, PORT, Brief
from residents.app.sandboxes import open_project_sandbox
from residents.app.settings import Settings
from residents.bench.arms import Arm, without_folders
from residents.bench.attempt import log_folder
from residents.bench.judge import passes
from residents.bench.report import summary_of, write_report
from residents.bench.results import BenchResult, Results
from residents.bench.run import settings_from
from residents.bench.scratch import scratch_project
from residents.bench.tasks import BenchTask, files_in, load_tasks
from residents.cli.bench import interrupt_on_signals, say_result, show_tables
from residents.domain.errors import ResidentsError, SetupError
from residents.models.backends.chat import ChatServer
from residents.models.opening import open_backend
from residents.sandbox.command import Completed
from residents.workspace.draft import Draft, File

_COMMIT = "git init -q && git add -A && git -c user.name=bench -c user.email=bench@example.invalid commit -qm Start"
_PEERS_OWN_MB = 1_024  # beside what a check may use
_FLAGS = {"model": str, "base_url": str, "api_key_env": str, "context_window": int, "timeout": float, "max_memory": int}


async def attempt(program: Path, task: BenchTask, arm: Arm, settings: Settings, out: Path) -> BenchResult:
    kept = log_folder(out, task, arm)
    # Opened anew for each task, as in the bench, but off the peer's clock.
    async with aclosing(await open_backend(settings.model_choices()["resident"], lambda _: None)) as server:
        if not isinstance(server, ChatServer):
            raise SetupError("Peers need Chat Completions.", "Use the embedded model, or give --base-url.")
        meter = Meter(server, kept / "calls.jsonl")
        completed, changes, seconds = await _run(program, task, settings, meter, server.info.window)
    (kept / "output.txt").write_text(completed.output, "utf-8", "replace")
    if meter.fault:
        raise meter.fault
    if completed.exit_code is not None and not (kept / "calls.jsonl").exists():
        raise SetupError(f"{arm.variant} ended before it asked the model anything.", f"See {kept / 'output.txt'}.")
    return BenchResult(
        task=task.id,
        digest=task.digest,
        kind=task.spec.kind,
        arm=arm,
        solved=bool(changes) and await passes(task, changes, settings),
        error=f"exit status {completed.exit_code}" if completed.exit_code else "",
        seconds=round(seconds, 2),
        usage=meter.usage,
        by_model={without_folders(server.info.name): meter.usage},
        gold=task.gold,
        changed=[path.encode(errors="replace").decode() for path in sorted(changes)],
        log=kept.relative_to(out).as_posix(),
    )


async def _run(
    program: Path, task: BenchTask, settings: Settings, meter: Meter, window: int
) -> tuple[Completed, dict[str, File | None], float]:
    """The sandbox has no network, and keeps only what is written to the peer's folder."""
    memory = settings.max_memory and settings.max_memory + _PEERS_OWN_MB
    confined = Settings(sandbox="bubblewrap-copy", allow_read=(program.parents[1],), max_memory=memory)
    with (
        scratch_project(task) as project,
        closing(await open_project_sandbox(project, confined, project.log("peer"))) as sandbox,
        TemporaryDirectory(prefix="") as name,  # short, since the path is in every traceback that a peer pays for
    ):
        folder = Path(name).resolve()
        copy = folder / "project"
        task.lay_out(copy)
        before = files_in(copy)
        start = PEERS[program.name].command(program, Brief(task, before, window, settings.timeout, folder))
        bridge = [sys.executable, str(shutil.copy(peer_bridge.__file__, folder)), str(PORT), str(folder / "model")]
        command = f"cd {shlex.quote(str(copy))} && {_COMMIT} && {shlex.join([*bridge, 'sh', '-c', start])}"
        async with meter.listening(folder / "model"):
            began, limit = time.monotonic(), (settings.max_minutes or 0) * 60
            completed = await sandbox.run(
                command, Draft(), timeout=limit, env=ENVIRONMENT, exchange=folder, later=task.spec.check
            )
            seconds = time.monotonic() - began
        after = {path: file for path, file in files_in(copy).items() if path in before or not path.startswith(".aider")}
    changes = {path: after.get(path) for path in {*before, *after} if before.get(path) != after.get(path)}
    return completed, changes, seconds


def installed(peer: str, venv: Path) -> tuple[Path, str]:
    """Its program, and its name with its version."""
    name, program = PEERS[peer].distribution, venv.absolute() / "bin" / peer
    found = next(iter(distributions(name=name, path=list(map(str, venv.glob("lib/*/site-packages"))))), None)
    if not found or not program.is_file():
        raise SetupError(f"{name} is not installed in {venv}.", "Install it in a virtual environment of its own.")
    return program, f"{name.removesuffix('-chat')} {found.version}"


def compare(given: argparse.Namespace) -> None:
    program, name = installed(given.peer, given.venv)
    settings = settings_from({flag: vars(given)[flag] for flag in (*_FLAGS, "max_minutes")})
    tasks, results = load_tasks(given.tasks, given.first, given.only), Results(given.out)
    with results.held(tasks):
        missing = results.missing(tasks, [Arm.of(name, settings)])
        for number, (task, arm) in enumerate(missing, 1):
            result = asyncio.run(attempt(program, task, arm, settings, given.out))
            results.add(result)
            write_report(results, tasks)
            say_result(result, number, len(missing))
        show_tables(summary_of(results, tasks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("tasks", type=Path, nargs="+")
    parser.add_argument("--venv", type=Path, required=True, help="where the peer is installed")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--max-minutes", type=float, required=True)
    parser.add_argument("--first", type=int)
    parser.add_argument("--only", action="append", default=[])
    for flag, kind in _FLAGS.items():
        parser.add_argument(f"--{flag.replace('_', '-')}", type=kind)
    interrupt_on_signals()
    try:
        compare(parser.parse_args())
    except (ResidentsError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted. The same command goes on from here.\n")


if __name__ == "__main__":
    main()
