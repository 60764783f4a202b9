"""Changes that could break with no name to show it are made right, doubted or refused."""

import pytest

from residents.refactoring.errors import OperationError

VECTOR = "export class V {\n  constructor(x, y) {}\n  static make() { return new this(1, 2); }\n}\n"
SIBLINGS = "function total() {}\nfunction twice() { return this.total(); }\nmodule.exports = { total, twice };\n"
FOLDER = "export function dir() { return list(import.meta.dirname); }\nexport function other() {}\n"
PAGE = {"pages/index.js": "export function load() {}\nexport default function Home() {}\n"}
API = {
    "api.js": "export function get() {}\nexport function put() {}\n",
    "use.js": 'import { get } from "./api.js";\nget();\n',
}
PUBLISHED = {
    "package.json": '{"main": "main.js", "types": "types/all.d.ts"}',
    "types/all.d.ts": "export function total(a: number): number;\n",
    "a.js": "export function total(a) {}\n",
    "b.js": "export function total(a) {}\n",
}


@pytest.mark.parametrize(
    "method",
    [
        "static make() { return new this(@); }",
        "copy() { return new this.constructor(@); }",
        "copy() { const Kind = this.constructor; return new Kind(@); }",
        "static copy() { return new (new V().constructor)(@); }",
    ],
)
def test_a_constructor_is_followed_where_its_class_is_not_named(project, method):
    text = f"export class V {{\n  constructor(x, y) {{}}\n  {method}\n}}\n"
    done = project({"a.js": text.replace("@", "1, 2")}).edit("signature V.constructor(y, x)")
    assert "(2, 1)" in done["a.js"]
    assert not done.doubts


@pytest.mark.parametrize(
    ("files", "line", "path", "wanted"),
    [
        ({"a.js": SIBLINGS}, "rename total to net", "a.js", "this.net()"),
        (
            {"a.js": "exports.total = () => 1;\nexports.twice = function () { return this.total(); };\n"},
            "rename total to net",
            "a.js",
            "this.net()",
        ),
        (
            {"a.js": "export class Cart {\n  constructor() {\n    this.items = [];\n  }\n}\nnew Cart().items;\n"},
            "rename Cart.items to lines",
            "a.js",
            "this.lines = [];\n  }\n}\nnew Cart().lines;",
        ),
        (
            {"lib/a.js": 'exports.a = join(__dirname, "d.txt");\n', "main.js": 'require("./lib/a").a;\n'},
            "rename lib/a.js to lib/io/a.js",
            "main.js",
            '"./lib/io/a"',
        ),
        (
            API | {"a.spec.js": 'vi.mock("./api.js", () => ({ get: vi.fn() }));\n'},
            "move get to http.js",
            "a.spec.js",
            'vi.mock("./http.js", () => ({ get: vi.fn() }));\n',
        ),
        (
            API | {"a.spec.js": 'vi.mock("./api.js", () => ({ get: f, put: g }));\n'},
            "move get to http.js",
            "a.spec.js",
            'vi.mock("./api.js", () => ({ put: g }));\nvi.mock("./http.js", () => ({ get: f }));\n',
        ),
        (
            API | {"a.spec.js": 'jest.mock("./api.js");\n'},
            "move get to http.js",
            "a.spec.js",
            'jest.mock("./api.js");\njest.mock("./http.js");\n',
        ),
        (
            PUBLISHED | {"main.js": 'export { total } from "./a.js";\n'},
            "rename a.js::total to net",
            "types/all.d.ts",
            "function net",
        ),
        ({"a.js": "export class M { a() {} b() {} }\n"}, "delete M.b", "a.js", "class M { a() {} }\n"),
        (
            {"a.js": "f(!(xs.indexOf(3) !== -1));\n"},
            "rewrite `$A.indexOf($B) !== -1` to `$A.includes($B)`",
            "a.js",
            "f(!xs.includes(3));",
        ),
    ],
)
def test_a_sure_edit_is_made(project, files, line, path, wanted):
    done = project(files).edit(line)
    assert wanted in done[path]
    assert not done.doubts


@pytest.mark.parametrize(
    ("files", "line", "path"),
    [
        (
            {"a.js": VECTOR + "class W extends V {\n  constructor(x, y) { super(x, y); }\n}\n"},
            "signature V.constructor(y, x)",
            "a.js",
        ),
        ({"a.js": SIBLINGS}, "move total to b.js", "a.js"),
        ({"a.js": FOLDER}, "move dir to io/b.js", "io/b.js"),
        ({"a.js": FOLDER}, "rename a.js to io/a.js", "io/a.js"),
        (PAGE, "delete load", "pages/index.js"),
        (PAGE, "rename load to fetchAll", "pages/index.js"),
        (PAGE, "move load to lib/b.js", "pages/index.js"),
        ({"a.js": "export class Money {\n  toJSON() {}\n}\n"}, "delete Money.toJSON", "a.js"),
        (PUBLISHED, "rename a.js::total to net", "types/all.d.ts"),
        (PUBLISHED, "signature a.js::total(a, b = 1)", "types/all.d.ts"),
        (
            {"a.js": "class O {\n  constructor(o) { this.n = 1; Object.assign(this, o); }\n}\nnew O({ n: 5 });\n"},
            "rename O.n to m",
            "a.js",
        ),
    ],
)
def test_what_may_break_is_doubted(project, files, line, path):
    assert list(project(files).edit(line).doubts) == [path]


@pytest.mark.parametrize(
    ("files", "line", "cause"),
    [
        ({"a.tsx": "export const B = () => <i />;\n"}, "move B to b.ts", "cannot hold JSX"),
        ({"a.js": "class C {\n  constructor() {\n    this.n = 1;\n  }\n}\n"}, "move C.n to b.js", "C.n"),
        ({"a.js": "class C {\n  constructor() {\n    this.n = 1;\n  }\n}\n"}, "delete C.n", "still used"),
        (
            {"Lv.java": "enum Lv {\n  LOW,\n  HIGH\n}\nclass A {\n  int n = Lv.HIGH.ordinal();\n}\n"},
            "delete Lv.LOW",
            "reads such numbers",
        ),
    ],
)
def test_what_would_break_is_refused(project, files, line, cause):
    with pytest.raises(OperationError, match=cause):
        project(files).edit(line)


def test_a_module_that_is_loaded_later_keeps_no_export_that_is_not_read(project):
    done = project(API | {"late.js": 'import("./api.js").then((m) => m.put);\n'}).edit("move get to http.js")
    assert done["api.js"] == "export function put() {}\n"
