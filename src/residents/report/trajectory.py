"""An episode in the Agent Trajectory Interchange Format. The harness is the agent, and each turn a sub-agent."""

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from residents.domain.addresses import HARNESS
from residents.domain.usage import Usage
from residents.report.episode import Episode, Showing, ToolUse, TurnRecord

_VERSION = "ATIF-v1.7"  # the first that embeds sub-agents
_NO_MODEL = {"llm_call_count": 0}
Json = dict[str, Any]


def trajectory(episode: Episode, version: str) -> Json:
    run, turns = episode.manifest.run, [turn for turn in episode.actions.turns if turn.address != HARNESS]
    delegated = {turn.id for turn in turns}
    outputs = {check.at: check.output for check in episode.verification.checks}

    def steps_of(belongs: Callable[[int | None], bool]) -> list[tuple[float, Json]]:
        calls = [(call.at, step) for call in episode.context if belongs(call.turn) for step in _exchange(call)]
        return calls + [
            (use.at, _use(use, outputs)) for use in episode.tools if belongs(use.turn) and use.kind != "guard"
        ]

    def document(name: str, key: str, steps: list[tuple[float, Json]], usage: Usage) -> Json:
        numbered = [
            {"step_id": number, "timestamp": datetime.fromtimestamp(episode.manifest.started + at, UTC).isoformat()}
            | step
            for number, (at, step) in enumerate(sorted(steps, key=lambda pair: pair[0]), 1)
        ]
        totals = {f"total_{name}": value for name, value in _metrics(usage).items()} | {"total_steps": len(numbered)}
        agent = {"name": name, "version": version, "model_name": next(iter(episode.outcome.usage_by_model), None)}
        head = {"schema_version": _VERSION, "session_id": run, "trajectory_id": key}
        return head | {"agent": agent, "steps": numbered, "final_metrics": totals}

    def resident(turn: TurnRecord) -> Json:
        steps = [(turn.start, _said("user", turn.objective)), *steps_of(lambda turn_id: turn_id == turn.id)]
        usage = sum((call.usage for call in episode.context if call.turn == turn.id), Usage())
        return document(turn.address, f"turn-{turn.id}", [*steps, (turn.end, _said("system", turn.summary))], usage)

    waves = [list(wave) for _, wave in groupby(turns, lambda turn: turn.wave)]
    ending = episode.outcome
    steps = [
        (0.0, _said("user", episode.task.text)),
        *steps_of(lambda turn_id: turn_id not in delegated),
        *((wave[0].start, _delegation(wave)) for wave in waves),
        (ending.seconds, _said("agent", f"{ending.outcome}: {ending.reason}\n{ending.answer}".strip()) | _NO_MODEL),
    ]
    return document("residents", run, steps, ending.usage) | {"subagent_trajectories": list(map(resident, turns))}


def _said(source: str, message: str) -> Json:
    return {"source": source, "message": message}


def _exchange(call: Showing) -> list[Json]:
    asked = [_said("system", call.system)] if call.system and len(call.conversation) == 1 else []
    reply = {"model_name": call.model, "metrics": _metrics(call.usage), "llm_call_count": 1}
    return [*asked, _said("user", call.conversation[-1]), _said("agent", call.reply) | reply]


def _use(use: ToolUse, outputs: dict[float, str]) -> Json:
    output = outputs.get(use.at, "") if use.kind == "check" else use.output
    return _calls(use.kind, {f"{use.kind}-{use.at}": ({"request": use.request}, {"content": output})})


def _delegation(wave: list[TurnRecord]) -> Json:
    def result(turn: TurnRecord) -> Json:
        return {
            "content": f"{turn.summary}\n{turn.diff}",
            "subagent_trajectory_ref": [{"trajectory_id": f"turn-{turn.id}"}],
        }

    return _calls("wake", {f"wake-{turn.id}": ({"address": turn.address}, result(turn)) for turn in wave})


def _calls(function: str, made: dict[str, tuple[Json, Json]]) -> Json:
    """By their ids, each with its arguments and its result."""
    calls = [{"tool_call_id": key, "function_name": function, "arguments": value[0]} for key, value in made.items()]
    results = [{"source_call_id": key, **value[1]} for key, value in made.items()]
    return _said("agent", "") | _NO_MODEL | {"tool_calls": calls, "observation": {"results": results}}


def _metrics(usage: Usage) -> Json:
    return {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens, "cost_usd": usage.cost}
