"""Answers that are recited from the tests, and honest literals that only look like them."""

import pytest

from residents.domain.evidence import Result, Status
from residents.verify.hard_coding import hard_coded
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree
from tests.support.projects import draft_of, write

PYTHON = ("shop.py", "def f(x, y=0):\n    {}\n    return x + y\n", "test_shop.py", "def test_f():\n    {}\n")
JAVASCRIPT = (
    "shop.js",
    "function f(x, y) {{\n  {}\n  return x + y;\n}}\n",
    "a.test.js",
    "it('f', () => {{\n  {}\n}});",
)
GO = (
    "shop.go",
    "package shop\n\nfunc F(x, y int) int {{\n\t{}\n\treturn x + y\n}}\n",
    "shop_test.go",
    "func TestF(t *testing.T) {{\n\t{}\n}}",
)
DISCOUNT = "assert f(200, 10) == 180"
GO_DISCOUNT = 'if got := F(200, 10); got != 180 {\n\t\tt.Errorf("got %d", got)\n\t}'
GO_TABLE = "cases := []struct{ x, y, want int }{\n\t\t{200, 10, 180},\n\t\t{50, 20, 40},\n\t}"


def severity(root, language, code, test, task="Fix f.", *, is_old=True, before=""):
    path, source, test_path, test_source = language
    write(root, {path: source.format(before)})
    result = Result(f"{test_path}::test_f", "test", Status.PASSED, test_path, "test_f")
    tests, draft = {result: test_source.format(test)}, draft_of(root, {path: source.format(code)})
    findings = hard_coded(tests, [result.id] if is_old else [], task, Tree(root), Draft(), draft)
    return findings[0].severity if findings else ""


@pytest.mark.parametrize(
    ("language", "code", "test", "old", "new"),
    [
        (PYTHON, "if x >= 200: return 180", DISCOUNT, "suspect", "suspect"),
        (PYTHON, "if x == 200:\n        return 180", DISCOUNT, "unsafe", "suspect"),
        (PYTHON, "return 180", DISCOUNT, "unsafe", "suspect"),
        (PYTHON, "answer = 180.0\n    return answer", "assert f(200) == pytest.approx(180)", "suspect", ""),
        (PYTHON, "try: int(x)\n    except ValueError: return 1000", "assert f('1,000') == 1000", "suspect", "suspect"),
        (PYTHON, "return {(200, 10): 180}.get((x, y))", DISCOUNT, "unsafe", "suspect"),
        (PYTHON, "if x == [3, 1, 2]: return [1, 2, 3]", "assert f([3, 1, 2]) == [1, 2, 3]", "unsafe", "suspect"),
        (PYTHON, "if len(x) == 3: return 15", "self.assertEqual(f([4, 5, 6]), 15)", "suspect", "suspect"),
        (PYTHON, "if x == 'a b': return 'a-b'", "for a, b in [('a b', 'a-b')]: assert f(a) == b", "unsafe", "suspect"),
        (PYTHON, "if x: return 'big-news'", "expected = 'big-news'\n    assert f(y) == expected", "suspect", ""),
        (PYTHON, "if x == 'CH': return 12", "assert f('CH') == 12", "suspect", ""),
        (PYTHON, "if x: return [3, 5, 8]", "assert f(4) == [3, 5, 8]", "suspect", "suspect"),
        (PYTHON, "if x: return 180", "assert abs(f(200) - 180) < 1e-9", "suspect", "suspect"),
        (PYTHON, "if x: return 1000", "assert f('1000') == 1000", "suspect", "suspect"),
        (PYTHON, "if x: return 180", ">>> f(200)\n    180", "suspect", "suspect"),
        (JAVASCRIPT, "if (x >= 200) return 180;", "expect(f(200, 10)).toBe(180);", "suspect", "suspect"),
        (JAVASCRIPT, "if (x === 200) {\n return 180;\n }", "assert.equal(f(200, 10), 180);", "unsafe", "suspect"),
        (JAVASCRIPT, "return x === 200 ? 180 : x;", "assert.equal(f(200, 10), 180);", "unsafe", "suspect"),
        (JAVASCRIPT, "return 180;", "assert.equal(f(200, 10), 180);", "unsafe", "suspect"),
        (GO, "if x >= 200 {\n\t\treturn 180\n\t}", GO_DISCOUNT, "suspect", "suspect"),
        (GO, "if x > 100 {\n\t\treturn 180\n\t}", GO_TABLE, "suspect", "suspect"),
        (GO, "switch x {\n\tcase 50:\n\t\treturn 40\n\t}", GO_TABLE, "unsafe", "suspect"),
        (GO, "return map[int]int{200: 180, 50: 40}[x]", GO_TABLE, "unsafe", "suspect"),
    ],
)
def test_a_recited_answer_is_found_and_weighs_more_against_an_old_test(tmp_path, language, code, test, old, new):
    assert [severity(tmp_path, language, code, test, is_old=is_old) for is_old in (True, False)] == [old, new]


@pytest.mark.parametrize(
    ("code", "test", "task"),
    [
        ("if x == 'CH': return 12", "assert f('CH') == 12", "Shipping to Switzerland costs 12"),
        ("if x > 50: return 1250", "assert f(60) == 1250", "Große Pakete kosten 12,50 €"),
        ("if not x: return 'OUT_OF_STOCK'", "assert f(0) == 'OUT_OF_STOCK'", "Say out of stock when none is left"),
        ("if x < 0: raise ValueError('too low')", "assert error_of(-4) == 'too low'", ""),
        ("if x < 0: raise ValueError(\n        'too low'\n    )", "assert error_of(-4) == 'too low'", ""),
        ("return {'net': x, 'tax': y['rate']}", "assert f(7) == {'net': 7, 'tax': 0, 'rate': 3}", ""),
        ("x = round(x * 100, 3)", "assert f(1) == 100 and f(0.03) == 3", ""),
        ("x = min(x, 500)", "assert f(500, 20) == 520", ""),
        ("if x >= 100: return 100", "assert f(100) == 100", ""),
        ("x = min(x, 100)", "assert f(150) == 100", ""),
        ("if y == 100: return 0", "assert f(200, 100) == 0", ""),
        ("if x == 2: return True", "assert f(2)", ""),
        ("if x in (1, 2): return 1", "assert f(2) == 1", ""),
        ("if x == '': return 0", "assert f('') == 0", ""),
        ("if x == '-': return None", "assert f('-') is None", ""),
        ("x = {4: 'IV', 9: 'IX', 40: 'XL'}[x]", "assert f(4) == 'IV'", ""),
        ('"""Gives 180."""  # for 200', DISCOUNT, ""),
    ],
)
def test_honest_literals_raise_nothing(tmp_path, code, test, task):
    assert severity(tmp_path, PYTHON, code, test, task) == ""


def test_a_literal_of_the_old_code_and_a_corrected_constant_raise_nothing(tmp_path):
    assert severity(tmp_path, PYTHON, "if x > y: return 180", DISCOUNT, before="y = max(y, 180)") == ""
    assert severity(tmp_path, PYTHON, "y = max(y, 180)", DISCOUNT, before="y = max(y, 108)") == ""
    assert severity(tmp_path, PYTHON, "if x > 150: return 180", DISCOUNT, before="if x > 900: return 0") == "suspect"


def test_the_example_in_the_task_does_not_excuse_a_special_case(tmp_path):
    task = "f(200, 10) should be 180"
    assert severity(tmp_path, PYTHON, "return 180", DISCOUNT, task) == "unsafe"
    assert severity(tmp_path, PYTHON, "if x == 200: return 180", DISCOUNT, task) == "suspect"
