import pytest

from residents.index.index import Index
from residents.workspace.tree import Tree
from tests.support.projects import write

JS = {"cart.js": "export function total(items) {\n  return 1;\n}\nexport const RATE = 1;\n"}
JS_DECOY = {"other.js": 'import * as c from "./cart.js";\nconst { total } = window;\ntotal(c.RATE);\n'}
DEFAULT = {
    "cart.js": JS["cart.js"].replace("export", "export default", 1),
    "rate.js": 'import { RATE } from "./cart.js";\n',
}
GO = {
    "go.mod": "module shop\n",
    "cart/cart.go": "package cart\n\ntype Cart struct{}\n\nfunc New() *Cart { return nil }\n"
    "func (c *Cart) Weigh() {}\n",
    "box/box.go": "package box\n\ntype Box struct{}\n\nfunc (b Box) Weigh() {}\n",
}
CPP = {"c.cpp": '#include "c.hpp"\nint shop::Cart::weigh() { return 1; }\n'}


@pytest.mark.parametrize(
    ("files", "target", "user", "text"),
    [
        (DEFAULT, "cart.js::total", "use.js", 'import sum from "./cart.js";\nsum([]);\n'),
        (JS | JS_DECOY, "cart.js::total", "use.js", 'const c = require("./cart");\nconst { total } = c;\ntotal();\n'),
        (JS, "cart.js::total", "use.js", 'import("./cart.js").then((m) => m.total());\n'),
        (
            GO,
            "cart/cart.go::Cart.Weigh",
            "m.go",
            'package m\nimport "shop/cart"\nfunc f() {\n\tc := cart.New()\n\tc.Weigh()\n}\n',
        ),
        (
            {"a.c": "int total(int n) { return n; }\n"},
            "a.c::total",
            "m.c",
            "extern int total(int);\nint f() { return total(1); }\n",
        ),
        (CPP, "c.cpp::Cart.weigh", "c.hpp", "namespace shop {\nclass Cart {\n  int weigh();\n};\n}\n"),
    ],
)
def test_a_user_is_found_though_it_never_imports_the_name(tmp_path, files, target, user, text):
    index = Index(Tree(write(tmp_path / "repo", {**files, user: text})), tmp_path / "index", lambda _: None)
    assert [lead.path for lead in index.users(*target.split("::"))] == [user]
