import subprocess
import sys

import pytest

from residents.domain.errors import SetupError
from residents.sandbox.kinds import KINDS
from tests.checks.runs import any_python, by_id, other_pythons, places, statuses
from tests.support.projects import contents

PROJECT = {
    "app.py": "def half(n):\n    return n // 2\ndef prepare(): pass\n",
    "tests/__init__.py": "",
    "tests/test_app.py": """
        import unittest, app

        class Half(unittest.TestCase):
            @classmethod
            def setUpClass(cls): app.prepare()
            def test_even(self): self.assertEqual(app.half(4), 2)
            def test_odd(self): self.assertEqual(app.half(3), 1.5)
            def test_each(self):
                for n in (2, "x"):
                    with self.subTest(n=n): app.half(n)
            @unittest.expectedFailure
            def test_known(self): self.fail()
            @unittest.skip("later")
            def test_later(self): pass

        class Broken(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no table")
            def test_a(self): pass

        class Leaky(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): raise OSError("still open")
            def test_a(self): pass

        if __name__ == "__main__":
            unittest.main()
    """,
}
STATUSES = {
    "tests/test_app.py::Half::test_even": "passed",
    "tests/test_app.py::Half::test_odd": "failed",
    "tests/test_app.py::Half::test_each": "failed",
    "tests/test_app.py::Half::test_known": "skipped",
    "tests/test_app.py::Half::test_later": "skipped",
    "tests/test_app.py::Broken::test_a": "failed",
    "tests/test_app.py::Leaky::test_a": "failed",
}


@any_python
@pytest.mark.parametrize("way", ["{} -m unittest --failfast", "cd tests; PYTHONPATH=.. {} test_app.py"])
async def test_every_test_is_reported(check, python, way):
    run = await check(way.format(python), PROJECT)
    assert (statuses(run), run.tools, run.complete) == (STATUSES, ("unittest",), True), run.output
    results = by_id(run)
    assert results["tests/test_app.py::Half::test_odd"].message == "AssertionError: 1 != 1.5"
    assert results["tests/test_app.py::Broken::test_a"].message == "in setUpClass: OSError: no table"
    each = results["tests/test_app.py::Half::test_each"]
    assert each.message.startswith("subtest (n='x'): TypeError")
    assert (each.name, places(each)) == ("Half.test_each", [("tests/test_app.py", 10), ("app.py", 2)])


@any_python
async def test_a_file_that_does_not_load_has_frames(check, python):
    files = {
        "tests/__init__.py": "",
        "tests/test_name.py": "from os import absent\n",
        "tests/test_syntax.py": "#\ndef (:\n",
        "tests/test_skip.py": "import unittest\nraise unittest.SkipTest('not here')\n",
    }
    run = await check(f"{python} -m unittest", files)
    assert {name: (result.kind, result.status, places(result)) for name, result in by_id(run).items()} == {
        "tests/test_name.py": ("collection", "failed", [("tests/test_name.py", 1)]),
        "tests/test_syntax.py": ("collection", "failed", [("tests/test_syntax.py", 2)]),
        "tests/test_skip.py": ("collection", "skipped", []),
    }
    assert statuses(await check(f"{python} -m unittest tests.test_name")) == {"tests/test_name.py": "failed"}


@any_python
async def test_only_and_trace(check, python):
    wanted = "tests/test_app.py::Half::test_even"
    run = await check(f"{python} -m unittest", PROJECT, only=[wanted], trace=True)
    assert (statuses(run), run.exit_code) == ({wanted: "passed"}, 0)
    assert {name for name in run.results[0].reached if name.startswith("app")} == {"app.py::half", "app.py::prepare"}


async def test_leaving_early_is_not_complete(check):
    source = "import os, unittest\nclass T(unittest.TestCase):\n  def test_a(s): os._exit(0)\n  def test_b(s): pass\n"
    run = await check("python -m unittest", {"test_x.py": source})
    assert (list(statuses(run).values()), run.complete) == (["not_run", "not_run"], False)


async def test_the_projects_own_sitecustomize_still_runs_and_unittest_is_not_imported(check):
    command = (
        """PYTHONPATH=site python -c "import sys, sitecustomize as s; print(s.MARK, 'unittest' in sys.modules)" """
    )
    run = await check(command, {"site/sitecustomize.py": "MARK = 'theirs'\n"})
    assert (run.output, run.tools) == ("theirs False\n", ())


async def test_a_pythonpath_that_is_only_text_is_left_alone(check):
    assert (await check("echo PYTHONPATH=a 'PYTHONPATH=b'")).output == "PYTHONPATH=a PYTHONPATH=b\n"


@pytest.mark.full
@pytest.mark.parametrize("python", [sys.executable, *other_pythons()])
@pytest.mark.parametrize("flags", ["--failfast", "--parallel 2"])
async def test_djangos_runner_is_unittest(check, python, flags):
    if subprocess.run([python, "-c", "import django, tblib"], capture_output=True).returncode:
        pytest.skip("this Python has no Django and tblib")
    case = "class {}(SimpleTestCase):\n    def test_a(self): self.assertTrue({})\n"
    files = {
        "settings.py": "SECRET_KEY = 'x'\n",
        "tests.py": "from django.test import SimpleTestCase\n" + case.format("A", 0) + case.format("B", 1),
    }
    run = await check(f"{python} -m django test --settings settings {flags}", files)
    assert statuses(run) == {"tests.py::A::test_a": "failed", "tests.py::B::test_a": "passed"}, run.output


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
async def test_the_probes_work_in_every_kind_of_sandbox(check, root, kind):
    try:
        run = await check("python -m unittest", PROJECT, kind=kind)
    except SetupError as error:
        pytest.skip(error.cause)
    assert statuses(run) == STATUSES, run.output
    assert places(by_id(run)["tests/test_app.py::Half::test_odd"]) == [("tests/test_app.py", 7)]
    assert sorted(contents(root)) == sorted(PROJECT)
