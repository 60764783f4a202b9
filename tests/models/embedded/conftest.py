import pytest

from residents.models.choice import parse_choice
from residents.models.embedded import engine
from tests.models.embedded.tiny import files_of
from tests.support.projects import write


@pytest.fixture
async def open_tiny(tmp_path, monkeypatch):
    """Converts a tiny model into a cache folder of its own, and loads it in the real llama.cpp."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(engine, "free_cores", lambda: 1)
    opened = []

    async def load(kind="granite"):
        if not (tmp_path / kind).exists():
            write(tmp_path / kind, files_of(kind))
        opened.append(await engine.open_embedded(parse_choice(f"local:{tmp_path / kind}", None), lambda event: None))
        return opened[-1]

    yield load
    for model in opened:
        await model.aclose()
