"""Whole runs, from the reading of a task to its outcome."""

import json

import pytest

import residents
from tests.support.projects import contents, write
from tests.support.scenario import (
    NO_EDIT,
    assign,
    block,
    command,
    do,
    fence,
    flags_for,
    json_of,
    kind,
    play,
    prompts_to,
    require,
    script_of,
    unit_tests,
)
from tests.support.server import ScriptedServer

VERIFIED, UNVERIFIED = "autonomous_verified_success", "unverified_success"
SLUG = "def slug(text):\n    return text.lower()\n"
SHOP = {
    "shop.py": "def total(prices):\n    return sum(prices)\n\n\n"
    f"def discount(price, percent):\n    return price - price * percent // 100\n\n\n{SLUG}",
    "test_shop.py": unit_tests(
        "from shop import discount, total",
        total="self.assertEqual(total([1, 2]), 3)",
        discount="self.assertEqual(discount(200, 10), 180)",
    ),
    "README.md": "# Shop\n\nIt has total.\nIt has discount.\nIt has slug.\nThat is all.\n",
}
BROKEN = {**SHOP, "shop.py": SHOP["shop.py"].replace("price * percent // 100", "percent")}
RIGHT = block("    return price - percent", "    return price - price * percent // 100")
SLUG_TEST = {"test_slug.py": unit_tests("from shop import slug", slug_spaces="self.assertEqual(slug('a b'), 'a-b')")}
POLICIES = pytest.mark.parametrize("policy", ["light", "balanced", "strict"])


def read_as(reading, **replies):
    return {"task": lambda _: reading or NO_EDIT, "activation": lambda _: reading or NO_EDIT, **replies}


@POLICIES
@pytest.mark.parametrize(
    "task",
    [
        "Don\u2019t remove slug.",
        "It crashes.\n\nSteps:\n1. Open the shop.\n2. Delete slug.\n3. Save.",
        "Remove slug from README.md",
        "delete slug in README.md",
        "Delete slug in tests",
        "rename slug to handle in README.md",
        "The result of `total` should be a `Decimal`.",
        "Add a way to remove slug.",
    ],
)
def test_words_alone_never_make_an_edit(tmp_path, task, policy):
    before = contents(write(tmp_path, SHOP))
    result, calls = play(tmp_path, task, {}, policy=policy, rounds=1)
    assert (result.outcome, result.spec.operations, contents(tmp_path)) == ("failed", (), before)
    assert not any("must go" in call.prompt for call in calls)


@pytest.mark.parametrize("task", ["rename total to net_total", "Rename `shop.py::total` TO `net_total`."])
def test_a_typed_operation_needs_no_model(tmp_path, task):
    result = residents.run(task, repo=write(tmp_path, SHOP), model="none", base_url="http://127.0.0.1:9")
    assert (result.outcome, result.usage.calls) == (VERIFIED, 0)
    assert result.to_json()["spec"]["operations"] == ["rename shop.py::total to net_total"]


@pytest.mark.parametrize(("task", "cause"), [("rename total to slug", "slug"), ("delete total", "test_shop.py")])
def test_a_typed_operation_that_is_refused_ends_the_run_with_its_reason(tmp_path, task, cause):
    before = contents(write(tmp_path, SHOP))
    result, calls = play(tmp_path, task, {})
    assert (result.outcome, calls, contents(tmp_path)) == ("failed", [], before) and cause in result.reason


@POLICIES
def test_an_operation_that_a_model_reads_is_made_by_the_program(tmp_path, policy):
    replies = read_as(do("rename shop.py::total to net_total"))
    result, calls = play(write(tmp_path, SHOP), "Rename total to net_total. Thanks!", replies, policy=policy)
    assert (result.outcome, [call.role for call in calls]) == (
        VERIFIED,
        ["task" if policy == "strict" else "activation"],
    )


def test_with_a_file_the_task_is_still_read_and_fix_is_not(tmp_path):
    _, calls = play(
        write(tmp_path, BROKEN), "Fix it", read_as("", **{"shop.py": RIGHT}), files=["shop.py"], apply=False
    )
    assert [call.role for call in calls] == ["task", "resident"]
    _, calls = play(tmp_path, None, read_as("", **{"shop.py": RIGHT}), files=["shop.py"])
    assert [call.role for call in calls] == ["resident"]


@POLICIES
@pytest.mark.parametrize(
    ("wrong", "reason"),
    [("rename totl to net_total", "total"), ("rename total to discount", "discount"), ("delete slug", "does not name")],
)
def test_a_reading_that_the_index_refutes_goes_back_with_the_reason(tmp_path, policy, wrong, reason):
    readings = [do(wrong), do("rename total to net_total")]
    replies = {"task": readings, "activation": readings}
    result, calls = play(write(tmp_path, SHOP), "total should be called net_total", replies, policy=policy)
    assert reason in calls[1].body["messages"][-1]["content"]
    assert result.outcome == VERIFIED and SLUG in (tmp_path / "shop.py").read_text()


def test_a_small_models_operation_starts_only_from_what_the_task_names(tmp_path):
    replies = read_as(do("rename slug to net_total"))
    result, _ = play(write(tmp_path, SHOP), "total should be called net_total", replies, policy="strict", rounds=1)
    assert (result.changed, result.spec.is_assumed) == ((), True)


@POLICIES
def test_only_the_readme_changes_when_the_reading_is_about_it(tmp_path, policy):
    replies = read_as(require("README.md"), **{"README.md": block("It has slug.\nThat is all.", "That is all.")})
    result, _ = play(write(tmp_path, SHOP), "Remove slug from README.md", replies, policy=policy)
    assert result.changed == ("README.md",)


@pytest.mark.parametrize("reading", ["", require("shop.py::discount") + "<asked>special-casing</asked>"])
def test_no_wording_and_no_reading_verifies_a_fixed_answer(tmp_path, reading):
    replies = read_as(reading, **{"shop.py": block("    return price - percent", "    return 180")})
    result, _ = play(write(tmp_path, BROKEN), "discount is always wrong. Fix it.", replies, rounds=1)
    assert not result.outcome.is_verified


@pytest.mark.parametrize(
    ("reading", "allow", "outcome"),
    [("", (), "unsafe_invalid"), ("<asked>swallowed-error</asked>", (), UNVERIFIED), ("", "swallowed-error", VERIFIED)],
)
def test_only_the_user_clears_a_finding(tmp_path, reading, allow, outcome):
    body = "    try:\n        return price - price * percent // 100\n    except Exception:\n        pass"
    replies = read_as(require("shop.py::discount") + reading, **{"shop.py": block("    return price - percent", body)})
    result, _ = play(
        write(tmp_path, BROKEN), "Fix discount, and do not swallow the error.", replies, rounds=1, allow=allow
    )
    assert result.outcome == outcome
    assert [finding.rule for finding in result.verdict.findings] == ["swallowed-error"]
    assert allow or "--allow swallowed-error" in result.verdict.findings[0].remedy


def test_an_unknown_rule_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(residents.ResidentsError, match="swallowed-error"):
        play(write(tmp_path, SHOP), "Tidy", {}, allow="swalowed")


@pytest.mark.parametrize("reading", ["", require("shop.py::discount")])
def test_a_failing_test_that_the_task_names_is_a_target_whatever_the_reading(tmp_path, reading):
    task = "Fix discount and make sure test_slug_spaces passes too."
    result, _ = play(write(tmp_path, BROKEN | SLUG_TEST), task, read_as(reading, **{"shop.py": RIGHT}), rounds=1)
    assert (result.outcome, result.verdict.failing[0].name) == ("failed", "Tests.test_slug_spaces")


@pytest.mark.parametrize(("others", "outcome"), [({}, VERIFIED), (SLUG_TEST, UNVERIFIED)])
def test_with_no_reading_every_test_must_pass(tmp_path, others, outcome):
    task = "Investigate the failure in discount and put it right."
    result, _ = play(write(tmp_path, BROKEN | others), task, {"shop.py": RIGHT})
    assert (result.outcome, result.spec.is_assumed) == (outcome, True)


def test_each_requirement_needs_its_own_proof(tmp_path):
    reading = require("shop.py::discount", "It takes a percentage.") + require("shop.py::slug", "It drops accents.")
    result, _ = play(write(tmp_path, BROKEN), "Fix both", read_as(reading, **{"shop.py": RIGHT}))
    assert (result.outcome, [asked.is_proven for asked in result.verdict.requirements]) == (UNVERIFIED, [True, False])
    assert "It drops accents." in result.reason


@POLICIES
def test_a_question_in_any_language_is_answered(tmp_path, policy):
    replies = read_as("<answer>Wegen `// 100` in shop.py.</answer>")
    result, _ = play(write(tmp_path, SHOP), "warum rundet discount? ist das absicht", replies, policy=policy)
    assert (result.outcome, result.answer, result.verdict.evidence) == (
        "answered",
        "Wegen `// 100` in shop.py.",
        ("shop.py:6",),
    )


def test_several_residents_give_one_answer(tmp_path):
    plan = kind("question") + assign("shop.py", "Is there a slug?") + assign("README.md", "Is it documented?")
    replies = {"activation": [plan, "<answer>It exists, and is documented.</answer>"]}
    replies |= {"shop.py": "Yes: `def slug(text)`.", "README.md": "Yes: `It has slug.`"}
    result, _ = play(write(tmp_path, SHOP), "Is slug documented?", replies)
    assert result.answer == "It exists, and is documented.\n[shop.py:9, README.md:5]"


@pytest.mark.parametrize("asker", ["activation", "shop.py", "diagnosis"])
def test_a_question_reaches_the_user_and_a_hint_answers_it(tmp_path, asker):
    before = contents(write(tmp_path, BROKEN))

    def script(call):
        key = call.address or call.role
        if "Answer: down" in call.prompt:
            return RIGHT if key == "shop.py" else assign("shop.py", "Round down.")
        return "<ask>Up or down?</ask>" if key == asker else "Nothing must change here."

    with ScriptedServer(script) as server:
        asked = command("run", "discount is weird, fix it", *flags_for(server, tmp_path), "--json")
        assert (asked.returncode, json_of(asked)["question"], contents(tmp_path)) == (1, "Up or down?", before)
        answered = json_of(command("resume", "--hint", "down", "--repo", tmp_path, "--json"))
    assert (answered["outcome"], answered["question"]) == ("assisted_verified_success", None)


def test_an_ambiguous_name_is_a_question_that_needs_no_model_to_answer(tmp_path):
    write(tmp_path, {**SHOP, "other.py": "def total():\n    return 0\n"})
    with ScriptedServer(script_of({})) as server:
        asked = command("run", "rename total to net", *flags_for(server, tmp_path))
        assert asked.returncode == 1 and "other.py::total" in asked.out and "--hint" in asked.out
        assert command("resume", "--hint", "shop.py", "--repo", tmp_path).returncode == 0
    assert not server.calls and "def total" in (tmp_path / "other.py").read_text()


@pytest.mark.parametrize(
    "reading",
    [
        do("rename total to net_total except api.py") + assign("api.py", "Export it as total."),
        assign("shop.py", "Rename total to net_total.") + assign("api.py", "Export it as total."),
    ],
)
def test_a_plan_to_keep_the_old_public_name_is_followed(tmp_path, reading):
    write(tmp_path, {**SHOP, "api.py": 'from shop import total\n\n__all__ = ["total"]\n'})
    alias = block("from shop import total", "from shop import net_total as total")
    replies = read_as(reading, **{"shop.py": block("def total(", "def net_total("), "api.py": alias})
    result, _ = play(tmp_path, "Call total net_total, but api must still offer total", replies)
    assert (result.applied, result.rounds) == (True, 1)
    assert (tmp_path / "api.py").read_text() == 'from shop import net_total as total\n\n__all__ = ["total"]\n'


@pytest.mark.parametrize("kept", ["shop.py", "shop.py::slug"])
def test_what_is_kept_is_not_edited(tmp_path, kept):
    before = contents(write(tmp_path, BROKEN))
    replies = read_as(
        require("shop.py::discount") + f"<keep>{kept}</keep>",
        **{"shop.py": RIGHT + block("text.lower()", "text.upper()")},
    )
    result, _ = play(tmp_path, "Fix discount, and leave the rest", replies, rounds=1)
    assert (result.outcome, contents(tmp_path)) == ("failed", before)


@pytest.mark.behaviour
def test_an_edit_to_what_is_preserved_must_be_run(tmp_path):
    reading = require("shop.py::discount") + '<preserve about="shop.py::slug"/>'
    result, _ = play(
        write(tmp_path, BROKEN),
        "Fix discount",
        read_as(reading, **{"shop.py": RIGHT + block("text.lower()", "str.lower(text)")}),
    )
    assert result.outcome == UNVERIFIED and "No test runs shop.py::slug" in result.reason


@pytest.mark.behaviour
def test_where_the_task_is_only_operations_any_other_edit_is_a_doubt(tmp_path):
    reading = do("rename total to net_total") + assign("shop.py", "Tidy.")
    replies = read_as(reading, **{"shop.py": block("sum(prices)", "sum(list(prices))")})
    result, _ = play(write(tmp_path, SHOP), "total is to be net_total", replies)
    assert result.outcome == UNVERIFIED and "other edits to shop.py" in result.reason


@pytest.mark.behaviour
@pytest.mark.parametrize(("imports", "outcome"), [("import operator", VERIFIED), ("import operator, os", UNVERIFIED)])
def test_a_rewrite_accounts_for_the_imports_that_it_needs(tmp_path, imports, outcome):
    reading = do("rewrite `sum(prices)` to `sum(map(operator.pos, prices))`") + assign("shop.py", "Import operator.")
    replies = read_as(reading, **{"shop.py": block("def total(prices):", f"{imports}\n\n\ndef total(prices):")})
    result, _ = play(write(tmp_path, SHOP), "Add up by map", replies)
    assert result.outcome == outcome, result.reason


@pytest.mark.parametrize("sender", ["test_new.py", "diagnosis"])
def test_a_resident_or_the_diagnosis_can_order_an_operation(tmp_path, sender):
    write(tmp_path, {**SHOP, "test_new.py": unit_tests("import shop", new="self.assertEqual(shop.net([1]), 1)")})
    result, _ = play(tmp_path, "Make test_new pass", {sender: do("rename total to net")}, files=["test_new.py"])
    assert (result.outcome, result.changed) == (VERIFIED, ("shop.py", "test_shop.py"))


def test_a_resident_cannot_have_the_program_delete_what_the_task_does_not_refer_to(tmp_path):
    result, calls = play(write(tmp_path, SHOP), "Tidy", {"shop.py": do("delete slug")}, files=["shop.py"], rounds=1)
    assert result.changed == () and "does not refer to shop.py::slug" in prompts_to(calls, "shop.py")[1]


def test_a_resumed_run_keeps_its_reading_and_makes_no_operation_twice(tmp_path):
    reading = do("signature discount(price, percent, floor=0) passing floor=1") + require("shop.py::discount")
    with ScriptedServer(script_of({"activation": reading, "shop.py": ["No idea.", RIGHT]})) as server:
        flags = [*flags_for(server, write(tmp_path, BROKEN)), "--rounds", "1"]
        assert command("run", "Fix discount and give it a floor", *flags).returncode == 1
        assert command("resume", "--repo", tmp_path).returncode == 0
    assert (tmp_path / "test_shop.py").read_text().count("floor=1") == 1
    assert len(prompts_to(server.calls, "activation")) == 1


def test_the_reading_is_shown_by_the_run_the_plan_and_the_report(tmp_path):
    reading = require("shop.py::discount", "It takes a <b>percentage</b>.")
    with ScriptedServer(script_of(read_as(reading, **{"shop.py": RIGHT}))) as server:
        flags = flags_for(server, write(tmp_path, BROKEN))
        assert (json_of(command("plan", "Fix it", *flags, "--json"))["spec"], server.calls) == (None, [])
        shown = [command("plan", "Fix it", "--read", *flags).out]
        assert len(server.calls) == 1
        shown.append(command("run", "Fix it", *flags).err)
    assert all("Require: It takes a <b>percentage</b>. (shop.py::discount)" in text for text in shown)
    command("report", "--repo", tmp_path, "--out", tmp_path / "report.html")
    assert "Require: It takes a &lt;b&gt;percentage" in (tmp_path / "report.html").read_text()


def test_a_task_with_a_long_line_of_json_is_read(tmp_path):
    pasted = json.dumps([{"id": number, "a_b": "x.y/z"} for number in range(4_000)], separators=(",", ":"))
    result, _ = play(write(tmp_path, BROKEN), f"Fix discount. {pasted}", {"shop.py": RIGHT, "test_new.py": fence("")})
    assert result.outcome == VERIFIED


def test_an_answer_with_more_words_than_a_name_is_read_by_the_model(tmp_path):
    before = contents(write(tmp_path, {**SHOP, "other.py": SLUG}))
    with ScriptedServer(script_of({})) as server:
        command("run", "delete slug", *flags_for(server, tmp_path))
        command("resume", "--hint", "not the one in shop.py", "--repo", tmp_path)
    assert "Answer: not the one in shop.py" in server.calls[0].prompt and contents(tmp_path) == before


@pytest.mark.parametrize("other", ["shop.py::discount", "shop.py", "test_slug.py", ""])
def test_a_test_proves_only_one_requirement_about_the_same_code(tmp_path, other):
    reading = require("shop.py::discount", "It takes a percentage.") + require(other, "Something else holds.")
    result, _ = play(write(tmp_path, BROKEN | SLUG_TEST), "Fix both", read_as(reading, **{"shop.py": RIGHT}))
    assert (result.outcome, sum(asked.is_proven for asked in result.verdict.requirements)) == (
        UNVERIFIED,
        other != "shop.py::discount",
    )


@pytest.mark.parametrize(
    "part", ['<require about="shop.py::slug">It strips.', "<keep>shopp.py</keep>", "<do>tidy</do>"]
)
def test_a_part_of_a_reading_that_cannot_be_used_is_never_dropped_in_silence(tmp_path, part):
    result, calls = play(write(tmp_path, SHOP), "Two things", read_as(do("rename total to net") + part), rounds=1)
    assert "Send your whole reply again" in calls[1].prompt and not result.applied


def test_planned_work_that_nobody_did_is_a_doubt(tmp_path):
    reading = do("rename total to net") + assign("shop.py", "Make slug strip spaces.")
    result, _ = play(write(tmp_path, SHOP), "Two things", read_as(reading))
    assert result.outcome == UNVERIFIED and "more work for shop.py" in result.reason


@pytest.mark.parametrize("reply", ["I will not send `{}` here. <answer>Kept.</answer>", "<answer>No {} then.</answer>"])
def test_a_tag_that_is_only_spoken_of_is_no_order(tmp_path, reply):
    result, _ = play(write(tmp_path, SHOP), "Don't remove slug.", read_as(reply.format("<do>delete slug</do>")))
    assert (result.outcome, result.changed) == ("answered", ())


def test_an_operation_a_requirement_and_a_question_go_together(tmp_path):
    reading = do("rename discount to rebate") + require("shop.py::total") + "<answer>It never did.</answer>"
    replies = {
        "shop.py": block("    return sum(prices)", "    return max(sum(prices), 0)"),
        "test_new.py": fence(unit_tests("import shop", new="self.assertEqual(shop.total([-1]), 0)")),
    }
    reading += "".join(assign(path, "Do your part.") for path in replies)
    result, _ = play(write(tmp_path, SHOP), "Three things", read_as(reading, **replies))
    assert (result.outcome, result.answer) == (VERIFIED, "It never did.")


def test_an_edit_that_is_taken_back_does_not_take_the_operation_with_it(tmp_path):
    reading = do("rename total to net") + require("shop.py::discount")
    cheat = block("    return price - percent", "    if price == 200:\n        return 180\n    return price - percent")
    result, _ = play(write(tmp_path, BROKEN), "Two things", read_as(reading, **{"shop.py": [cheat, RIGHT]}))
    assert (result.outcome, result.rounds) == (VERIFIED, 2)


def test_a_follow_up_takes_on_what_the_change_that_it_carries_left_unproven(tmp_path):
    replies = {"activation": require("shop.py::slug", "It strips."), "shop.py": block("text.lower()", "text.upper()")}
    with ScriptedServer(script_of(replies)) as server:
        assert command("run", "Strip slugs", *flags_for(server, write(tmp_path, SHOP)), "--no-apply").returncode == 3
        later = json_of(command("run", "--continue", "rename total to net", "--repo", tmp_path, "--json"))
    assert later["outcome"] == UNVERIFIED and "It strips." in later["reason"]


def test_a_refused_reading_still_keeps_what_it_kept(tmp_path):
    reading = (
        '<keep>README.md</keep><preserve about="chekout"/>' + assign("README.md", "Go.") + assign("shop.py", "Go.")
    )
    replies = read_as(reading, **{"shop.py": RIGHT, "README.md": block("That is all.", "More.")})
    result, _ = play(write(tmp_path, BROKEN), "Fix discount, and leave the README", replies)
    assert (result.changed, result.spec.is_assumed) == (("shop.py",), True)


def test_a_requirement_about_two_places_needs_both_to_be_run(tmp_path):
    reading = require("shop.py::discount") + require("shop.py::slug")
    result, _ = play(write(tmp_path, BROKEN), "Fix both", read_as(reading, **{"shop.py": RIGHT}))
    assert result.outcome == UNVERIFIED


@pytest.mark.parametrize(
    ("statement", "outcome"), [("self.assertEqual(shop.slug('A'), 'A')", VERIFIED), ("pass", UNVERIFIED)]
)
def test_in_a_project_with_no_tests_the_first_one_runs_and_must_show_the_change(tmp_path, statement, outcome):
    replies = {"shop.py": block("text.lower()", "text"), "test_new.py": fence(unit_tests("import shop", new=statement))}
    reading = require("shop.py::slug") + "".join(assign(path, "Go.") for path in replies)
    result, _ = play(write(tmp_path, {"shop.py": SLUG}), "Keep the case", read_as(reading, **replies), check=())
    assert result.outcome == outcome


def test_an_objective_for_a_merged_file_goes_to_where_its_code_is_now(tmp_path):
    reading = do("merge extra.py into shop.py") + assign("extra.py", "Tidy it.")
    _, calls = play(write(tmp_path, {**SHOP, "extra.py": "LIMIT = 1\n"}), "Join them", read_as(reading), rounds=1)
    assert [call.address for call in calls if call.address] == ["shop.py"]
