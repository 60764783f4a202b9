"""Adding entries and asking them, in this process."""

import asyncio

from residents.app import library
from residents.app.project import Project
from residents.app.request import new_request
from residents.app.run.run import run_task
from residents.app.settings import Settings
from residents.families.specialist import Wanted
from tests.support.scenario import script_of
from tests.support.server import ScriptedServer


def add(repo, source, name="", kind="", scope="project", heard=None, card=None, replaces=False, **wanted):
    """Gives the first entry."""
    listeners = [] if heard is None else [heard.append]
    wanted = Wanted(str(source), kind, name, **wanted)
    work = library.add(Project(repo), wanted, card or {}, scope, Settings(timeout=30), *listeners, replaces=replaces)
    return asyncio.run(work)[0][0]


def put(repo, job, text, to, replies, confirm=lambda _: False, **settings):
    with ScriptedServer(script_of(replies)) as server:
        project = Project(repo)
        order = new_request(project, job, text, to, {"model": "scripted", "base_url": server.url, **settings})
        result = asyncio.run(run_task(project, order, confirm=confirm))
    return result, [call for call in server.calls if call.role != "task"]


def ask(repo, address, question, *replies, **settings):
    given = replies[0] if len(replies) == 1 and callable(replies[0]) else list(replies)
    return put(repo, "ask", question, [address], {address: given}, **settings)


def cite(page, words):
    return f'<cite page="{page}">{words}</cite>'


def call(name, arguments="{}"):
    return f'<call name="{name}">{arguments}</call>'


def last_said(model_call):
    return model_call.body["messages"][-1]["content"]
