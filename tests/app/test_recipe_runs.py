"""A run that follows a recipe."""

import asyncio
from dataclasses import replace

from residents.app.project import Project
from residents.app.recipes import recipe_request
from residents.app.request import resumption
from residents.app.run.run import run_task
from residents.library.recipes import Recipe
from residents.workspace.draft import Change, File
from tests.support.projects import write
from tests.support.scenario import UNITTEST, unit_tests

CLOCK = {
    "clock.py": "from datetime import datetime\n\n\ndef now():\n    return datetime.utcnow()\n",
    "test_clock.py": unit_tests("from clock import now", year="assert now().year > 2000"),
}
RECIPE = Recipe(
    name="utc",
    description="Stop using utcnow.",
    suffixes=(".py",),
    operations=("rewrite `datetime.utcnow()` to `datetime.now()`",),
    old_forms=("utcnow",),
)
FLAGS = {"check": UNITTEST, "apply": False, "model": "scripted", "base_url": "http://127.0.0.1:1/v1"}


def test_when_it_is_resumed_an_old_form_is_found_in_a_file_that_its_draft_adds(tmp_path):
    project = Project(write(tmp_path, CLOCK))
    first = asyncio.run(run_task(project, recipe_request(project, RECIPE, "", [], FLAGS)))
    assert first.outcome.is_verified
    request = resumption(project := Project(tmp_path), first.run, None, FLAGS)
    stamp = File(b"import datetime as dt\n\nSTAMP = dt.datetime.utcnow()\n")
    task, draft = replace(request.task, has_model=False), request.draft.with_change("stamp.py", Change(None, stamp))
    second = asyncio.run(run_task(project, replace(request, task=task, draft=draft)))
    assert [finding.path for finding in second.verdict.unmet if finding.rule == "left-over"] == ["stamp.py"]
