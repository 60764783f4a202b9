import pytest

from residents.refactoring.errors import InUseError, UnsupportedError


def marked(project, files, line, old="total", new="net"):
    """`@` stands where the name must change."""
    shop = project({path: text.replace("@", old) for path, text in files.items()}).do(line)
    assert {path: shop[path] for path in files} == {path: text.replace("@", new) for path, text in files.items()}
    assert not shop.doubts


LANGUAGES = {
    "typescript method": (
        "Cart.total",
        {
            "a.ts": "export class Cart {\n  @() { return 1; }\n  f() { return this.@(); }\n}\n",
            "b.ts": "import { Cart } from './a';\nclass Big extends Cart {\n  @() { return super.@(); }\n}\n"
            "const total = new Big().@();\n",
        },
    ),
    "go": (
        "Total",
        {
            "go.mod": "module shop\n",
            "price/a.go": "package price\n\n// @ adds.\nfunc @() int { return 1 }\n",
            "price/b.go": 'package price\n\nimport "strings"\n\nfunc g() int { strings.Total(); return @() }\n',
            "main.go": 'package main\n\nimport "shop/price"\n\nfunc main() { price.@() }\n',
        },
    ),
    "rust": (
        "total",
        {
            "Cargo.toml": '[package]\nname = "shop"\n',
            "src/price.rs": "pub fn @() -> i32 { 1 }\n",
            "src/lib.rs": "mod price;\nuse crate::price::@;\nfn f() { @(); price::@(); }\n"
            "fn g(total: i32) -> i32 {\n    total\n}\n",
        },
    ),
    "java": (
        "Cart.total",
        {
            "Cart.java": "class Cart {\n  int @() { return 1; }\n  int f() { return @(); }\n}\n",
            "Main.java": "class Main {\n  int g(Cart c) {\n    return c.@();\n  }\n}\n",
        },
    ),
    "c": (
        "total",
        {
            "price.h": "int @(void);\n",
            "price.c": '#include "price.h"\nint @(void) { return 1; }\n',
            "main.c": '#include "price.h"\nint main(void) { return @(); }\n',
        },
    ),
}


@pytest.mark.parametrize(("name", "files"), LANGUAGES.values(), ids=LANGUAGES)
def test_other_languages_are_renamed_and_not_deleted_while_used(project, name, files):
    word = name.rpartition(".")[2]
    marked(project, files, f"rename {name} to Net", word, "Net")
    with pytest.raises(InUseError):
        project({path: text.replace("@", word) for path, text in files.items()}).do(f"delete {name}")


def test_a_java_class_takes_its_file_along(project):
    files = {"Cart.java": "class Cart {\n  Cart() {}\n}\n", "Main.java": "class Main {\n  Cart c = new Cart();\n}\n"}
    project(files).do("rename Cart to Bag").expect(
        {
            "Cart.java": None,
            "Bag.java": "class Bag {\n  Bag() {}\n}\n",
            "Main.java": "class Main {\n  Bag c = new Bag();\n}\n",
        }
    )


def test_rust_attributes_go_with_a_deleted_function(project):
    shop = project({"a.rs": "fn f() {}\n\n/// Old.\n#[inline]\nfn old() {}\n"})
    assert shop.do("delete old")["a.rs"] == "fn f() {}\n"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            "a.ts",
            "import d from 'd';\nimport { a, b } from 'x';\n\nfunction old() { a(d); }\n\nb();\n",
            "import { b } from 'x';\n\nb();\n",
        ),
        (
            "a.go",
            'package a\n\nimport (\n\t"fmt"\n\t"os"\n)\n\nfunc old() { fmt.Print() }\n\nvar X = os.Args\n',
            'package a\n\nimport (\n\t"os"\n)\n\nvar X = os.Args\n',
        ),
    ],
)
def test_the_imports_that_only_a_deleted_function_used_go_too(project, path, before, after):
    assert project({path: before}).do("delete old")[path] == after


@pytest.mark.parametrize(("path", "text"), [("a.cs", "class Cart {}\n"), ("a.rb", "class Cart\nend\n")])
def test_a_move_in_a_language_that_has_none_is_left_to_a_model(project, path, text):
    with pytest.raises(UnsupportedError):
        project({path: text}).do(f"move Cart to b{path[1:]}")


def test_a_ruby_file_that_requires_a_renamed_one_is_asked_about(project):
    files = {"cart.rb": "class Cart\nend\n", "pay.rb": "require_relative 'cart'\n", "other.rb": "puts 'cart'\n"}
    assert list(project(files).edit("rename cart.rb to bag.rb").doubts) == ["pay.rb"]
