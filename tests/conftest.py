import os
from pathlib import Path

import pytest
from hypothesis import settings

from residents.checks.runner import Checker
from tests.support.quick import skip_behaviour, use_quick_commands, use_quick_sandbox

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")

# Tests in these folders are about the sandbox or the checks, or run code that a real model wrote.
ALWAYS_SANDBOXED = {"sandbox", "checks", "models", "benchmarks", "field"}


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the user's settings, state or keys, so none can reach a real provider."""
    for name in list(os.environ):
        if name.startswith("RESIDENTS_") or name.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN")):
            monkeypatch.delenv(name)
    monkeypatch.delenv("OLLAMA_HOST", raising=False)
    monkeypatch.setenv("RESIDENTS_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture(autouse=True)
def quick_checks(request, monkeypatch, isolated):
    folder = request.path.relative_to(Path(__file__).parent).parts[0]
    marks = {mark.name for mark in request.node.iter_markers()}
    if "full" in marks:
        return
    if folder != "released":  # stored results are known by their settings
        monkeypatch.setenv("RESIDENTS_LANGUAGE_SERVERS", "false")
    if folder not in ALWAYS_SANDBOXED and "sandboxed" not in marks:
        use_quick_sandbox(monkeypatch)
    if "behaviour" not in marks:
        skip_behaviour(monkeypatch)
    if "reruns" not in marks:
        monkeypatch.setattr(Checker, "reruns", 1)
        use_quick_commands(monkeypatch, compares_behaviour="behaviour" in marks)
