"""Whole definitions, in languages other than Python."""
# ruff: noqa: E501

import shutil

import pytest

from tests.families.file.test_edits import edit
from tests.support.projects import write
from tests.support.scenario import block, fence, play, prompts_to

JS = 'import { a } from "./a.js";\n\nexport function one() {\n  return 1;\n}\n\nexport function two() {\n  return 2;\n}\n'
TS = "export class Cart {\n  size(): number {\n    return 1;\n  }\n\n  total(): number {\n    return 2;\n  }\n}\n"
GO = "package shop\n\ntype Cart struct {\n\tN int\n}\n\nfunc (c Cart) Size() int {\n\treturn 1\n}\n\nfunc Two() int {\n\treturn 2\n}\n"
RUST = "pub struct Cart;\n\nimpl Cart {\n    pub fn size(&self) -> usize {\n        1\n    }\n}\n\npub fn two() -> usize {\n    2\n}\n"
JAVA = "package shop;\n\npublic class Cart {\n    int size() {\n        return 1;\n    }\n\n    static int two() {\n        return 2;\n    }\n}\n"
C = '#include "a.h"\n\nint one(void) {\n    return 1;\n}\n\nint two(void) {\n    return 2;\n}\n'


@pytest.mark.parametrize(
    ("path", "before", "code"),
    [
        ("m.js", JS, "export function two() {\n  return 7;\n}"),
        ("m.ts", TS, "total(): number {\n  return 7;\n}"),
        ("m.ts", TS, "export class Cart {\n  total(): number {\n    return 7;\n  }\n}"),
        ("m.go", GO, "func Two() int {\n\treturn 7\n}"),
        ("m.go", GO, "package shop\n\nfunc Two() int {\n\treturn 7\n}"),
        ("m.rs", RUST, "pub fn two() -> usize {\n    7\n}"),
        ("Cart.java", JAVA, "static int two() {\n    return 7;\n}"),
        ("m.c", C, "int two(void) {\n    return 7;\n}"),
    ],
)
def test_a_definition_replaces_its_namesake_and_nothing_else(path, before, code):
    assert edit(before, fence(code, ""), path) == before.replace("2", "7")


@pytest.mark.parametrize(
    ("path", "before", "code"),
    [
        ("m.go", GO, "func (c Cart) Size() int {\n\treturn 7\n}"),
        ("m.rs", RUST, "impl Cart {\n    pub fn size(&self) -> usize {\n        7\n    }\n}"),
        ("m.rs", RUST, "pub fn size(&self) -> usize {\n    7\n}"),
    ],
)
def test_a_method_written_outside_its_type_is_found(path, before, code):
    assert edit(before, fence(code, ""), path) == before.replace("1", "7")


def test_a_new_method_goes_inside_the_braces():
    added = "\n    int three() {\n        return 3;\n    }\n}\n"
    assert edit(JAVA, fence("int three() {\n    return 3;\n}", "java"), "Cart.java") == JAVA.removesuffix("}\n") + added


def test_imports_come_along():
    code = 'import { a, b } from "./a.js";\nimport c from "./c.js";\nexport function two() {\n  return b + c;\n}'
    expected = JS.replace('{ a } from "./a.js";', '{ a, b } from "./a.js";\nimport c from "./c.js";')
    assert edit(JS, fence(code, "js"), "m.js") == expected.replace("return 2", "return b + c")


def test_strict_asks_about_one_function_and_its_users_are_told(tmp_path):
    user = 'import { two } from "./m.js";\n\nexport function four() {\n  return two() * 2;\n}\n'
    replies = {
        "m.js": fence("export function two(n) {\n  return n;\n}", "js"),
        "user.js": fence("export function four() {\n  return two(2) * 2;\n}", "js"),
    }
    write(tmp_path, {"m.js": JS, "user.js": user})
    _, calls = play(tmp_path, "Give two() a parameter n, and return it", replies, policy="strict", check="true")
    assert "Update only `two`" in prompts_to(calls, "m.js")[0] and "two(n)" in prompts_to(calls, "user.js")[0]
    assert (tmp_path / "user.js").read_text() == user.replace("two()", "two(2)")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_rename_is_verified_in_javascript_though_its_test_is_renamed_too(tmp_path):
    test = 'import assert from "node:assert";\nimport test from "node:test";\nimport { two } from "./m.mjs";\n\ntest("two works", () => {\n  assert.equal(two(), 2);\n});\n'
    write(tmp_path, {"m.mjs": "export function two() {\n  return 2;\n}\n", "m.test.mjs": test})
    replies = {"m.mjs": block("two", "pair"), "m.test.mjs": block(test.strip(), test.strip().replace("two", "pair"))}
    result, _ = play(tmp_path, "Rename two to pair", replies, check="node --test", rounds=1)
    assert (result.outcome, result.verdict.findings) == ("autonomous_verified_success", ())
