"""A rename and its inverse restore every byte, in projects that are put together at random."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from residents.domain.operation import parse_operation
from residents.refactoring.engine import refactor
from residents.workspace.draft import Draft
from tests.refactoring.conftest import Project

PYTHON = {
    "home": {
        "shop/__init__.py": 'from .price import Cart, total\n\n__all__ = ["Cart", "total"]\n',
        "shop/price.py": "RATE = 2\n\n\ndef total(items, extra=0):\n    return sum(items) * RATE + extra\n\n\n"
        "class Cart:\n    def weigh(self):\n        return total([1], extra=RATE)\n",
        "README.md": "Call `shop.price.total`, in shop/price.py, or `Cart.weigh()`.\n",
    },
    "user": "app/user{}.py",
    "heads": [
        "from shop.price import RATE, Cart, total\nfrom shop import price\n",
        "from shop import price\nfrom shop.price import (\n    Cart,  # für später\n    RATE,\n    total,\n)\n",
        "import shop.price as price\nfrom shop.price import *\n",
    ],
    "pieces": [
        "rows = [total for total in total([RATE], extra=1)]\n",
        "def shadowed(total, RATE):\n    return total + RATE\n",
        "def late():\n    from shop.price import total as summed\n    return summed(items=[], extra=2)\n",
        'note = f"é {total([1])} 😀 {price.RATE!r}"  # see total()\n',
        "class Crate(Cart):\n    def weigh(self):\n        return super().weigh() + price.total([])\n",
        'def typed(cart: "Cart") -> int:\n\treturn cart.weigh()\n',
        'row = {"total": total, "weigh": Cart().weigh()}\n',
        'target = "shop.price.total"\n',
    ],
    "renames": [
        ("shop/price.py::{}", "total"),
        ("shop/price.py::{}", "RATE"),
        ("shop/price.py::{}", "Cart"),
        ("shop/price.py::Cart.{}", "weigh"),
        ("shop/price.py::total({})", "extra"),
        ("shop/{}.py", "price"),
        ("{}", "shop"),
    ],
}
TYPESCRIPT = {
    "home": {
        "shop/index.ts": 'export { Cart, total } from "./price";\n',
        "shop/price.ts": "export const RATE = 2;\n\nexport function total(items: number[], extra = 0) {\n"
        "  return { extra, sum: items.length * RATE };\n}\n\nexport class Cart {\n  weigh() {\n"
        "    return total([1]);\n  }\n}\n",
    },
    "user": "app/user{}.ts",
    "heads": [
        'import { Cart, RATE, total } from "../shop/price";\nimport * as all from "../shop/price";\n',
        "import * as all from '../shop/price.js'\nimport {\n  RATE, // für später\n} from '../shop/price.js'\n"
        "import { Cart, total } from '../shop'\n",
    ],
    "pieces": [
        "export const row = { started: 1, total, RATE };\n",
        "function shadowed(total: number) {\n\treturn total + RATE;\n}\n",
        "const note = `é ${total([1])} 😀 ${all.RATE}`; // see total()\n",
        "class Crate extends Cart {\n  weigh() {\n    return super.weigh();\n  }\n}\n",
        'async function late() {\n  const { total } = await import("../shop/price");\n  return total([]);\n}\n',
        "const weight = (cart: Cart) => cart.weigh();\n",
    ],
    "renames": [
        ("shop/price.ts::{}", "total"),
        ("shop/price.ts::{}", "RATE"),
        ("shop/price.ts::{}", "Cart"),
        ("shop/price.ts::Cart.{}", "weigh"),
        ("shop/price.ts::total({})", "extra"),
        ("shop/{}.ts", "price"),
        ("{}", "shop"),
    ],
}


@st.composite
def cases(draw):
    language = draw(st.sampled_from([PYTHON, TYPESCRIPT]))
    files = dict(language["home"])
    for number in range(draw(st.integers(1, 3))):
        pieces = draw(st.lists(st.sampled_from(language["pieces"]), unique=True, max_size=4))
        text = "\n".join([draw(st.sampled_from(language["heads"])), *pieces])
        text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
        text = draw(st.sampled_from(["", "\ufeff"])) + draw(st.sampled_from([text, text.rstrip()]))
        files[language["user"].format(number)] = text.encode()
    place, old = draw(st.sampled_from(language["renames"]))
    new = draw(st.sampled_from(["aa", "mmMiddle", "zz_a_much_longer_name_than_before", "größe"]))
    return files, place, old, new.upper() if old.isupper() else new.capitalize() if old.istitle() else new


@settings(max_examples=60)
@given(cases())
def test_a_rename_and_its_inverse_restore_every_byte(case):
    files, place, old, new = case
    with TemporaryDirectory() as folder:
        project, drafts = Project(Path(folder), files), [Draft()]
        for start, end in ((old, new), (new, old)):
            operation = parse_operation(f"rename {place.format(start)} to {end}")
            drafts.append(refactor([operation], project.tree, project.index, drafts[-1]).draft)
        project.index.close()
    assert drafts[1]
    assert {path: change.after for path, change in drafts[2].changes.items()} == {}
