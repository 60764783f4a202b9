import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from residents.index.lead import Lead
from residents.index.locate import locate, neighbours

CART, TAX = "src/shop/cart.py", "src/shop/tax.py"
CROWD = [("tests/test_coupon", "py"), ("docs/coupon", "md")]


def named(index, text):
    return {lead.path: lead.definitions[:1] for lead in locate(index, text, 20) if lead.named}


def test_words_find_a_file_and_its_definition(shop):
    lead = locate(shop, "we never thank people for purchases", 3)[0]
    assert (lead.path, lead.definitions, lead.named) == ("src/shop/receipt.py", ("print_receipt",), False)
    assert "print_receipt matches" in lead.why


def test_identifiers_are_split_and_other_scripts_are_searched(indexed):
    index = indexed({"a.js": "parseHTTPHeader()", "b.go": "max_retry_count", "c.txt": "计算购物车总价"})
    found = [[lead.path for lead in locate(index, text, 5)] for text in ("http headers", "retries", "购物车")]
    assert found == [["a.js"], ["b.go"], ["c.txt"]]


def test_tests_and_docs_rank_below_sources_unless_named(shop):
    assert locate(shop, "the total of a cart is off", 1)[0].path == CART
    assert locate(shop, "the total of a cart is off in test_cart.py", 1)[0].path == "tests/test_cart.py"


@pytest.mark.parametrize(
    ("text", "path", "definition"),
    [
        ("rename total to sum_items", CART, "total"),
        ("Add a rate parameter to total.", CART, "total"),
        ("the pay function is slow", "src/shop/checkout.py", "pay"),
        ("total should return cents", CART, "total"),
        ("`total` ignores items that weigh nothing", CART, "total"),
        ("total() is off", CART, "total"),
        ("with_tax is off", TAX, "with_tax"),
        ("Raise TAX_RATE", TAX, "TAX_RATE"),
        ("Cart.weigh is off", CART, "Cart.weigh"),
        ("shelf.weigh() is off", "src/shop/stock.py", "Shelf.weigh"),
        ("shop.grand_total is off", CART, "total"),
        ("Give each Shelf a label", "src/shop/stock.py", "Shelf"),
        ("`weigh` in stock.py is off", "src/shop/stock.py", "Shelf.weigh"),
    ],
)
def test_a_name_that_is_used_like_one_is_named_and_comes_first(shop, text, path, definition):
    assert named(shop, text) == {path: (definition,)}


@pytest.mark.parametrize(
    "written", ["src/shop/tax.py", "./src/shop/tax.py.", "shop\\tax.py:3", "b/src/shop/tax.py", "shop.tax"]
)
def test_a_path_or_a_module_is_named_in_any_form(shop, written):
    assert named(shop, f"See {written}").keys() == {TAX}


@pytest.mark.parametrize(
    "text",
    [
        "the total is wrong when customers pay late",
        "we want to count the shelves, in total",
        "`weigh` is slow",
        "itertools.count(1) and seen.add(x) are fine",
        "create new/tax.py",
        'File "/usr/lib/python3.11/site-packages/other/cart.py", line 4, in total\n    with_tax(x)',
    ],
)
def test_prose_and_ambiguous_or_foreign_names_are_not_named(shop, text):
    assert named(shop, text) == {}


def test_frames_rank_innermost_first_even_from_an_installed_copy(shop):
    text = """Traceback (most recent call last):
  File "/srv/lib/python3.12/site-packages/shop/checkout.py", line 4, in pay
    return cart_total(items)
  File "C:\\work\\src\\shop\\cart.py", line 14, in total
    return with_tax(sum(items))
TypeError: bad operand"""
    assert [(lead.path, lead.definitions[0], lead.named) for lead in locate(shop, text, 2)] == [
        (CART, "total", True),
        ("src/shop/checkout.py", "pay", False),
    ]


def test_a_quoted_message_finds_the_file_that_holds_its_words_in_order(indexed):
    index = indexed({"a.py": "# closed is till the sorry\n", "b.py": 'fail(f"sorry the till is closed {until}")\n'})
    first, second = locate(index, "It stops\nOSError: sorry the till is closed 10:00", 2)
    assert (first.path, second.path) == ("b.py", "a.py")
    assert 'holds "sorry the till is"' in first.why
    assert "holds" not in second.why


def test_neighbouring_words_find_the_name_that_they_make(indexed):
    index = indexed({"a.py": "type = 1\n", "b.py": "giftcard = 1\n"})
    assert [lead.path for lead in locate(index, "a gift card expires", 5)] == ["b.py"]


def test_a_matching_test_lifts_the_source_of_its_name(indexed):
    alike = "def run():\n    return price\n"
    index = indexed({"alpha.py": alike, "omega.py": alike, "tests/test_omega.py": "def test_it():\n    coupon.price\n"})
    leads = locate(index, "a coupon gives the wrong price", 3)
    assert [lead.path for lead in leads] == ["omega.py", "alpha.py", "tests/test_omega.py"]


def test_a_matching_source_lifts_what_it_imports(indexed):
    alike = "def run():\n    return price\n"
    index = indexed({"alpha.py": alike, "omega.py": alike, "sale.py": "import omega\ncoupon = price\n"})
    assert [lead.path for lead in locate(index, "a coupon gives the wrong price", 3)] == [
        "sale.py",
        "omega.py",
        "alpha.py",
    ]


def test_many_tests_documents_and_examples_do_not_crowd_out_a_source(indexed):
    crowd = {f"{place}{n}.{kind}": "coupon = price\n" for n in range(40) for place, kind in CROWD}
    index = indexed(crowd | {"examples/sale.py": "coupon = price\n", "shop/sale.py": "coupon = price\n"})
    leads = locate(index, "the price with a coupon", 70)
    assert [lead.path for lead in leads[:2]] == ["shop/sale.py", "examples/sale.py"]
    assert len(leads) == 70
    assert all(lead.why for lead in leads)


def test_a_long_text_is_not_decided_by_a_name_in_passing(shop):
    text = "Receipts never thank people for a purchase\n" + "The printed receipt lacks its thanks. " * 12
    leads = {lead.path: lead.named for lead in locate(shop, f"{text} I did set TAX_RATE.", 5)}
    assert (next(iter(leads)), leads[TAX]) == ("src/shop/receipt.py", True)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters() | st.sampled_from("\"'`*():.-/\\\0\ud800")))
def test_any_text_is_a_safe_query(shop, text):
    assert locate(shop, f"with_tax NEAR( AND {text}", 1)[0].path == TAX


@pytest.mark.parametrize("filler", ["w{} ", "a.", "a/", "`", 'File "', "x"])
def test_a_very_long_text_is_a_safe_query(shop, filler):
    text = "with_tax " + "".join(filler.format(number) for number in range(200_000))[:200_000]
    assert locate(shop, text, 1)[0].path == TAX


def test_a_short_list_of_neighbours_holds_a_caller_a_callee_a_test_and_a_setting(shop):
    assert [(lead.path, lead.definitions) for lead in neighbours(shop, Lead(CART, "", ("total",)), 4)] == [
        ("src/shop/checkout.py", ("pay",)),
        (TAX, ("with_tax",)),
        ("tests/test_cart.py", ("test_total",)),
        ("pyproject.toml", ()),
    ]


def test_the_versions_that_a_report_lists_are_not_searched_for(indexed):
    modules = ("bottleneck", "netcdf", "rasterio", "zarr")
    index = indexed({f"{name}.py": f"import {name}\n" for name in modules} | {"sums.py": "def mean(): ...\n"})
    versions = "".join(f"{name}: 1.{n}.0\n" for n, name in enumerate(modules))
    report = f"The mean is off\n{'It is too high for me. ' * 9}\n\n{versions}"

    assert [lead.path for lead in locate(index, report, 5)] == ["sums.py"]
