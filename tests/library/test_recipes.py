"""Recipes: learnt from one project's run, approved, and followed in others."""

import json

import pytest

import residents
from residents.app.project import Project
from tests.families.file.strict.small import PAGES
from tests.support.projects import write
from tests.support.scenario import UNITTEST, assign, block, command, json_of, play, require, script_of, unit_tests
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.slow
TESTS = {"test_clock.py": unit_tests("from clock import now", year="assert now().year > 2000")}
CLOCK = {"clock.py": "from datetime import datetime\n\n\ndef now():\n    return datetime.utcnow()\n", **TESTS}
ALIASED = {"clock.py": "import datetime as dt\n\n\ndef now():\n    return dt.datetime.utcnow()\n", **TESTS}
ZONED = {"test_clock.py": unit_tests("from clock import now", zone="assert now().tzinfo")}
EDIT = block("from datetime import datetime", "from datetime import datetime, timezone") + block(
    "    return datetime.utcnow()", "    return datetime.now(timezone.utc)"
)
PATTERNS = """<when>Replaces the deprecated utcnow by an aware time.</when>
<do>rewrite `datetime.utcnow()` to `datetime.now()`</do><do>rewrite `now()` to `today()`</do>
<do>rewrite `datetime.now()` to `datetime.now(timezone.utc)`</do>
<left>utcnow</left><left>datetime</left><how>Call now with the UTC time zone.</how>
<old>x = dt.datetime.utcnow()</old><new>x = dt.datetime.now(dt.timezone.utc)</new>
<old>f(datetime.utcnow)</old><new>f(lambda: datetime.now(timezone.utc))</new>
<old>y = 1</old><new>y = 2</new><old>z = utcnow()</old><new>z = utcnow(0)</new>"""
NO_MODEL = ["--check", UNITTEST, "--model", "scripted", "--base-url", "http://127.0.0.1:1/v1", "--json"]


def learn(root, reply=PATTERNS, task="Stop using utcnow", scope="user"):
    result, _ = play(write(root, CLOCK | ZONED), task, {"activation": require("clock.py::now"), "clock.py": EDIT})
    assert result.outcome.is_verified
    with ScriptedServer(lambda _: reply) as server:
        done = command(
            "library", "learn", result.run, "--name", "utc", "--scope", scope, "--base-url", server.url, cwd=root
        )
    assert done.returncode == 0, done.err
    return Project(root).library.find("utc").folder / "recipe.json"


@pytest.fixture
def recipe(tmp_path):
    file = learn(tmp_path / "first")
    assert command("library", "approve", "recipe:utc", cwd=tmp_path / "first").returncode == 0
    return file


def test_only_what_the_change_bears_out_is_learnt_and_it_holds_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-abcdefghijklmnop1234567890")
    stored = json.loads(learn(tmp_path / "a").read_text())
    assert stored["operations"] == [
        "rewrite `datetime.utcnow()` to `datetime.now()`",
        "rewrite `datetime.now()` to `datetime.now(timezone.utc)`",
    ]
    assert (stored["old_forms"], stored["imports"]) == (["utcnow"], ["from datetime import timezone"])
    assert [example["before"] for example in stored["examples"]] == ["f(datetime.utcnow)", "x = dt.datetime.utcnow()"]
    plain = learn(
        tmp_path / "b", "No idea.", "Stop using utcnow (key sk-abcdefghijklmnop1234567890)", "repo"
    ).read_text()
    assert "abcdefgh" not in plain and json.loads(plain)["old_forms"] == ["utcnow"]
    assert "return datetime.now(timezone.utc)" in [example["after"] for example in json.loads(plain)["examples"]]


def test_a_spelling_that_only_other_projects_have_is_searched_for_if_an_example_shows_it(tmp_path):
    forms = "<left>datetime.utcnow</left><left>$M.utcnow.return_value</left><left>unshown</left><left>timezone</left>"
    examples = "<old>m.utcnow.return_value = timezone</old><new>m.now.return_value = 1</new>"

    stored = json.loads(learn(tmp_path, forms + examples).read_text())

    assert stored["old_forms"] == ["datetime.utcnow", "$M.utcnow.return_value"]
    assert [example["after"] for example in stored["examples"]] == ["m.now.return_value = 1"]


def learnt_after(root, pattern, edit, reply):
    plan = f"<do>rewrite `datetime.utcnow()` to `{pattern}`</do>{require('clock.py::now')}"
    result, _ = play(write(root, CLOCK), "Stop using utcnow", {"activation": plan, "clock.py": edit}, apply=False)
    with ScriptedServer(lambda _: reply) as server:
        flags = ["--name", "utc", "--accept-unverified", "--base-url", server.url]
        done = command("library", "learn", result.run, *flags, cwd=root)
    assert done.returncode == 0, done.err
    return json.loads((Project(root).library.find("utc").folder / "recipe.json").read_text()), server.calls[0].prompt


def test_a_pattern_that_a_resident_had_to_correct_is_not_learnt(tmp_path):
    edit = block("    return datetime.today()", "    return datetime.now()")

    stored, _ = learnt_after(tmp_path, "datetime.today()", edit, "No idea.")

    assert (stored["operations"], stored["old_forms"]) == ([], ["utcnow"])
    assert [example["after"] for example in stored["examples"]] == ["return datetime.now()"]


@pytest.mark.parametrize(
    ("reply", "is_kept"),
    [("<left>utcnow</left>", False), ("<do>rewrite `datetime.utcnow()` to `datetime.now()`</do>", True), ("Hm.", True)],
)
def test_the_model_may_withdraw_a_pattern_that_served_only_in_that_project(tmp_path, reply, is_kept):
    stored, prompt = learnt_after(tmp_path, "datetime.now()", block("def now():", "def now():  # local"), reply)

    assert bool(stored["operations"]) == is_kept
    assert "+    return datetime.now()" in prompt and "anywhere: rewrite `datetime.utcnow()`" in prompt


def test_it_is_followed_only_as_it_was_approved_and_opens_no_model_while_its_operations_suffice(tmp_path):
    file, root = learn(tmp_path / "first"), write(tmp_path / "second", CLOCK)
    follow = ["run", "--recipe", "utc", "--repo", root, *NO_MODEL]
    assert "not approved yet" in command(*follow).err
    command("library", "approve", "recipe:utc", cwd=root)
    result = json_of(command(*follow))
    assert (result["outcome"], result["usage"]["calls"]) == ("autonomous_verified_success", 0), result["reason"]
    assert (root / "clock.py").read_text() == (tmp_path / "first/clock.py").read_text()
    assert json_of(command(*follow))["outcome"] == "no_change"
    file.write_text(file.read_text().replace("to `datetime.now(timezone.utc)`", "to `datetime.now(None)`"))
    assert "has changed since it was approved" in command(*follow).err
    assert "its patterns make another change" in command("library", "approve", "utc", cwd=root).err


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"suffixes": ["*.py"]}, "with no `*`"),
        ({"imports": ["from datetime imprt timezone"]}, "is no import"),
        ({"operations": ["rewrite `f($A)` to `g($B)`"]}, "has no $B"),
    ],
)
def test_a_slip_in_an_edited_recipe_is_named_before_it_is_approved(tmp_path, fields, cause):
    file = learn(tmp_path)
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))

    assert cause in command("library", "approve", "utc", cwd=tmp_path).err


def test_what_the_patterns_miss_goes_to_its_resident_and_is_not_verified_while_it_is_left(tmp_path, recipe):
    root, edit = (
        write(tmp_path / "second", ALIASED),
        block("    return dt.datetime.utcnow()", "    return dt.datetime.now(dt.UTC)"),
    )
    idle = block("def now():", "def now():\n    'The time.'")
    for reply, is_left in ((idle, True), (edit, False)):
        with ScriptedServer(script_of({"clock.py": reply})) as server:
            flags = ["--check", UNITTEST, "--model", "scripted", "--base-url", server.url, "--json", "--rounds", "1"]
            result = json_of(command("run", "--recipe", "utc", "--no-apply", *flags, cwd=root))
        assert "Call now with the UTC time zone.\nThe old form is at line 5." in server.calls[0].prompt
        assert ("`utcnow` is left" in result["reason"]) == is_left and result["changed"] == ["clock.py"]


def test_an_old_form_in_a_tests_helper_counts_as_changed(tmp_path, recipe):
    helper = "import datetime as dt\n\n\ndef stamp():\n    return dt.datetime.utcnow()\n\n\n"
    root = write(tmp_path / "second", CLOCK | {"test_clock.py": helper + TESTS["test_clock.py"]})
    edit = block("    return dt.datetime.utcnow()", "    return dt.datetime.now(dt.UTC)")

    with ScriptedServer(script_of({"test_clock.py": edit})) as server:
        flags = ["--check", UNITTEST, "--model", "scripted", "--base-url", server.url, "--json", "--rounds", "1"]
        result = json_of(command("run", "--recipe", "utc", *flags, cwd=root))

    assert result["changed"] == ["clock.py", "test_clock.py"]
    assert result["outcome"] == "autonomous_verified_success", result["reason"]


@pytest.mark.parametrize(
    ("head", "parameter"), [("from zones import timezone\n", ""), ("", "timezone=None"), ("timezone = 'UTC'\n", "")]
)
def test_an_import_gets_an_alias_where_its_name_is_taken(tmp_path, recipe, head, parameter):
    function = f"def now({parameter}):\n    str(timezone)\n    return datetime.utcnow()\n"
    code = f"from datetime import datetime\n{head}\n\n{function}"
    root = write(tmp_path / "second", CLOCK | {"clock.py": code, "zones.py": "timezone = 1\n"})

    result = json_of(command("run", "--recipe", "utc", *NO_MODEL, cwd=root))

    assert result["outcome"] == "autonomous_verified_success", result["reason"]
    assert (root / "clock.py").read_text() == code.replace("utcnow()", "now(datetime_timezone.utc)").replace(
        "import datetime", "import datetime, timezone as datetime_timezone"
    )


def test_a_file_with_its_own_definition_of_a_patterns_name_is_left_alone(tmp_path, recipe):
    fake = "class datetime:\n    utcnow = int\n\n\nZERO = datetime.utcnow()\n"
    root = write(tmp_path / "second", CLOCK | {"fake.py": fake})

    done = command("run", "--recipe", "utc", *NO_MODEL, cwd=root)

    assert "fake.py defines its own datetime" in done.err
    assert json_of(done)["changed"] == ["clock.py"] and (root / "fake.py").read_text() == fake


def by_a_small_model(root, *replies):
    waiting = list(replies)
    with ScriptedServer(lambda _: waiting.pop(0) if waiting[1:] else waiting[0], PAGES) as server:
        flags = ["--check", UNITTEST, "--model", "small", "--base-url", server.url, "--accept-unverified"]
        command("run", "--recipe", "utc", "--rounds", "1", *flags, cwd=root)
    return (root / "clock.py").read_text(), [call.prompt for call in server.calls]


def test_a_small_model_is_asked_once_about_each_statement_and_the_file_keeps_its_style(tmp_path, recipe):
    twice = ALIASED["clock.py"] + "\n\ndef later():\n    if True:\n        return dt.datetime.utcnow()\n"
    root = write(tmp_path / "second", ALIASED | {"clock.py": twice})

    text, prompts = by_a_small_model(root, "```python\nreturn dt.datetime.now(timezone.utc);\n```")

    assert text == twice.replace("utcnow()", "now(timezone.utc)").replace("dt\n", "dt\nfrom datetime import timezone\n")
    assert len(prompts) == 1 and "Call now with the UTC time zone." in prompts[0]
    assert "x = dt.datetime.now(dt.timezone.utc)" in prompts[0] and "def " not in prompts[0]


@pytest.mark.parametrize(
    "wrong",
    [
        "return dt.datetime.utcnow()",
        "dt.datetime.now(dt.timezone.utc)",  # it loses a word that the recipe keeps
        "return dt.datetime.now(pytz.UTC)",  # it has a word that the recipe lacks
        "return dt.datetime.now(dt.timezone.utc",
        "return dt.datetime.now(dt.datetime.utc)",  # only the tests can tell
    ],
)
def test_an_answer_that_does_not_hold_up_is_asked_for_again(tmp_path, recipe, wrong):
    text, prompts = by_a_small_model(
        write(tmp_path / "second", ALIASED), wrong, "return dt.datetime.now(dt.timezone.utc)"
    )

    assert (text, len(prompts)) == (ALIASED["clock.py"].replace("utcnow()", "now(dt.timezone.utc)"), 2)


@pytest.mark.parametrize("wrong", ["datetime.now(datetime.timezone.utc)", "dt.datetime.now(dt.timezone.utc)"])
def test_a_module_prefix_that_the_file_does_not_have_is_dropped(tmp_path, wrong):
    learn(tmp_path / "first", PATTERNS.replace("do>", "no>"))
    command("library", "approve", "recipe:utc", cwd=tmp_path / "first")

    text, prompts = by_a_small_model(write(tmp_path / "second", CLOCK), f"return {wrong}")

    assert (text, len(prompts)) == ((tmp_path / "first/clock.py").read_text(), 1)


@pytest.mark.parametrize("form", ["$CLOCK.utcnow()", "$CLOCK.utcnow"])
def test_where_a_statement_is_too_much_the_old_form_is_asked_about_alone(tmp_path, form):
    learn(tmp_path / "first", PATTERNS.replace("<left>utcnow<", f"<left>{form}<"))
    command("library", "approve", "recipe:utc", cwd=tmp_path / "first")

    text, prompts = by_a_small_model(write(tmp_path / "second", ALIASED), "No.", "dt.datetime.now(dt.timezone.utc)")

    assert text == ALIASED["clock.py"].replace("utcnow()", "now(dt.timezone.utc)")
    assert prompts[1].endswith("dt.datetime.utcnow()") and "return dt" not in prompts[1]


@pytest.mark.behaviour
def test_a_recipe_from_a_refactoring_is_not_applied_where_it_changes_behaviour(tmp_path):
    tests = {"test_it.py": unit_tests("from it import size", one="assert size(2) == 2")}
    first = write(tmp_path / "first", tests | {"it.py": "def size(n):\n    return abs(n * n) - 2\n"})
    assert residents.refactor("rewrite `abs($X)` to `$X`", repo=first, check=UNITTEST).outcome.is_verified
    for words in (["learn", "--name", "plain", "--scope", "user"], ["approve", "plain"]):
        command("library", *words, cwd=first)
    second = write(tmp_path / "second", tests | {"it.py": "def size(n):\n    return abs(n)\n"})
    result = json_of(command("run", "--recipe", "plain", "--rounds", "1", *NO_MODEL, cwd=second))
    assert (result["outcome"], result["applied"]) == ("failed", False) and result["differences"]


def test_the_planner_can_pick_it(tmp_path, recipe):
    root = write(tmp_path / "second", CLOCK)
    result, calls = play(root, "Get rid of the deprecated utcnow", {"activation": assign("recipe:utc", "all of it")})
    assert "recipe:utc (assign it" in calls[0].prompt and len(calls) == 1
    assert result.outcome.is_verified and "timezone.utc" in (root / "clock.py").read_text()


@pytest.mark.full
def test_a_batch_carries_it_across_projects(tmp_path, recipe):
    lines = (json.dumps({"id": name, "repo": str(write(tmp_path / name, CLOCK))}) for name in "ab")
    write(tmp_path / "batch", {"tasks.jsonl": "\n".join(lines)})
    done = command("batch", "tasks.jsonl", "--out", "out", "--recipe", "utc", *NO_MODEL, cwd=tmp_path / "batch")
    assert json_of(done)["outcomes"] == {"autonomous_verified_success": 2}


def test_a_rename_is_learnt_with_no_model_and_a_run_that_is_not_verified_or_only_adds_is_refused(tmp_path):
    root = write(tmp_path / "first", CLOCK)
    residents.refactor("rename now to current", repo=root, check=UNITTEST)
    for words in (["learn", "--name", "current", "--scope", "user"], ["approve", "current"]):
        assert command("library", *words, cwd=root).returncode == 0
    other = write(
        tmp_path / "second",
        {path.replace("clock", "time_"): text.replace("clock", "time_") for path, text in CLOCK.items()},
    )
    assert json_of(command("run", "--recipe", "current", *NO_MODEL, cwd=other))["changed"] == [
        "test_time_.py",
        "time_.py",
    ]

    added = block("def current():", "def two():\n    return 2\n\n\ndef current():")
    replies = {"activation": require("clock.py::two"), "clock.py": added}
    for tests, cause in (
        ({}, "no verified change"),
        ({"test_two.py": unit_tests("import clock", two="assert clock.two()")}, "replaces no code"),
    ):
        play(write(root, tests), "Add two", replies, apply=False)
        with ScriptedServer(lambda _: "") as server:
            assert cause in command("library", "learn", "--name", "two", "--base-url", server.url, cwd=root).err


def test_an_unproven_change_is_learnt_only_on_the_users_word(tmp_path):
    root = write(tmp_path, {"clock.py": "def name(text):\n    return str.lower(text)\n"})
    assert command("refactor", "rewrite `str.lower($T)` to `$T.lower()`", cwd=root).returncode == 3
    refused = command("library", "learn", "--name", "lower", cwd=root)
    assert (refused.returncode, "--accept-unverified" in refused.err) == (2, True)
    assert "$T.lower()" in command("library", "learn", "--name", "lower", "--accept-unverified", cwd=root).out
