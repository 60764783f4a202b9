import asyncio
import json

import pytest

from residents.app.project import Project
from residents.app.request import new_request
from residents.app.run.preview import preview
from residents.domain.verdict import Outcome
from tests.support.library import add, call, cite, put
from tests.support.projects import write
from tests.support.scenario import CALCULATOR, FIX_ADD, assign, block, kind, message, play, prompts_to, unit_tests
from tests.support.server import ScriptedServer
from tests.support.web import WebServer, shop

REFUNDS = {
    "refunds.py": "def largest_refund():\n    return 0\n",
    "test_refunds.py": unit_tests("from refunds import largest_refund", it="self.assertEqual(largest_refund() % 9, 8)"),
}
RULE = f"Half of the total. {cite('refunds.md', 'at most half of the total')}"
ORDER = [call("get_order", '{"id": 7}'), "Its total is 70."]
FIX = block("    return 0", "    return 70 // 2")


@pytest.fixture
def service():
    with WebServer(shop) as server:
        yield server


@pytest.fixture
def repo(tmp_path, service):
    repo = write(tmp_path / "repo", REFUNDS)
    add(repo, write(tmp_path / "policy", {"refunds.md": "# Warranty\n\nA refund is at most half of the total.\n"}))
    add(repo, f"{service.url}/openapi.json")
    return repo


def test_a_file_a_docs_and_a_tool_resident_end_verified_together(repo):
    def fix(call):
        return FIX if "Half of the total" in call.prompt and "Its total is 70" in call.prompt else "I lack the facts."

    plan = assign("tool:shop", "Total of order 7") + assign("refunds.py", "Fix it.") + assign("docs:policy", "Refund?")
    result, calls = play(repo, None, {"activation": plan, "docs:policy": RULE, "tool:shop": ORDER, "refunds.py": fix})
    assert (result.outcome, result.rounds) == (Outcome.VERIFIED, 1)
    assert "docs:policy: Documentation" in prompts_to(calls, "activation")[0]
    assert "[Source: refunds.md:3]" in prompts_to(calls, "refunds.py")[0]
    assert not any("(integer" in call.prompt for call in calls if call.address != "tool:shop")


def test_a_file_asks_in_plain_words_and_keeps_the_answer_for_later_rounds(repo):
    wrong = block("    return 0", "    return 1")
    replies = {
        "refunds.py": [message("tool:shop", "Get the total of order 7."), wrong, block("    return 1", "    return 35")]
    }
    result, calls = play(repo, None, {**replies, "tool:shop": ORDER})
    assert (result.outcome, result.rounds) == (Outcome.VERIFIED, 2)
    assert ["Its total is 70" in prompt for prompt in prompts_to(calls, "refunds.py")] == [False, True, True]


def test_diagnosis_can_implicate_a_resident_of_the_library(repo):
    diagnosis = assign("docs:policy", "How large may a refund be?") + assign("refunds.py", "Follow the policy.")
    result, calls = play(repo, None, {"diagnosis": diagnosis, "docs:policy": RULE, "refunds.py": ["No idea.", FIX]})
    assert result.outcome is Outcome.VERIFIED
    assert "Half of the total" in prompts_to(calls, "refunds.py")[1]


def test_the_run_goes_on_without_a_tool_that_is_down(repo, service):
    service.__exit__()
    plan = assign("tool:shop", "Total of order 7") + assign("refunds.py", "Fix it.")
    result, calls = play(repo, None, {"activation": plan, "tool:shop": ORDER, "refunds.py": FIX})
    assert result.outcome is Outcome.VERIFIED
    assert "The run goes on without it" in result.warnings[-1]
    assert "tool:shop cannot be used" in prompts_to(calls, "refunds.py")[0]


@pytest.mark.parametrize(("reading", "outcome"), [(kind("question"), Outcome.ANSWERED), ("", Outcome.FAILED)])
def test_only_a_task_that_wants_an_answer_is_done_by_one(repo, reading, outcome):
    replies = {"activation": reading + assign("tool:shop", "Order 7"), "tool:shop": ORDER}
    result, _ = put(repo, "run", "Get order 7", [], replies, rounds=1)
    assert (result.outcome, result.changed) == (outcome, ())
    assert "Its total is 70" in result.answer


@pytest.mark.parametrize(
    ("question", "address"),
    [
        ("Which orders are on the list of the shop?", "tool:shop"),
        ("What do the policy docs say of a refund?", "docs:policy"),
        ("What does `largest_refund` return for an order?", "refunds.py"),
    ],
)
def test_with_no_model_to_plan_the_library_is_ranked_with_the_files(repo, question, address):
    result, _ = put(repo, "ask", question, [], {}, policy="strict")
    events = Project(repo).log(result.run).read()
    assert next(event.plan for event in events if hasattr(event, "plan")).addresses[0] == address


def test_choosing_among_a_thousand_adds_no_more_to_a_prompt_than_among_ten(tmp_path):
    def prompts_with(count):
        repo = write(tmp_path / f"repo{count}", CALCULATOR)
        cards = {
            f"docs/d{n:04}/entry.json": {"kind": "folder", "description": f"On topic {n:04}."} for n in range(count)
        }
        cards[f"docs/d{count - 1:04}/entry.json"]["description"] = "On summing up."
        write(Project(repo).folder / "library", {path: json.dumps(card) for path, card in cards.items()})
        _, calls = play(repo, "Make test_add pass by summing", {"calc.py": FIX_ADD})
        assert f"docs:d{count - 1:04}: On summing" in prompts_to(calls, "activation")[0]
        return [len(call.prompt.replace(str(repo), "")) for call in calls]

    assert prompts_with(1_000) == prompts_with(10)


def test_a_plan_calls_no_tool(repo, service):
    flags = {"model": "scripted", "policy": "strict", "allow_command": "tool:shop", "check": "true"}
    with ScriptedServer(lambda _: "") as server:
        order = new_request(Project(repo), "run", "Refund 7", ["tool:shop"], {**flags, "base_url": server.url})
        assert asyncio.run(preview(Project(repo), order)).plan.addresses == ("tool:shop",)
    assert (server.calls, service.writes) == ([], [])


def test_a_skill_sends_work_to_files(tmp_path):
    text = "---\nname: sums\ndescription: Fixes sums.\n---\nSums use a plus. See signs.md.\n"
    repo = write(tmp_path / "repo", CALCULATOR)
    add(repo, write(tmp_path / "skill", {"SKILL.md": text, "signs.md": "Never a minus.", ".env": "A=1"}))
    replies = {"activation": assign("harness:sums", "Fix add."), "harness:sums": assign("calc.py", "Use a plus.")}
    result, calls = play(repo, None, {**replies, "calc.py": FIX_ADD})
    assert result.outcome is Outcome.VERIFIED
    assert all(words in prompts_to(calls, "harness:sums")[0] for words in ("Sums use a plus", "Never a minus"))
    assert "From harness:sums: Use a plus." in prompts_to(calls, "calc.py")[0]
