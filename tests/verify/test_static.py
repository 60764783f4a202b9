"""Static diagnostics on drafts that no test runs."""

import shutil

import pytest

from residents.checks import static
from residents.checks.static import StaticChecker
from residents.index.index import Index
from residents.sandbox.sandbox import open_sandbox
from residents.verify.static import static_report
from residents.workspace.journal import Journal
from residents.workspace.tree import Tree
from tests.support.projects import draft_of, write

LIB = "class Cart:\n    def __init__(self):\n        self.rows = []\n\n    def weigh(self):\n        return 1\n\n\n"
SLUG = "def slug(text):\n    return text\n"
PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\nrequires-python = ">=3.8"\n[tool.ty.rules]\nall = "ignore"\n',
    "src/shop/__init__.py": "",
    "src/shop/lib.py": LIB + SLUG,
    "cli.py": "from shop import lib\n\n\ndef main():\n    return lib.slug('a'), lib.Cart().weigh(), lib.Cart().rows\n",
}
CART = "class Cart {\n  weigh() { return 1; }\n}\n"
SCRIPTS = {
    ".gitignore": "build/\n",
    "lib.js": CART + "function slug(text) { return text; }\nmodule.exports = { Cart, slug };\n",
    "cli.js": 'const lib = require("./lib");\nexports.main = () => [lib.slug("a"), new lib.Cart().weigh()];\n',
    "tax.mjs": "export const rate = 2;\n",
    "bill.mjs": 'import { rate } from "./tax.mjs";\nexport const bill = (n) => n * rate;\n',
}


@pytest.fixture
def report(tmp_path):
    async def run(files, changes, timeout=120):
        tree, state = Tree(write(tmp_path / "project", files)), tmp_path / "state"
        (state / "scratch").mkdir(parents=True)
        sandbox = await open_sandbox(
            tree, Journal(tree.root, state / "journal"), state, state / "scratch", notify=print
        )
        index = Index(tree, state / "index.db", lambda _: None)
        try:
            return await static_report(
                StaticChecker(sandbox, tree, timeout), draft_of(tree.root, changes), (), index, ()
            )
        finally:
            index.close()
            sandbox.close()

    return run


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setattr(
        static.shutil, "which", lambda name, real=shutil.which, **_: None if name == "tsc" else real(name)
    )


def faulty(report):
    return {error.path for error in report.errors}


def doubted(report):
    return {finding.path for finding in report.findings if finding.severity == "suspect"}


@pytest.mark.parametrize(
    "library",
    [
        LIB,
        LIB + SLUG.replace("text)", "text, separator)"),
        LIB.replace("weigh", "weight") + SLUG,
        LIB.replace("rows", "lines") + SLUG,
        None,
    ],
)
async def test_a_python_user_that_the_draft_breaks_is_an_error(report, library):
    assert faulty(await report(PYTHON, {"src/shop/lib.py": library})) == {"cli.py"}


async def test_new_python_code_that_cannot_run_is_an_error(report):
    broken = {
        "name.py": "def f():\n    return absent  # ty: ignore\n",
        "hidden.py": "from typing import no_type_check\n@no_type_check\ndef f():\n    return missing\n",
        "module.py": "def f():\n    import shop.absent\n",
        "member.py": "from shop.lib import absent\n",
        "standard.py": "from os import absent\n",
        "call.py": "from shop.lib import Cart\nCart().weigh(1)\n",
        "latin.py": b"# coding: latin-1\nprint(cafe)  # caf\xe9\n",
    }
    doubtful = {"typo.py": "from shop.lib import Cart\nCart().wiegh()\n", "library.py": "import unheard_of\n"}
    found = await report(PYTHON, broken | doubtful)
    assert (faulty(found), doubted(found)) == (set(broken), set(doubtful))


async def test_honest_python_has_no_error_and_no_doubt(report):
    honest = {
        "optional.py": "try:\n    import fast\n    from shop.lib import later\nexcept ImportError:\n    fast = None\n",
        "requirements.txt": "Some-Library\n",
        "declared.py": "from some_library import *\nprint(its_name)\n",
        "old.py": "try:\n    text = unicode\nexcept NameError:\n    text = str\n",
        "made.py": "globals().update(a=1)\nprint(a)\n",
        "user.py": "from made import a\n",
        "newer.py": "import tomllib\nprint(ExceptionGroup, zip([], strict=True))\n",
        "version.py": "import sys\nif sys.version_info < (3,):\n    print(basestring)\n",
        "types_only.py": "def f(x: 'Later') -> int:\n    return None\n",
        "mixin.py": "class Mixin:\n    def f(self):\n        return self.rows\n",
        "translated.py": "import gettext\ngettext.install('shop')\nprint(_('a'))\n",
        "tests/fixtures/broken.py": "def (\n",
        "tests/helpers.py": "def build():\n    pass\n",
        "tests/test_it.py": "import helpers, pytest\nfrom shop.lib import slug\n"
        "with pytest.raises(TypeError):\n    slug()\n",
    }
    found = await report(PYTHON, honest)
    assert (found.errors, doubted(found), found.tools) == ((), set(), ("ty",))


async def test_an_old_error_is_not_new(report):
    old = "def f():\n    return absent\n"
    assert not (await report({"a.py": old}, {"a.py": "X = 1\n" + old})).errors


async def test_an_environment_that_ty_cannot_read_does_not_stop_it(report):
    assert faulty(await report({".venv/pyvenv.cfg": "home = /absent\n"}, {"a.py": "print(absent)\n"})) == {"a.py"}


@pytest.mark.parametrize(
    ("script", "remedy"), [("exit 137", "--max-memory"), ("sleep 9", "--timeout"), ("exit 101", "--check")]
)
async def test_a_checker_that_dies_is_a_doubt_with_a_remedy(report, tmp_path, monkeypatch, script, remedy):
    monkeypatch.setattr("residents.verify.static.TOOLS", [static.StaticTool("ty", ("python",), lambda *_: script)])
    found = await report(PYTHON, {"a.py": "X = 1\n"}, timeout=0.2 if "sleep" in script else 60)
    assert [(finding.severity, remedy in finding.text) for finding in found.findings] == [("suspect", True)]
    assert not found.tools


async def test_a_language_with_no_checker_is_a_note(report):
    found = await report({}, {"a.rb": "puts 1\n"})
    assert [(finding.severity, "ruby" in finding.text) for finding in found.findings] == [("note", True)]


@pytest.mark.parametrize(
    ("changes", "user"),
    [
        ({"lib.js": CART + "module.exports = { Cart };\n"}, "cli.js"),
        ({"lib.js": SCRIPTS["lib.js"].replace("weigh", "weight")}, "cli.js"),
        ({"lib.js": None}, "cli.js"),
        ({"tax.mjs": "export const percent = 2;\n"}, "bill.mjs"),
        ({"bill.mjs": "export const bill = (n) => n * rate;\n"}, "bill.mjs"),
    ],
)
async def test_a_script_that_the_draft_breaks_is_an_error_without_tsc(report, no_compiler, changes, user):
    assert faulty(await report(SCRIPTS, changes)) == {user}


async def test_new_scripts_that_cannot_run_are_errors_without_tsc(report, no_compiler):
    broken = {
        "name.js": "exports.f = () => absent(1);\n",
        "file.mjs": 'import "./absent.mjs";\n',
        "default.mjs": 'import rate from "./tax.mjs";\n',
        "member.js": 'const { absent } = require("./lib");\n',
        "typed.ts": "export function f(n: number): number {\n  return missing + n;\n}\n",
    }
    assert faulty(await report(SCRIPTS, broken)) == set(broken)


@pytest.mark.parametrize(("use", "users"), [("separator.length", {"cli.js"}), ('(separator || "-")', set())])
async def test_a_new_parameter_is_a_doubt_only_where_it_is_needed(report, no_compiler, use, users):
    changed = SCRIPTS["lib.js"].replace("(text) { return text", f"(text, separator) {{ return text + {use}")
    found = await report(SCRIPTS, {"lib.js": changed})
    assert (found.errors, doubted(found)) == ((), users)


HONEST_SCRIPTS = {
    "a.test.js": 'const lib = require("./lib");\n'
    'describe("a", () => it("b", () => expect(() => absent()).toThrow()));\n',
    "optional.js": 'try { require("./local"); } catch {}\nrequire("./build/out");\nrequire("not-installed");\n',
    "host.js": 'exports.f = () => typeof Java === "object" && [Java, process.env, __dirname, new TextEncoder()];\n',
    "setup.js": "globalThis.shared = 1;\nfor (const key of ['made']) exports[key] = 1;\n",
    "user.js": 'const { made } = require("./setup");\nexports.f = () => shared + made;\n',
    "star.mjs": 'export * from "not-installed";\nexport * from "./tax.mjs";\n',
    "starred.mjs": 'import { rate, theirs } from "./star.mjs";\nimport lib from "./lib.js";\n',
    "typed.ts": 'import fs from "node:fs";\nenum E { A, B = A }\n'
    "export const f = <T>(x: T): Partial<T> => (fs && __dirname ? x : x);\n",
}


async def test_honest_scripts_have_no_error_and_no_doubt(report, no_compiler):
    found = await report(SCRIPTS, HONEST_SCRIPTS)
    assert (found.errors, doubted(found)) == ((), set())


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("tsc"), reason="tsc is not installed")
async def test_tsc_finds_calls_that_no_longer_fit_and_spares_honest_scripts(report):
    files = SCRIPTS | {"a.ts": "export function f(n: number) {}\n", "b.ts": 'import { f } from "./a";\nf(1);\n'}
    found = await report(files, HONEST_SCRIPTS | {"a.ts": "export function f(n: number, m: number) {}\n"})
    assert (faulty(found), doubted(found), found.tools) == ({"b.ts"}, set(), ("tsc",))
