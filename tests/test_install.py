"""The package as users get it: built, installed elsewhere from wheels alone, and put to work."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.projects import repository, write
from tests.support.scenario import CALCULATOR, FIX_ADD, script_of
from tests.support.server import ScriptedServer

pytestmark = [pytest.mark.full, pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed")]
CHECKOUT = Path(__file__).parents[1]


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel with uv", "git URL with pip"])
def test_an_install_outside_the_checkout_does_the_main_job(tmp_path, way):
    place = tmp_path / "environment"
    run("uv", "venv", "--python", sys.executable, place)
    if way == "wheel with uv":
        run("uv", "build", "--wheel", "--out-dir", tmp_path, CHECKOUT)
        run("uv", "pip", "install", "--python", place, "--only-binary", ":all:", *tmp_path.glob("*.whl"))
        assert int(run("du", "-sm", place).split()[0]) < 440
    else:
        source = tmp_path / "source"
        shutil.copytree(CHECKOUT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
        repository(source, {name: (CHECKOUT / name).read_bytes() for name in ("pyproject.toml", "README.md")})
        pip = [sys.executable, "-m", "pip", "--python", place / "bin/python", "install", "--no-compile"]
        run(*pip, "--disable-pip-version-check", "--only-binary", ":all:", f"git+{source.as_uri()}")
    root = repository(tmp_path / "project", {**CALCULATOR, "shop.js": "export function total() {}\n"})
    options = {"cwd": root, "env": {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}}
    program = place / "bin/residents"
    with ScriptedServer(script_of({"calc.py": FIX_ADD})) as server:
        flags = ["--model", "scripted", "--base-url", server.url, "--check", "python3 -m unittest"]
        assert "Verified: " in run(program, "fix", *flags, **options)
    assert run(program, "locate", "total", **options).startswith("shop.js")
    assert "Verified" in Path(run(program, "report", **options).strip()).read_text()
    write(
        tmp_path / "model",
        dict.fromkeys(("model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"), ""),
    )
    # Only the converter gives this error, so a plain install has what it imports.
    words = [program, "run", "Change add", "--model", f"local:{tmp_path}/model", "--check", "true"]
    assert "Cannot read" in subprocess.run(words, capture_output=True, text=True, **options).stderr
