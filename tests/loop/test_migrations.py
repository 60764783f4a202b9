import pytest

from residents.refactoring.python.relocation import relocated
from tests.support.projects import write
from tests.support.scenario import block, fence, play, prompts_to, unit_tests


def users(count, call="core.net_size()"):
    files = {f"m{n}.py": f"import core\n\n\ndef use():\n    return {call} + {n}\n" for n in range(count)}
    imports = "\n".join(f"import m{n}" for n in range(count))
    tests = unit_tests(imports, **{f"m{n}": f"self.assertEqual(m{n}.use(), {n + 1})" for n in range(count)})
    return {**files, "core.py": "def net_size():\n    return 1\n", "test_all.py": tests}


def test_a_rename_reaches_certain_places_with_no_call_and_wakes_the_doubtful(tmp_path):
    others = {
        "setup.cfg": "[options.entry_points]\nconsole_scripts = size = core:net_size\n",
        "patching.py": 'from unittest.mock import patch\n\nFAKE = patch("core.net_size")\n',
        "dynamic.py": 'import core\n\nA = core.net_size\nB = vars(core)["net_size"]\n',
        "Makefile": "size:\n\tpython -c 'from core import net_size'\n",
        "CHANGELOG.md": "Added `core.net_size`.\n",
    }
    replies = {"dynamic.py": block('vars(core)["net_size"]', "core.weight")}
    result, calls = play(write(tmp_path, users(40) | others), "Rename net_size to weight", replies)
    assert [call.address for call in calls] == ["dynamic.py"]
    assert (result.outcome, len(result.changed), result.warnings) == ("autonomous_verified_success", 45, ())
    assert "core:weight" in (tmp_path / "setup.cfg").read_text()
    assert '"core.weight"' in (tmp_path / "patching.py").read_text()


def test_a_residents_own_rename_is_followed_with_no_call(tmp_path):
    replies = {"core.py": block("def net_size():", "def weight():")}
    result, calls = play(write(tmp_path, users(3)), "Find a better name", replies, files=["core.py"])
    assert (result.applied, len(calls), len(result.changed)) == (True, 1, 4)


def test_a_residents_own_move_is_followed_in_javascript_too(tmp_path):
    write(tmp_path, {"util.js": "export const a = 1;\n", "b.js": 'import { a } from "./util.js";\n'})
    play(tmp_path, "Tidy", {"util.js": '<move to="text.js"/>'}, files=["util.js"], check="true")
    assert (tmp_path / "b.js").read_text() == 'import { a } from "./text.js";\n'


def test_a_moved_definition_is_followed_with_no_call(tmp_path):
    replies = {
        "core.py": block("def net_size():\n    return 1", "A = 1"),
        "sizes.py": fence("def net_size():\n    return 1"),
    }
    result, calls = play(write(tmp_path, users(3)), "Give sizes their own module", replies, files=list(replies))
    assert (result.applied, len(calls), len(result.changed)) == (True, 2, 5)


def test_only_an_edit_that_passed_is_the_example_and_it_lengthens_no_prompt(tmp_path):
    replies = {f"m{n}.py": block(f"core.net_size() + {n}", f"core.net_size(1) + {n}") for n in range(6)}
    replies |= {"core.py": fence("def net_size(unit):\n    return unit"), "m0.py": block("net_size()", "net_size(7)")}
    _, calls = play(write(tmp_path, users(6)), "Take a unit", replies, files=["core.py"], concurrency=2, rounds=1)
    first, later = (prompts_to(calls, path)[0] for path in ("m1.py", "m5.py"))
    assert "+    return core.net_size(1) + 1" in later and "net_size(7)" not in later
    assert "An edit that passed" not in first and len(later) < len(first)


def test_a_change_past_the_default_cap_shows_its_estimate_and_lists_what_is_left(tmp_path):
    write(tmp_path, {f"n{n:02}.txt": "host = alpha.internal\n" for n in range(27)})
    replies = {f"n{n:02}.txt": block("alpha", "beta") for n in range(27)}
    replies["activation"] = '<everywhere text="alpha.internal">Make it beta.internal.</everywhere>'
    cut, _ = play(tmp_path, "Use the new host", replies, check="true", rounds=1, apply=False)
    assert "needs 27 residents" in cut.warnings[0] and "Estimate: 27 calls" in cut.warnings[0]
    assert [finding.path for finding in cut.verdict.unmet] == ["n25.txt", "n26.txt"]
    whole, _ = play(tmp_path, "Use the new host", replies, check="true", yes=True)
    assert (len(whole.changed), [requirement.is_proven for requirement in whole.verdict.requirements]) == (27, [True])


@pytest.mark.parametrize("task", [None, "Make the tests pass"])
def test_what_a_library_has_dropped_is_mended_everywhere_in_one_round(tmp_path, task):
    files = {
        "a.py": "from collections import Mapping, deque\n",
        "b.py": "import collections\n\n\ndef many(x):\n    return isinstance(x, collections.Iterable)\n",
        "c.py": "import collections\n\n\ndef gone():\n    return collections.NoSuchThing\n",
        "guarded.py": "try:\n    from collections import Set\nexcept ImportError:\n    Set = set\n",
        "test_a.py": unit_tests("import a", a="self.assertTrue(a.Mapping)"),
        "b_test.py": "import collections\n\n\ndef test_b():\n    assert isinstance([], collections.Sized)\n",
    }
    result, calls = play(write(tmp_path, files), task, {})
    assert (result.outcome, result.rounds) == ("autonomous_verified_success", 1)
    assert result.changed == ("a.py", "b.py", *["b_test.py"] * bool(task))
    assert [call.address for call in calls if call.address] == ["c.py"]
    assert "collections.NoSuchThing no longer" in calls[-1].prompt
    left = [finding.path for finding in result.verdict.findings if finding.rule == "left-over"]
    assert left == [
        *["b_test.py"] * (not task),
        "c.py",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from lib import A as B, c  # why\n", "from lib import c  # why\nfrom lib.sub import A as B  # why\n"),
        ("def f():\n    from lib import (\n        A,\n    )\n", "def f():\n    from lib.sub import A\n"),
        ("import lib as l\nx = 'é', l.A.b, l.c\n", "import lib as l\nimport lib.sub\nx = 'é', l.sub.A.b, l.c\n"),
        ("lib = other()\nlib.A\n", None),
        ("from lib import (\n    A,  # why\n)\n", None),
        ("import lib, sys\nx = lib.A if sys.version_info < (3,) else 1\n", None),
    ],
)
def test_a_relocation_changes_only_what_it_is_sure_of(before, after):
    assert relocated(before, "lib", {"A": "lib.sub"}) == (after or before)
