from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from residents.domain.chat import Reply
from residents.domain.spec import TaskSpec
from residents.domain.usage import Usage
from residents.domain.verdict import Requirement
from residents.episode.secrets import Secrets
from residents.families.editing.editor import Editor
from residents.families.editing.reply import Lookup, parse_reply, read_reply
from residents.workspace.document import Document, EditError
from tests.support.scenario import block, fence, message

THREE = "import os\n\n\ndef a():\n    return 1\n\n\ndef b():\n    return 1\n\n\ndef c():\n    return os.sep\n"
CART = "class Cart:\n    def add(self):\n        return 1\n\n    def total(self):\n        return 2\n"
CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic"
KEY = "sk-" + "a1" * 16


def edit(text, reply, path="m.py", spec=None, secrets=None):
    data = text if isinstance(text, bytes) else text.encode()
    editor = Editor(path, Document.open(path, data), secrets or Secrets())
    result = editor.encoded(editor.edited(read_reply(Reply(reply, Usage()), path).edits, spec or TaskSpec()))
    return result if isinstance(text, bytes) else result.decode()


@pytest.mark.parametrize(
    ("before", "reply", "after"),
    [
        (
            THREE,
            block("def b():\n    return 1", "def b():\n    return 2"),
            THREE.replace("b():\n    return 1", "b():\n    return 2"),
        ),
        (THREE, f"m.py\n```python\n{block('os.sep', 'os.name')}```\nDone.", THREE.replace("sep", "name")),
        (THREE, fence("def a():\n    return 9"), THREE.replace("1", "9", 1)),
        (THREE, fence("def a():\n    return 9\n\n# ... rest unchanged ..."), THREE.replace("1", "9", 1)),
        (
            THREE,
            fence("import re\ndef d():\n    return re"),
            THREE.replace("os\n", "os\nimport re\n") + "\n\ndef d():\n    return re\n",
        ),
        (THREE, "Run this:\n" + fence("pytest -q", "bash"), THREE),
        (THREE, "It says:\n" + fence("    return os.sep"), THREE),
        (CART, fence("def total(self):\n    return 3"), CART.replace("2", "3")),
        (CART, fence("class Cart:\n    def total(self):\n        return 3"), CART.replace("2", "3")),
        (CART, fence("def clear(self):\n    return 0"), CART + "\n    def clear(self):\n        return 0\n"),
        ("from x import a, b\n\nV = a, b\n", fence("from x import c\nV = a, c"), "from x import a, c\n\nV = a, c\n"),
        ('"""Doc."""\n\nV = 1\n', fence("import os\nV = os.sep"), '"""Doc."""\n\nimport os\n\nV = os.sep\n'),
        (
            "def f():\n\tif 1:\n\t\treturn 1\n",
            block("    if 1:\n        return 1", "    if 1:\n        if 2:\n            return 2"),
            "def f():\n\tif 1:\n\t\tif 2:\n\t\t\treturn 2\n",
        ),
        (
            CART,
            block("def add(self):\n    return 1", "def add(self):\n    x = 5\n    return x"),
            CART.replace("return 1", "x = 5\n        return x"),
        ),
        ("S = 1\n", block("S = 1", r'S = "a\nb &lt; \\"'), 'S = "a\\nb &lt; \\\\"\n'),
        (
            "S = 1\n",
            block("S = 1", "S = '<message to=\"x.py\">hi</message>'"),
            "S = '<message to=\"x.py\">hi</message>'\n",
        ),
        ("print(1)\n", fence("print(2)"), "print(2)\n"),
        ("", fence("A = 1"), "A = 1\n"),
    ],
)
def test_edits_give_the_right_text(before, reply, after):
    assert edit(before, reply) == after


@pytest.mark.parametrize(
    ("reply", "lesson"),
    [
        (block("    return 1", "    return 2"), "more than once, at lines 5, 9"),
        (block("    return os.sepp", "    return 2"), "nearest lines.*\n.*\n.*\n    return os.sep"),
        (block("turn os.sep", "turn 2"), "not in your file"),
        (block("os.sep", "os.name") + block("absent", "x"), "Edit 2 of 2"),
        (block("os.sep", "os.sep +"), "would not parse"),
        (block("", "A = 1"), "SEARCH is empty"),
        (block("os.sep", "1").removesuffix(">>>>>>> REPLACE\n"), "not complete"),
        ("```python\ndef a():\n    return 9", "not closed"),
        (fence("def c():\n    # ... existing code ...\n    return 1"), "left out"),
        (block("def c():\n    return os.sep", "# rest of the file unchanged"), "left out"),
        (fence("def c():\n    ..."), "left out"),
        (fence("return 5"), "not whole"),
        (fence("print(a())"), "outside any definition"),
        (fence("-a\n+b", "diff"), "not in your file"),
        (block("os.sep", "'[secret-0123abcd]'"), "masked secret"),
    ],
)
def test_a_bad_reply_is_refused_with_its_repair(reply, lesson):
    with pytest.raises(EditError, match=lesson):
        edit(THREE, reply)


def test_a_reply_that_was_cut_off_is_refused_even_if_it_looks_whole():
    with pytest.raises(EditError, match="cut off"):
        read_reply(Reply(fence("def a():\n    return 9"), Usage(), cut_off=True), "m.py")


def test_a_part_of_a_file_without_definitions_does_not_replace_the_whole():
    with pytest.raises(EditError, match="much of it is missing"):
        edit("[a]\nx = 1\n[b]\ny = 2\n", fence("[a]\nx = 2", "toml"), "c.toml")


@pytest.mark.parametrize(
    ("path", "text", "snippet"),
    [
        ("requirements.txt", "flask==2\n", "requests==2"),
        ("README.md", "# Shop\n\nIt sells tea.\n", "import shop\nshop.total([])"),
        ("a.ini", "[a]\nx = 1\ny = 2\nz = 3\n", "[a]\nx = 1\ny = 5"),
    ],
)
def test_a_snippet_never_takes_the_place_of_a_small_file(path, text, snippet):
    with pytest.raises(EditError, match="much of it is missing"):
        edit(text, fence(snippet, ""), path)


@pytest.mark.parametrize(
    ("about", "whole"),
    [
        ("m.py::c", "def a():\n    return 1\n\n\ndef b():\n    return 1\n"),
        ("", "# Why.\n" + THREE.replace("import os", "from os import path as os")),
    ],
)
def test_a_whole_file_is_taken_whole(about, whole):
    assert edit(THREE, fence(whole), spec=TaskSpec(requirements=(Requirement("It goes.", about=about),))) == whole


@pytest.mark.parametrize(
    ("before", "reply", "after"),
    [
        (
            CART,
            fence("@final\nclass Cart(Base):\n    def add(self):\n        return 1"),
            "@final\n" + CART.replace("Cart", "Cart(Base)"),
        ),
        (
            "from x import a, b\n\nV = a, b\n",
            fence("from y import a"),
            "from x import b\nfrom y import a\n\nV = a, b\n",
        ),
        (THREE, fence("def a():\n    return 9") + fence("x = a()\nassert x == 9"), THREE.replace("1", "9", 1)),
        (THREE, f"Well.\n<think>\n{block('os.sep', '0')}</think>", THREE),
        (THREE, block("def c():", "def c():\n    print()") * 2, THREE.replace("c():", "c():\n    print()")),
    ],
)
def test_what_a_reply_means_is_what_happens(before, reply, after):
    assert edit(before, reply) == after


def test_a_definition_that_the_task_is_not_about_is_never_dropped_by_being_left_out():
    assert "def c" in edit(THREE, fence("def a():\n    return 1\n\n\ndef b():\n    return 1\n"))


def test_a_key_in_the_file_is_masked_for_the_model_and_survives_its_edit():
    secrets, before = Secrets(), f'def client():\n    return connect("{KEY}", 1)\n'
    seen = secrets.mask(before)
    assert KEY not in seen
    assert edit(before, fence(seen.replace(", 1)", ", 2)")), secrets=secrets) == before.replace(", 1)", ", 2)")


def test_every_form_is_read_from_one_reply():
    note = message("a.py", "One\ntwo.")
    reply = f'Hm.\n<show lines="3-9"/>\n<run>ls -l</run>\n<move to="n.py"/>\n{note}Bye, no <delete/>.'
    parsed = parse_reply(reply)
    assert parsed.lookups == [Lookup("show", lines="3-9"), Lookup("run", "ls -l")]
    assert (parsed.messages, parsed.move_to, parsed.delete) == ([("a.py", "One\ntwo.")], "n.py", False)


PIECES = [
    *block("    return os.sep", "    return 3").split("\n"),
    *("```", "```python", "````", "def a():", "    return 7", "class K:", '<message to="a.py">', "</message>", "<run>"),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=14))
def test_any_reply_is_refused_or_leaves_a_file_that_parses_and_keeps_its_definitions(lines):
    with suppress(EditError):
        after = edit(THREE, "\n".join(lines))
        compile(after, "m.py", "exec")
        assert all(f"def {name}()" in after for name in "abc")


@given(st.lists(st.text("abc \t=<>`", max_size=9), min_size=1, max_size=6), st.text("xyz`<> ", min_size=1, max_size=9))
def test_a_block_changes_its_own_line_and_no_other(others, replacement):
    before = "\n".join([*others, "TARGET", *others, ""])
    assert edit(before, block("TARGET", replacement), "a.dat") == before.replace("TARGET", replacement)


IMPORTS = 'import { test } from "node:test";\nimport { mean, sum } from "./stats.js";\n'
FLAT = f'{IMPORTS}\ntest("mean", () => {{\n  mean([1]);\n}});\n'
MEDIAN = 'test("median", () => {\n  median([1]);\n});\n'
GROUP = f'{IMPORTS}\ndescribe("stats", () => {{\n  let rows;\n  it("mean", () => {{\n    mean(rows);\n  }});\n}});\n'
NESTED = GROUP.removesuffix("});\n") + '\n  it("sum", () => {\n    sum(rows);\n  });\n});\n'
OWN_SETUP = 'describe("stats", () => {\n  const none = [];\n  it("sum", () => sum(none));\n});\n'
LOOP = "for (const n of [1, 2]) {\n  test(`mean of ${n}`, () => mean([n]));\n}\n"


@pytest.mark.parametrize(
    ("before", "code", "after"),
    [
        (FLAT, MEDIAN, f"{FLAT}\n{MEDIAN}"),
        (FLAT, f"{IMPORTS}\n{MEDIAN}", f"{FLAT}\n{MEDIAN}"),
        (
            FLAT,
            f'import {{ mean, median }} from "./stats.js";\n{MEDIAN}',
            f"{FLAT}\n{MEDIAN}".replace(IMPORTS, f'{IMPORTS}import {{ median }} from "./stats.js";\n'),
        ),
        (FLAT, 'test("mean", () => {\n  mean([2]);\n});', FLAT.replace("[1]", "[2]")),
        (f"{FLAT}function helper() {{}}\n", LOOP, f"{FLAT}function helper() {{}}\n\n{LOOP}"),
        (GROUP, 'it("sum", () => {\n  sum(rows);\n});', NESTED),
        (GROUP, 'describe("stats", () => {\n  it("sum", () => {\n    sum(rows);\n  });\n});', NESTED),
        (GROUP, 'it("mean", () => {\n  mean([]);\n});', GROUP.replace("mean(rows)", "mean([])")),
        (GROUP, OWN_SETUP, f"{GROUP}\n{OWN_SETUP}"),
    ],
)
@pytest.mark.parametrize("path", ["stats.test.js", "stats.test.ts"])
def test_a_javascript_test_is_placed_by_its_title(before, code, after, path):
    assert edit(before, fence(code, path[-2:]), path) == after


def test_go_and_rust_get_only_the_imports_that_they_lack():
    old, new = 'package p\n\nimport "testing"\n', "\nfunc TestA(t *testing.T) {}\n"
    code = 'package p\n\nimport (\n\t"errors"\n\tm "math"\n\t"testing"\n)\n\nfunc TestB(t *testing.T) {}'
    assert edit(old + new, fence(code, "go"), "p_test.go") == (
        f'{old}import "errors"\nimport m "math"\n{new}{new.replace("A", "B")}'
    )
    old, new = "use p::{a, b};\n", "\n#[test]\nfn one() {}\n"
    assert edit(old + new, fence("use p::{a, c};\n\n#[test]\nfn two() {}", "rust"), "tests/p.rs") == (
        f"{old}use p::{{c}};\n{new}{new.replace('one', 'two')}"
    )


SECOND_IS_TWO = THREE.replace("b():\n    return 1", "b():\n    return 2")
HUNK = " def b():\n-    return 1\n+    return 2\n"


@pytest.mark.parametrize(
    "reply",
    [
        f"*** Begin Patch\n*** Update File: m.py\n@@\n{HUNK}*** End Patch",
        "*** Begin Patch\n*** Update File: m.py\n@@ def b():\n-    return 1\n+    return 2\n*** End Patch\nDone.",
        f"```bash\napply_patch <<'EOF'\n*** Begin Patch\n*** Update File: /a/m.py\n{HUNK}*** End Patch\nEOF\n```",
        f"```diff\n--- a/m.py\n+++ b/m.py\n@@ -70,9 +70,1 @@\n{HUNK}\n\n def c():\n```\nThat is all.",
        f"diff --git a/m.py b/m.py\nindex 1a..2b 100644\n--- a/m.py\n+++ b/m.py\n@@ -8,2 +8,2 @@\n{HUNK}\n- Done.",
        "--- m.py\n+++ m.py\n@@ -9 +9 @@\n-    return 1\n+    return 2\n\\ No newline at end of file",
        f"```diff\n{HUNK}```",
        block("8 | def b():\n9 |     return 1", "8 | def b():\n9 |     return 2"),
    ],
)
def test_the_formats_that_models_know_are_applied(reply):
    assert edit(THREE, reply) == SECOND_IS_TWO


@pytest.mark.parametrize(
    "reply",
    [
        "*** Begin Patch\n*** Add File: notes.md\n+# Notes\n+\n+One.\n*** End Patch",
        "```diff\n--- /dev/null\n+++ b/notes.md\n@@ -0,0 +1,3 @@\n+# Notes\n+\n+One.\n```",
    ],
)
def test_a_patch_for_a_new_file_gives_its_lines(reply):
    assert edit("", reply, "notes.md") == "# Notes\n\nOne.\n"


def test_a_patch_is_divided_among_its_files():
    files = f"*** Update File: m.py\n*** Move to: n.py\n{HUNK}*** Delete File: old.py\n"
    parsed = parse_reply(f"*** Begin Patch\n{files}*** End Patch", "m.py")

    assert (len(parsed.edits), parsed.move_to, parsed.delete) == (1, "n.py", False)
    assert [parse_reply(str(patch), "old.py").delete for patch in parsed.patches] == [True]


def test_a_file_that_is_a_patch_is_written_as_it_is():
    patch = f"--- a/m.py\n+++ b/m.py\n@@ -8,2 +8,2 @@\n{HUNK}"
    assert edit("", f"```diff\n{patch}```", "fix.patch") == patch


CACHED = 'from functools import cache\n\n\n@cache\ndef rate(code):\n    """Per day."""\n    return 1\n'
EXPORTED = "const a = 1;\n\n/** Old. */\nexport function f() {\n  return a;\n}\n"


@pytest.mark.parametrize(
    ("path", "before", "reply", "after"),
    [
        ("m.py", CACHED, fence("def rate(code):\n    return 2"), CACHED.replace("1", "2")),
        ("m.js", EXPORTED, fence("function f() {\n  return -a;\n}", "js"), EXPORTED.replace("n a", "n -a")),
        (
            "m.js",
            EXPORTED,
            fence("/** New. */\nexport function f() {\n  return a;\n}", "js"),
            EXPORTED.replace("Old", "New"),
        ),
        ("m.js", EXPORTED, fence("/** Two. */\nfunction g() {}", "js"), EXPORTED + "\n/** Two. */\nfunction g() {}\n"),
        ("a.css", "a {\n  color: red;\n}\n", block("  color: red;", "2 |   color: blue;"), "a {\n  color: blue;\n}\n"),
        ("a.md", "One.\n", block("One.", "Heading\n=======\nOne."), "Heading\n=======\nOne.\n"),
        ("Makefile", "A := 1\n", block("A := 1", "A := 1\nall:\n    echo 1"), "A := 1\nall:\n\techo 1\n"),
        ("Makefile", "A := 1\n", block("A := 1", "A := 1 \\\n    2"), "A := 1 \\\n    2\n"),
    ],
)
def test_what_a_reply_leaves_out_stays_and_its_own_syntax_goes(path, before, reply, after):
    assert edit(before, reply, path) == after


@pytest.mark.parametrize(
    ("path", "before", "reply"),
    [
        ("a.css", "a {\n  color: red;\n}\n", block("  color: red;", "  color: blue;\n=======")),
        ("a.md", "One.\n", block("One.", "Two, or so.\n=======\nThree.")),
        ("a.txt", "", fence("One.\nTwo.\n*** End Patch", "")),
    ],
)
def test_a_marker_is_never_written(path, before, reply):
    with pytest.raises(EditError, match="written into your file"):
        edit(before, reply, path)


def test_a_part_of_a_plain_file_that_the_task_is_not_about_never_replaces_it():
    spec = TaskSpec(requirements=(Requirement("It adds.", about="m.py::a"),))
    before = "A := 1\nB := 2\nall: x\n\techo $(A)\nx:\n\techo $(B)\n"
    with pytest.raises(EditError, match="much of it is missing"):
        edit(before, "```make\n" + before.replace("x:\n\techo $(B)", "lint:\n\truff .") + "```", "Makefile", spec)
