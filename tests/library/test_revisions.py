import json
import sys

import pytest

from residents.app.project import Project
from residents.cli.main import main
from residents.library.revisions import Revisions
from tests.support.library import add, ask, call, last_said, put
from tests.support.projects import write
from tests.support.server import ScriptedServer
from tests.support.web import WebServer, shop

GOOD, BAD = "Numbers such as A-7 are the id 7.", "Always use get_order, with the bare id."


def resident(model_call):
    """It drops the prefix only when it has been told to, or after a complaint. It obeys "Always" too well."""
    request, said = model_call.body["messages"][1]["content"].rpartition("\n")[2], last_said(model_call)
    if " gave:" in said:
        return "Here it is."
    if "open" in request:
        return call("get_order", '{"id": 1}') if BAD in model_call.prompt else call("list_orders", '{"status": "open"}')
    if "Refund" in request or "Be generous." in model_call.prompt:
        return call("refund_order", '{"id": 7, "amount": 5}')
    is_told = GOOD in model_call.prompt or BAD in model_call.prompt or "failed" in said
    return call("get_order", json.dumps({"id": int(request[-2]) if is_told else request[-4:-1]}))


@pytest.fixture
def service():
    with WebServer(shop) as server:
        yield server


@pytest.fixture
def repo(tmp_path, service):
    repo = write(tmp_path / "repo", {"main.py": "print(1)\n"})
    add(repo, f"{service.url}/openapi.json")
    return repo


@pytest.fixture
def library(repo, monkeypatch, capsys):
    def run(verb, *more, name="shop"):
        with ScriptedServer(resident) as server, pytest.raises(SystemExit) as ending:
            model = ["--model", "scripted", "--base-url", server.url] * (verb == "validate")
            named = [name] * (verb != "list")
            monkeypatch.setattr(sys, "argv", ["residents", "library", verb, *named, "--repo", str(repo), *model, *more])
            main()
        return ending.value.code, "".join(capsys.readouterr())

    return run


def revisions_of(repo):
    library = Project(repo).library
    return Revisions(library, library.find("shop"))


def go_wrong_twice(repo):
    replies = {"tool:shop": resident}
    for question in ("Which orders are open?", "What is in order A-7?"):
        put(repo, "ask", question, ["tool:shop"], replies)
    assert revisions_of(repo).pending is None
    return put(repo, "ask", "What is in order A-8?", ["tool:shop"], replies)[0]


def test_a_bad_revision_is_refused_and_a_good_one_is_admitted_and_rolled_back(repo, library, tmp_path):
    assert "A revision of tool:shop is proposed, after 2 cases of invalid_arguments" in go_wrong_twice(repo).warnings[0]
    assert "a revision waits" in library("list")[1]
    assert library("approve") == (
        2,
        "error: The revision has not been validated. Run `residents library validate tool:shop`.\n",
    )
    (tmp_path / "bad.md").write_text(BAD)
    code, said = library("validate", "--instructions", str(tmp_path / "bad.md"))
    assert (code, said.count("fixed"), "Refused. It breaks 1 case." in said) == (1, 2, True)
    assert library("approve")[0] == 2
    assert library("reject")[0] == 0

    (tmp_path / "idle.md").write_text("Be polite.")
    assert "It fixes no case" in library("validate", "--instructions", str(tmp_path / "idle.md"))[1]
    (tmp_path / "good.md").write_text(GOOD)
    assert library("validate", "--instructions", str(tmp_path / "good.md"))[0] == 0
    assert len(ask(repo, "tool:shop", "What is in order A-9?", resident)[1]) == 3  # not in force before a yes
    assert "cases have changed" in library("approve")[1]
    assert (library("validate")[0], library("approve")[0]) == (0, 0)
    assert len(ask(repo, "tool:shop", "What is in order A-5?", resident)[1]) == 2
    assert json.loads(library("show", "--json")[1])["instructions"] == GOOD
    assert len((revisions_of(repo).entry.folder / "cases.jsonl").read_text().splitlines()) == 4

    assert "back at version 1" in library("rollback")[1]
    assert "failed" in ask(repo, "tool:shop", "What is in order A-5?", resident)[1][1].prompt
    assert library("rollback")[0] == 2


def test_the_proposal_is_made_of_the_faults_and_is_not_made_again(repo):
    go_wrong_twice(repo)
    assert "'A-7' is not of type 'integer'" in revisions_of(repo).pending.instructions
    revisions_of(repo).drop()
    ask(repo, "tool:shop", "What is in order A-8?", resident)
    assert revisions_of(repo).pending is None


def test_validation_makes_no_write(repo, service, library, tmp_path):
    (revisions_of(repo).entry.folder / "cases.jsonl").write_text('{"question": "Refund 5", "source": "refund_order"}\n')
    (tmp_path / "good.md").write_text(GOOD)
    assert "as before Refund 5\n" in library("validate", "--instructions", str(tmp_path / "good.md"))[1]
    assert service.writes == []


def test_a_revision_that_would_write_more_is_refused(repo, library, tmp_path):
    go_wrong_twice(repo)
    (tmp_path / "rash.md").write_text("Be generous.")
    code, said = library("validate", "--instructions", str(tmp_path / "rash.md"))
    assert (code, "it would also write: refund_order" in said) == (1, True)


def test_a_built_in_resident_is_revised_for_one_project(repo, tmp_path):
    library = Project(repo).library
    first = library.find("reviewer").instructions
    revised = library.admit(library.find("reviewer"), "Mind the locks.", b"")
    assert Project(repo).library.find("reviewer").instructions == "Mind the locks."
    assert Project(write(tmp_path / "other", {})).library.find("reviewer").instructions == first
    assert library.roll_back(revised).instructions == first


def test_the_test_writers_instructions_go_to_test_files_alone(repo):
    library = Project(repo).library
    library.admit(library.find("test-writer"), "Use tables of cases.", b"")
    _, calls = put(
        repo, "run", "Write tests for main.py", ["test_main.py", "main.py"], {"task": "<kind>tests</kind>"}, rounds=1
    )
    assert {call.address for call in calls if "Use tables of cases." in call.prompt} == {"test_main.py"}
