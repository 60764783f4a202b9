"""Whole runs with a small model, from the task's words on: the survey, the oracle, and giving up."""

import pytest

from residents.app.project import Project
from residents.app.request import follow_up, resumption
from tests.families.file.strict.small import VERIFIED, play_small, prefill_of
from tests.support.projects import write
from tests.support.scenario import unit_tests
from tests.support.server import in_turn

pytestmark = [pytest.mark.behaviour, pytest.mark.slow]

SHOP = {
    "stock.py": 'PRICES = {"tea": 3}\n\n\ndef price_of(name):\n    return PRICES.get(name, -1)\n',
    "till.py": "from stock import price_of\n\n\ndef total(names):\n    return sum(price_of(name) for name in names)\n",
    "sign.py": "from stock import price_of\n\n\ndef sign(name):\n    cents = price_of(name)\n    if cents < 0:\n"
    '        return "Ask us"\n    return f"{cents}c"\n',
    "test_till.py": unit_tests("from till import total", tea='assert total(["tea"]) == 3'),
}
RAISING = "name):\n    if name not in PRICES:\n        raise NoSuchItem(name)\n    return PRICES[name]"


def run(folder, files, task, answers, chances, **settings):
    """The task's first reading only says that something is to be edited."""
    answers = {**answers, rf"\A{task[:12]}": "edit\nAlso: nothing"}
    result, calls = play_small(write(folder, files), task, answers, chances=chances, **settings)
    return result, calls, lambda path: (folder / path).read_text()


def test_an_unproven_change_of_a_small_model_is_kept_and_not_applied_even_when_resumed(tmp_path):
    answers = {r"class NoSuchItem\Z": "(LookupError):\n    pass", r"def price_of\(\Z": RAISING}
    chances, task = {"edit in `price_of`": 0.7, "new class": 0.8}, "Have price_of in stock.py raise NoSuchItem"
    result, _, read = run(tmp_path, SHOP, task, answers, chances, accept_unverified=False)
    assert (result.outcome, result.applied, read("stock.py")) == ("unverified_success", False, SHOP["stock.py"])
    assert "raise NoSuchItem" in result.diff and "A small model wrote this" in result.verdict.notes[-1]
    project = Project(tmp_path)
    assert resumption(project, None, None, {}).guesses
    assert follow_up(project, "and log it", (), {}).guesses


def test_a_new_error_is_written_raised_and_caught_only_where_the_old_value_was_tested(tmp_path):
    answers = {r"class NoSuchItem\Z": "(LookupError):\n    pass", r"def price_of\(\Z": RAISING}
    chances = {"edit in `price_of`": 0.7, "edit in `total`": 0.6, "new class": 0.8}
    result, calls, read = run(tmp_path, SHOP, "Have price_of in stock.py raise NoSuchItem", answers, chances)
    assert list(result.spec.subjects) == ["stock.py::NoSuchItem", "stock.py::price_of"]
    assert (result.outcome, result.changed) == ("unverified_success", ("sign.py", "stock.py"))
    assert '    try:\n        cents = price_of(name)\n    except NoSuchItem:\n        return "Ask us"\n' in read(
        "sign.py"
    )
    assert "from stock import NoSuchItem, price_of" in read("sign.py") or "price_of, NoSuchItem" in read("sign.py")
    assert not any("def sign" in prefill_of(call) for call in calls)


def test_a_caller_is_held_to_its_old_results_on_calls_that_the_model_writes(tmp_path):
    files = {**SHOP, "sign.py": "from stock import price_of\n\n\ndef sign(name):\n    return price_of(name) * 2\n"}
    files["till.py"] = "def total(names):\n    return 3\n"
    answers = {
        r"def price_of\(\Z": 'name):\n    return PRICES.get(name, -1), "EUR"',
        "calls of `price_of": '\nprice_of("tea")',
        "calls of `sign": '\nsign("tea")',
        r"def sign\(name\):\Z": "\n    return price_of(name)[1] * 2",
        "is wrong now": "return price_of(name)[0] * 2",
    }
    _, calls, read = run(tmp_path, files, 'Return "EUR" with the price', answers, {"edit in `price_of`": 0.7})
    assert "price_of(name)[0] * 2" in read("sign.py")
    assert any("""sign("tea") gave 6, and now gives 'EUREUR'""" in call.prompt for call in calls)


def test_a_parameter_is_passed_down_by_the_program_to_where_its_value_was_fixed(tmp_path):
    files = {
        "page.py": "from rows import row\n\n\ndef page(names):\n    return [row(name) for name in names]\n",
        "rows.py": "def pad(text):\n    return text.ljust(12)\n\n\ndef row(name):\n    return pad(name) + '|'\n",
        "test_page.py": unit_tests("from page import page", one="assert len(page(['a'])[0]) == 13"),
    }
    answers = {r"default is `width=\Z": "12", r"def pad\(text, width=12\):\Z": "\n    return text.ljust(width)"}
    result, _, read = run(tmp_path, files, "Let `page` take a `width`", answers, {"new parameter of `page`": 0.7})
    assert list(map(str, result.spec.operations)) == ["signature rows.py::pad(..., width=12) from page.py::page"]
    assert "row(name, width=width)" in read("page.py") and "ljust(width)" in read("rows.py")


def test_a_table_gets_a_function_above_it_and_a_table_with_the_same_keys_follows(tmp_path):
    files = {
        "cases.py": "def up(text):\n    return text.upper()\n\n\ndef low(text):\n    return text.lower()\n\n\n"
        'CASES = {"up": up, "low": low}\n\n\ndef apply(name, text):\n    return CASES[name](text)\n',
        "usage.py": 'HELP = {"up": "loud", "low": "quiet"}\n',
        "test_cases.py": unit_tests("from cases import apply", up='assert apply("up", "a") == "A"'),
    }
    answers = {
        r"the new one is `\Z": "flip",
        r"def flip\(text\Z": "):\n    return text.swapcase()",
        r"CASES\Z": ' = {"up": up, "low": low, "flip": flip}',
        r"HELP\Z": ' = {"up": "loud", "low": "quiet", "flip": "turned"}',
    }
    chances = {"edit in `apply`": 0.55, "edit in `CASES`": 0.4}
    result, _, read = run(tmp_path, files, "Offer flip too, with the help turned", answers, chances)
    assert list(result.spec.subjects) == ["cases.py::flip", "cases.py::CASES", "usage.py::HELP"]
    assert result.applied, result.reason
    assert read("cases.py").index("def flip") < read("cases.py").index("CASES =") and "turned" in read("usage.py")


def test_copies_in_javascript_call_the_new_function_which_is_exported_and_imported(tmp_path):
    block = "  const whole = Math.floor({0} / 60);\n  const shown = `${{whole}}:${{{0} % 60}}`;\n"
    files = {
        "package.json": '{"type": "module"}',
        "text.js": "export function shout(text) {\n  return text.toUpperCase();\n}\n",
        "lap.js": f"export function lap(run) {{\n{block.format('run.lap')}  return `Lap ${{shown}}`;\n}}\n",
        "best.js": f"export function best(time) {{\n{block.format('time')}  return `Best ${{shown}}`;\n}}\n",
    }
    answers = {r"function asClock\(seconds\Z": f") {{\n{block.format('seconds')}  return shown;\n}}"}
    task = "Share the clock code as asClock(seconds) in text.js"
    result, _, read = run(tmp_path, files, task, answers, {"new function": 0.9}, check="true")
    assert result.changed == ("best.js", "lap.js", "text.js") and "export function asClock(" in read("text.js")
    assert read("lap.js").startswith("import { asClock } from") and "const shown = asClock(run.lap);" in read("lap.js")


def test_answers_that_disagree_are_not_applied_and_a_stronger_model_is_offered(tmp_path):
    bodies = in_turn(
        *(f"names):\n    return sum(price_of(name) for name in names) + {n} * (len(names) > 2)" for n in range(1, 9))
    )
    answers = {r"def total\(\Z": bodies, "calls of `total": '\ntotal(["tea", "tea", "tea"])'}
    result, _, read = run(tmp_path, SHOP, "Charge more for many", answers, {"edit in `total`": 0.7})
    assert (result.outcome, result.rounds, read("till.py")) == ("failed", 1, SHOP["till.py"])
    assert "No two of its answers agree" in result.reason and "--escalate-to" in " ".join(result.verdict.notes)
    assert result.changed == ("till.py",) and not resumption(Project(tmp_path), None, None, {}).draft


def test_two_answers_agree_by_what_they_do(tmp_path):
    bodies = in_turn(
        "names):\n    return sum(price_of(name) for name in names) + (len(names) > 2)",
        "names):\n    return (1 if len(names) >= 3 else 0) + sum(price_of(name) for name in names)",
        "names):\n    return 0",
    )
    answers = {r"def total\(\Z": bodies, "calls of `total": '\ntotal(["tea", "tea", "tea"])'}
    result, _, read = run(tmp_path, SHOP, "Charge more for many", answers, {"edit in `total`": 0.7})
    assert result.applied and "(len(names) > 2)" in read("till.py")


def test_of_two_answers_that_agree_the_one_with_more_of_the_task_is_taken(tmp_path):
    bodies = in_turn(
        "names):\n    return sum(price_of(name) for name in names) + 0",
        "names, tip=0):\n    return sum(price_of(name) for name in names) + tip",
    )
    answers = {r"def total\(\Z": bodies, "calls of `total": '\ntotal(["tea"])'}
    _, _, read = run(tmp_path, SHOP, "Allow for a tip", answers, {"edit in `total`": 0.7})
    assert "+ tip" in read("till.py")


def test_calls_that_all_crash_are_asked_for_again_beside_a_test(tmp_path):
    bodies = in_turn(*(f"names):\n    return sum(price_of(name) for name in names) {end}" for end in ("* 2", "<< 1")))
    answers = {r"def total\(\Z": bodies, "in that test": '\ntotal(["tea"])', "calls of `total": "\ntotal(7)"}
    files = {**SHOP, "test_till.py": unit_tests("from till import total", none="assert total([]) == 0")}
    _, calls, read = run(tmp_path, files, "Double the sum", answers, {"edit in `total`": 0.7})
    assert "* 2" in read("till.py") and any("total([]) == 0" in call.prompt for call in calls)


def test_operations_stand_with_a_doubt_where_no_place_in_a_large_project_is_likely_to_need_more(tmp_path):
    files = {**SHOP, **{f"part{n}.py": f"def part{n}():\n    return {n}\n" for n in range(20)}}
    answers = {r"rename the function": "yes", r"\Aprice_off": "rename price_off to cost_of; delete till\nAlso: nothing"}
    answers = {"ask to delete": "no", **answers}
    result, calls = play_small(write(tmp_path, files), "price_off is cost_of now, in till too", answers)
    assert (result.outcome, result.applied) == ("unverified_success", True) and "may ask for more" in result.reason
    assert any("def cost_of" in call.prompt for call in calls) and not any(call.address for call in calls)


def test_a_place_that_an_operation_is_unsure_of_is_left_to_the_user_while_nothing_fails_there(tmp_path):
    files = {
        "kinds.py": "".join(f"class {name}:\n    def size(self):\n        return 1\n" for name in ("Cart", "Box")),
        "use.py": "def twice(thing):\n    return thing.size() * 2\n",
    }
    answers = {r"\ACart.size": "rename Cart.size to item_count\nAlso: nothing"}
    result, calls = play_small(
        write(tmp_path, files), "Cart.size -> item_count", {"ask to": "yes", **answers}, check="true"
    )
    assert (result.outcome, result.changed) == ("unverified_success", ("kinds.py",)) and "use.py" in result.reason
    assert not any(call.address for call in calls)


def test_an_output_is_held_to_the_form_of_the_example_in_the_task(tmp_path):
    body = 'name):\n    cents = price_of(name)\n    if cents < 0:\n        return "Ask us"\n    return f"{}"'
    bodies = in_turn(*(body.format(text) for text in ["{name}: [{cents}c] x", *["{name}: [{cents}c], x"] * 2]))
    answers = {r"def sign\(\Z": bodies, "calls of `sign": '\nsign("tea")'}
    _, calls, read = run(tmp_path, SHOP, "Signs read like `tea: [3c], x`", answers, {"edit in `sign`": 0.7})
    assert "], x" in read("sign.py") and any('the task wants "tea: [3c], x"' in call.prompt for call in calls)


def test_a_bug_that_no_test_shows_and_whose_place_is_not_named_is_asked_about_at_once(tmp_path):
    answers = {r"\AThe sum is": "fix\nAlso: nothing"}
    result, calls = play_small(write(tmp_path, SHOP), "The sum is too high", answers, chances={"`total`": 0.7})
    assert (result.outcome, result.changed) == ("failed", ()) and "Which function" in result.question
    assert not any(call.address for call in calls)


def test_a_fix_that_was_searched_for_does_not_prove_a_report(tmp_path):
    files = {**SHOP, "till.py": SHOP["till.py"].replace("sum(", "max(")}
    files["test_till.py"] = unit_tests("from till import total", tea='assert total(["tea", "tea"]) == 6')
    answers = {
        r"\Atotal is": "fix total\nAlso: nothing",
        r"def total\(names\):\Z": "\n    return sum(price_of(name) for name in names)",
    }
    result, _ = play_small(write(tmp_path, files), "total is too low, and so are refunds", answers)
    assert (result.outcome, result.applied) == ("unverified_success", True) and "part of the bug" in result.reason


def test_a_likely_place_that_no_failing_test_runs_keeps_a_change_from_being_verified(tmp_path):
    files = {**SHOP, "sign.py": "def sign(name):\n    return name\n"}
    files["test_till.py"] = unit_tests("from till import total", tea='assert total(["TEA"]) == 3')
    answers = {r"def price_of\(\Z": "name):\n    return PRICES.get(name.lower(), -1)"}
    result, _, _ = run(tmp_path, files, "Ignore the case of names", answers, {"`price_of`": 0.9, "`sign`": 0.45})
    assert result.outcome == "unverified_success" and "may also be about sign.py::sign" in result.reason


def test_the_program_has_callers_read_the_parts_of_a_result_in_their_new_places(tmp_path):
    files = {
        "box.py": "def size(n):\n    return n, n * 2\n",
        "area.py": "from box import size\n\n\ndef area(n):\n    wide, high = size(n)\n    return wide * high\n",
    }
    answers = {r"def size\(\Z": 'n):\n    return {"high": n * 2, "wide": n}', "calls of `size": "\nsize(3)"}
    result, calls, read = run(tmp_path, files, "Name the sides", answers, {"edit in `size`": 0.7}, check="true")
    assert result.applied and 'wide, high = result["wide"], result["high"]' in read("area.py")
    assert not any("def area" in prefill_of(call) for call in calls)


def test_the_rules_of_a_folder_reach_every_question_about_its_code(tmp_path):
    files = {"shop/AGENTS.md": "No floats.", "shop/tax.py": "def tax(n):\n    return n\n"}
    answers = {r"def tax\(\Z": "n):\n    return n * 2"}
    _, calls, _ = run(tmp_path, files, "Double the tax", answers, {"edit in `tax`": 0.7}, check="true")
    asked = [call for call in calls if "def tax(" in prefill_of(call)]
    assert len(asked) > 1 and all("No floats." in str(call.body["messages"]) for call in asked)


@pytest.mark.parametrize("has_untested_user", [True, False])
def test_a_small_models_change_is_verified_only_if_tests_run_its_users_too(tmp_path, has_untested_user):
    files = {**SHOP, "test_till.py": unit_tests("from till import total", tea='assert total(["TEA"]) == 3')}
    files = {path: text for path, text in files.items() if has_untested_user or path != "sign.py"}
    answers = {r"def price_of\(\Z": "name):\n    return PRICES.get(name.lower(), -1)"}
    result, _, _ = run(tmp_path, files, "Ignore the case of names", answers, {"edit in `price_of`": 0.7})
    assert result.outcome == ("unverified_success" if has_untested_user else VERIFIED)
