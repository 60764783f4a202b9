"""Scripted runs with something to report."""

from tests.support.projects import repository
from tests.support.scenario import CALCULATOR, FIX_ADD, block, command, message, play, unit_tests

MARKUP = "</pre></template></script><img src=x onerror=alert(1)><b id=injected>"
MARKED_PATH = "<img src=x onerror=alert(2)>\"'&.txt"
WRONG = block("    return a - b", "    return a * b")


def verified(root, **settings):
    return play(repository(root, CALCULATOR), None, {"calc.py": FIX_ADD}, **settings)[0]


def failed(root, **settings):
    replies = {"calc.py": [WRONG, block("    return a * b", "    return a // b")]}
    return play(repository(root, CALCULATOR), None, replies, rounds=2, policy="balanced", **settings)[0]


def with_markup(root):
    files = {
        "calc.py": CALCULATOR["calc.py"],
        "test_calc.py": unit_tests("from calc import add", add=f"self.assertEqual(add(2, 3), 5, {MARKUP!r})"),
        MARKED_PATH: "old\n",
    }
    replies = {
        "calc.py": block("    return a - b", f"    return a + b  # {MARKUP}") + message("test_calc.py", "<i>See</i>"),
        MARKED_PATH: block("old", MARKUP),
    }
    task = f"Fix the failing tests. {MARKUP} @someone #12 [a](http://127.0.0.1/) | `x`"
    return play(repository(root, files), task, replies, files=["calc.py", MARKED_PATH])[0]


def execute(root, script, *flags, profile="edit", **options):
    return command("exec", "--repo", root, "--profile", profile, *flags, "--", "sh", "-c", script, **options)
