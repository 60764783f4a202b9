"""A scripted server that poses as llama.cpp with a small model, with prefill, grammars and likelihoods."""

import json
import math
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
    """With the end of it that a grammar has the model write."""
    last = call.body["messages"][-1]
    return last["content"] + _forced(call) if last["role"] == "assistant" else ""


def question_of(call):
    return next(message["content"] for message in reversed(call.body["messages"]) if message["role"] == "user")


def play_small(repo, task, continuations=None, rather=None, chances=None, **settings):
    """`continuations` maps a pattern in the prefill, or else the question, to the reply.

    `rather` maps a token to the one that the model would prefer, and `chances` a pattern to the likelihood of a yes.
    """

    def script(call):
        if call.body.get("grammar") == 'root ::= "Yes" | "No"':
            question = question_of(call).rpartition("\n")[2]
            return _yes(next((odds for form, odds in (chances or {}).items() if re.search(form, question)), 0.1))
        if call.body.get("logprobs") and call.body["grammar"] != 'root ::= "yes" | "no"':
            return _weighed(json.loads(call.body["grammar"].removeprefix("root ::= ")), rather or {})
        is_for_calls = "arguments ::=" in call.body.get("grammar", "")
        asked = question_of(call).rpartition("\n")[2] if is_for_calls else prefill_of(call) or question_of(call)
        found = next((text for pattern, text in (continuations or {}).items() if re.search(pattern, asked)), " )")
        return _forced(call) + (found(call) if callable(found) else found)

    with ScriptedServer(script, PAGES) as server:
        settings = {"accept_unverified": True, "check": UNITTEST, **settings}
        settings |= {"model": "small", "base_url": server.url, "repo": repo}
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


def _forced(call):
    found = re.fullmatch(r'root ::= (".*") \[\^\\x00\]\*', call.body.get("grammar", ""))
    return json.loads(found[1]) if found else ""


def _yes(chance):
    odds = [{"token": "Yes", "logprob": math.log(chance)}, {"token": "No", "logprob": math.log(1 - chance)}]
    token = {"token": "No", "top_logprobs": odds}
    choice = {"message": {"content": "No"}, "finish_reason": "stop", "logprobs": {"content": [token]}}
    return Raw([json.dumps({"choices": [choice]})], "application/json")


def _weighed(code, rather):
    def entry(token):
        likeliest = [(rather[token], -0.1), (token, -3.0)] if token in rather else [(token, 0.0)]
        others = [{"token": text, "logprob": odds} for text, odds in [*likeliest, ("?", -12.0)]]
        return {"token": token, "top_logprobs": others}

    tokens = [entry(token) for token in re.findall(r" ?\w+| ?[^\w\s]+|\s+?(?= \S)|\s+", code)]
    choice = {"message": {"content": code}, "finish_reason": "stop", "logprobs": {"content": tokens}}
    return Raw([json.dumps({"choices": [choice]})], "application/json")
