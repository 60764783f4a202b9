import pytest
from markdown_it import MarkdownIt

from residents.app.history.episodes import episode
from residents.app.history.history import History
from residents.app.project import Project
from residents.domain.evidence import Result, Status
from residents.domain.reply_error import ReplyError
from residents.domain.task import Task
from residents.domain.turn import Message
from residents.domain.verdict import Finding, Outcome, Verdict
from residents.episode import events
from residents.report.attribution import failures_in
from residents.report.interventions import interventions_in
from residents.report.markdown import markdown
from residents.report.moments import Moment
from residents.report.page.layout import rounds_of
from tests.support import episodes
from tests.support.projects import repository
from tests.support.scenario import CALCULATOR, FIX_ADD, block, message, play

TEST = Result("test_a.py::test_a", "test", Status.FAILED)
FAILED = Verdict(Outcome.FAILED, "It fails.", failing=(TEST,))
VERIFIED = Verdict(Outcome.VERIFIED, "It passes.")


def latest(root):
    return episode(project := Project(root), History.of(project, None))


def in_rounds(*rounds):
    return [Moment(0, number, event) for number, told in enumerate(rounds, 1) for event in told]


def judged(verdict):
    return events.Judged(1, verdict, ())


@pytest.mark.parametrize(
    ("rounds", "types"),
    [
        (
            [[judged(Verdict(Outcome.UNSAFE, "", findings=(Finding("unsafe", "weakened-test", "t.py", ""),)))]],
            ["entropy"],
        ),
        ([[judged(Verdict(Outcome.FAILED, "", is_blocked=True))]], ["tool"]),
        ([[events.Stopped("No server.", "model")]], ["tool"]),
        ([[events.Stopped("Interrupted.")]], []),
        ([[judged(Verdict(Outcome.UNVERIFIED, ""))]], ["verify"]),
        ([[events.Sent(Message("a", "b", ""), "The cap on residents is reached."), judged(FAILED)]], ["context"]),
        ([[events.Graded("a.py", "m", ReplyError.FORMAT), judged(FAILED)], [judged(FAILED)]], ["model", "recovery"]),
        ([[judged(Verdict(Outcome.FAILED, "", failing=(Result("$ make", "exit", Status.FAILED),)))]], ["feedback"]),
        ([[judged(FAILED), events.Finished(FAILED, (), 1)]], ["unknown"]),
        (
            [
                [events.Acted("a.py", ""), judged(FAILED)],
                [events.Acted("b.py", ""), events.Finished(VERIFIED, (events.StoredChange("b.py", None, None),), 2)],
            ],
            ["context"],
        ),
    ],
)
def test_failures_get_their_types(rounds, types):
    assert [failure.type for failure in failures_in(in_rounds(*rounds))] == types


@pytest.mark.parametrize(("hint", "is_avoidable"), [("Look at b.py", True), ("Look at a.py", None), ("Round up", None)])
def test_a_hint_that_names_a_file_which_slept_was_avoidable(hint, is_avoidable):
    first = [events.Started(Task("t"), {}), events.Woke("src/a.py", ""), events.Finished(FAILED, (), 1)]
    again = [events.Started(Task("t", hints=(hint,)), {}), events.Guarded("shell", "sudo x", "ask", "", True)]
    moments = in_rounds(first, again)
    found = [
        (intervention.kind, intervention.is_avoidable)
        for intervention in interventions_in(moments, failures_in(moments))
    ]
    assert found == [("hint", is_avoidable), ("approval", False)]


def test_mail_joins_the_turn_that_sent_it_to_the_turn_that_read_it(tmp_path):
    replies = {"calc.py": FIX_ADD + message("notes.txt", "add adds now."), "notes.txt": block("subtracts", "adds")}
    play(repository(tmp_path, {**CALCULATOR, "notes.txt": "subtracts\n"}), None, replies, files=["calc.py"])
    (only,) = rounds_of(latest(tmp_path))
    assert [[node.turn.address for node in wave] for wave in only.waves] == [["harness"], ["calc.py"], ["notes.txt"]]
    assert only.edges == [(0, 1, "plan"), (1, 2, "mail")]
    assert only.waves[2][0].turn.why == "a message from calc.py"


def test_a_turn_shows_its_own_step_and_a_failure_its_diagnosis(tmp_path):
    episodes.failed(tmp_path)
    told = latest(tmp_path)
    second = [turn for turn in told.actions.turns if turn.address == "calc.py"][-1]
    assert "-    return a * b\n+    return a // b" in second.diff
    assert [failure.type for failure in told.attribution] == ["model", "recovery"]
    assert "calc.py" in told.attribution[0].guidance


def test_in_markdown_a_users_text_stays_text(tmp_path):
    episodes.with_markup(tmp_path)
    text = markdown(latest(tmp_path))
    parser = MarkdownIt().enable("table")
    blocks = parser.parse(text)
    kinds = {token.type for block in blocks for token in [block, *(block.children or ())]}
    assert kinds.isdisjoint({"html_inline", "html_block", "link_open", "image"})
    assert "**Verified.**" in text
    assert "| `test_calc.py::Tests::test_add` | failed | passed | evidence |" in text
    assert not [t for b in blocks for t in b.children or () if t.type == "text" and "@someone" in t.content]
