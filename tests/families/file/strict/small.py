"""A scripted server that poses as llama.cpp with a small model, with prefill, grammars and likelihoods."""

import json
import re
from dataclasses import replace
from unittest.mock import patch

import residents
from residents.domain.operation import parse_operations
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Requirement
from residents.families.file import family
from residents.families.file.strict.turn import take_strict_turn
from tests.support.scenario import UNITTEST
from tests.support.server import Raw, ScriptedServer

PAGES = {
    "/props": {"default_generation_settings": {"n_ctx": 4096}, "total_slots": 1},
    "/v1/models": {"data": [{"id": "small", "meta": {"n_params": 1_700_000_000}}]},
}
VERIFIED = "autonomous_verified_success"


def prefill_of(call):
    last = call.body["messages"][-1]
    return last["content"] if last["role"] == "assistant" else ""


def play_small(repo, task, continuations=None, rather=None, **settings):
    """`continuations` maps a pattern in the prefill, or else the prompt, to the reply.

    `rather` maps a token to the one that the model would prefer.
    """

    def script(call):
        if call.body.get("logprobs"):
            return _weighed(json.loads(call.body["grammar"].removeprefix("root ::= ")), rather or {})
        asked = prefill_of(call) or call.prompt
        found = next((text for pattern, text in (continuations or {}).items() if re.search(pattern, asked)), " )")
        return found(call) if callable(found) else found

    with ScriptedServer(script, PAGES) as server:
        settings = {"model": "small", "base_url": server.url, "check": UNITTEST, "repo": repo, **settings}
        return residents.run(task, **settings) if task else residents.fix(**settings), server.calls


def spec_of(requirements=None, operations="", **fields):
    """`requirements` maps a place to what must hold there."""
    required = tuple(Requirement(text, about=place) for place, text in (requirements or {}).items())
    return TaskSpec(operations=parse_operations(operations), requirements=required, **fields)


def play_spec(repo, task, spec, continuations, *, files=(), brief=None, **settings):
    """Residents get this spec however the task was read, and `brief` may alter their briefings.

    Gives the result, the residents' calls, and each turn with its file.
    """
    turns = []

    async def take_turn(conversation, memory):
        briefing = brief(conversation) if brief else conversation.briefing
        given = replace(conversation, context=replace(conversation.context, spec=spec), briefing=briefing)
        turn = await take_strict_turn(given, memory)
        turns.append((conversation.address, turn))
        return turn

    files = files or list(dict.fromkeys(place.partition("::")[0] for place in spec.subjects))
    with patch.object(family, "take_strict_turn", take_turn):
        result, calls = play_small(repo, task, continuations, files=files, **settings)
    return result, [call for call in calls if call.address], turns


def _weighed(code, rather):
    def entry(token):
        likeliest = [(rather[token], -0.1), (token, -3.0)] if token in rather else [(token, 0.0)]
        others = [{"token": text, "logprob": odds} for text, odds in [*likeliest, ("?", -12.0)]]
        return {"token": token, "top_logprobs": others}

    tokens = [entry(token) for token in re.findall(r" ?\w+| ?[^\w\s]+|\s+?(?= \S)|\s+", code)]
    choice = {"message": {"content": code}, "finish_reason": "stop", "logprobs": {"content": tokens}}
    return Raw([json.dumps({"choices": [choice]})], "application/json")
