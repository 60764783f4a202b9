import pytest

from residents.refactoring.errors import OperationError

TOTAL = "export function total(rows: Row[], tax?: number) {}\n"


@pytest.mark.parametrize(
    ("change", "parameters", "call", "changed"),
    [
        ("(..., log = false)", "rows: Row[], tax?: number, log = false", "total(a)", "total(a)"),
        (
            "(..., log = false) passing log=true",
            "rows: Row[], tax?: number, log = false",
            "total(a)",
            "total(a, undefined, true)",
        ),
        ("(tax, rows)", "tax: number | undefined, rows: Row[]", "total(total(a), 2)", "total(2, total(undefined, a))"),
        ("(rows)", "rows: Row[]", "total(\n  a,\n  2,\n)", "total(\n  a,\n)"),
        (
            "(rows)",
            "rows: Row[]",
            "total.call(null, a, 2), total.apply(null, [a, 2])",
            "total.call(null, a), total.apply(null, [a])",
        ),
        (
            "(..., log = false)",
            "rows: Row[], tax?: number, log = false",
            "all.map(total)",
            "all.map((rows, tax) => total(rows, tax))",
        ),
    ],
)
def test_calls_follow_the_parameters(project, change, parameters, call, changed):
    files = {"a.ts": TOTAL, "b.ts": f"import {{ total }} from './a';\n{call};\n"}
    shop = project(files).edit(f"signature total{change}")
    assert shop["a.ts"] == f"export function total({parameters}) {{}}\n"
    assert (shop["b.ts"], shop.doubts) == (files["b.ts"].replace(call, changed), {})


def test_calls_under_other_names_follow(project):
    files = {
        "a.js": "function total(a, b) {}\nmodule.exports = total;\n",
        "b.js": "const sum = require('./a');\nsum(1, 2);\nrequire('./a')(1, 2);\nexports.add = sum;\n",
        "c.mjs": "import { add as plus } from './b.js';\nplus(1, 2);\n",
    }
    shop = project(files).edit("signature total(b, a)")
    shop.expect({path: text.replace("1, 2", "2, 1").replace("a, b", "b, a") for path, text in files.items()})


@pytest.mark.parametrize("use", ["total(...all)", "total.bind(null, a)", "window.addEventListener('a', total)"])
def test_a_use_that_hides_its_arguments_is_asked_about(project, use):
    shop = project({"a.ts": TOTAL, "b.ts": f"import {{ total }} from './a';\n{use};\n"}).edit(
        "signature total(tax, rows)"
    )
    assert "line 2" in shop.doubts["b.ts"]


def test_interfaces_overrides_and_jsdoc_follow(project):
    text = """
        interface Priced {
          total(rows: Row[]%s): number;
        }
        class Cart implements Priced {
          /**
           * @param rows the rows%s
           */
          total(rows: Row[]%s) { return 1; }
        }
        class Big extends Cart {
          total(all: Row[]%s) { return super.total(all); }
        }
        """
    shop = project({"a.ts": text % ("", "", "", "")}).edit("signature Cart.total(rows, log = false)")
    shop.expect({"a.ts": text % (", log?: boolean", "\n           * @param log", ", log = false", ", log = false")})


def test_a_constructor_is_called_by_new_super_and_heirs(project):
    text = """
        class Cart {
          constructor(%s) {}
        }
        class Big extends Cart {
          constructor() { super(%s); }
        }
        class Same extends Cart {}
        new Same(%s);
        new Big();
        """
    shop = project({"a.js": text % ("a, b", "1, 2", "3, 4")}).edit("signature Cart(b, a)")
    shop.expect({"a.js": text % ("b, a", "2, 1", "4, 3")})


def test_a_callback_in_a_chain_is_asked_about(project):
    text = "function f(x) {}\nfunction g(x) { f(x); }\nfunction top(xs) { f(1); return xs.map(g); }\n"
    assert "handed on at line 3" in project({"a.js": text}).edit("signature f(..., unit = 1) from top").doubts["a.js"]


def test_a_parameter_is_passed_down_a_chain(project):
    files = {
        "a.ts": "export function format(n: number) {}\nexport const line = (n: number) => format(n);\n",
        "b.ts": "import { format, line } from './a';\nfunction checkout() { line(1); }\n"
        "function other() { format(2); }\n",
    }
    project(files).edit('signature format(..., currency = "EUR") from checkout').expect(
        {
            "a.ts": 'export function format(n: number, currency = "EUR") {}\n'
            'export const line = (n: number, currency = "EUR") => format(n, currency);\n',
            "b.ts": "import { format, line } from './a';\n"
            'function checkout(currency = "EUR") { line(1, currency); }\nfunction other() { format(2); }\n',
        }
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "/** @param {number} n */\nfunction f(n) { return { n, g: (n) => n }; }",
            "/** @param {number} count */\nfunction f(count) { return { n: count, g: (n) => n }; }",
        ),
        ("function f({ n = 1, m }) { return n; }", "function f({ n: count = 1, m }) { return count; }"),
    ],
)
def test_a_parameter_is_renamed_and_comes_back(project, before, after):
    shop = project({"a.js": f"{before}\n"})
    assert shop.edit("rename f(n) to count")["a.js"] == f"{after}\n"
    assert shop.edit("rename f(count) to n")["a.js"] == f"{before}\n"


@pytest.mark.parametrize("line", ["rename f(n) to rate", "signature f(n, sum)", "signature f(n,, m)"])
def test_a_clash_and_a_broken_list_are_refused(project, line):
    with pytest.raises(OperationError):
        project({"a.js": "const rate = 1;\nfunction f(n) { const sum = n * rate; }\n"}).edit(line)
