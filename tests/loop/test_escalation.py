"""`--escalate-to`: only a resident that is stuck moves, and it gets its chance in time."""

import pytest

from residents.app.project import Project
from residents.app.settings import Settings
from residents.app.setup.setting_sources import load_settings
from residents.models.backends.chat import ChatServer
from tests.support.projects import write
from tests.support.scenario import (
    CALCULATOR,
    FIX_ADD,
    NO_EDIT,
    block,
    command,
    fence,
    flags_for,
    json_of,
    play,
    script_of,
    unit_tests,
)
from tests.support.server import ScriptedServer, Status

VERIFIED = "autonomous_verified_success"
BROKEN = "<<<<<<< SEARCH\n    return a - b\n"
RIGHT, WRONG, COPY = (fence(f"def add(a, b):\n    return a {sign} b") for sign in "+*-")


def by_model(weak, strong=RIGHT):
    return lambda call: strong if call.body["model"] == "strong" else weak


def models(calls, address="calc.py"):
    return [call.body["model"] for call in calls if call.address == address]


@pytest.mark.parametrize(
    ("weak", "rounds", "weak_calls", "rounds_taken"),
    [(BROKEN, 1, 3, 1), (BROKEN, 3, 3, 1), (NO_EDIT, 1, 1, 1), (NO_EDIT, 9, 2, 3), (WRONG, 2, 1, 2), (WRONG, 9, 2, 3)],
)
def test_the_stronger_model_gets_its_chance_before_the_run_ends(tmp_path, weak, rounds, weak_calls, rounds_taken):
    replies = {"calc.py": by_model(weak)}
    result, calls = play(write(tmp_path, CALCULATOR), None, replies, escalate_to="strong", rounds=rounds)
    assert (result.outcome, result.rounds) == (VERIFIED, rounds_taken)
    assert models(calls) == ["scripted"] * weak_calls + ["strong"]


def test_a_run_that_the_stronger_model_cannot_mend_still_ends_early(tmp_path):
    replies = {"calc.py": by_model(WRONG, WRONG)}
    result, calls = play(write(tmp_path, CALCULATOR), None, replies, escalate_to="strong", rounds=9)
    assert (result.outcome, result.rounds, models(calls).count("strong")) == ("failed", 3, 1)


def test_the_others_stay_and_the_move_is_told_and_counted(tmp_path):
    other = {"other.py": "ON = False\n", "test_other.py": unit_tests("import other", on="assert other.ON")}
    write(tmp_path, CALCULATOR | other)
    with ScriptedServer(script_of({"calc.py": by_model(WRONG), "other.py": block("False", "True")})) as server:
        files = ["--file", "calc.py", "--file", "other.py"]
        done = command("fix", *flags_for(server, tmp_path), *files, "--escalate-to", "strong", "--json")
    (strong,) = (call for call in server.calls if call.body["model"] == "strong")
    assert (done.returncode, strong.role, strong.address) == (0, "resident", "calc.py")
    assert done.err.count("calc.py moves to strong, under light: it is still at fault after 2 rounds.") == 1
    counts = {model: usage["calls"] for model, usage in json_of(done)["usage"]["by_model"].items()}
    assert counts == {"scripted": len(server.calls) - 1, "strong": 1}


def test_it_works_under_its_own_policy_for_the_rest_of_the_run(tmp_path):
    answers = iter([WRONG, RIGHT])
    replies = {"calc.py": lambda call: next(answers) if call.body["model"] == "strong" else COPY}
    result, calls = play(write(tmp_path, CALCULATOR), None, replies, model="tiny-1b", escalate_to="strong")
    own = [call for call in calls if call.address]
    assert (result.outcome, result.rounds, models(calls)[-3:]) == (VERIFIED, 2, ["tiny-1b", "strong", "strong"])
    assert ["<read path" in call.prompt for call in own[-3:]] == [False, True, True]


def test_it_is_not_opened_unless_needed(tmp_path):
    (tmp_path / "bad.gguf").write_text("no model")
    repo = write(tmp_path / "repo", CALCULATOR)
    result, _ = play(repo, None, {"calc.py": [BROKEN, FIX_ADD]}, escalate_to=f"local:{tmp_path / 'bad.gguf'}")
    assert result.outcome == VERIFIED and not any("gguf" in warning for warning in result.warnings)


def test_if_it_refuses_the_run_goes_on_without_it(tmp_path):
    weak = iter([*[BROKEN] * 3, RIGHT])
    replies = {"calc.py": lambda call: Status(401) if call.body["model"] == "strong" else next(weak)}
    result, calls = play(write(tmp_path, CALCULATOR), None, replies, escalate_to="strong")
    assert (result.outcome, models(calls).count("strong")) == (VERIFIED, 1)
    assert any("goes on without strong" in warning for warning in result.warnings)


def test_both_models_spend_from_one_budget(tmp_path):
    replies = {"calc.py": by_model(BROKEN + "x" * 4_000)}
    settings = {"escalate_to": "strong", "files": ["calc.py"], "rounds": 1}
    free, _ = play(write(tmp_path / "free", CALCULATOR), None, replies, **settings)
    weak = free.usage_by_model["scripted"]
    cap = weak.input_tokens + weak.output_tokens + 8_192  # the room for a reply, but not for its prompt too
    result, calls = play(write(tmp_path / "capped", CALCULATOR), None, replies, max_tokens=cap, **settings)
    assert (result.outcome, models(calls)) == ("failed", ["scripted"] * 3)


def test_under_a_cap_on_cost_a_model_of_unknown_price_is_never_called(tmp_path, monkeypatch):
    monkeypatch.setattr(ChatServer, "price", lambda self, *_: 0.0 if self.info.name == "scripted" else None)
    replies = {"calc.py": by_model(BROKEN)}
    result, calls = play(write(tmp_path, CALCULATOR), None, replies, escalate_to="strong", max_cost=1, rounds=1)
    assert models(calls) == ["scripted"] * 3 and any("price of strong" in warning for warning in result.warnings)


def test_the_server_may_be_for_the_stronger_model_alone():
    settings = Settings(escalate_to="strong", base_url="http://127.0.0.1:9/v1")
    assert {choice.label for choice in settings.model_choices().values()} == {"local:default"}
    assert settings.stronger_choice().base_url == "http://127.0.0.1:9/v1"


def test_a_repository_cannot_name_it_untrusted(tmp_path):
    project = Project(write(tmp_path, {"residents.toml": 'escalate_to = "openai:dear"\n'}))
    assert load_settings(project, {}).escalate_to is None and "escalate_to" in project.notes[0]
