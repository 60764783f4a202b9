import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.projects import write
from tests.support.scenario import COMMAND, command, json_of

SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": """
        def total(items):
            return sum(items)

        class Cart:
            def weigh(self): pass

        class Basket:
            def weigh(self): pass
    """,
    "shop/checkout.py": "from shop.cart import total\n\ndef pay(items):\n    return total(items)\n",
    "README.md": "Call `total(items)` for the sum.\n",
}


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path, SHOP)


def test_locate_ranks_the_files_of_a_text_from_standard_input(shop):
    done = command("locate", "-", "--repo", shop, "--top", 1, "--json", stdin="`pay` charges twice".encode("utf-16"))
    (found,) = json_of(done)["files"]
    assert (found["path"], found["definitions"], done.err) == ("shop/checkout.py", ["pay"], "")
    assert "pay" in found["why"]


def test_impact_says_which_uses_are_certain(shop):
    assert (
        command("impact", "total", "--repo", shop).out == command("impact", "shop/cart.py::total", "--repo", shop).out
    )
    assert json_of(command("impact", "shop/cart.py::total", "--repo", shop, "--json"))["files"] == [
        {"path": "shop/checkout.py", "why": "imports total", "definitions": ["pay"], "certain": True},
        {"path": "README.md", "why": "probably describes total", "definitions": [], "certain": False},
    ]


def test_a_bare_path_means_the_whole_file_also_from_the_current_folder(shop):
    done = command("impact", "cart.py", "--repo", "..", cwd=shop / "shop")
    assert done.out == "shop/checkout.py\n    imports shop/cart.py\n    in pay\n"


def test_finding_nothing_is_no_error(shop):
    done = command("impact", "shop/checkout.py::pay", "--repo", shop)
    assert (done.returncode, done.out, done.err) == (0, "", "No other file uses shop/checkout.py::pay.\n")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["impact", "shop/kart.py::total"], "Nearest: shop/cart.py"),
        (["impact", "shop/cart.py::totl"], "does not define totl. Nearest: total"),
        (["impact", "shop/cart.py::pay"], "There is shop/checkout.py::pay."),
        (["impact", "shop/cart.py::weigh"], "Name one of Cart.weigh, Basket.weigh."),
        (["impact", "README.md::total"], "Leave out ::total."),
        (["impact", "weigh"], "Name one of shop/cart.py::Basket.weigh, shop/cart.py::Cart.weigh."),
        (["impact", "::total"], "names no file"),
        (["locate", " "], "The text is empty."),
    ],
)
def test_bad_input_is_named_with_its_remedy(shop, arguments, said):
    done = command(*arguments, "--repo", shop, "--json")
    assert done.returncode == 2
    assert said in done.err
    assert said in json_of(done)["error"]


def test_a_terminal_shows_a_bar_only_while_there_is_much_to_index(tmp_path):
    write(tmp_path, {f"note{number}.md": "apple\n" for number in range(120)})

    def shown():
        ours, theirs = pty.openpty()
        arguments = [*COMMAND, "locate", "apple", "--repo", tmp_path]
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
            os.close(theirs)
            seen = b""
            with suppress(OSError):
                while data := os.read(ours, 4096):
                    seen += data
        os.close(ours)
        return seen

    assert b"120/120" in shown()
    assert shown() == b""


def test_the_commands_load_no_heavy_library():
    script = "import sys, residents.cli.main, residents.cli.locate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"pydantic", "rich", "jinja2"} & set(loaded) == set()
