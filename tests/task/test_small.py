import math

import pytest

from residents.domain.chat import Reply, Token
from residents.domain.errors import ModelError
from residents.domain.spec import TaskSpec
from residents.domain.usage import Usage
from residents.domain.verdict import Requirement
from residents.index.index import Index
from residents.task.names import names_in
from residents.task.small import read_in_steps
from residents.task.steps import TRANSLATION, parse_steps
from residents.workspace.tree import Tree
from tests.support.projects import write

FILES = {
    "README.md": "Call slug.\n",
    "shop/__init__.py": "",
    "shop/price.py": """
        RATE = 2
        LIMIT = 9

        def total(prices, sep=",)", **options):
            return sum(prices)

        def clean(price):
            return price
    """,
    "shop/text.py": "def slug(text):\n    return text\n\ndef clean(text):\n    return text\n",
    "shop/cart.py": """
        from shop.price import total

        class Cart:
            def pay(self, tip):
                return total([])
    """,
    "shop/utils.py": "",
    "admin/utils.py": "",
    "admin/web/views.py": "",
    "tests/test_price.py": "from shop.price import total\n\ndef test_total():\n    assert total([]) == 0\n",
}
NEW_NAME = ("yes", "no")  # the task asks for the rename, and the new name is no well-known format or type


@pytest.fixture
def asked():
    return []


@pytest.fixture
def read(tmp_path, asked):
    tree = Tree(write(tmp_path / "project", FILES))
    index = Index(tree, tmp_path / "index.db", lambda event: None)

    async def reading(text, *replies):
        """Every reply must be asked for."""
        left = list(replies)

        async def ask(request):
            asked.append(request)
            if isinstance(reply := left.pop(0), Exception):
                raise reply
            return reply if isinstance(reply, Reply) else Reply(reply, Usage())

        spec = await read_in_steps(text, names_in(text, index), tree, index, ask)
        assert not left
        return spec

    yield reading
    index.close()


@pytest.mark.parametrize(
    ("text", "replies", "operations"),
    [
        ("total -> net. Thanks!", ["rename total to net", *NEW_NAME], ["rename shop/price.py::total to net"]),
        ("clean in text.py -> tidy", ["rename clean to tidy", *NEW_NAME], ["rename shop/text.py::clean to tidy"]),
        ("text.py -> words", ["rename text.py to words", "yes"], ["rename shop/text.py to shop/words.py"]),
        (
            "tip of pay -> extra",
            ["rename parameter tip of pay to extra", "yes"],
            ["rename shop/cart.py::Cart.pay(tip) to extra"],
        ),
        ("slug to utils.py", ["move slug to utils.py", "yes"], ["move shop/text.py::slug to shop/utils.py"]),
        ("slug to admin utils", ["move slug to utils", "yes"], ["move shop/text.py::slug to admin/utils.py"]),
        (
            "clean from text.py to cart.py",
            ["move clean to cart.py", "yes"],
            ["move shop/text.py::clean to shop/cart.py"],
        ),
        (
            "RATE and LIMIT to a module rules",
            ["move RATE, LIMIT to new rules.py", "yes", "yes"],
            ["move shop/price.py::RATE, shop/price.py::LIMIT to shop/rules.py"],
        ),
        ("text.py to cart.py", ["move text.py to cart.py", "yes"], ["merge shop/text.py into shop/cart.py"]),
        ("text.py to admin/", ["move text.py to admin", "yes"], ["rename shop/text.py to admin/text.py"]),
        ("drop slug, but not total", ["delete slug", "nothing", "yes"], ["delete shop/text.py::slug"]),
        (
            "drop slug; total -> net_total",
            ["delete slug", "rename total to net_total", "yes", "yes"],
            ["delete shop/text.py::slug", "rename shop/price.py::total to net_total"],
        ),
        (
            "fold text into cart",
            ["move part of text to cart", "slug", "yes", "yes", "yes"],
            ["merge shop/text.py into shop/cart.py"],
        ),
        (
            "the constants of price.py to rules.py",
            ["move part of price.py to rules.py", "RATE, LIMIT, clean", "yes", "yes", "no", "no"],
            ["move shop/price.py::RATE, shop/price.py::LIMIT to shop/rules.py"],
        ),
        (
            "the helpers of text.py go in a class Words",
            ["move part of text.py to class Words", "slug, clean", "yes", "yes"],
            ["move shop/text.py::slug, shop/text.py::clean to shop/text.py::Words"],
        ),
        ("slug joins Cart", ["move slug to class Cart", "yes"], ["move shop/text.py::slug to shop/cart.py::Cart"]),
        ("drop slug in text.py", ["delete slug; rename text.py to text.py", "yes"], ["delete shop/text.py::slug"]),
        (
            "pay gets a quiet flag, off but in calls",
            ["add parameter quiet to pay, default True, callers pass True", "False", "yes", "yes"],
            ["signature shop/cart.py::Cart.pay(self, tip, quiet=False) passing quiet=True"],
        ),
        ("slug to a views.py", ["move slug to new views.py", "yes"], ["move shop/text.py::slug to shop/views.py"]),
        (
            "slug to urls.py in admin/web",
            ["move slug to urls.py", "yes"],
            ["move shop/text.py::slug to admin/web/urls.py"],
        ),
        ("drop slug", ["delete slug", "yes"], ["delete shop/text.py::slug"]),
        ("drop price, it goes in cart", ["delete price", "yes"], ["merge shop/price.py into shop/cart.py"]),
        (
            "slug to cart.py, and drop the old",
            ["move slug to cart.py; delete slug", "yes", "yes"],
            ["move shop/text.py::slug to shop/cart.py"],
        ),
        (
            "give total an exact flag",
            ["add parameter exact to total, default False, callers pass True except in tests", "yes", "yes"],
            [
                'signature shop/price.py::total(prices, sep=",)", exact=False, **options) '
                "passing exact=True except tests/**"
            ],
        ),
        ("pay needs no tip", ["remove parameter tip of pay", "yes"], ["signature shop/cart.py::Cart.pay(self)"]),
        (
            "slug -> url, in cart.py",
            ["rename slug to url; move slug to cart.py", *NEW_NAME, "yes"],
            ["rename shop/text.py::slug to url", "move shop/text.py::url to shop/cart.py"],
        ),
    ],
)
async def test_confirmed_operations_need_no_requirement(read, text, replies, operations):
    spec = await read(text, f"{replies[0]}\nAlso: update uses", *replies[1:])

    assert list(map(str, spec.operations)) == operations
    assert spec.is_only_operations


@pytest.mark.parametrize(
    ("text", "replies"),
    [
        ("Don't remove slug.", ["delete slug", "no"]),
        ("Don't remove slug.", ["delete slug", "I cannot say."]),
        ("The result of total should be a Decimal.", ["rename total to Decimal", "no"]),
        ("change slug to base64", ["rename slug to base64", "yes", "yes"]),
        ("total needs a limit", ["add parameter limit to total, default needs, callers unchanged"]),
        ("cart.py should use slug", ["move slug to cart.py", "no"]),
        ("Add a way to remove items.", ["delete slug"]),
        ("total is badly named", ["rename total to invented"]),
        ("slug belongs elsewhere", ["move slug to invented.py"]),
        ("clean of price.py to text", ["move clean to text"]),
        ("total -> RATE", ["rename total to RATE", *NEW_NAME]),
        ("some of price.py to rules.py", ["move part of price.py to rules.py", "RATE", *["no"] * 4]),
    ],
)
async def test_an_operation_that_is_unconfirmed_invented_or_refused_leaves_the_task_as_a_requirement(
    read, text, replies
):
    spec = await read(text, f"{replies[0]}\nAlso: nothing", *replies[1:])

    assert spec.operations == ()
    assert [requirement.text for requirement in spec.requirements] == [text]


async def test_a_new_name_that_no_operation_brings_leaves_the_task_as_a_requirement(read):
    spec = await read("slug goes to cart.py, as `url`", "move slug to cart.py\nAlso: nothing", "yes")

    assert spec.operations and not spec.is_only_operations


@pytest.mark.parametrize(("chance", "is_doubted"), [(0.6, True), (0.95, False)])
async def test_an_operation_that_is_barely_confirmed_is_doubted(read, chance, is_doubted):
    odds = (("yes", math.log(chance)), ("no", math.log(1 - chance)))

    spec = await read("drop slug", "delete slug\nAlso: nothing", Reply("yes", Usage(), tokens=(Token("yes", odds),)))

    assert spec.is_only_operations and ("not sure" in spec.doubt) == is_doubted


async def test_a_parameter_that_is_only_added_is_doubted(read):
    step = "add parameter exact to slug, default False, callers pass True\nAlso: update uses"

    spec = await read("give slug an exact flag", step, "yes", "yes")

    assert "Nothing uses the new parameter `exact`" in spec.doubt


async def test_what_an_operation_leaves_to_do_is_about_the_new_name(read):
    text = "total -> net, and round it"

    spec = await read(text, "rename total to net\nAlso: new behaviour", *NEW_NAME)

    assert spec.requirements == (Requirement(text, about="shop/price.py::net"),)


@pytest.mark.parametrize(
    ("text", "reply", "kind", "places"),
    [
        ("Remove slug from README.md", "edit README.md\nAlso: nothing", "change", ["README.md"]),
        (
            "total and pay crash",
            "fix total, pay\nAlso: nothing",
            "bug",
            ["shop/price.py::total", "shop/cart.py::Cart.pay"],
        ),
        ("slug gives a list", "rename slug to slug\nAlso: nothing", "change", ["shop/text.py::slug"]),
        ("clean crashes", "fix clean\nAlso: nothing", "bug", [""]),
        ("cover slug", "```\n- Test `slug`.\n```", "tests", ["shop/text.py::slug"]),
        ("build it", "run commands", "commands", [""]),
        ("CI is red", "pass checks", "checks", [""]),
        ("why is total slow", "explain", "question", []),
    ],
)
async def test_kinds_and_what_they_are_about(read, text, reply, kind, places):
    spec = await read(text, reply, *(["no"] if reply == "explain" else []))

    assert (spec.kind, spec.operations) == (kind, ())
    assert spec.requirements == tuple(Requirement(text, about=place) for place in places)


async def test_new_definitions_are_each_required(read):
    spec = await read("low and top_price in price.py", "write low, and, top_price in price.py", "yes", "no")

    assert spec.subjects == ("shop/price.py::low", "shop/price.py::top_price")


async def test_callers_pass_nothing_that_the_model_does_not_confirm(read):
    step = "add parameter exact to slug, default False, callers pass True\nAlso: nothing"

    spec = await read("give slug an exact flag", step, "yes", "no")

    assert list(map(str, spec.operations)) == ["signature shop/text.py::slug(text, exact=False)"]


async def test_what_is_to_be_left_alone_never_holds_what_is_to_change(read):
    text = "Fix total in price.py, but not slug or cart.py"

    spec = await read(text, "fix total\nAlso: leave slug, cart.py, price.py, total")

    assert (spec.preserved, spec.kept) == (("shop/text.py::slug",), ("shop/cart.py",))


async def test_an_ambiguous_name_is_a_question(read):
    spec = await read("clean -> tidy", "rename clean to tidy\nAlso: nothing", *NEW_NAME)

    assert spec == TaskSpec(question=spec.question)
    assert "shop/price.py::clean" in spec.question
    assert "shop/text.py::clean" in spec.question


@pytest.mark.parametrize(
    "reply", ["", "Sure, I can help.", "delete slug\nor maybe not", "Also: nothing", "rename " * 9_999]
)
async def test_nonsense_is_no_reading(read, reply):
    assert await read("drop slug", reply) is None


async def test_an_error_of_the_model_passes_through(read):
    with pytest.raises(ModelError):
        await read("drop slug", "delete slug\nAlso: nothing", ModelError("It is down."))


async def test_only_real_names_are_offered_and_the_task_is_in_no_fixed_prefix(read, asked):
    await read("drop slug now", "delete slug\nAlso: nothing", "yes")

    assert 'name ::= "slug"' in asked[0].grammar.split("\n")
    for request in asked:
        assert (request.role, request.fixed_prefix) == ("task", len(request.conversation) - 1)
        assert request.conversation[-1].startswith("drop slug now")


async def test_a_new_parameter_is_spelt_as_the_task_writes_it_in_code(read, asked):
    await read("a logging flag for total(sep=';'), log=False", "edit total\nAlso: nothing")

    assert 'keyword ::= "log"' in asked[0].grammar.split("\n")


async def test_a_name_that_the_steps_leave_out_may_add_a_requirement(read):
    text = "drop slug, also from README.md"

    spec = await read(text, "delete slug\nAlso: nothing", "edit README.md", "yes")

    assert spec.requirements == (Requirement(text, about="README.md"),)


async def test_an_unconfirmed_operation_beside_a_confirmed_one_leaves_a_requirement(read):
    text = "drop slug and RATE"

    spec = await read(text, "delete slug; delete RATE\nAlso: nothing", "yes", "no")

    assert (list(map(str, spec.operations)), spec.requirements) == (["delete shop/text.py::slug"], (Requirement(text),))


async def test_a_long_task_is_cut_and_so_is_never_only_operations(read, asked):
    text = f"drop slug {'x ' * 50_000} the end"

    spec = await read(text, "delete slug\nAlso: nothing", "yes")

    shown = asked[0].conversation[-1]
    assert (shown[:9], shown[-7:], len(shown) < 1_500) == ("drop slug", "the end", True)
    assert spec.requirements == (Requirement(text),)


def test_every_example_is_a_reading():
    assert all(parse_steps(reply) for _, reply in TRANSLATION.examples)


async def test_a_report_that_only_ends_like_a_question_is_a_bug(read):
    assert (await read("total is off by one, can you fix it?", "explain", "yes", "yes")).kind == "bug"
    assert (await read("what does total do with a discount?", "explain", "yes", "no")).kind == "question"
