"""One set of behaviour tests, for every kind of sandbox that works on this machine."""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from residents.domain.errors import SetupError
from residents.sandbox.command import Grants
from residents.sandbox.kinds import KINDS
from residents.sandbox.sandbox import open_sandbox
from residents.workspace.journal import Journal
from residents.workspace.tree import Tree
from tests.support.projects import draft_of, repository

# The quick suite takes each view once; the full one takes every kind.
QUICK = {"bubblewrap" if shutil.which("bwrap") else "namespaces", "namespaces-copy", "landlock", "seatbelt"}
unavailable = {}


def kinds(fits):
    return [pytest.param(name, marks=() if name in QUICK else pytest.mark.full) for name in KINDS if fits(KINDS[name])]


class Bench:
    """A home, a state folder and a project, all temporary."""

    python = shlex.quote(sys.executable)

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.state = folder / "state"
        self.root = folder / "project"
        self.kind = "auto"
        self.events = []
        self.sandbox = None
        self.opened = []
        self.home.mkdir()

    def journal(self):
        return Journal(self.root, self.state / "journal")

    async def open(self, files=None, kind=None, **grants):
        if files is not None:
            repository(self.root, files)
        self.tree = Tree(self.root)
        self.sandbox = await open_sandbox(
            self.tree,
            self.journal(),
            self.state,
            self.state / "scratch",
            kind=kind or self.kind,
            grants=Grants(**grants),
            notify=self.events.append,
        )
        self.opened.append(self.sandbox)
        return self.sandbox

    async def run(self, command, changes=None, timeout=120, **options):
        return await self.sandbox.run(command, draft_of(self.root, changes or {}), timeout=timeout, **options)

    async def output(self, command, changes=None, **options):
        completed = await self.run(command, changes, **options)
        assert completed.exit_code == 0, completed.output
        return completed.output

    async def need(self, kind):
        """Skips where the machine lacks that kind."""
        if kind not in unavailable:
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                trial = Bench(Path(folder))
                try:
                    (await trial.open({}, kind)).close()
                    unavailable[kind] = ""
                except SetupError as error:
                    unavailable[kind] = error.cause
        if unavailable[kind]:
            pytest.skip(unavailable[kind])
        self.kind = kind
        return self


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path.resolve())
    real_home = Path.home()
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(real_home / ".rustup")))
    monkeypatch.setenv("HOME", str(bench.home))
    bench.whole_path = os.environ["PATH"]
    system = [entry for entry in bench.whole_path.split(":") if real_home not in Path(entry).parents]
    monkeypatch.setenv("PATH", ":".join(system))
    for name in ("CARGO_HOME", "VIRTUAL_ENV", "PYENV_ROOT", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    yield bench
    for sandbox in bench.opened:
        sandbox.close()


@pytest.fixture(params=kinds(lambda kind: True))
async def any_kind(request, bench):
    return await bench.need(request.param)


@pytest.fixture(params=kinds(lambda kind: kind.wall != "none"))
async def walled(request, bench):
    return await bench.need(request.param)


@pytest.fixture(params=kinds(lambda kind: kind.view != "in place"))
async def private(request, bench):
    return await bench.need(request.param)


@pytest.fixture(params=kinds(lambda kind: kind.view == "in place"))
async def in_place(request, bench):
    return await bench.need(request.param)
