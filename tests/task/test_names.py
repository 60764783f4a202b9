import json

import pytest

from residents.index.index import Index
from residents.task.names import names_in
from residents.workspace.tree import Tree
from tests.support.projects import write

FILES = {
    "README.md": "Call slug.\n",
    "shop/cart.py": "class Cart:\n    def total(self):\n        return 0\n",
    "shop/price.py": "def total(prices):\n    return 0\n\ndef apply_discount(price):\n    return 0\n",
    "shop/text.py": "def slug(text):\n    return text\n\ndef größe():\n    return 0\n",
    **{f"plugins/p{number}/base.py": "def setup():\n    pass\n" for number in range(30)},
}


@pytest.fixture
def index(tmp_path):
    index = Index(Tree(write(tmp_path / "project", FILES)), tmp_path / "index.db", lambda event: None)
    yield index
    index.close()


def test_files_new_files_definitions_and_words(index):
    names = names_in("Move `slug` from text.py to shop/urls.py, e.g. as in README.md.", index)

    assert names.files == ("shop/text.py", "README.md")
    assert names.new_files == ("shop/urls.py",)
    assert names.definitions == ("shop/text.py::slug",)
    assert names.words[:5] == ("Move", "slug", "from", "text", "py")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("把apply_discount删掉", "shop/price.py::apply_discount"),
        ("apply_discount를 삭제", "shop/price.py::apply_discount"),
        ("größe() ist falsch", "shop/text.py::größe"),
        ("shop/text.py::slug", "shop/text.py::slug"),
    ],
)
def test_a_name_is_found_in_any_script(index, text, place):
    assert names_in(text, index).definitions == (place,)


@pytest.mark.parametrize(
    ("spelling", "places"),
    [
        ("Cart.total", ("shop/cart.py::Cart.total",)),
        ("shop.price.total", ("shop/price.py::total",)),
        ("shop.price", ("shop/price.py",)),
        ("shop/price", ("shop/price.py",)),
        ("/home/ann/work/shop/price.py", ("shop/price.py",)),
        ("shop", ("shop",)),
        ("cart", ("shop/cart.py::Cart", "shop/cart.py")),
        ("aply_discount", ("shop/price.py::apply_discount",)),
    ],
)
def test_what_a_spelling_may_stand_for(index, spelling, places):
    assert names_in(f"see {spelling}.", index).meanings[spelling] == places


def test_a_typo_is_a_subject_but_not_a_literal_name(index):
    names = names_in("drop aply_discount", index)

    assert (names.definitions, names.subjects) == ((), ("shop/price.py::apply_discount",))


def test_a_new_name_is_not_taken_for_a_typo_of_the_old(index):
    assert "apply_discounts" not in names_in("apply_discount -> apply_discounts", index).meanings


def test_of_many_meanings_those_that_the_text_points_at_are_kept(index):
    names = names_in("setup in base.py of p27", index)

    assert (names.files[0], names.definitions[0]) == ("plugins/p27/base.py", "plugins/p27/base.py::setup")
    assert len(names.files) == len(names.definitions) == 12


def test_naming_a_file_does_not_refer_to_all_that_it_holds(index):
    names = names_in("Fix total in price.py for empty prices", index)

    assert all(map(names.refers_to, ["shop/price.py", "shop/price.py::total", "shop/price.py::total(prices)"]))
    assert not any(map(names.refers_to, ["shop/price.py::apply_discount", "shop/text.py", "shop/price.py::total(n)"]))


@pytest.mark.parametrize(
    "pasted",
    [json.dumps({f"key_{n}": f"a/b{n}.py" for n in range(9_000)}, separators=(",", ":")), "a." * 50_000, "\ud800\0"],
    ids=["json", "one token", "not text"],
)
def test_pasted_data_gives_a_bounded_result_and_hides_neither_end(index, pasted):
    names = names_in(f"slug fails on {pasted} and so does apply_discount", index)

    assert set(names.definitions) == {"shop/text.py::slug", "shop/price.py::apply_discount"}
    assert len(names.words) <= 1_000
    assert len(names.new_files) <= 200
