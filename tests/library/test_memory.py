import pytest

from residents.app.memory import add_note
from residents.app.project import Project
from residents.domain.errors import ResidentsError
from residents.domain.verdict import Outcome
from residents.library.memory.facts import Anchor, Fact
from residents.library.memory.recall import Recall
from tests.support.projects import write
from tests.support.scenario import CALCULATOR, FIX_ADD, UNITTEST, block, command, json_of, play, prompts_to, unit_tests

STATES = {
    "states.py": 'STATES = ["open"]\n',
    "words.txt": "state open\n",
    "other.py": "def unrelated():\n    pass\n",
    "test_states.py": unit_tests(
        "from states import STATES",
        held='self.assertIn("held", STATES)',
        words='self.assertEqual(len(STATES), len(open("words.txt").readlines()), "each state needs its word")',
    ),
}
FIRST = {
    "activation": '<assign to="states.py">Add held.</assign>',
    "states.py": block('STATES = ["open"]', 'STATES = ["open", "held"]'),
    "diagnosis": '<assign to="words.txt">Add held.</assign>',
    "words.txt": block("state open", "state open\nstate held"),
}


def holding(repo):
    project = Project(repo)
    return sorted(fact.kind for fact in project.memory.facts() if fact.checked(project.text_of))


@pytest.fixture
def taught(tmp_path):
    repo = write(tmp_path / "repo", STATES)
    result, _ = play(repo, None, FIRST)
    assert (result.outcome, result.rounds) == (Outcome.VERIFIED, 2)
    return repo


def test_facts_reach_only_the_residents_concerned(taught):
    plan = '<assign to="states.py">Add lost.</assign><assign to="other.py">Look.</assign>'
    _, calls = play(taught, "Add the state lost to STATES", {"activation": plan}, rounds=1)
    assert "changed together" in prompts_to(calls, "activation")[0]
    assert "each state needs its word" in prompts_to(calls, "states.py")[0]
    assert "Known from earlier work" not in prompts_to(calls, "other.py")[0]
    _, calls = play(taught, "Add the state lost to STATES", {"activation": plan}, rounds=1, memory=False)
    assert not any("Known from earlier work" in call.prompt for call in calls)


def test_a_fact_is_checked_again_when_its_files_change(taught):
    assert holding(taught) == ["check", "invariant", "together"]
    write(taught, {"states.py": 'STATES = ["open", "held", "lost"]\n'})
    assert holding(taught) == ["check", "invariant", "together"]
    write(taught, {"test_states.py": STATES["test_states.py"].replace("each state", "no state")})
    assert holding(taught) == ["check", "together"]
    write(taught, {"states.py": "PHASES = []\n"})
    assert holding(taught) == ["check"]


@pytest.mark.parametrize(
    "edit", [block("    return a - b", "    return a * b"), block("    return n * 2", "    return n + n")]
)
def test_a_run_that_is_not_verified_teaches_nothing(tmp_path, edit):
    repo = write(tmp_path / "repo", CALCULATOR)
    result, _ = play(repo, "Tidy `double` in calc.py", {"calc.py": edit}, rounds=1)
    assert not result.outcome.is_verified
    assert Project(repo).memory.facts() == []


def test_the_check_that_worked_is_used_only_where_none_is_detected(tmp_path):
    files = {"calc.py": CALCULATOR["calc.py"], "verify.py": CALCULATOR["test_calc.py"]}
    repo = write(tmp_path / "repo", files)
    play(repo, None, {"calc.py": FIX_ADD}, check=f"{UNITTEST} verify")
    write(repo, files)
    assert play(repo, None, {"calc.py": FIX_ADD}, check=())[0].outcome is Outcome.VERIFIED


def test_a_damaged_memory_costs_no_run_and_is_not_overwritten(tmp_path):
    repo = write(tmp_path / "repo", CALCULATOR)
    (path := Project(repo).folder / "memory.json").write_text('{"format": 9}')
    result, _ = play(repo, None, {"calc.py": FIX_ADD})
    assert result.outcome is Outcome.VERIFIED
    assert "Upgrade Residents" in result.warnings[0]
    assert path.read_text() == '{"format": 9}'


def test_a_prompt_takes_whole_facts_within_its_budget():
    facts = [Fact("invariant", f"Fact {number} {'x' * 100}", "", (Anchor("a.py", ""),)) for number in range(50)]
    shown = Recall([Fact("note", "Use tabs.", ""), *facts]).about(["a.py"])
    assert len(shown) <= 600
    assert [line[:9] for line in shown.split("\n")[:2]] == ["- Use tab", "- Fact 49"]


def test_a_persons_note_is_withheld_and_never_dropped(tmp_path):
    repo = write(tmp_path / "repo", CALCULATOR)
    assert command("memory", "add", "`double` must stay pure", "--file", "calc.py", "--repo", repo).returncode == 0
    write(repo, {"calc.py": "def twice(n):\n    return n * 2\n"})
    add_note(Project(repo), "Use tabs.", [])
    first, second = json_of(command("memory", "list", "--json", "--repo", repo))["facts"]
    assert (first["holds"], first["files"], second["holds"]) == (False, ["calc.py"], True)
    assert command("memory", "forget", first["id"], "--repo", repo).returncode == 0
    with pytest.raises(ResidentsError, match="No fact has the id"):
        Project(repo).memory.forget([second["id"], first["id"]])
    assert [fact.text for fact in Project(repo).memory.facts()] == ["Use tabs."]
