"""The session layer, with a scripted user and a scripted model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from residents.app.history.history import History
from residents.app.project import Project, Warm
from residents.app.session import session as session_module
from residents.app.session.acceptance import Acceptance
from residents.app.session.front import COMMANDS, Decision
from residents.episode.events import Checked, Noted
from residents.workspace.draft import Change, Draft, File
from residents.workspace.parts import joined, parts_of
from tests.families.file.strict.small import PAGES, question_of
from tests.support.conversation import FEE, PRICES, READING, TAX, User, talk
from tests.support.projects import write
from tests.support.scenario import UNITTEST, assign, block, command, fence, prompts_to, require, script_of, unit_tests
from tests.support.server import ScriptedServer, Status

pytestmark = pytest.mark.slow
BOTH = {"activation": lambda _: READING, "price.py": TAX + FEE}
TASK = "Tax is a fifth now, and the fee a fiftieth"


@pytest.fixture
def root(tmp_path):
    return write(tmp_path, PRICES)


def play(root, replies, user, *lines, **flags):
    with ScriptedServer(script_of(replies)) as server:
        talk(root, server, user, *lines, **flags)
    return server.calls, (root / "price.py").read_text()


def baselines(user):
    return [event.purpose for event in user.events if isinstance(event, Checked) and "baseline" in event.purpose]


def test_a_turn_is_an_ordinary_run_and_leaves_its_checks_as_the_next_baseline(root):
    user, replies = User(), BOTH | {"activation": [READING, "<answer>A fifth, in price.py.</answer>"]}
    calls, price = play(root, replies, user, TASK, "And what is it now?")
    assert "net // 5\n" in price and user.results[0].outcome.is_verified
    assert baselines(user) == ["baseline", "cached baseline"]
    assert not next(e for e in user.events if isinstance(e, Checked) and "cached" in e.purpose).run.exit_code
    assert f"- User: {TASK}\n  A change to price.py::tax, price.py::fee is applied." in calls[-1].prompt
    assert user.streamed[-1] == "A fifth, in price.py."
    assert sum(isinstance(event, Noted) and event.text.startswith("Model:") for event in user.events) == 1
    assert "Verified" in command("show", user.results[0].run, "--repo", root).out
    assert command("undo", "--repo", root).returncode == 0 and (root / "price.py").read_text() == PRICES["price.py"]


def test_an_edit_between_turns_is_noticed_and_the_checks_run_again(root):
    user = User()
    edit = lambda: (root / "price.py").write_text(PRICES["price.py"] + "MINE = 1\n")  # noqa: E731
    calls, _ = play(root, {"activation": lambda _: "<answer>Yes.</answer>"}, user, "Is there tax?", edit, "And now?")
    assert "Since the last turn, you have changed price.py." in user.said and "MINE = 1" in calls[-1].prompt
    assert baselines(user) == ["baseline", "baseline"]


def test_a_corrected_reading_is_read_again_before_any_work_and_a_refused_one_does_nothing(root):
    replies = {"activation": [require("price.py::fee"), require("price.py::tax"), READING], "price.py": TAX}
    calls, price = play(root, replies, User(corrections=["the tax, not the fee", "", None]), "Raise it", TASK)
    assert [call.role for call in calls[:2]] == ["activation"] * 2 and "the tax, not the fee" in calls[1].prompt
    assert len(prompts_to(calls, "price.py")) == 1 and "net // 5\n" in price and "return 0" in price
    assert History.of(Project(root), None).finished is None


def test_a_question_of_the_model_is_answered_by_the_next_message_in_the_same_run(root):
    user, replies = User(), BOTH | {"activation": ["<ask>By how much?</ask>", READING]}
    calls, price = play(root, replies, user, "Raise the tax", "To a fifth")
    assert "By how much?" in user.said and "Asked: By how much?\nAnswer: To a fifth" in calls[1].prompt
    assert len(Project(root).runs()) == 1 and "net // 5\n" in price


@pytest.mark.parametrize("insists", [False, True])
def test_one_hunk_of_two_is_judged_again_and_applied_against_that_verdict_only_on_a_yes(root, insists):
    user = User([Decision([0]), Decision()], confirms=insists)
    calls, price = play(root, BOTH, user, TASK)
    assert [result.outcome.is_verified for result in user.results] == [True, False]
    assert len(prompts_to(calls, "price.py")) == 1 and user.questions == ["This does not pass. Apply it anyway?"]
    assert ("net // 5\n" in price, "return 0" in price) == (insists, True)
    assert History.of(Project(root), None).finished.verdict.outcome.is_verified != insists


def test_a_chosen_test_that_fails_without_the_rest_is_neither_dropped_nor_applied_unasked(root):
    tests = fence(unit_tests("from price import fee", more="assert fee(50) == 1"))
    plan = require("price.py::label") + assign("price.py", "Add the fee") + assign("test_more.py", "Test it")
    user = User([Decision([1]), Decision()])
    play(root, {"activation": plan, "price.py": FEE, "test_more.py": tests}, user, TASK)
    assert user.results[1].reason.startswith("New tests fail") and not (root / "test_more.py").exists()


def test_a_comment_on_a_hunk_goes_to_its_resident_with_that_hunk_taken_out(root):
    user = User([Decision([0], {1: "multiply, do not divide"})])
    again = block("    return 0", "    return int(net * 0.02)")
    calls, price = play(root, BOTH | {"task": READING, "price.py": [TAX + FEE, again]}, user, TASK)
    second = prompts_to(calls, "price.py")[1]
    assert "+    return net // 50" in second and "They say: multiply, do not divide" in second
    assert "net // 5\n" in price and "net * 0.02" in price and len(Project(root).runs()) == 1


def test_a_change_that_was_left_is_kept_and_can_be_applied_later_and_undone(root):
    user, states = User([Decision()]), []
    look = lambda: states.append("net // 5\n" in (root / "price.py").read_text())  # noqa: E731
    play(root, BOTH, user, TASK, look, "/diff", "/apply", look, "/undo", look, "/redo", look, "/report", "/cost")
    assert states == [False, True, False, True] and "2 calls" in user.said[-1]
    assert user.said[-2].endswith("report.html")


@pytest.mark.parametrize(("path", "is_applied"), [("price.py", False), ("other.py", True)])
def test_an_edit_while_the_user_decides_is_never_overwritten_or_left_unjudged(root, path, is_applied):
    def decide():
        (root / path).write_text(PRICES.get(path, "") + "MINE = 1\n")
        return Decision([0, 1])

    _, price = play(root, BOTH, user := User([decide]), TASK)
    assert "MINE" in (root / path).read_text() and ("net // 5\n" in price) == is_applied
    assert len(user.results) == 1 + is_applied


def test_yes_asks_nothing_and_no_apply_writes_nothing(root):
    user = User(corrections=[None])
    assert play(root, BOTH, user, TASK, yes=True, apply=False)[1] == PRICES["price.py"]
    assert "net // 5\n" in play(root, BOTH, user, TASK, yes=True)[1] and not user.offers and user.corrections


def test_a_later_session_takes_up_the_conversation_and_finishes_a_turn_that_lost_its_model(root):
    user = User()
    play(root, BOTH | {"price.py": Status(401, "no key")}, user, TASK)
    assert "/resume goes on from there" in user.said[-1]
    calls, price = play(root, BOTH, user, "/resume")
    assert f"> {TASK}" in user.said and "net // 5\n" in price and [call.role for call in calls] == ["resident"]


def test_bad_lines_and_a_crash_leave_the_session_going(root, monkeypatch):
    user, lines = (
        User(),
        ["/undp", "/undo", "/diff", "/diff x", "/resume", "/model anthropic:x", "/plan", "x" * 300_000],
    )
    monkeypatch.setattr(session_module, "draft_change", lambda *_: 1 / 0)
    play(root, {}, user, *lines, TASK, "/model", "/help", timeout=9)
    causes = [
        "mean /undo?",
        "nothing to undo",
        "No change has",
        "takes nothing",
        "no earlier",
        "API_KEY",
        "needs a task",
    ]
    causes += ["the limit is", "ZeroDivisionError", "The model is scripted"]
    assert [cause in said for cause, said in zip(causes, user.said, strict=False)] == [True] * len(causes)
    assert len(user.said) == len(causes) + len(COMMANDS)


@pytest.mark.parametrize(("step", "is_applied"), [("_passes", False), ("_keep_as_baseline", True)])
def test_a_crash_says_whether_the_change_had_been_applied(root, monkeypatch, step, is_applied):
    monkeypatch.setattr(Acceptance, step, lambda *_: 1 / 0)
    _, price = play(root, BOTH, user := User(), TASK, timeout=60)
    assert ("net // 5\n" in price) == is_applied
    assert ("had been applied" if is_applied else "Nothing was applied") in user.said[-1]


def test_check_runs_afresh_and_plan_changes_nothing(root):
    user = User()
    calls, price = play(root, BOTH, user, "/check", f"/plan {TASK}")
    assert "2 failures." in user.said and baselines(user) == ["baseline", "cached baseline"]
    assert (len(calls), price, Project(root).runs()) == (1, PRICES["price.py"], [])


def test_prompts_do_not_grow_with_the_conversation(root):
    lines = [f"Question {number:02}?" for number in range(12)]
    calls, _ = play(root, {"activation": lambda _: "<answer>It is so.</answer>"}, User(), *lines)
    assert len(calls[11].prompt) < 1.05 * len(calls[4].prompt) and calls[11].prompt.count("- User: Question") == 4


@pytest.mark.parametrize(("reply", "readings"), [("<answer>Yes.</answer>", 1), (READING, 2)])
def test_a_question_does_not_wait_for_slow_checks_and_a_task_is_read_again_with_their_failures(
    root, monkeypatch, reply, readings
):
    monkeypatch.setattr(session_module, "Warm", lambda models: Warm(models, patience=0))
    user, check = User(corrections=[None]), f"sleep {1 if readings > 1 else 50}; {UNITTEST}"
    calls, _ = play(root, {"activation": lambda _: reply}, user, "Tax?", check=check)
    assert [("AssertionError" in call.prompt) for call in calls] == [False, True][:readings]
    assert len(baselines(user)) == readings - 1


@pytest.mark.parametrize(("text", "is_told"), [("now call it caption", True), ("explain test_price.py", False)])
def test_a_small_model_is_told_the_last_subject_only_if_the_task_has_none(root, text, is_told):
    with ScriptedServer(lambda _: "explain", PAGES) as server:
        talk(root, server, User(), "rename @price.py::label to title_of", text, model="small")
    assert "def title_of" in (root / "price.py").read_text()
    assert (
        question_of(server.calls[0])
        == text + "\n(This follows an earlier task: it was about title_of in price.py)" * is_told
    )


def test_after_an_answer_it_is_the_definition_that_the_answer_named(root):
    replies = {"activation": lambda _: "<answer>That is `label`, in price.py.</answer>"}
    with ScriptedServer(script_of(replies)) as server:
        session = talk(root, server, User(), "What capitalises names in price.py?")
    assert session.request_for("rename it", session.project()).task.topics == ("price.py::label",)


LINES = st.lists(st.sampled_from([b"a\n", b"b\r\n", b"c\n", b"\n", b"\xff", b"d"]), max_size=30).map(b"".join)


@given(LINES, LINES)
def test_all_the_parts_of_a_change_are_that_change(before, after):
    moved = {"old": Change(File(b"x"), None), "new": Change(None, File(b"y"), "old")}
    draft = Draft(moved).with_change("a.txt", Change(File(before), File(after)))
    parts = parts_of(draft)
    assert joined(parts, draft) == draft and parts[-1].alone == Draft(moved)
    assert all(joined([part], draft) == part.alone for part in parts)
