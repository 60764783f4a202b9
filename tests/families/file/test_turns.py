"""What a resident is shown, and what it may ask for."""

import pytest

from residents import ResidentsError
from tests.support.projects import repository, write
from tests.support.scenario import CALCULATOR, FIX_ADD, PYTHON, block, fence, play, prompts_to, unit_tests
from tests.support.server import LengthStop

VERIFIED = "autonomous_verified_success"
LARGE = "".join(f"def step_{n}(value):\n    # {'filler ' * 18}\n    return value + {n}\n\n\n" for n in range(420))


def test_a_70_kb_file_fits_a_4k_window_and_its_resident_can_ask_for_more(tmp_path):
    assert len(LARGE) > 70_000
    turns = ['<show name="step_300"/>', block("    return value + 211", "    return value - 211")]
    result, calls = play(
        write(tmp_path, {"big.py": LARGE}), "Make step_211 subtract", {"big.py": turns}, check=(), context_window=4096
    )
    first, second = prompts_to(calls, "big.py")
    assert "value + 211" in first and "value + 300" not in first and "value + 300" in second
    assert all(len(call.prompt) / 3 + call.body["max_tokens"] <= 4096 for call in calls)
    assert result.applied and (tmp_path / "big.py").read_text() == LARGE.replace("+ 211", "- 211")


def test_under_light_a_resident_reads_searches_and_runs_before_it_edits(tmp_path):
    looks = f'<read path="test_calc.py"/>\n<search>double(</search>\n<run>touch junk; {PYTHON} -c "print(6 * 7)"</run>'
    result, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": [looks, FIX_ADD]}, policy="light")
    seen = prompts_to(calls, "calc.py")[1]
    assert "def test_double" in seen and "5:def double(n):" in seen and "42" in seen
    assert result.outcome == VERIFIED and not (tmp_path / "junk").exists()


def test_under_balanced_it_sees_only_its_own_file(tmp_path):
    turns = ['<read path="test_calc.py"/>', FIX_ADD]
    _, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": turns}, policy="balanced")
    assert "only your own file" in calls[-1].prompt and "def test_double" not in calls[-1].prompt


def test_page_0_of_a_search_is_its_first(tmp_path):
    files = {**CALCULATOR, "notes.txt": "".join(f"needle {number};\n" for number in range(50))}
    turns = ['<search page="0">needle</search>', FIX_ADD]
    _, calls = play(write(tmp_path, files), None, {"calc.py": turns}, policy="light")
    seen = prompts_to(calls, "calc.py")[1]
    assert "needle 0;" in seen and "10 more lines" in seen


def test_looking_has_an_end(tmp_path):
    result, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": lambda _: "<search>add</search>"}, rounds=1)
    assert result.outcome == "failed" and len(calls) <= 14


@pytest.mark.parametrize(
    "polluted", [LengthStop(fence("def add(a, b):\n    return a")), block("    return a-b!", "    return 0")]
)
def test_a_refused_reply_is_asked_for_again_in_the_same_turn(tmp_path, polluted):
    result, _ = play(write(tmp_path, CALCULATOR), None, {"calc.py": [polluted, FIX_ADD]})
    assert (result.outcome, result.rounds) == (VERIFIED, 1)


def test_edits_in_reasoning_are_not_applied(tmp_path):
    reply = f"<think>Perhaps\n{block('n * 2', 'n * 5')}No.</think>\n{FIX_ADD}"
    result, _ = play(write(tmp_path, CALCULATOR), None, {"calc.py": reply})
    assert result.outcome == VERIFIED and "n * 5" not in result.diff


def test_agents_md_reaches_the_residents_under_it(tmp_path):
    write(tmp_path, {"AGENTS.md": "Use tabs.\n", "a/AGENTS.md": "No emoji.\n", "a/x.txt": "x\n", "b/y.txt": "y\n"})
    _, calls = play(tmp_path, "Tidy", {}, files=["a/x.txt", "b/y.txt"], check=(), rounds=1)
    assert "Use tabs.\n\nNo emoji." in prompts_to(calls, "a/x.txt")[0]
    assert "Use tabs." in prompts_to(calls, "b/y.txt")[0] and "No emoji." not in prompts_to(calls, "b/y.txt")[0]


def test_no_secret_reaches_a_prompt_or_a_record(tmp_path, monkeypatch):
    markers = ["dotenv-marker-4711", "variable-marker-4712", "sk-" + "b2" * 16]
    monkeypatch.setenv("ODD_NAME", markers[1])
    leaky = "self.assertEqual(add(2, 3), 5, open('.env').read() + str(os.environ.get('ODD_NAME')))"
    files = {
        ".gitignore": ".env\n",
        ".env": f"GREETING={markers[0]}\n",
        "calc.py": f'KEY = "{markers[2]}"\n\n\n{CALCULATOR["calc.py"]}',
        "test_calc.py": unit_tests("import os\nfrom calc import add", add=leaky),
    }
    looks = '<read path=".env"/>\n<search>marker</search>\n<run>cat .env; env</run>'
    repo = repository(tmp_path / "repo", files)
    monkeypatch.setenv("RESIDENTS_HOME", str(tmp_path / "home"))
    result, calls = play(repo, None, {"calc.py": [looks, FIX_ADD]})
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    everything = "".join(call.prompt for call in calls) + stored.decode(errors="replace") + repr(result)
    assert [marker for marker in markers if marker in everything] == []
    assert result.applied and markers[2] in (repo / "calc.py").read_text()


class TestStrict:
    def test_it_asks_about_one_definition_and_the_checks_choose_among_the_answers(self, tmp_path):
        documented = CALCULATOR["calc.py"].replace(
            "def add(a, b):", '@staticmethod\ndef add(a, b):\n    """The sum."""'
        )
        answers = [fence(f"def add(a, b):\n    return {body}") for body in ("a * b", "a + b")]
        write(tmp_path, {**CALCULATOR, "calc.py": documented})
        result, calls = play(tmp_path, None, {"calc.py": answers}, policy="strict")
        first, second = prompts_to(calls, "calc.py")
        assert (result.outcome, result.rounds) == (VERIFIED, 1)
        assert "a - b" in first and "a - b" not in second and "double" not in first
        assert (tmp_path / "calc.py").read_text() == documented.replace("a - b", "a + b")

    def test_the_whole_protocol_is_still_understood(self, tmp_path):
        result, _ = play(write(tmp_path, CALCULATOR), None, {"calc.py": FIX_ADD}, policy="strict")
        assert result.outcome == VERIFIED

    def test_a_missing_function_is_written_with_its_import(self, tmp_path):
        write(tmp_path, {**CALCULATOR, "test_calc.py": unit_tests("import calc", root="assert calc.root(9) == 3")})
        replies = {"calc.py": fence("import math\n\ndef root(n):\n    return math.sqrt(n)")}
        result, calls = play(tmp_path, None, replies, policy="strict")
        assert result.outcome == VERIFIED and "Write `root`." in calls[-1].prompt

    def test_a_file_without_definitions_is_rewritten_in_a_small_window(self, tmp_path):
        text = "".join(f"key_{number} = {number}\n" for number in range(60))

        def reply(call):
            return fence(call.prompt.split("```")[1].removeprefix("cfg").replace("= 30", "= 99"), "cfg")

        write(tmp_path, {"a.cfg": text})
        _, calls = play(tmp_path, "Set key_30 to 99 in a.cfg", {"a.cfg": reply}, policy="strict", check=())
        assert (tmp_path / "a.cfg").read_text() == text.replace("= 30", "= 99")
        assert "key_10" not in calls[-1].prompt


@pytest.mark.parametrize("sandbox", ["landlock", "none"])
def test_where_checks_run_in_place_a_residents_command_cannot_harm_the_tree(tmp_path, sandbox):
    turns = ["<run>echo lost > test_calc.py; rm test_calc.py; echo $((6 * 7))</run>", FIX_ADD]
    try:
        _, calls = play(write(tmp_path, CALCULATOR), None, {"calc.py": turns}, sandbox=sandbox)
    except ResidentsError as error:
        if "does not work here" not in str(error):
            raise
        pytest.skip(str(error))
    assert (tmp_path / "test_calc.py").read_text() == CALCULATOR["test_calc.py"]
    assert ("42\n" in calls[-1].prompt) is (sandbox == "landlock")
