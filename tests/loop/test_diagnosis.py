import pytest

from residents.domain.causes import causes_of
from residents.domain.evidence import Evidence, Frame, Result, Status
from tests.support.projects import write
from tests.support.scenario import assign, block, fence, kind, play, prompts_to, require, unit_tests


def failure(number, message, *frames, reached=()):
    name = f"test_all.py::test_{number}"
    return Result(name, "test", Status.FAILED, "test_all.py", "", message, "", frames, frozenset(reached))


def test_200_failures_become_three_findings():
    failures = [failure(n, f"KeyError: 'k{n}'", Frame("cache.py", n, "get")) for n in range(120)]
    failures += [failure(n, "module 'os' has no attribute 'stat2'", Frame(f"m{n}.py", 1)) for n in range(120, 170)]
    failures += [failure(n, f"assert {n} == 0", reached=["tax.py::rate", f"f{n}.py::f"]) for n in range(170, 200)]
    assert [len(cause) for cause in causes_of(failures, Evidence())] == [120, 50, 30]


def test_each_cause_reaches_its_own_owner_in_one_round(tmp_path):
    files = {f"{name}.py": f"def {name}(n):\n    return n - 1\n" for name in ("up", "over")}
    cases = {f"{name}_{n}": f"self.assertEqual({name}({n}), {n + 1})" for name in ("up", "over") for n in range(8)}
    write(tmp_path, {**files, "test_all.py": unit_tests("from up import up\nfrom over import over", **cases)})
    result, calls = play(tmp_path, None, dict.fromkeys(files, block("    return n - 1", "    return n + 1")))
    assert (result.outcome, result.rounds) == ("autonomous_verified_success", 1)
    assert prompts_to(calls, "activation")[0].count("and 7 more that seem to have its cause") == 2
    assert "test_over" not in prompts_to(calls, "up.py")[0]


def test_a_regression_is_placed_by_running_without_an_edit(tmp_path):
    names = [f"{letter}.txt" for letter in "abcde"]
    write(tmp_path, dict.fromkeys(names, "old\n"))
    replies = dict.fromkeys(names, block("old", "new")) | {"d.txt": [block("old", "bad"), block("bad", "new")]}
    result, calls = play(tmp_path, "Renew", replies, files=names, check="! cat *.txt | grep -q bad")
    assert "Without the edit to d.txt, $ ! cat" in prompts_to(calls, "diagnosis")[0]
    assert (result.outcome, result.rounds) == ("unverified_success", 2)


def test_a_package_that_is_declared_and_not_installed_goes_to_the_user(tmp_path):
    files = {"app.py": "X = 1\n", "requirements.txt": "", "test_app.py": unit_tests("import app", x="app.X")}
    replies = {"app.py": block("X = 1", "import leftpadx\nX = 1"), "requirements.txt": fence("leftpadx", "text")}
    result, calls = play(write(tmp_path, files), "Pad it", replies, files=["app.py", "requirements.txt"])
    assert (result.outcome, result.rounds, len(calls)) == ("failed", 1, 2)
    assert "declares leftpadx, which is not installed" in result.verdict.notes[-1]


@pytest.mark.behaviour
@pytest.mark.parametrize("policy", ["light", "strict"])
@pytest.mark.parametrize(
    ("wrong", "told"),
    [("int(sum(prices))", "total must behave as before"), ("sum(prices) if prices else total()", "required parameter")],
)
def test_a_fault_that_no_check_reports_reaches_its_resident(tmp_path, policy, wrong, told):
    files = {
        "shop.py": "def total(prices):\n    n = 0\n    for price in prices:\n        n += price\n    return n\n",
        "test_shop.py": unit_tests("from shop import total", total="self.assertEqual(total([1.5, 2.5]), 4)"),
    }
    reading = kind("refactor") + require("shop.py::total", "total has no loop") + assign("shop.py", "Use sum.")

    def resident(call):
        return fence(f"def total(prices):\n    return {'sum(prices)' if told in call.prompt else wrong}")

    replies = {"task": reading, "activation": reading, "shop.py": resident}
    result, _ = play(write(tmp_path, files), "Simplify total", replies, policy=policy)
    is_seen_at_once = policy == "strict" and "total()" in wrong  # each of its answers gets the static check
    assert (result.outcome, result.rounds) == ("autonomous_verified_success", 1 if is_seen_at_once else 2)
