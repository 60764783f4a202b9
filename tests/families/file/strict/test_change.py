"""A change across files with a small model."""

from dataclasses import replace

import pytest

from residents.domain.addresses import HARNESS
from residents.domain.turn import Message, Proposal
from residents.families.file.strict.site_questions import question_about
from residents.families.file.strict.sites import EditSite
from residents.workspace.document import EditError
from residents.workspace.editing import with_proposal
from tests.families.file.strict.small import VERIFIED, play_spec, prefill_of, spec_of
from tests.support.projects import write
from tests.support.scenario import block, unit_tests
from tests.support.server import in_turn

FEES = {
    "fees.py": "def fee(zone, weight):\n    return weight * 2\n",
    "cart.py": "from fees import fee\n\n\ndef total(n):\n    return 5 + fee('north', n)  # delivery\n"
    "\n\ndef other():\n    return 1\n",
    "test_cart.py": unit_tests("from cart import total", total="assert total(2) == 9"),
}
FEE = {"fees.py::fee": "fee changes"}


def read(folder, path):
    return (folder / path).read_text()


def after_operations(edits, **changes):
    """Briefs a resident with a draft that holds these replacements, as operations leave it."""

    def brief(conversation):
        tree, draft = conversation.context.tree, conversation.briefing.draft
        for path, (old, new) in edits.items():
            if path not in draft.changes:
                draft = with_proposal(tree, draft, path, Proposal(read(tree.root, path).replace(old, new).encode()))
        return replace(conversation.briefing, draft=draft, **changes)

    return brief


def test_an_operation_that_is_left_to_the_resident_is_not_said_to_be_done(tmp_path):
    operation = "signature fees.py::fee(zone, weight, tip=0)"
    note = Message(HARNESS, "fees.py", f"This is to be done by hand: {operation}.", "interface")
    answers = {r"def fee\(\Z": "zone, weight, tip=0):\n    return weight * 2 + tip"}
    spec, brief = spec_of(operations=operation), after_operations({}, inbox=(note,))
    _, calls, turns = play_spec(write(tmp_path, FEES), "Tip", spec, answers, files=["fees.py"], brief=brief, rounds=1)
    assert b"weight, tip=0" in turns[0][1].proposal.content and "Already done" not in calls[0].prompt


def test_a_call_that_still_fits_is_left_while_the_checks_pass(tmp_path):
    answers = {r"def fee\(\Z": "zone, weight, tip=0):\n    return weight * 2 + tip"}
    result, calls, _ = play_spec(write(tmp_path, FEES), "Add a tip", spec_of(FEE), answers)
    assert result.changed == ("fees.py",)
    assert not any(prefill_of(call) for call in calls if call.address == "cart.py")


@pytest.mark.parametrize(("check", "preserved"), [({}, ()), ({"check": "true"}, ("cart.py::total",))])
def test_users_hear_of_a_new_result_if_a_test_breaks_or_they_must_behave_as_before(tmp_path, check, preserved):
    answers = {
        r"def fee\(\Z": "zone, weight):\n    return weight * 2, zone",
        r"def total\(n\):\Z": "\n    return 5 + fee('north', n)[0]",
    }
    spec = spec_of({"fees.py::fee": "fee returns the amount and the zone"}, preserved=preserved)
    _, calls, _ = play_spec(write(tmp_path, FEES), "Return both", spec, answers, **check)
    assert read(tmp_path, "cart.py") == FEES["cart.py"].replace("n)  #", "n)[0]  #")
    assert any("`fee` now returns" in call.prompt for call in calls if call.address == "cart.py")


def test_an_answer_that_changes_what_is_preserved_is_not_taken(tmp_path):
    bodies = in_turn("zone, weight):\n    return weight + 3", "zone, weight):\n    return weight + weight")
    play_spec(write(tmp_path, FEES), "No product", spec_of(FEE, preserved=("fees.py::fee",)), {r"def fee\(\Z": bodies})
    assert "return weight + weight" in read(tmp_path, "fees.py")


@pytest.mark.parametrize("kept", ["cart.py", "cart.py::total"])
def test_what_is_kept_is_not_asked_about(tmp_path, kept):
    answers = {r"def fee\(\Z": "zone, weight, tip):\n    return weight * 2 + tip"}
    result, calls, _ = play_spec(write(tmp_path, FEES), "Add a tip", spec_of(FEE, kept=(kept,)), answers, rounds=1)
    assert result.changed == ("fees.py",) and {call.address for call in calls} == {"fees.py"}


def test_a_reply_in_the_whole_protocol_cannot_edit_what_is_kept(tmp_path):
    spec = spec_of({"cart.py": "it changes"}, kept=("cart.py::other",))
    answers = {"must be written or changed": block("    return 1", "    return 2")}
    result, calls, _ = play_spec(write(tmp_path, FEES), "Change it", spec, answers, rounds=1)
    assert not result.changed and "other" not in calls[0].body["grammar"]


def test_the_checks_choose_among_the_answers_and_an_import_is_added(tmp_path):
    tests = unit_tests("from m import root", nine="assert root(9) == 3")
    write(tmp_path, {"m.py": "def root(n):\n    return n\n", "test_m.py": tests})
    bodies = in_turn("n):\n    return n / 2", "n):\n    return math.sqrt(n)")
    spec = spec_of({"m.py::root": "root gives the square root"})
    result, _, _ = play_spec(tmp_path, "Make test_nine pass", spec, {r"def root\(\Z": bodies})
    assert result.outcome == VERIFIED
    assert read(tmp_path, "m.py") == "import math\n\n\ndef root(n):\n    return math.sqrt(n)\n"


@pytest.mark.parametrize("about", ["cart.py", ""])
def test_the_model_picks_among_real_names_where_the_spec_names_none(tmp_path, about):
    answers = {"must be written or changed": "other", r"def other\(\Z": "):\n    return 2"}
    spec = spec_of({about: "Es soll zwei ergeben"})
    _, calls, _ = play_spec(write(tmp_path, FEES), "Es soll zwei ergeben", spec, answers, files=["cart.py"])
    assert '"total"' in calls[0].body["grammar"]
    assert read(tmp_path, "cart.py") == FEES["cart.py"].replace("return 1", "return 2")


def test_the_model_may_pick_something_new(tmp_path):
    answers = {"must be written or changed": "a new definition", r"```python\Z": "\ndef free():\n    return 0"}
    play_spec(write(tmp_path, FEES), "Add free", spec_of({"fees.py": "there is free delivery"}), answers)
    assert read(tmp_path, "fees.py") == FEES["fees.py"] + "\n\ndef free():\n    return 0\n"


def test_a_new_definition_is_shown_to_those_that_use_it_and_imported(tmp_path):
    write(tmp_path, {"song.py": "def label(n):\n    return f'{n // 60}:{n % 60}'\n"})
    spec = spec_of({"clock.py::as_clock": "as_clock formats seconds", "song.py::label": "label calls as_clock"})
    answers = {
        r"def as_clock\(\Z": "n):\n    return f'{n // 60}:{n % 60}'",
        r"def label\(\Z": "n):\n    return as_clock(n)",
    }
    _, calls, _ = play_spec(tmp_path, "Extract it", spec, answers, check="true", brief=_after_clock)
    assert "def label" in calls[0].prompt and "def as_clock(n)" in calls[-1].prompt
    assert read(tmp_path, "song.py") == "from clock import as_clock\n\n\ndef label(n):\n    return as_clock(n)\n"


def _after_clock(conversation):
    """As in a plan where song.py waits for clock.py."""
    if conversation.address == "clock.py" or conversation.briefing.draft:
        return conversation.briefing
    code = Proposal(b"def as_clock(n):\n    return f'{n // 60}:{n % 60}'\n")
    draft = with_proposal(conversation.context.tree, conversation.briefing.draft, "clock.py", code)
    return replace(conversation.briefing, draft=draft)


def test_callers_in_javascript_follow_a_new_signature(tmp_path):
    user = 'import { two } from "./m.js";\n\nexport function four() {\n  return two() * 2;\n}\n'
    write(tmp_path, {"m.js": "export function two() {\n  return 2;\n}\n", "user.js": user})
    answers = {r"function two\(\Z": "n) {\n  return n;", "is wrong now": "return two(2) * 2;"}
    play_spec(tmp_path, "Give two a parameter", spec_of({"m.js::two": "two returns n"}), answers, check="true")
    assert read(tmp_path, "user.js") == user.replace("two()", "two(2)")


def test_a_settings_file_does_not_lose_its_lines_to_one_answer(tmp_path):
    text = "[upload]\nretries = 3\nsize = 5\nname = a\n"
    answers = {r"```ini\Z": in_turn("\nsize = 8", "\n" + text.replace("5", "8"))}
    play_spec(write(tmp_path, {"a.ini": text}), "8", spec_of({"a.ini": "size is 8"}), answers, check="true")
    assert read(tmp_path, "a.ini") == text.replace("5", "8")


def test_a_string_of_several_lines_keeps_its_value(tmp_path):
    body = "\n        text = '''\nusage:\n    x\n'''\n        return text"
    write(tmp_path, {"m.py": f"class Page:\n    def usage(self):{body}\n"})
    spec = spec_of({"m.py::Page.usage": "it is upper-cased"})
    play_spec(tmp_path, "Shout", spec, {r"def usage\(\Z": f"self):{body}.upper()"}, check="true")
    assert read(tmp_path, "m.py") == f"class Page:\n    def usage(self):{body}.upper()\n"


def test_a_class_that_gains_a_field_keeps_its_decorator_docstring_and_comments(tmp_path):
    code = "from dataclasses import dataclass\n\n\n@dataclass(frozen=True)\n"
    code += 'class User:\n    """One login."""\n    name: str  # unique\n'
    answer = {r"class User\Z": ":\n    name: str\n    email: str = ''"}
    play_spec(write(tmp_path, {"m.py": code}), "Email", spec_of({"m.py::User.email": "new"}), answer, check="true")
    assert read(tmp_path, "m.py") == code + "    email: str = ''\n"


def test_a_docstring_changes_only_where_nothing_else_does(tmp_path):
    answer = {r"def fee\(\Z": 'zone, weight):\n    """The cost."""\n    return weight * 2'}
    _, calls, _ = play_spec(write(tmp_path, FEES), "Document it", spec_of(FEE), answer)
    assert '"""The cost."""' in read(tmp_path, "fees.py") and prefill_of(calls[1]).endswith("def fee(")


TIP = {r"def fee\(\Z": "zone, weight, tip):\n    return weight * 2 + tip"}


def test_a_call_that_no_longer_fits_is_corrected_though_no_test_runs_it(tmp_path):
    answers = {**TIP, "is wrong now": "return 5 + fee('north', n, 0)"}
    play_spec(write(tmp_path, FEES), "Add a tip", spec_of(FEE), answers, check="true")
    assert read(tmp_path, "cart.py") == FEES["cart.py"].replace("n)  #", "n, 0)  #")


def test_a_line_that_an_operation_asks_about_is_quoted(tmp_path):
    doubt = Message(HARNESS, "cart.py", "Which value should the calls on lines 5, 400 pass for tip?", "interface")
    brief = after_operations({"fees.py": ("weight):", "weight, tip):")}, inbox=(doubt,))
    spec = spec_of(operations="signature fees.py::fee(zone, weight, tip)")
    answers = {r"`return 5 \+ fee\('north', n\).*` is wrong now": "return 5 + fee('north', n, 0)"}
    _, calls, turns = play_spec(write(tmp_path, FEES), "Tip", spec, answers, files=["cart.py"], brief=brief, rounds=1)
    assert doubt.text in calls[0].prompt
    assert turns[0][1].proposal.content.decode() == FEES["cart.py"].replace("n)  #", "n, 0)  #")


def test_a_snippet_never_takes_the_place_of_a_document():
    text = "# Shop\n\nIt sells things.\n\nStart it with `run a`, and stop it with Ctrl-C.\n"
    with pytest.raises(EditError, match="leaves out much"):
        question_about("README.md", text, EditSite(lines=(1, 5))).place("run b\n")
