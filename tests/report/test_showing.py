"""Every part of a verdict, in each place where it is shown."""

import io
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from residents.app.history.episodes import episode
from residents.app.history.history import History
from residents.app.project import Project
from residents.app.result import RunResult
from residents.cli.summary import show_verdict
from residents.domain.evidence import Result, Status
from residents.domain.task import Task
from residents.domain.verdict import Difference, Expectation, Finding, Outcome, Requirement, UntestedLines, Verdict
from residents.episode.events import Finished, Started
from residents.mcp.jobs import Job
from residents.report.markdown import comment, markdown
from residents.report.page.render import page
from tests.support.projects import write

VERDICT = Verdict(
    Outcome.UNVERIFIED,
    "A doubt remains.",
    requirements=(Requirement("It rounds", about="a.py::total", remedy="Add a rounding test."),),
    doubts=("Raise the timeout.",),
    expectations=(Expectation("test_greet", "assert old_word", "assert new_word"),),
    differences=(Difference("a.py::total", "total([1.5])", "1.25", "raises ValueError", is_sure=False),),
    untested=(UntestedLines("a.py", (3, 4, 5, 9)),),
)
HOSTILE = "a|b `c` ``` <img src=x> @octocat #12 [link](http://example.invalid)\n# head \\| **bold**"


@pytest.fixture
def project(tmp_path):
    return Project(write(tmp_path / "repo", {}))


def recorded(project, verdict):
    log = project.log(run := project.new_run())
    log.record(Started(Task("", "review"), {}, ()))
    log.record(Finished(verdict, (), 1))
    return History.at(project, run)


def filled_with(text, count):
    return replace(
        VERDICT,
        reason=text,
        requirements=(Requirement(text, text, about=text, remedy=text),) * count,
        regressions=(Result(text, "test", Status.FAILED, message=text),) * count,
        findings=(Finding("suspect", "changed-test", text, text),) * count,
        expectations=(Expectation(text, text, text),) * count,
        differences=(Difference(text, text, text, text),) * count,
        untested=(UntestedLines(text, (1,)),) * count,
        **dict.fromkeys(["doubts", "notes", "flaky", "old_failures"], (f"{text}!",) * count),
    )


def test_each_view_has_each_part(project):
    history, terminal = recorded(project, VERDICT), io.StringIO()
    show_verdict(VERDICT, Console(file=terminal, width=200))
    told, details = episode(project, history), Job(project, history.run).status().details
    parts = ["Add a rounding test.", "Raise the timeout.", "- assert old_word", "+ assert new_word", "total([1.5])"]
    for view in (terminal.getvalue(), comment(told), markdown(told), page(told), "\n".join(details)):
        assert [part for part in [*parts, "1.25", "raises ValueError", "3-5, 9"] if part not in view] == []

    result = RunResult.of(project, history).to_json()
    assert result["requirements"][0]["remedy"] == "Add a rounding test."
    assert result["expectations"] == [{"test": "test_greet", "before": "assert old_word", "after": "assert new_word"}]
    assert (result["differences"][0]["sure"], result["untested"]) == (False, [{"path": "a.py", "lines": [3, 4, 5, 9]}])


def test_in_a_comment_text_stays_text_and_a_secret_is_masked(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "hunter2hunter2hunter2")
    text = comment(episode(project, recorded(project, filled_with(f"{secret} {HOSTILE}", 1))))
    html = MarkdownIt("commonmark").enable("table").render(text)
    prose = re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)
    assert not re.search(r"<img|<a |<h1|<strong>bold|@octocat|#12", prose) and secret not in text
    assert len(re.findall(r"<td><code>[^<]*a\|b `c`", html)) == 5


@pytest.mark.parametrize(
    "text", ["x" * 9_000, "`" * 9_000, "|" * 9_000, "@a" * 200, "short"], ids=lambda text: text[:2]
)
def test_a_comment_fits_in_what_github_takes(project, text):
    told = episode(project, recorded(project, filled_with(text, 40)))
    assert max(len(comment(told)), len(markdown(told))) < 65_536 and " more" in comment(told)
