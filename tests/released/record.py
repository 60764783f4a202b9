"""Records a release's surface and state: `python -m tests.released.record`, with that release installed.

Point `driving.RECORDED` at a new folder first. What an earlier release wrote is never recorded again.
"""

import json
import os
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from tests.released.driving import CHECK, FIXED, FIXES, PROJECT, RECORDED, TASK, WRONG, Machine, flags_for, model, write
from tests.released.surface import PARTS

# Dies as the second file is about to take its place in the tree.
_KILLED_APPLY = """
import os, runpy, sys
sys.addaudithook(lambda event, given: event == "os.rename" and str(given[1]).endswith("/scale.py") and os._exit(9))
runpy.run_module("residents", run_name="__main__")
"""
_ORDERS = {
    "openapi": "3.0.0",
    "info": {"title": "Orders", "version": "1"},
    "servers": [{"url": "https://orders.invalid"}],
    "paths": {"/orders": {"get": {"operationId": "list_orders"}, "post": {"operationId": "add_order"}}},
}
_REBUILT = {".git", "__pycache__", "library-cache"}


def _run(machine, replies, *flags):
    with model(replies) as server:
        return machine.residents("run", TASK, "--check", CHECK, *flags, *flags_for(server))


def applied(machine):
    assert _run(machine, FIXES).status == 0
    machine.ok("memory", "add", "add takes whole cents.", "--file", "calc.py")


def failed(machine):
    assert _run(machine, WRONG, "--rounds", "1").status == 1


def interrupted(machine):
    assert machine.interrupt_a_run().status == 130


def half_applied(machine):
    assert _run(machine, FIXES, "--no-apply").status == 0
    killed = subprocess.run([sys.executable, "-c", _KILLED_APPLY, "apply"], cwd=machine.repo, env=machine.env)
    assert killed.returncode == 9


def checkpoint(machine):
    write(machine.repo, {"calc.py": FIXED["calc.py"], "notes.txt": "Kept.\n"})
    machine.ok("checkpoint", "create", "halfway")
    write(machine.repo, {"calc.py": "Lost.\n"})
    (machine.repo / "notes.txt").unlink()


def library(machine):
    skill = "---\nname: release\ndescription: How to release.\n---\nTag the commit first.\n"
    write(machine.folder, {"release/SKILL.md": skill, "orders.json": json.dumps(_ORDERS)})
    write(machine.repo, {"guide/refunds.md": "# Refunds\n\nA refund takes five days.\n"})
    write(machine.repo, {"residents.toml": 'allow_env = ["SHOP_MODE"]\nshell = "off"\n'})
    machine.ok("library", "add", "guide", "--scope", "repo")
    machine.ok("library", "add", machine.folder / "release", "--scope", "user")
    machine.ok("library", "add", machine.folder / "orders.json", "--name", "orders")
    machine.ok("trust")


def package(machine):
    with tempfile.TemporaryDirectory() as elsewhere:
        author = Machine(Path(elsewhere))
        assert _run(author, FIXES).status == 0
        author.ok("export", "--out", machine.folder / "package")


def batch(machine):
    """One task has its result, and one is still to do."""
    done = {"id": "done", "repo": "shop", "task": TASK, "check": CHECK, "files": ["calc.py", "scale.py"]}
    waiting = {"id": "waiting", "repo": "shop", "check": [CHECK], "commit": "HEAD"}
    write(machine.folder, {"tasks.jsonl": f"{json.dumps(done)}\n{json.dumps(waiting)}\n"})
    with model(FIXES) as server:
        machine.ok("batch", "../tasks.jsonl", "--out", "../out", "--only", "done", "--no-apply", *flags_for(server))


def bench(machine):
    """One task has its result, and one is still to do."""
    done = {"format": 1, "id": "done", "kind": "fix", "check": CHECK, "files": PROJECT, "solution": FIXED}
    waiting = (
        f'id = "waiting"\ntask = "{TASK}"\ncheck = ["{CHECK}"]\nrepo = "../shop"\ngold = ["calc.py", "scale.py"]\n'
        'judge = "python hidden.py"\n\n[hidden]\n"hidden.py" = "import calc\\nassert calc.add(1, 1) == 2\\n"\n'
    )
    write(machine.folder, {"tasks/done.jsonl": f"{json.dumps(done)}\n", "tasks/waiting.toml": waiting})
    with model(FIXES) as server:
        machine.ok("bench", "../tasks", "--out", "../results", "--only", "done", *flags_for(server))


def _check_paths(file):
    """Tracebacks may name the temporary folder, and nothing else of this machine."""
    data = zlib.decompress(file.read_bytes()) if file.parent.name == "objects" else file.read_bytes()
    for path in (sys.prefix, sys.base_prefix, Path.home(), Path.cwd()):
        assert f"{path}/".encode() not in data, f"{file} names {path}"


def _files(machine):
    state, files = str(machine.state.relative_to(machine.folder)), {}
    for path in sorted(machine.folder.rglob("*")):
        if path.is_file() and not _REBUILT & set(path.parts) and not path.name.startswith("index.sqlite"):
            name, text = str(path.relative_to(machine.folder)), path.read_bytes().decode(errors="surrogateescape")
            if not name.endswith("lock") and text != PROJECT.get(name.removeprefix("shop/")):
                _check_paths(path)
                files[name.replace(state, "<STATE>")] = text.replace(str(machine.folder), "<FOLDER>")
    return files


def _on_a_new_machine(work):
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        return work(machine) or _files(machine)


def _save(name, value):
    (RECORDED / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


if __name__ == "__main__":
    os.umask(0o022)
    RECORDED.mkdir()
    for scenario in (applied, failed, interrupted, half_applied, checkpoint, library, package, batch, bench):
        _save(scenario.__name__, _on_a_new_machine(scenario))
    _save("surface", {name: _on_a_new_machine(describe) for name, describe in PARTS.items()})
