"""Each ablation takes out what it names, and nothing else."""

import asyncio

import pytest

from residents.app.memory import add_note
from residents.app.project import Project
from residents.app.request import new_request
from residents.app.run.run import run_task
from residents.bench.variants import VARIANTS
from residents.bench.variants.labelled import edits_by_file
from residents.domain.chat import Reply
from residents.domain.usage import Usage
from tests.support.projects import contents, write
from tests.support.scenario import (
    CALCULATOR,
    FIX_ADD,
    UNITTEST,
    block,
    fence,
    message,
    prompts_to,
    script_of,
    unit_tests,
)
from tests.support.server import ScriptedServer

VERIFIED = "autonomous_verified_success"
WRONG = block("    return a - b", "    return a * b")
PRICE, CART = "def price(n):\n    return n * 2\n", "from prices import price\n\n\ndef total(n):\n    return price(n)\n"
SHOP = {
    "prices.py": PRICE,
    "cart.py": CART,
    "notes.md": "Old\n",
    "test_cart.py": unit_tests("from cart import total", total="self.assertEqual(total(3), 6)"),
}
TASK = "Give price a second argument, rate"
NEW_PRICE = "def price(n, rate):\n    return n * rate\n"
NEW_TOTAL = "def total(n):\n    return price(n, 2)\n"
LLAMA = {"/props": {"default_generation_settings": {"n_ctx": 4096}}}


def play(variant, repo, task, replies, files=(), pages=None, **settings):
    with ScriptedServer(script_of(replies), pages) as server:
        project = Project(repo)
        settings = {"model": "scripted", "base_url": server.url, "check": UNITTEST, **settings}
        order = new_request(project, "run" if task else "fix", task or "", files, settings)
        result = asyncio.run(run_task(project, order, variant=VARIANTS[variant]))
    return result, [call for call in server.calls if call.role != "task"]


@pytest.mark.parametrize(("variant", "woken"), [("full", {"cart.py", "notes.md"}), ("no-messages", set())])
def test_without_messages_neither_a_note_nor_a_notice_wakes_anyone(tmp_path, variant, woken):
    replies = {"prices.py": fence(NEW_PRICE) + message("notes.md", "Say so."), "cart.py": fence(NEW_TOTAL)}
    result, calls = play(variant, write(tmp_path, SHOP), TASK, replies, ["prices.py"], rounds=1)
    assert {call.address for call in calls} == {"prices.py", *woken}
    assert result.outcome.is_applicable is bool(woken)


def test_without_diagnosis_the_same_resident_goes_again_with_the_raw_failure(tmp_path):
    replies = {"prices.py": [fence(NEW_PRICE)], "cart.py": [block("price(n)", "price(n, 3)"), block("n, 3", "n, 2")]}
    result, calls = play("no-diagnosis", write(tmp_path, SHOP), TASK, replies, ["prices.py"])
    assert [call.address for call in calls] == ["prices.py", "cart.py"] * 2
    assert all("9 != 6" in call.prompt for call in calls[2:])
    assert (result.outcome.is_applicable, result.rounds) == (True, 2)


@pytest.mark.parametrize(("most", "woken"), [(None, set(SHOP)), (1, {"prices.py"})])
def test_without_activation_every_file_works_in_every_round_up_to_the_cap(tmp_path, most, woken):
    write(tmp_path, {**SHOP, "logo.png": b"\x89PNG\0\0"})
    replies = {"prices.py": [block("n * 2", "n * 3"), block("n * 3", "n + n")]}
    result, calls = play("no-activation", tmp_path, "Make price faster", replies, max_residents=most)
    assert sorted(call.address for call in calls if call.address) == sorted([*woken, *woken])
    assert not prompts_to(calls, "activation") and len(prompts_to(calls, "diagnosis")) == 1
    assert result.outcome.is_applicable


class TestNoExecution:
    @pytest.mark.parametrize("task", [None, "add() subtracts"])
    def test_no_result_is_shown_and_a_wrong_edit_still_fails(self, tmp_path, task):
        before = contents(write(tmp_path, CALCULATOR))
        turns = ["<run>echo $((6 * 7))</run>", WRONG, block("a * b", "a + b")]
        result, calls = play("no-execution", tmp_path, task, {"calc.py": turns})
        sent = "".join(call.prompt for call in calls)
        assert [leak for leak in ("!= 5", "Traceback", "Failing", "\n42") if leak in sent] == []
        assert (result.outcome, result.rounds, contents(tmp_path)) == ("failed", 1, before)
        assert "6 != 5" in result.verdict.failing[0].message

    def test_a_right_edit_is_verified(self, tmp_path):
        result, _ = play("no-execution", write(tmp_path, CALCULATOR), None, {"calc.py": FIX_ADD})
        assert (result.outcome, result.applied) == (VERIFIED, True)

    def test_under_strict_the_checks_choose_no_candidate(self, tmp_path):
        answers = [fence(f"def add(a, b):\n    return {body}") for body in ("a * b", "a + b")]
        write(tmp_path, CALCULATOR)
        result, calls = play("no-execution", tmp_path, "add() subtracts", {"calc.py": answers}, policy="strict")
        assert result.outcome == "failed" and "+    return a * b" in result.diff
        assert not any("!= 5" in call.prompt for call in calls)


class TestCentralEditor:
    def test_one_call_sees_and_edits_all_the_activated_files(self, tmp_path):
        reply = f"### prices.py\n{fence(NEW_PRICE)}\nAnd in `cart.py`:\n{fence(NEW_TOTAL)}"
        result, calls = play("central-editor", write(tmp_path, SHOP), TASK, {"editor": reply}, ["prices.py", "cart.py"])
        (call,) = calls
        assert call.role == "resident" and PRICE in call.prompt and CART in call.prompt and "Old" not in call.prompt
        assert (result.applied, result.changed) == (True, ("cart.py", "prices.py"))

    def test_users_of_a_changed_interface_join_the_same_conversation(self, tmp_path):
        replies = {"editor": [fence(NEW_PRICE), fence(NEW_TOTAL)]}
        result, (first, second) = play("central-editor", write(tmp_path, SHOP), TASK, replies, ["prices.py"])
        assert CART not in first.prompt and second.prompt.startswith(first.prompt) and CART in second.prompt
        assert (result.applied, result.rounds) == (True, 1)

    def test_activation_checks_and_diagnosis_stay(self, tmp_path):
        replies = {"editor": [WRONG, block("a * b", "a + b")], "diagnosis": '<assign to="calc.py">Use a plus.</assign>'}
        result, calls = play("central-editor", write(tmp_path, CALCULATOR), None, replies)
        assert [call.address or call.role for call in calls] == ["activation", "editor", "diagnosis", "editor"]
        assert "6 != 5" in calls[-1].prompt and "Use a plus." in calls[-1].prompt and result.outcome == VERIFIED

    def test_a_small_model_is_prefilled_and_asked_again_after_a_copy(self, tmp_path):
        rambling = f"\n{NEW_PRICE}\n{NEW_TOTAL}\nprint(total(3))\n"
        replies, files = {"editor": [f"\n{PRICE}```", rambling]}, ["prices.py", "cart.py"]
        result, calls = play("central-editor", write(tmp_path, SHOP), TASK, replies, files, LLAMA, model="tiny-1.7b")
        assert calls[0].body["messages"][-1] == {"role": "assistant", "content": "prices.py\n```python"}
        assert len(calls[0].prompt) < 700 and calls[1].body["temperature"] > 0
        assert result.applied and (tmp_path / "prices.py").read_text() == NEW_PRICE
        assert (tmp_path / "cart.py").read_text() == CART.replace("price(n)", "price(n, 2)")

    def test_a_test_stays_read_only_and_the_rest_of_the_reply_stands(self, tmp_path):
        reply = f"calc.py\n{FIX_ADD}\ntest_calc.py\n{block('add(2, 3), 5', 'add(2, 3), -1')}"
        result, calls = play("central-editor", write(tmp_path, CALCULATOR), None, {"editor": reply}, ["calc.py"])
        assert (result.outcome, result.changed) == (VERIFIED, ("calc.py",)) and "read-only" in calls[-1].prompt


def placed(text, *, cut_off=False):
    shown = {"prices.py": PRICE, "cart.py": CART}
    found, _ = edits_by_file(Reply(text, Usage(), cut_off), shown, lambda name: name)
    return {path: "".join(edit.text for edit in readings[0].edits).strip() for path, readings in found.items()}


def test_a_patch_goes_to_the_file_that_it_names():
    assert placed("```diff\n--- /dev/null\n+++ b/tax.py\n@@ -0,0 +1 @@\n+RATE = 2\n```\n") == {"tax.py": "RATE = 2"}


@pytest.mark.parametrize(
    "reply",
    [
        f"**prices.py**\n{fence(NEW_PRICE)}File: cart.py\n{fence(NEW_TOTAL)}",
        f"```python\n# prices.py\n{NEW_PRICE}\n# cart.py\n{NEW_TOTAL}```",
        f"```python:prices.py\n{NEW_PRICE}```\n```cart.py\n{NEW_TOTAL}",
        f"cart.py\n{fence(NEW_PRICE)}prices.py\n{fence(NEW_TOTAL)}",
        fence(f"{NEW_TOTAL}\n{NEW_PRICE}") * 2,
    ],
)
def test_definitions_reach_their_files_however_they_are_labelled(reply):
    assert placed(reply) == {"prices.py": NEW_PRICE.strip(), "cart.py": NEW_TOTAL.strip()}


def test_a_definition_for_a_new_file_follows_its_label():
    assert placed(f"rates.py\n{fence(PRICE)}") == {"rates.py": PRICE.strip()}


def test_what_was_cut_off_is_dropped_and_what_came_before_it_stands():
    reply = f"prices.py\n{fence(NEW_PRICE)}cart.py\n```python\ndef total(n):\n    return price"
    assert placed(reply, cut_off=True) == {"prices.py": NEW_PRICE.strip()}


@pytest.mark.parametrize("variant", ["h0", "minimal-wrapper"])
def test_the_lowest_rung_is_asked_once_and_sees_every_file_and_no_result(tmp_path, variant):
    write(tmp_path, {**CALCULATOR, "notes.md": "Unrelated\n"})
    result, (call,) = play(variant, tmp_path, "Make add add", {"editor": [WRONG, FIX_ADD]})
    assert all(text in call.prompt for text in ("Unrelated", "return a - b", "Make add add"))
    assert "!= 5" not in call.prompt
    assert ("<task>" in call.prompt) is (variant == "minimal-wrapper")
    assert (result.outcome, result.rounds) == ("failed", 1)


@pytest.mark.parametrize(("variant", "chooses"), [("h1", False), ("h2", True)])
def test_h1_adds_the_checks_and_h2_chosen_context_memory_and_state(tmp_path, variant, chooses):
    write(tmp_path, {**CALCULATOR, "notes.md": "Unrelated\n"})
    add_note(Project(tmp_path), "Sums are exact.", [])
    replies = {"editor": [WRONG, block("a * b", "a + b")], "activation": '<file path="calc.py">Add.</file>'}
    result, calls = play(variant, tmp_path, "Make add add", replies)
    first, second = prompts_to(calls, "editor")
    assert "-1 != 5" in first
    assert "6 != 5" in second
    seen = ["Unrelated" not in first, "Sums are exact." in first, "Round 1 changed calc.py" in second]
    assert seen == [chooses] * 3
    assert not prompts_to(calls, "diagnosis")
    assert (result.outcome, result.rounds) == (VERIFIED, 2)


def test_without_planning_no_model_chooses_and_a_failure_is_still_diagnosed(tmp_path):
    replies = {"calc.py": [WRONG, block("a * b", "a + b")]}
    result, calls = play("no-planning", write(tmp_path, CALCULATOR), "Make add add", replies)
    assert {call.role for call in calls} == {"resident", "diagnosis"}
    assert result.outcome == VERIFIED


def test_without_recovery_the_first_failure_is_the_end(tmp_path):
    replies = {"calc.py": [WRONG, block("a * b", "a + b")]}
    result, calls = play("no-recovery", write(tmp_path, CALCULATOR), "Make add add", replies)
    assert [call.role for call in calls] == ["activation", "resident"]
    assert (result.outcome, result.rounds) == ("failed", 1)
