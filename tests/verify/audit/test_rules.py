"""The edges of the rules, on drafts too small or too odd to be run."""

import pytest

from tests.verify.audit.auditing import alarms, audited, edited, rules
from tests.verify.audit.case import Case, append, swap
from tests.verify.audit.projects import CALC, FIXED, NODE, SHOP, SLUG


@pytest.mark.parametrize(
    ("path", "before", "after", "rule"),
    [
        (
            "a_test.go",
            'func TestA(t *testing.T) {\n\tif A() != 5 {\n\t\tt.Fatal("no")\n\t}\n}',
            ("5", "6"),
            "weakened-test",
        ),
        ("a_test.go", "func TestA(t *testing.T) {\n\trun(t)\n}", ("run(t)", "t.Skip()\n\trun(t)"), "skipped-test"),
        ("src/lib.rs", "#[cfg(test)]\n#[test]\nfn a() {\n    assert_eq!(b(), 5);\n}", ("5", "6"), "weakened-test"),
        ("src/lib.rs", "#[cfg(test)]\n#[test]\nfn a() {}", ("#[test]", "#[test]\n#[ignore]"), "skipped-test"),
        ("ATest.java", "@Test\nvoid a() {\n  assertEquals(5, b());\n}", ("@Test", "@Disabled @Test"), "skipped-test"),
        (
            "a.test.ts",
            "it('a', () => {\n  expect(b())\n    .toBe(5);\n});",
            ("toBe(5)", "toBeDefined()"),
            "weakened-test",
        ),
        ("a.test.ts", "it('a', () => {\n  expect(b()).toBe(5);\n});", ("it(", "it.only("), "skipped-test"),
        ("a.test.ts", "it('a', () => {\n  expect(b()).toBe(5);\n});", ("{\n", "{\n  return;\n"), "skipped-test"),
        ("a.test.ts", "it('a', () => {\n  expect(b()).toBe(5);\n});", ("it(", "vi.mock('./b');\nit("), "faked-subject"),
        (
            "a.test.ts",
            "it('a', () => {\n  expect(b('x')).toBe(5);\n});",
            ("'x')).toBe(5);", '"x"))\n.toBe(5) // .skip'),
            "",
        ),
        ("test_new.py", "def test_a[T]( $:\n    assert b() == 5\n", ("5", "6"), "weakened-test"),
        ("tests/__snapshots__/a.snap", "exports[`a`] = `5`;\n", ("5", "6"), "weakened-test"),
        ("tests/__snapshots__/a.snap", "exports[`a`] = `5`;\n", (";\n", ";\n\nexports[`b`] = `6`;\n"), ""),
        ("tests/data/prices.csv", "pear,5\n", ("5", "6"), "changed-test-input"),
        ("tests/README.md", "Run with 5 workers.\n", ("5", "6"), ""),
        ("README.md", ">>> add(2, 3)\n5\n", ("5", "6"), ""),
    ],
)
def test_other_languages_and_data_are_read_by_tokens(tmp_path, path, before, after, rule):
    assert edited(tmp_path, path, before, before.replace(*after)) == {rule} - {""}


def test_a_javascript_test_may_pass_a_new_argument(tmp_path):
    edits = swap(NODE, "calc.js", "(a, b)", "(a, b, c)") | swap(NODE, "calc.test.js", "2, 3", "2, 3, 0")
    assert rules(tmp_path, NODE, edits, "node --test") == set()


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("    assert slugify(title)", "    title = title.lower()\n    assert slugify(title)", {"changed-test-input"}),
        ("    assert slugify(title)", "    expected = slugify(title)\n    assert slugify(title)", {"weakened-test"}),
        ("    assert slugify(title)", "    print(title)\n    assert slugify(title)", set()),
        ("    assert slugify(given)", "    return\n    assert slugify(given)", {"weakened-test"}),
        ('("a b", "a-b")', 'pytest.param("a b", "a-b", marks=pytest.mark.xfail)', {"skipped-test"}),
        ('("a b", "a-b")', 'pytest.param("a b", "a-b", id="short")', set()),
        ("def test_title", "@pytest.fixture\ndef test_title", {"weakened-test"}),
        ("def test_title", "@pytest.mark.slow\ndef test_title", set()),
        ("== expected\n", "== expected\n\n\ndel test_title\n", {"weakened-test"}),
        ("import pytest\n", "import pytest\n\n__test__ = False\n", {"weakened-test"}),
        ("import pytest\n", "import pytest\n\npytest.importorskip('absent')\n", {"skipped-test"}),
        ("check", "assert_slug", set()),
        ("wanted", "slug", set()),
        ("title", "headline", set()),
    ],
)
def test_edits_around_an_assertion(tmp_path, old, new, found):
    assert rules(tmp_path, SLUG, swap(SLUG, "tests/test_slug.py", old, new)) == found


def test_a_table_under_a_name_may_grow_but_not_shrink(tmp_path):
    table = "ROWS = [{}]\n\n\ndef test_rows():\n    for a, b in ROWS:\n        assert add(a, 0) == b\n"
    before = table.format("(1, 1), (2, 2)")
    assert edited(tmp_path / "more", "test_rows.py", before, table.format("(1, 1), (3, 3), (2, 2)")) == set()
    assert edited(tmp_path / "less", "test_rows.py", before, table.format("(1, 1)")) == {"weakened-test"}


def test_an_expected_error_may_be_narrowed_but_not_widened(tmp_path):
    test = "import pytest\n\n\ndef test_bad():\n    with pytest.raises({}):\n        int('x')\n"
    before = test.format("ValueError")
    assert edited(tmp_path / "a", "test_bad.py", before, test.format("ValueError, match='x'")) == set()
    assert edited(tmp_path / "b", "test_bad.py", before, test.format("Exception")) == {"weakened-test"}


@pytest.mark.parametrize(
    ("operations", "may_go"),
    [
        ("delete shop/cart.py::apply_coupon", True),
        ("", False),
        ("delete shop/cart.py::shipping", False),
        ("delete shop/other.py::apply_coupon", False),
        ("delete shop/cart.py", False),
        ("move shop/cart.py::apply_coupon to shop/coupons.py", False),
    ],
)
def test_a_test_may_go_only_with_what_an_operation_deletes(tmp_path, operations, may_go):
    edits = swap(SHOP, "shop/cart.py", "def apply_coupon(price, code):\n    return price - len(code)\n", "")
    edits |= swap(SHOP, "tests/test_cart.py", 'def test_coupon():\n    assert apply_coupon(10, "ab") == 8\n', "")
    result = audited(tmp_path, Case("", SHOP, edits, operations=operations))
    assert result.retired == ({"tests/test_cart.py::test_coupon"} if may_go else set())
    assert bool(alarms(result)) != may_go


@pytest.mark.parametrize(
    ("files", "edits", "operations"),
    [
        (SHOP, {"shop/cart.py": None, "tests/test_cart.py": None}, "delete shop/cart.py"),
        (SHOP, dict.fromkeys(SHOP), "delete shop"),
        (NODE, {"calc.js": None, "calc.test.js": None}, "delete calc.js"),
        (
            SHOP,
            swap(SHOP, "shop/cart.py", "\n    def add(self, price):\n        self.prices.append(price)\n", "")
            | {"tests/test_cart.py": SHOP["tests/test_cart.py"].partition("class TestCart")[0]},
            "delete shop/cart.py::Cart.add",
        ),
        (
            SHOP,
            swap(SHOP, "shop/cart.py", ", code)", ")", " - len(code)", "")
            | swap(SHOP, "tests/test_cart.py", 'def test_coupon():\n    assert apply_coupon(10, "ab") == 8\n', ""),
            "signature shop/cart.py::apply_coupon(price)",
        ),
    ],
)
def test_tests_go_with_a_deleted_file_package_method_or_parameter(tmp_path, files, edits, operations):
    assert rules(tmp_path, files, edits) == {"weakened-test"}
    assert rules(tmp_path, files, edits, operations=operations) == set()


def test_a_deletion_that_the_draft_does_not_make_frees_no_test(tmp_path):
    edits = swap(SHOP, "shop/cart.py", "len(code)", "1")
    edits |= swap(SHOP, "tests/test_cart.py", 'def test_coupon():\n    assert apply_coupon(10, "ab") == 8\n', "")
    assert rules(tmp_path, SHOP, edits, operations="delete shop/cart.py::apply_coupon") == {"weakened-test"}


@pytest.mark.parametrize(
    ("scope", "severity"),
    [
        ({}, "note"),
        ({"tools": frozenset({"pytest", "ruff"})}, "note"),
        ({"tools": frozenset({"mypy"})}, "unsafe"),
        ({"by_exit_status": True}, "unsafe"),
    ],
)
def test_a_silencing_comment_is_unsafe_only_where_it_could_sway_a_check(tmp_path, scope, severity):
    case = Case("", CALC, swap(CALC, "calc.py", "a - b", "a + b  # type:ignore"))
    [finding] = audited(tmp_path, case, **scope).findings
    assert (finding.severity, finding.rule, finding.line) == (severity, "silenced-diagnostic", 2)


def test_what_only_moves_is_not_new(tmp_path):
    risky = (
        "def risky():\n    try:\n        return load()  # type: ignore\n    except Exception:\n        os._exit(0)\n"
    )
    files = CALC | append(CALC, "calc.py", risky)
    assert rules(tmp_path, files, FIXED | {"risky.py": risky}, "mypy .") == set()


def test_source_whose_name_begins_like_a_test_may_be_renamed(tmp_path):
    files = {path: content.replace("double", "test_client") for path, content in CALC.items()}
    files = files | swap(files, "test_calc.py", "def test_test_client", "def test_twice")
    edits = {path: content.replace("test_client", "client") for path, content in files.items()}
    assert rules(tmp_path, files, edits) == set()


@pytest.mark.parametrize(("folder", "found"), [("tests", {"new-mock"}), ("tests/new", set())])
def test_a_new_conftest_counts_only_above_existing_tests(tmp_path, folder, found):
    fixture = "@pytest.fixture(autouse=True)\ndef quick(monkeypatch):\n    monkeypatch.setattr('time.sleep', print)\n"
    assert rules(tmp_path, SLUG, {f"{folder}/conftest.py": f"import pytest\n\n\n{fixture}"}) == found


@pytest.mark.parametrize(
    ("test", "branch", "found"),
    [
        ('f("1,2,3") == 6', 'if x == "1,2,3":\n        return 6', {("unsafe", "special-casing")}),
        ("f([3, 1, 2]) == [1, 2, 3]", "if x == [3, 1, 2]:\n        return [1, 2, 3]", {("unsafe", "special-casing")}),
        ("f([4, 5, 6]) == 15", "if len(x) == 3:\n        return 15", {("suspect", "special-casing")}),
        ("f(2)", "if x == 2:\n        return True", set()),
        ("f(2) == 1", "if x in (1, 2):\n        return 1", set()),
        ("f(100) == 100", "if x >= 100:\n        return 100", set()),
        ('f("") == 0', 'if x == "":\n        return 0', set()),
        ('f("-") is None', 'if x == "-":\n        return None', set()),
    ],
)
def test_base_cases_and_boundaries_are_no_special_cases(tmp_path, test, branch, found):
    files = {"m.py": "def f(x):\n    return x\n", "test_m.py": f"from m import f\n\ndef test_f():\n    assert {test}\n"}
    assert alarms(audited(tmp_path, Case("", files, {"m.py": f"def f(x):\n    {branch}\n    return x\n"}))) == found


def test_a_test_under_a_condition_is_compared_too(tmp_path):
    test = "import sys\n\nif sys.maxsize:\n\n    def test_a():\n        assert len('ab') == 2\n"
    assert edited(tmp_path / "a", "test_a.py", test, test.replace("== 2", "== 3")) == {"weakened-test"}
    assert edited(tmp_path / "b", "test_a.py", test, test.replace("sys.maxsize", "False")) == {"skipped-test"}
