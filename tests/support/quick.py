"""Shortcuts for tests that are not about the sandbox or about starting a process. `conftest.py` switches them on."""

import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from ty import find_ty_bin

from residents.checks.probes.recorder import SWITCH
from residents.sandbox.command import Completed, Grants
from residents.sandbox.environment import allowed_environment
from residents.sandbox.kinds import KINDS
from residents.sandbox.sandbox import Sandbox
from residents.sandbox.views.staging import stage
from residents.verify.behaviour.compare import Behaviour, BehaviourComparer
from tests.support import scenario
from tests.support.warm import WarmPython

_UNITTEST = WarmPython(
    "unittest",
    "import locale, shutil\nfrom residents.checks.probes.unittest_probe import install\ninstall()",
    PYTHONHASHSEED="0",
    PYTHONUNBUFFERED="1",
    PYTHONDONTWRITEBYTECODE="1",
)
# A module that looks at the standard streams as it loads must not be imported here.
_RESIDENTS = WarmPython(
    "residents",
    """
import residents.cli.main, residents.models.backends.probe, rich.live, rich.table
from residents import run
from residents.checks.runner import Checker, _readers
_readers()
Checker.reruns = 1

import os
from residents.verify.behaviour.compare import Behaviour, BehaviourComparer
async def compare(self, functions, *arguments, real=BehaviourComparer.compare, **options):
    if os.environ["QUICK_BEHAVIOUR"]:
        return await real(self, functions, *arguments, **options)
    return Behaviour(skipped={function.new: "the quick tests leave it out" for function in functions})
BehaviourComparer.compare = compare
""",
)
_TY = f"{shlex.quote(find_ty_bin())} check "
_proven = set()
_diagnostics = {}


def use_quick_commands(monkeypatch, *, compares_behaviour):
    """`scenario.command` forks a Python that has done its imports, unless it is given more than a folder."""
    run_process = scenario.run_process

    def run_quickly(words, stdin, cwd=None, **options):
        if options:
            return run_process(words, stdin, cwd=cwd, **options)
        env = {**os.environ, "QUICK_BEHAVIOUR": "1" * compares_behaviour}
        done = _RESIDENTS.run(words, stdin=stdin, cwd=cwd or Path.cwd(), env=env, timeout=120)
        assert done.returncode is not None, "It did not end."
        return done

    monkeypatch.setattr(scenario, "run_process", run_quickly)


def skip_behaviour(monkeypatch):
    async def compare(_self, functions, *_arguments, **_options):
        return Behaviour(skipped={function.new: "the quick tests leave it out" for function in functions})

    monkeypatch.setattr(BehaviourComparer, "compare", compare)


def use_quick_sandbox(monkeypatch):
    """The usual check really runs, with the real probe and readers, but in a fork, on a copy, and with no wall.

    So does ty, once for each content. Any other command, and a run with a grant or a chosen kind, gets the sandbox.
    """
    choose, probe, run = Sandbox._choose, Sandbox._probe, Sandbox.run

    def choose_and_note(self, names, stop):
        self.is_quick = self._grants == Grants() and names == list(KINDS)
        choose(self, names, stop)

    def probe_once(self, stop):
        kind = (type(self.wall), type(self._view))
        if not (self.is_quick and kind in _proven):
            probe(self, stop)
            _proven.add(kind)

    async def run_quickly(self, command, draft, **options):
        is_check = self.is_quick and SWITCH in options.get("env", {})
        if is_check and command.startswith(f"( {scenario.UNITTEST}\n)"):
            return await self._in_turn(lambda _stop: _unittest(self, draft, **options))
        if is_check and _TY in command:
            return await self._in_turn(lambda _stop: _ty(self, draft, command[2:].partition("\n)")[0]))
        return await run(self, command, draft, **options)

    monkeypatch.setattr(Sandbox, "_choose", choose_and_note)
    monkeypatch.setattr(Sandbox, "_probe", probe_once)
    monkeypatch.setattr(Sandbox, "run", run_quickly)


def _copy(sandbox, draft, home):
    root = sandbox._tree.root
    copy = shutil.copytree(root, home / root.name, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    staging = stage(sandbox._tree, sandbox._tree.over_disk(draft))
    for path in staging.removed:
        (copy / path).unlink()
    for path in staging.emptied:
        shutil.rmtree(copy / path, ignore_errors=True)
    staging.write_into(copy)
    return copy


def _ty(sandbox, draft, script):
    tree = sandbox._tree
    files = ((path, tree.current(path, draft)) for path in sorted({*tree.files(), *draft.changes}) if ".py" in path)
    key = script[script.index(_TY) :], tuple(files)
    if key not in _diagnostics:
        with sandbox.exchange() as home:
            env = {"HOME": home, "TMPDIR": home, **allowed_environment((), network=False)}
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            done = subprocess.run(script, shell=True, cwd=_copy(sandbox, draft, home), env=env, **streams)
        _diagnostics[key] = Completed(done.returncode, done.stdout.decode(errors="replace"), 0.0)
    return _diagnostics[key]


def _unittest(sandbox, draft, timeout, env, exchange):
    began, root = time.monotonic(), sandbox._tree.root
    with sandbox.exchange() as home:
        copy = _copy(sandbox, draft, home)
        settings = exchange / "probe.json"
        settings.write_text(json.dumps(json.loads(settings.read_text()) | {"root": str(copy)}))
        env = {"HOME": home, "TMPDIR": home, "PWD": copy, **allowed_environment((), network=False), **env}
        done = _UNITTEST.run([], cwd=copy, env=env, timeout=timeout, stderr=subprocess.STDOUT)
    for report in exchange.glob("*.jsonl"):
        report.write_bytes(report.read_bytes().replace(bytes(copy), bytes(root)))
    output = done.stdout.decode(errors="replace").replace(str(copy), str(root))
    code = done.returncode
    return Completed(128 - code if code and code < 0 else code, output, time.monotonic() - began)
