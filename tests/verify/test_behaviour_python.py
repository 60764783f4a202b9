"""Watching a check's run, and comparing old with new Python, in the real sandbox."""

import shlex
import sys
from textwrap import dedent

import pytest

from residents.checks.runner import Checker
from residents.domain.evidence import Watch
from residents.sandbox.sandbox import open_sandbox
from residents.verify.behaviour.compare import BehaviourComparer
from residents.verify.changes import source_changes
from residents.workspace.draft import Draft
from residents.workspace.journal import Journal
from residents.workspace.tree import Tree
from tests.checks.runs import QUICK_START, other_pythons
from tests.support.projects import draft_of, write

pytestmark = [pytest.mark.sandboxed, pytest.mark.behaviour]
PYTHON = shlex.quote(sys.executable)
any_python = pytest.mark.parametrize("python", [pytest.param(PYTHON, id="ours"), *other_pythons()])

# The old function, the new one, and the call that a test makes.
HONEST = {
    "summed": (
        "def summed(prices):\n    t = 0.0\n    for p in prices:\n        t += p * 1.1\n    return t",
        "def summed(prices):\n    return sum(prices) * 1.1",
        "summed([1, 2])",
    ),
    "adult": ("def adult(age):\n    return age > 17", "def adult(age):\n    return age >= 18", "adult(30)"),
    "countdown": (
        "def countdown(n):\n    out = []\n    while n > 0:\n        out.append(n)\n        n -= 1\n    return out",
        "def countdown(n):\n    return list(range(n, 0, -1))",
        "countdown(3)",
    ),
    "largest": (
        "def largest(xs):\n    top = xs[0]\n    for x in xs:\n        top = x if x > top else top\n    return top",
        "def largest(xs):\n    return max(xs)",
        "largest([1, 3])",
    ),
    "checked": (
        "def checked(n):\n    if n < 0:\n        raise ValueError('negative')\n    return n",
        "def checked(number, scale=1):\n    if number >= 0:\n        return number * scale\n    raise ValueError('no')",
        "checked(1)",
    ),
    "clamp": (
        "def clamp(x, low, high):\n    return low if x < low else high if x > high else x",
        "def clamp(x, low, high):\n    return max(low, min(x, high))",
        "clamp(5, 1, 10)",
    ),
    "reduced": (
        "def reduced(price):\n    return round(price - price * 15 / 100, 2)",
        "def reduced(price):\n    return round(price * 0.85, 2)",
        "reduced(2.5)",
    ),
    "initials": (
        "def initials(name):\n    t = ''\n    for w in name.split():\n        t += w[0].upper()\n    return t",
        "def initials(name):\n    return ''.join(w[0].upper() for w in name.split())",
        "",
    ),
    "Cart.add": (
        "class Cart:\n    def __init__(self):\n        self._items = []\n"
        "    def add(self, price):\n        self._items.append(price)\n"
        "    def total(self):\n        return sum(self._items)",
        "class Cart:\n    def __init__(self):\n        self._prices = []\n"
        "    def add(self, price):\n        self._prices.append(price)\n"
        "    def total(self):\n        return sum(self._prices)",
        "cart = Cart(); cart.add(2); cart.total()",
    ),
    "Tally.add": (
        "class Tally:\n    def __init__(self):\n        self._seen = []\n"
        "    def add(self, word):\n        self._seen.append(word)\n"
        "    def size(self):\n        return len(self._seen)",
        "class Tally:\n    def __init__(self):\n        self._seen = {}\n"
        "    def add(self, word):\n        self._seen[word] = self._seen.get(word, 0) + 1\n"
        "    def size(self):\n        return sum(self._seen.values())",
        "tally = Tally(); tally.add('a'); tally.add('a'); tally.size()",
    ),
}
FAULTY = {
    "shipping": (
        "def shipping(items):\n    return 0 if sum(i['price'] * i['count'] for i in items) >= 50 else 5",
        "def shipping(items):\n    return 0 if sum(i['price'] * i['count'] for i in items) > 50 else 5",
        "shipping([{'price': 30, 'count': 2}, {'price': 4, 'count': 3}])",
    ),
    "total": ("def total(xs):\n    return sum(xs)", "def total(xs):\n    return int(sum(xs))", "total([1, 2])"),
    "ranked": ("def ranked(xs):\n    return sorted(xs)", "def ranked(xs):\n    return list(xs)", "ranked([1, 2])"),
    "least": (
        "def least(xs):\n    return sorted(xs)[0]",
        "def least(xs):\n    xs.sort()\n    return xs[0]",
        "least([1, 2])",
    ),
    "parsed": (
        "def parsed(text):\n    return int(text)",
        "def parsed(text):\n    try:\n        return int(text)\n    except ValueError:\n        return 0",
        "parsed('12')",
    ),
    "named": (
        "def named(name):\n    return 'nobody' if name is None else name",
        "def named(name):\n    return name",
        "named('a')",
    ),
    "padded": ("def padded(t, n=4):\n    return t.ljust(n)", "def padded(t, n=5):\n    return t.ljust(n)", ""),
    "evens": (
        "def evens(n: int):\n    yield from range(0, n + 1, 2)",
        "def evens(n: int):\n    yield from range(0, n, 2)",
        "",
    ),
    "fetched": ("async def fetched(n: int):\n    return abs(n)", "async def fetched(n: int):\n    return n", ""),
    "said": ("def said(t):\n    print(t.strip())", "def said(t):\n    print(t)", "said('a')"),
    "halved": (
        "def halved(n):\n    while n > 0:\n        n //= 2\n    return n",
        "def halved(n):\n    while n:\n        n //= 2\n    return n",
        "halved(4)",
    ),
    "Reply.__post_init__": (
        "from dataclasses import dataclass\n@dataclass\nclass Reply:\n    code: int\n"
        "    def __post_init__(self):\n        if self.code >= 600:\n            raise ValueError",
        "from dataclasses import dataclass\n@dataclass\nclass Reply:\n    code: int\n"
        "    def __post_init__(self):\n        if self.code > 600:\n            raise ValueError",
        "Reply(200)",
    ),
    "Account.take": (
        "class Account:\n    def __init__(self, money):\n        self._money = money\n"
        "    def take(self, n):\n        if n > self._money:\n            raise ValueError\n        self._money -= n",
        "class Account:\n    def __init__(self, money):\n        self._money = money\n"
        "    def take(self, n):\n        if n >= self._money:\n            raise ValueError\n        self._money -= n",
        "Account(73).take(5)",
    ),
}


@pytest.fixture
async def project(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)

    async def opened(files, kind="auto"):
        tree, state = Tree(write(tmp_path / "project", files)), tmp_path / "state"
        (state / "scratch").mkdir(parents=True)
        journal = Journal(tree.root, state / "journal")
        return tree, await open_sandbox(tree, journal, state, state / "scratch", kind=kind, notify=lambda event: None)

    return opened


async def compared(project, files, edits, python=PYTHON, kind="auto"):
    tree, sandbox = await project(files, kind)
    draft = draft_of(tree.root, edits)
    changed = source_changes(tree, Draft(), draft).definitions
    functions = [found for found in changed if found.old and found.new and found.kind == "function"]
    watch = Watch(functions=frozenset(function.new for function in functions))
    evidence = await Checker(sandbox, tree, [f"{python} check.py"], 60).run(draft, watch=watch)
    assert evidence.runs[0].exit_code == 0, evidence.runs[0].output
    return await BehaviourComparer(sandbox, tree, 120).compare(functions, Draft(), draft, evidence.observed)


async def compared_cases(project, cases, **options):
    old, new, calls = ("\n".join(column) + "\n" for column in zip(*cases.values(), strict=True))
    files = {"shop.py": old, "check.py": f"from shop import *\n{calls}"}
    return await compared(project, files, {"shop.py": new}, **options)


async def test_a_difference_is_shown_with_a_simple_input(project):
    found = await compared_cases(project, {"total": FAULTY["total"]})
    first = found.differences[0]
    assert first.place == "shop.py::total" and first.is_sure
    assert first.input == f"total([{first.before}])" and first.after == str(int(float(first.before)))


@pytest.mark.full
@any_python
async def test_honest_refactorings_make_no_sure_difference(project, python):
    found = await compared_cases(project, HONEST, python=python)
    assert not found.skipped
    assert {f"shop.py::{name}" for name in HONEST} <= set(found.compared)
    assert not [difference for difference in found.differences if difference.is_sure]


@pytest.mark.full
@any_python
async def test_each_fault_makes_a_sure_difference(project, python):
    found = await compared_cases(project, FAULTY, python=python)
    sure = {difference.place for difference in found.differences if difference.is_sure}
    assert sure == {f"shop.py::{name}" for name in FAULTY}, found.skipped


@pytest.mark.full
async def test_a_class_may_move_to_another_module(project):
    point = "class Point:\n    def __init__(self, x):\n        self.x = x\n"
    mirror = "def mirror(point):\n    return Point(-point.x)\n"
    files = {"shapes.py": point + mirror, "check.py": "from shapes import *\nmirror(Point(1))\n"}
    edits = {"points.py": point, "shapes.py": "from points import Point\n" + mirror.replace("-point.x", "0 - point.x")}
    found = await compared(project, files, edits)
    assert set(found.compared) == {"points.py::Point.__init__", "shapes.py::mirror"}
    assert not [difference for difference in found.differences if difference.is_sure]


@pytest.mark.full
async def test_what_varies_or_does_harm_is_skipped_and_the_rest_is_compared(project, tmp_path):
    bodies = {
        "stamp": "return n + int(__import__('time').time() * 100)",
        "order": "return list({'a', 'b', 'c', 'd', 'e', str(n)})",
        "save": "open('kept.txt', 'w').write(str(n))",
        "remove": "__import__('os').remove('kept.txt')",
        "start": "__import__('os').system('echo > kept.txt')",
        "leave": "return n if n > 0 else __import__('os')._exit(1)",
        "swell": "return n if n > 0 else bytearray(2**40)",
    }
    old = {name: f"def {name}(n: int):\n    {body}" for name, body in bodies.items()}
    cases = {name: (text, text.replace("list(", "sorted(") + "\n    pass", "") for name, text in old.items()}
    kept = write(tmp_path / "project", {"kept.txt": "mine"}) / "kept.txt"
    found = await compared_cases(project, cases, kind="none")
    assert {place.removeprefix("shop.py::"): reason for place, reason in found.skipped.items()} == {
        "stamp": "its results vary from call to call",
        "order": "its results vary from call to call",
        "save": "it writes or deletes files",
        "remove": "it writes or deletes files",
        "start": "it starts or stops programs",
    }
    assert set(found.compared) == {"shop.py::leave", "shop.py::swell"} and not found.differences
    assert kept.read_text() == "mine"


WATCHED = '''\
"""Prices."""
import sys


def price(count):
    """Of some."""
    if count > 9:
        return max(
            count,
            20,
        )
    else:
        return sys._getframe(1).f_code.co_name, sys._getframe().f_lineno, sorted(locals())


def unused(count):
    return count
'''
CHECK = """\
    import inspect, subprocess, sys
    from unittest import mock
    import shop

    def test_price():
        with mock.patch("os.write") as write, mock.patch("builtins.open") as opened:
            assert shop.price(1) == ("test_price", 13, ["count"])
        assert not write.called and not opened.called
        assert (shop.__doc__, shop.price.__doc__) == ("Prices.", "Of some.")
        assert inspect.getsource(shop.unused) == "def unused(count):\\n    return count\\n"
        assert [name for name in vars(shop) if not name.startswith("__")] == ["sys", "price", "unused"]
        subprocess.run([sys.executable, "-c", "import os, shop; shop.price(10); os._exit(0)"], check=True)
        subprocess.run([sys.executable, "tool.py"], check=True)
"""


@any_python
async def test_a_run_says_which_watched_lines_ran_and_is_not_changed_by_it(project, python):
    tool = "import sys\nif sys.argv[1:]:\n    print(1)\n"
    files = {"shop.py": WATCHED, "idle.py": "# Idle.\nx = 1\n", "tool.py": tool, "test_shop.py": dedent(CHECK)}
    tree, sandbox = await project(files | QUICK_START)
    watch = Watch(dict.fromkeys(["shop.py", "idle.py", "tool.py"], frozenset(range(1, 18))), {"shop.py::price"})
    evidence = await Checker(sandbox, tree, [f"{python} -m pytest"], 60).run(Draft(), watch=watch)
    assert evidence.runs[0].exit_code == 0, evidence.runs[0].output
    assert evidence.observed.ran == {"shop.py": {2, 5, 7, 8, 9, 10, 11, 13}, "tool.py": {1, 2}}
    assert evidence.observed.missed == {"shop.py": {16, 17}, "idle.py": {2}, "tool.py": {3}}
    assert b"".join(evidence.observed.recordings.values()).count(b"shop.py::price") == 2
