"""A capable model is called only where there is something to think about, and is shown what that takes."""

import pytest

from residents.families.view import show_file
from tests.support.projects import repository, write
from tests.support.scenario import CALCULATOR, FIX_ADD, assign, block, fence, play, prompts_to, require, unit_tests

FILLER = {f"extra/part_{n}.py": f"def part_{n}():\n    return {n}\n" for n in range(14)}
USER = {"till.py": "from calc import double\n\n\ndef twice_over(n):\n    return double(double(n))\n"}


def edit(path, text):
    return f'<edit path="{path}">\n{text}</edit>\n'


@pytest.mark.parametrize(
    "plan",
    [
        edit("calc.py", FIX_ADD),
        "*** Begin Patch\n*** Update File: calc.py\n-    return a - b\n+    return a + b\n*** End Patch",
    ],
)
def test_the_planners_own_edit_takes_no_second_call(tmp_path, plan):
    result, calls = play(write(tmp_path, CALCULATOR), "add must add", {"activation": require("calc.py::add") + plan})

    assert (result.outcome.is_verified, [call.role for call in calls]) == (True, ["activation"])


def test_an_edit_that_does_not_fit_goes_to_the_resident_with_the_reason(tmp_path):
    replies = {"activation": edit("calc.py", block("    return b - a", "    return a + b")), "calc.py": FIX_ADD}

    result, calls = play(write(tmp_path, CALCULATOR), None, replies)

    assert result.outcome.is_verified
    assert "That was not applied. The SEARCH lines are not in your file." in prompts_to(calls, "calc.py")[0]


@pytest.mark.parametrize(("parameters", "woken"), [("n, times=2", set()), ("n, times", {"till.py"})])
def test_only_users_that_a_signature_breaks_are_woken(tmp_path, parameters, woken):
    files = CALCULATOR | USER | {"CHANGELOG.md": "- Added `calc.double`.\n", "api.py": "from calc import double\n"}
    change = block("def double(n):\n    return n * 2", f"def double({parameters}):\n    return n * times")

    _, calls = play(write(tmp_path, files), "let double multiply", {"activation": edit("calc.py", change)}, rounds=1)

    assert {call.address for call in calls} & {"till.py", "CHANGELOG.md", "api.py"} == woken


def test_a_file_that_the_planner_has_edited_is_not_told_of_the_planned_change(tmp_path):
    plan = edit("till.py", block("    return double(double(n))", "    return double(n, 4)"))
    change = block("def double(n):\n    return n * 2", "def double(n, times):\n    return n * times")
    replies = {"activation": plan + assign("calc.py", "Take times."), "calc.py": change}

    _, calls = play(write(tmp_path, CALCULATOR | USER), "let double multiply", replies, rounds=1)

    assert {call.address for call in calls} & {"calc.py", "till.py"} == {"calc.py"}


def test_the_first_prompt_names_files_that_may_call_a_method(tmp_path):
    files = {
        "line.py": "class Line:\n    def connect(self):\n        pass\n",
        "plug.py": "class Plug:\n    def connect(self):\n        pass\n",
        "zz.py": "def dial(peer):\n    peer.connect()\n",
    }

    _, calls = play(write(tmp_path, CALCULATOR | FILLER | files), "`Line.connect` needs a timeout", {}, rounds=1)

    assert "may be used in plug.py, zz.py" in calls[0].prompt and "That is all" not in calls[0].prompt


def test_a_document_that_is_required_and_not_planned_gets_its_resident(tmp_path):
    plan = '<require about="CHANGES.md">The fix is listed.</require>' + edit("calc.py", FIX_ADD)
    replies = {"activation": plan, "CHANGES.md": block("# Changes", "# Changes\n- add adds")}

    result, _ = play(write(tmp_path, CALCULATOR | {"CHANGES.md": "# Changes\n"}), "Mend add, and list that", replies)

    assert "CHANGES.md" in result.changed


def test_the_user_of_a_new_definition_waits_for_its_real_signature(tmp_path):
    plan = require("calc.py::half") + assign("quarter.py", "Use half twice.") + assign("calc.py", "Add half.")
    replies = {"activation": plan, "calc.py": fence("def half(n, *, exact=True):\n    return n / 2")}

    _, calls = play(write(tmp_path, CALCULATOR), "Add a way to halve, and one to quarter", replies, rounds=1)

    assert "def half(n, *, exact=True)" in prompts_to(calls, "quarter.py")[0]


def test_the_first_prompt_has_the_uses_and_the_files_that_the_task_names(tmp_path):
    files = CALCULATOR | USER | FILLER | {"conf/limits.yml": "most_items: 12\n"}

    _, calls = play(write(tmp_path, files), "`double` should respect the cap in limits.yml", {}, rounds=1)

    assert "return double(double(n))" in calls[0].prompt
    assert "most_items: 12" in calls[0].prompt


def test_the_first_prompt_for_a_report_shows_what_matches_and_not_what_is_named_in_passing(tmp_path):
    idle = "".join(f"def idle_{n}():\n    return {n}\n\n\n" for n in range(400))
    proxy = "def make_proxy(method):\n    'Copies the signature to a proxy method.'\n    return 'the fault'\n"
    files = CALCULATOR | FILLER | {"manager.py": f"def db():\n    pass\n\n\n{idle}{proxy}"}
    report = "A proxy method has the wrong signature\n" + "The signature of a proxy is lost. " * 6
    report += "\nI came to it by `db()`, and the cause must be in manager.py."

    _, calls = play(write(tmp_path, files), report, {}, rounds=1)

    assert "return 'the fault'" in calls[0].prompt


def test_the_first_prompt_has_the_manifest_and_the_users_of_a_dependency_that_the_task_names(tmp_path):
    files = {"requirements.txt": "tape-gauge<2\n", "zz.py": "import tape_gauge\n\nWIDTH = tape_gauge.read()\n"}

    _, calls = play(write(tmp_path, CALCULATOR | FILLER | files), "Bump tape-gauge, please", {}, rounds=1)

    assert all(text in calls[0].prompt for text in files.values())


@pytest.mark.parametrize(
    ("search", "found", "absent"),
    [
        ("<search>wice_ov</search>", "4:def twice_over(n):", "calc.py"),
        ("<search>extra/part_3</search>", "extra/part_3.py", "part_4"),
        (r'<search regex="true" in="extra">return 1\d</search>', "return 13", "return 9"),
        ("<search>needle</search>", 'Add page="2"', "needle 45"),
        ('<search page="2">needle</search>', "needle 45", "needle 39"),
        ('<search regex="true">(</search>', "cannot be used", "calc.py"),
    ],
)
def test_search_is_exact_and_pages(tmp_path, search, found, absent):
    files = CALCULATOR | USER | FILLER | {"hay.txt": "".join(f"needle {n}\n" for n in range(50))}

    _, calls = play(write(tmp_path, files), None, {"activation": [search, edit("calc.py", FIX_ADD)]})

    answer = calls[1].body["messages"][-1]["content"]
    assert (found in answer, absent in answer) == (True, False)


def test_diagnosis_sees_output_and_what_was_taken_back_and_may_run_a_command(tmp_path):
    noisy = unit_tests("from calc import add", add="print('the ledger is stale'); self.assertEqual(add(2, 3), 5)")
    replies = {
        "activation": edit("calc.py", block("a - b", "a * b")),
        "diagnosis": [
            "<revert>calc.py</revert>" + edit("calc.py", block("a - b", "a // b")),
            "<run>grep -c return calc.py</run>",
            edit("calc.py", block("a // b", "a + b")),
        ],
    }

    result, calls = play(write(tmp_path, CALCULATOR | {"test_calc.py": noisy}), None, replies)

    first, second, third = prompts_to(calls, "diagnosis")
    assert result.outcome.is_verified
    assert "the ledger is stale" in first.partition("# What else the checks printed")[2]
    assert "a * b" in second.partition("# Edits that were taken back")[2]
    assert "2\n\n(exit status 0" in third


def test_a_long_changelog_is_shown_by_its_latest_entries(tmp_path):
    log = "# Changes\n\n" + "".join(f"- Change {n}, of some length.\n" for n in range(200, 0, -1))
    replies = {"activation": assign("CHANGELOG.md", "Note the fix.")}

    _, calls = play(write(tmp_path, CALCULATOR | {"CHANGELOG.md": log}), "Note it in CHANGELOG.md", replies, rounds=1)

    assert [("Change 200," in call.prompt, "Change 100," in call.prompt) for call in calls] == [(True, False)] * 2


@pytest.mark.parametrize("unused", [0, 60])
def test_an_excerpt_has_the_line_in_question_and_the_imports_that_it_needs(unused):
    imports = "import json\n" + "".join(f"import unused_module_{n}\n" for n in range(unused))
    steps = [f"    step_{n} = {n}\n" for n in range(600)]
    text = f"{imports}\n\ndef long():\n{''.join(steps[:500])}    json.dumps(step_0)\n{''.join(steps[500:])}"
    line = text.split("\n").index("    json.dumps(step_0)") + 1

    shown = show_file("long.py", text, 2_000, ["long"], [line], "")

    assert "json.dumps(step_0)" in shown and "import json" in shown and len(shown) < 2_500


def test_a_resident_is_not_told_of_all_that_its_file_uses_and_is_never_woken_without_a_word(tmp_path):
    helpers = "".join(f"def helper_{n}(argument_of_helper):\n    return {n}\n\n\n" for n in range(40))
    user = "import helpers\n\nVALUES = [" + ", ".join(f"helpers.helper_{n}(0)" for n in range(40)) + "]\n"
    root = write(tmp_path, CALCULATOR | {"helpers.py": helpers, "user.py": user})

    _, calls = play(root, "Sort the values", {"activation": assign("user.py", "")}, rounds=1)

    (prompt,) = prompts_to(calls, "user.py")
    assert "argument_of_helper" not in prompt and "Sort the values" in prompt


RULES = "".join(f"- Rule {n}: keep to the ways of this house, whatever else you may have heard.\n" for n in range(80))


def test_the_rules_are_sent_whole_from_the_root_of_the_repository_down(tmp_path):
    inner = {f"app/{path}": text for path, text in CALCULATOR.items()}
    repository(tmp_path, inner | {"AGENTS.md": RULES, "CLAUDE.md": "@AGENTS.md\n", "app/CLAUDE.md": "Be terse.\n"})

    _, calls = play(tmp_path / "app", None, {"activation": assign("calc.py", "Add."), "calc.py": FIX_ADD})

    assert [f"{RULES}\nBe terse." in call.prompt for call in calls] == [True, True]


def test_the_user_is_told_where_the_rules_are_cut(tmp_path):
    write(tmp_path, CALCULATOR | {"AGENTS.md": RULES * 20})

    result, _ = play(tmp_path, None, {"activation": edit("calc.py", FIX_ADD)})

    assert [warning for warning in result.warnings if 'All from "- Rule' in warning]
