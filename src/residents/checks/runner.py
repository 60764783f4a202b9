"""Runs the checks on a draft."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property, reduce
from importlib import import_module
from pkgutil import iter_modules
from typing import cast

from residents.checks import readers
from residents.checks.job import CheckJob, Reader
from residents.checks.junit import read_other_reports, with_trailer
from residents.checks.output import exit_result
from residents.checks.probes.recorder import SWITCH
from residents.checks.sources import Sources
from residents.checks.tap import read_tap
from residents.domain.evidence import CheckRun, Evidence, Observations, Watch
from residents.sandbox.sandbox import Sandbox
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree


class Checker:
    reruns = 3  # of a result that may be flaky

    def __init__(self, sandbox: Sandbox, tree: Tree, commands: Sequence[str], timeout: float) -> None:
        self.commands = tuple(commands)
        self._sandbox, self._tree, self._timeout = sandbox, tree, timeout

    async def run(
        self,
        draft: Draft,
        *,
        only: Collection[str] = (),
        trace: bool = False,
        lines_of: str = "",
        watch: Watch | None = None,
        timeout: float | None = None,
        known: Mapping[str, CheckRun] | None = None,
    ) -> Evidence:
        """`only` (result ids or test files) is a hint to run less; `trace` fills each test's `reached`.

        A trace also lists the lines of the file `lines_of` that ran, as `path::12`. `timeout` only shortens the wait.
        A command whose run is `known` is not run.
        """
        deadline = min(timeout or self._timeout, self._timeout)
        runs, observed = list[CheckRun](), Observations()
        for command in self.commands:
            if known and command in known:
                runs.append(known[command])
                continue
            wanted = frozenset(() if f"$ {command}" in only else only)  # an exit status speaks of the whole command
            with self._sandbox.exchange() as folder:
                sources, env = Sources(self._tree, draft, self._files, str(folder)), {SWITCH: str(folder)}
                job = CheckJob(command, folder, sources, wanted, trace, command, env, lines_of, watch or Watch())
                run, seen = await self._run(job, draft, deadline)
            runs.append(run)
            observed |= seen
        return Evidence(tuple(runs), observed)

    async def _run(self, job: CheckJob, draft: Draft, timeout: float) -> tuple[CheckRun, Observations]:
        for reader in _readers():
            reader.prepare(job)
        done = await self._sandbox.run(with_trailer(job), draft, timeout=timeout, env=job.env, exchange=job.folder)
        readings = [reader.read(job, done) for reader in _readers()]
        readings.append(read_other_reports(job, readings))
        readings.append(read_tap(job, done, readings))
        run = CheckRun(
            job.command,
            done.exit_code,
            done.seconds,
            done.output,
            results=(*(result for reading in readings for result in reading.results), exit_result(job, done)),
            tools=tuple(sorted({tool for reading in readings for tool in reading.tools})),
            complete=all(reading.complete for reading in readings),
        )
        return run, reduce(Observations.__or__, (reading.observed for reading in readings))

    @cached_property
    def _files(self) -> list[str]:
        return self._tree.files()


@cache
def _readers() -> list[Reader]:
    return [cast(Reader, import_module(f"{readers.__name__}.{found.name}")) for found in iter_modules(readers.__path__)]
