"""`residents refactor` and its kin: whole runs with no model."""

import shutil

import pytest

import residents
from residents.domain.errors import SetupError
from residents.domain.verdict import Outcome
from tests.support.projects import write
from tests.support.scenario import NO_EDIT, UNITTEST, command, json_of, script_of, unit_tests
from tests.support.server import ScriptedServer

SHOP = {
    "shop.py": "def total(prices):\n    return sum(prices)\n\n\ndef slug(text):\n    return text.lower()\n",
    "cli.py": "from shop import slug\n\n\ndef main(title):\n    return slug(title)\n",
    "test_shop.py": unit_tests("from shop import total", total="self.assertEqual(total([1, 2]), 3)"),
}
TWINS = {
    "cart.py": "class Cart:\n    def weigh(self):\n        return 1\n\n\n"
    "class Box:\n    def weigh(self):\n        return 2\n",
    "post.py": "def postage(thing):\n    return thing.weigh()\n",
}


def texts(root):
    return {path.name: path.read_text() for path in root.glob("*.py")}


def refactor(root, *operations, **settings):
    return residents.refactor(*operations, repo=root, check=UNITTEST, **settings)


def test_operations_are_made_in_order_with_no_model_and_can_be_undone(tmp_path, monkeypatch):
    root = write(tmp_path, SHOP)
    monkeypatch.setenv("RESIDENTS_MODEL", "anthropic:one-with-no-key")
    operations = ["rename total to net", "move net to price.py"]
    done = command("refactor", *operations, "--repo", root, "--check", UNITTEST, "--json")
    result = json_of(done)
    assert (done.returncode, result["applied"], result["usage"]["calls"]) == (0, True, 0)
    assert "from price import net" in texts(root)["test_shop.py"]
    assert command("undo", "--repo", root).returncode == 0
    assert texts(root) == SHOP


def test_one_operation_needs_no_quotes(tmp_path):
    done = command("refactor", "rename", "total", "to", "net", "--repo", write(tmp_path, SHOP), "--check", UNITTEST)
    assert done.returncode == 0
    assert "def net(" in texts(tmp_path)["shop.py"]


def test_static_diagnostics_prove_a_rename_that_no_test_runs(tmp_path):
    result = refactor(write(tmp_path, SHOP), "rename slug to slugify")
    assert result.outcome is Outcome.VERIFIED
    assert result.verdict.requirements[0].check == "a search, ty, and the tests"


@pytest.mark.parametrize(
    ("operation", "error"),
    [
        ("rename slug to slugify except cli.py", "has no member `slug`"),
        ("signature slug(text, separator) except cli.py", "required parameter `separator`"),
        ("rewrite `slug($A)` to `slugify($A)`", "`slugify` used when not defined"),
    ],
)
def test_a_break_that_no_test_runs_fails_and_is_not_applied(tmp_path, operation, error):
    result = refactor(write(tmp_path, SHOP), operation)
    assert (result.outcome, texts(tmp_path)) == (Outcome.FAILED, SHOP)
    assert [(broken.path, error in broken.message) for broken in result.verdict.regressions] == [("cli.py", True)]


def test_an_old_error_is_not_new_for_having_moved(tmp_path):
    old = "import absent\n\n\ndef odd():\n    return absent.call(unknown)\n\n\ndef other():\n    return absent\n"
    assert refactor(write(tmp_path, SHOP | {"old.py": old}), "move odd to new.py").outcome is Outcome.VERIFIED


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        ("rename totl to net", "Did you mean total?"),
        ("rename total to slug", "already has a slug"),
        ("delete slug", "still used in cli.py"),
        ("move main.go::Run to run.go", "only in Python, JavaScript and TypeScript"),
    ],
)
def test_a_refusal_names_its_cause_before_any_check_runs(tmp_path, operation, reason):
    root = write(tmp_path, SHOP | {"main.go": "package main\n\nfunc Run() {}\n"})
    result = residents.refactor(operation, repo=root, check="no-such-program")
    assert (result.outcome, result.changed, texts(root)) == (Outcome.FAILED, (), SHOP)
    assert reason in result.reason


def test_an_ambiguous_name_is_a_question_that_a_hint_answers(tmp_path):
    root = write(tmp_path, SHOP | {"other.py": "def total():\n    pass\n"})
    result = refactor(root, "rename total to net")
    assert "other.py::total" in result.question and "shop.py::total" in result.question
    assert command("resume", "--repo", root, "--hint", "the first, I think").returncode == 1
    assert command("resume", "--repo", root, "--hint", "shop.py").returncode == 0
    assert "def net(" in texts(root)["shop.py"]


def test_words_that_are_no_operation_are_refused_with_the_form(tmp_path):
    with pytest.raises(SetupError, match=r"not an operation: rename total\..*::total to net_total"):
        refactor(write(tmp_path, SHOP), "rename slug to slugify", "rename total")


def test_a_doubtful_place_is_listed_with_no_model_and_asked_of_one(tmp_path):
    root = write(tmp_path, SHOP | TWINS)
    alone = refactor(root, "rename Cart.weigh to weight", apply=False)
    assert alone.outcome is Outcome.UNVERIFIED
    assert [(f.rule, f.path) for f in alone.verdict.findings] == [("doubtful-place", "post.py")]
    with ScriptedServer(script_of({"post.py": NO_EDIT})) as server:
        asked = refactor(root, "rename Cart.weigh to weight", model="scripted", base_url=server.url)
    assert [call.address for call in server.calls] == ["post.py"]
    assert not asked.verdict.findings


def test_what_a_plain_search_still_finds_is_a_note(tmp_path):
    result = refactor(write(tmp_path, SHOP | {"keys.py": 'ROW = {"slug": 1}\n'}), "rename slug to slugify")
    assert result.verdict.notes == ("The word slug is still written in keys.py:1.",)


@pytest.mark.full
@pytest.mark.parametrize(
    ("program", "files"),
    [
        ("tsc", {"a.ts": "export function half() {}\n", "b.ts": 'import { half } from "./a";\nhalf();\n'}),
        (
            "tsc",
            {
                "web/tsconfig.json": '{"files": [], "compilerOptions": {"strict": true}}',
                "web/a.mjs": "export function half() {}\n",
                "web/b.mjs": 'import { half } from "./a.mjs";\nhalf();\n',
            },
        ),
        (
            "go",
            {
                "go.mod": "module m\n\ngo 1.20\n",
                "a.go": "package m\n\nfunc half() {}\n",
                "b.go": "package m\n\nfunc Use() { half() }\n",
            },
        ),
        (
            "cargo",
            {
                "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
                "src/lib.rs": "mod b;\npub fn half() {}\n",
                "src/b.rs": "pub fn run() {\n    crate::half()\n}\n",
            },
        ),
        ("javac", {"A.java": "class A {\n  static void half() {}\n}\n", "b.java": "class b {\n  { A.half(); }\n}\n"}),
        ("cc", {"a.h": "static void half(void) {}\n", "b.c": '#include "a.h"\nvoid run(void) { half(); }\n'}),
    ],
)
def test_the_compiler_finds_a_use_that_was_left(tmp_path, program, files):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    root = write(tmp_path, SHOP | files)
    broken = refactor(root, "rename half to halve except b.*")
    assert broken.outcome is Outcome.FAILED
    assert {error.path for error in broken.verdict.regressions} == {list(files)[-1]}
    whole = refactor(root, "rename half to halve")
    untyped = tuple(path for path in files if path.endswith(".mjs"))  # no compiler finds every use there
    assert whole.applied and whole.verdict.uncovered == untyped
    assert whole.outcome is (Outcome.UNVERIFIED if untyped else Outcome.VERIFIED)


def test_a_test_whose_id_holds_the_name_is_followed(tmp_path):
    made = "for job in [total]:\n    setattr(Tests, f'test_{job.__name__[::-1]}', lambda self: None)\n"
    root = write(tmp_path, SHOP | {"test_shop.py": SHOP["test_shop.py"] + made})
    assert refactor(root, "rename total to net").outcome is Outcome.VERIFIED


def test_a_typed_rewrite_of_what_tests_expect_is_applied_and_listed(tmp_path):
    result = refactor(write(tmp_path, SHOP), "rewrite `self.assertEqual($A, $B)` to `self.assertTrue($A)`")
    assert (result.outcome, result.applied) == (Outcome.UNVERIFIED, True)
    assert [finding.rule for finding in result.verdict.findings] == ["weakened-test"]


def test_ty_also_checks_a_file_that_is_not_in_utf_8(tmp_path):
    root = write(tmp_path, SHOP | {"old.py": b"# coding: latin-1\nfrom shop import slug, total  # caf\xe9\n"})
    assert refactor(root, "rename total to net").outcome is Outcome.VERIFIED
    assert refactor(root, "rename slug to slugify except old.py").outcome is Outcome.FAILED


def test_what_a_move_takes_along_is_a_note(tmp_path):
    root = write(tmp_path, SHOP | {"tax.py": "def _rate():\n    return 2\n\n\ndef vat():\n    return _rate()\n"})
    assert refactor(root, "move vat to new.py").verdict.notes[0].endswith("needs them: _rate.")


def test_a_file_moves_to_the_top_of_the_project(tmp_path):
    files = {
        "lib/__init__.py": "",
        "lib/shop.py": SHOP["shop.py"],
        "test_shop.py": unit_tests("from lib.shop import total", total="self.assertEqual(total([1, 2]), 3)"),
    }
    result = refactor(write(tmp_path, files), "rename lib/shop.py to ./price.py")
    assert result.outcome is Outcome.VERIFIED
    assert texts(tmp_path)["price.py"] == SHOP["shop.py"]
