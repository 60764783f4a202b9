"""Saved prefixes, in the real llama.cpp. The tiny model has a token for each byte."""

import asyncio
import os
import shutil
import struct

import pytest

from residents.domain.chat import Request
from residents.models.backends import chat
from residents.models.embedded import prefixes

EXAMPLES = ("example " * 40, "answer")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache/prefixes"


@pytest.fixture
def read(monkeypatch):
    """The number of prompt tokens that each call to llama.cpp had to read."""
    counts, post = [], chat.post

    async def counting(*arguments):
        async for record in post(*arguments):
            if isinstance(record, dict) and "prompt_n" in record.get("timings", {}):
                counts.append(record["timings"]["prompt_n"])
            yield record

    monkeypatch.setattr(chat, "post", counting)
    monkeypatch.setattr(prefixes, "post", counting)
    return counts


async def ask(model, system="A", fixed_prefix=2, task="Zzz"):
    """The reply's tokens with their likelihoods, which show any difference in the state."""
    aids = {"grammar": "root ::= [a-z]{4}", "alternatives": 3, "fixed_prefix": fixed_prefix}
    request = Request("activation", system, (*EXAMPLES, task), 9, **aids)
    return [token async for piece in model.stream(request, ()) for token in piece.tokens]


async def test_a_later_run_reads_only_what_follows_the_prefix_and_replies_the_same(open_tiny, read):
    first = await ask(await open_tiny())
    assert sum(read) > 320
    read.clear()

    assert await ask(await open_tiny()) == first != []
    assert 0 < sum(read) < 20


async def test_prefixes_alternate_with_each_other_and_with_other_prompts(open_tiny, read):
    model = await open_tiny()
    first = [await ask(model, system) for system in "ABC"]
    await ask(model, "D", fixed_prefix=0)
    read.clear()

    assert [await ask(model, system) for system in "CBA"] == first[::-1]
    assert sum(read) < 60


@pytest.mark.parametrize("fixed_prefix", [1, 2, 3, 99])
async def test_a_state_never_holds_the_last_message(open_tiny, folder, fixed_prefix):
    model = await open_tiny()
    await ask(model, fixed_prefix=0)  # leaves the task in the slot
    assert not folder.exists()

    await ask(model, fixed_prefix=fixed_prefix)

    (state,) = folder.iterdir()
    example, task = (struct.pack("<3i", *(byte - ord("!") for byte in text)) for text in (b"exa", b"Zzz"))
    assert example in state.read_bytes()
    assert task not in state.read_bytes()


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-999], lambda data: data[:-999] + b"x" * 999])
async def test_a_damaged_state_is_made_again(open_tiny, folder, damage, capfd):
    first = await ask(await open_tiny())
    (state,) = folder.iterdir()
    whole = state.read_bytes()
    state.write_bytes(damage(whole))

    assert await ask(await open_tiny()) == first
    assert [path.read_bytes() for path in folder.iterdir()] == [whole]
    assert capfd.readouterr() == ("", "")


async def test_a_changed_model_file_does_not_use_the_old_state(open_tiny, folder):
    await ask(await open_tiny())
    os.utime(next(folder.parent.rglob("*.gguf")), (1, 1))

    await ask(await open_tiny())

    assert len(list(folder.iterdir())) == 2


async def test_two_runs_save_the_same_prefix_at_once(open_tiny, folder):
    first, second = await asyncio.gather(ask(await open_tiny()), ask(await open_tiny()))

    assert first == second
    assert [path.suffix for path in folder.iterdir()] == [".state"]


async def test_a_folder_that_is_deleted_or_cannot_be_made_stops_nothing(open_tiny, folder):
    model = await open_tiny()
    first = await ask(model)
    await ask(model, "B")
    shutil.rmtree(folder)
    folder.write_text("")

    assert await ask(model) == first


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_BYTES"])
async def test_the_state_used_longest_ago_is_dropped(open_tiny, folder, monkeypatch, limit):
    model = await open_tiny()
    await ask(model, "A")
    (kept,) = folder.iterdir()
    monkeypatch.setattr(prefixes, limit, 2 if limit == "MAX_FILES" else 2 * kept.stat().st_size)

    for system in "BAC":
        await ask(model, system)

    assert kept.exists()
    assert len(list(folder.iterdir())) == 2
