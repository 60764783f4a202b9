import asyncio
import json
import threading

import pytest

from residents.domain.chat import Reply, Request
from residents.domain.errors import BudgetSpentError, SetupError
from residents.domain.usage import Usage
from residents.episode.events import Called
from residents.episode.log import EventLog
from residents.episode.objects import digest_of
from residents.episode.secrets import Secrets
from residents.models.budget import Budget, Caps
from residents.models.choice import parse_choice
from tests.models.asking import notes, request


async def test_a_call_is_answered_attributed_and_recorded(serve, connect, events):
    server = serve("Hello there.")
    asked = Request("resident", "Be brief.", ("One.", "Two.", "Three."), 100, address="shop/naïve cart\r\n%.py")

    reply = await connect(server.url).ask(asked)

    (call,) = server.calls
    assert reply == Reply("Hello there.", Usage(1, 6, 3, None))
    assert [message["role"] for message in call.body["messages"]] == ["system", "user", "assistant", "user"]
    assert (call.path, call.role, call.address) == ("/v1/chat/completions", "resident", asked.address)
    assert call.headers["X-Residents-Address"] == "shop/na%C3%AFve%20cart%0D%0A%25.py"
    assert (events[-1].model, events[-1].request, events[-1].reply) == ("scripted", asked, reply)


async def test_roles_with_one_choice_share_one_model(serve, connect, events):
    first, second = serve("first"), serve("second")
    gateway = connect(first.url, diagnosis=parse_choice("wise", second.url))

    replies = await asyncio.gather(*(gateway.ask(request(role=r)) for r in ("activation", "resident", "diagnosis")))

    assert [reply.text for reply in replies] == ["first", "first", "second"]
    assert [note.split()[1] for note in notes(events, "info")] == ["scripted", "wise"]
    assert "X-Residents-Address" not in first.calls[0].headers


async def test_secrets_and_broken_characters_never_reach_the_server(serve, connect):
    server = serve("ok")

    await connect(server.url, secrets=["hunter2-hunter2"]).ask(
        request("hunter2-hunter2 \udcff", system="hunter2-hunter2")
    )

    assert "hunter2" not in server.calls[0].prompt
    assert server.calls[0].prompt.count("[secret-") == 2


async def test_a_resumed_run_gets_each_earlier_reply_once_and_free(serve, connect, tmp_path):
    server = serve("one", "two", "three")
    await connect(server.url).ask(request())
    log = EventLog(tmp_path / "run", Secrets())
    earlier = [event for event in log.read() if isinstance(event, Called)]
    resumed = connect(server.url, earlier=earlier)

    assert await resumed.ask(request()) == Reply("one", Usage())
    assert (await resumed.ask(request())).text == "two"
    assert (await connect(server.url, "another", earlier=earlier).ask(request())).text == "three"
    assert [event.reply.text for event in log.read() if isinstance(event, Called)] == ["one", "two", "three"]


async def test_no_call_is_made_that_could_pass_the_token_cap(serve, connect):
    server = serve("word " * 80)
    gateway = connect(server.url, caps=Caps(tokens=500))

    replies = await asyncio.gather(*(gateway.ask(request()) for _ in range(10)), return_exceptions=True)

    paid = sum((reply.usage for reply in replies if isinstance(reply, Reply)), Usage())
    assert (len(server.calls), paid.input_tokens + paid.output_tokens) == (4, 420)
    assert all("--max-tokens" in str(reply) for reply in replies if not isinstance(reply, Reply))


async def test_a_reservation_waits_for_those_in_flight_and_fails_only_if_they_spend():
    budget = Budget(Caps(cost=1.0))

    async def call(cost):
        async with budget.reserve(Usage(cost=0.6)):
            await asyncio.sleep(0)
            budget.spend(Usage(cost=cost))

    outcomes = await asyncio.gather(call(0.25), call(0.25), call(0.25), return_exceptions=True)

    assert [type(outcome) for outcome in outcomes] == [type(None), type(None), BudgetSpentError]
    assert budget.spent.cost == 0.5


async def test_a_cost_cap_on_a_model_of_unknown_price_is_refused_before_any_call(serve, connect):
    server = serve("ok")

    with pytest.raises(SetupError, match=r"price of scripted is not known.*--max-tokens"):
        await connect(server.url, caps=Caps(cost=1)).ask(request())
    assert server.calls == []


async def test_a_cancelled_call_gives_back_its_slot_and_its_reservation(serve, connect):
    arrived, release = threading.Event(), threading.Event()

    def script(call):
        if "slow" in call.prompt:
            arrived.set()
            release.wait()
        return "ok"

    gateway = connect(serve(script).url, caps=Caps(tokens=200), concurrency=1)
    slow = asyncio.create_task(gateway.ask(request("slow")))
    await asyncio.to_thread(arrived.wait)
    slow.cancel()

    assert (await gateway.ask(request())).text == "ok"
    release.set()


async def test_replay_keys_of_released_logs_still_match(serve, connect, events):
    gateway = connect(serve("a", "b", "c").url)
    for aids in ({}, {"fixed_prefix": 2}, {"grammar": 'root ::= "c"'}):
        await gateway.ask(request(**aids))

    released = [gateway.label("resident"), "resident", "Be brief.", ["Say hello."], 100, "", 0.0, 0, "", [], [], [], 0]
    plain, prefixed, constrained = (event.key for event in events if isinstance(event, Called))
    assert plain == prefixed == digest_of(json.dumps(released).encode()) != constrained
