import asyncio

import pytest

import residents
from residents.app.project import Project
from residents.app.setup.setting_sources import load_settings, trust, user_file
from residents.domain.errors import SetupError
from tests.support.projects import write
from tests.support.scenario import CALCULATOR, FIX_ADD, UNITTEST, play, script_of
from tests.support.server import ScriptedServer


def project_with(tmp_path, settings):
    return Project(write(tmp_path, {"residents.toml": settings}))


def test_flags_beat_variables_beat_the_repository_beat_the_user(tmp_path, monkeypatch):
    write(user_file().parent, {user_file().name: "rounds = 1\ntimeout = 1\nmax_minutes = 1\nmax_tokens = 1\n"})
    project = project_with(tmp_path, "rounds = 2\ntimeout = 2\nmax-minutes = 2\n")
    monkeypatch.setenv("RESIDENTS_ROUNDS", "3")
    monkeypatch.setenv("RESIDENTS_TIMEOUT", "3")
    settings = load_settings(project, {"rounds": 4})
    assert (settings.rounds, settings.timeout, settings.max_minutes, settings.max_tokens) == (4, 3, 2, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    project = project_with(tmp_path, 'check = "echo café"\r\nrounds = 5\r\n'.encode(encoding))
    settings = load_settings(project, {})
    assert (settings.check, settings.rounds) == (("echo café",), 5)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("rouds = 2", "Did you mean `rounds`"),
        ("rounds = 0", "`rounds` in .*residents.toml cannot be 0"),
        ('policy = "hard"', "'strict'"),
        ("timeout = nan", "finite|greater|less"),
        ("rounds: 2", "not valid TOML"),
        ("[residents]\nrounds = 2", "top level"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, text, complaint):
    with pytest.raises(SetupError, match=complaint):
        load_settings(project_with(tmp_path, text), {})


def test_a_repository_names_no_server_and_loosens_nothing_until_it_is_trusted(tmp_path):
    text = 'model = "m"\nbase_url = "http://127.0.0.1:1/v1"\nallow_network = true\nrounds = 2\n'
    project = project_with(tmp_path, text)
    settings = load_settings(project, {})
    assert (settings.base_url, settings.allow_network, settings.rounds) == (None, False, 2)
    assert "residents trust" in project.notes[0]
    trust(project)
    assert load_settings(project, {}).allow_network
    assert load_settings(project_with(tmp_path, text.replace(":1/", ":2/")), {}).base_url is None


def test_a_providers_key_is_not_sent_to_the_server_of_another_model(tmp_path):
    write(user_file().parent, {user_file().name: 'model = "m"\nbase_url = "http://127.0.0.1:1/v1"\n'})
    project = Project(tmp_path)
    assert load_settings(project, {"model": "openai:gpt-5"}).base_url is None
    assert load_settings(project, {"model": "qwen3:8b"}).base_url == "http://127.0.0.1:1/v1"


def test_old_runs_give_way_to_the_quota_and_undo_still_works(tmp_path):
    first, _ = play(write(tmp_path, CALCULATOR), None, {"calc.py": FIX_ADD})
    project = Project(tmp_path)
    (project.folder / "runs" / first.run / "objects" / "large").write_bytes(bytes(2**21))
    second, _ = play(tmp_path, None, {}, max_state_mb=1)
    assert project.runs() == [second.run]
    assert project.journal.undo().run == first.run


async def test_the_python_calls_work_inside_a_running_loop(tmp_path):
    write(tmp_path, CALCULATOR)
    with ScriptedServer(script_of({"calc.py": lambda _: FIX_ADD})) as server:
        settings = {"repo": tmp_path, "model": "m", "base_url": server.url, "check": UNITTEST, "apply": False}
        results = await asyncio.gather(residents.fix_async(**settings), residents.run_async("Fix add()", **settings))
        results.append(residents.fix(**settings))
    assert [(result.outcome, result.applied) for result in results] == [(residents.Outcome.VERIFIED, False)] * 3
