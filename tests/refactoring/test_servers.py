import asyncio
import os
import shutil
import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from residents.app import api
from residents.app.project import Project
from residents.domain.operation import parse_operation
from residents.episode.events import Noted
from residents.refactoring.engine import refactor
from residents.refactoring.errors import InUseError
from residents.refactoring.servers.connection import Connection
from residents.refactoring.servers.known import SERVERS, KnownServer, installed
from residents.refactoring.servers.pool import LanguageServers
from residents.sandbox.sandbox import Sandbox, open_sandbox
from tests.support.projects import write
from tests.support.scenario import UNITTEST, unit_tests

SCRIPT = (Path(__file__).parents[1] / "support/language_server.py").read_text()
RENAME = "rename shop.py::Cart.total to net"
SHOP = """
    class Cart:
        def total(self):  # def 1
            return 1


    class Order:
        def total(self):  # def 2
            return 2
"""
USER = """
    def cart(thing):
        return "é😀", thing.total()  # 1


    def order(thing):
        return thing.total()  # 2


    def frame(thing):
        return thing.total()  # library


    def either(thing):
        return thing.total()  # 1 2


    def anything(thing):
        return thing.total()
"""
SURE = "from shop import Cart\n\nCart().total()  # 1\n"


class Served:
    """A project whose operations may ask servers."""

    def __init__(self, project, known, stack, kind="auto", **options):
        self.project, self.events = project, []
        stored = Project(project.tree.root)
        opening = open_sandbox(project.tree, stored.journal, stored.home, stored.folder, kind=kind, notify=print)
        sandbox = stack.enter_context(closing(asyncio.run(opening)))
        self.servers = LanguageServers(project.tree, sandbox, self.events.append, known, **options)
        stack.callback(self.servers.close)

    def do(self, *lines, kept=()):
        project = self.project
        made = refactor(map(parse_operation, lines), project.tree, project.index, project.draft, kept, self.servers)
        project.draft, self.doubts = made.draft, made.doubts
        return self

    def notes(self, level):
        return [event.text for event in self.events if isinstance(event, Noted) and event.level == level]

    def lines_with(self, word, path):
        return [number for number, line in enumerate(self.project[path].splitlines(), 1) if word in line]


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def scripted(project, stack, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")

    def make(behaviour="plain", files=None, **options):
        server = KnownServer(Path(sys.executable).name, ("-IS", "-c", SCRIPT, behaviour), ("python", "typescript"))
        files = {"shop.py": SHOP, "user.py": USER, "sure.py": SURE} | (files or {})
        return Served(project(files), [server], stack, **options)

    return make


@pytest.fixture
def starts(monkeypatch):
    drafts, service = [], Sandbox.service
    monkeypatch.setattr(Sandbox, "service", lambda *given: drafts.append(given[2]) or service(*given))
    return drafts


@pytest.mark.parametrize("behaviour", ["plain", "busy", "early"])
def test_a_server_settles_the_doubts_that_it_can(scripted, behaviour):
    shop = scripted(behaviour).do(RENAME)
    assert shop.project.draft.paths == ["shop.py", "sure.py", "user.py"]
    assert shop.lines_with(".net()", "user.py") == [2]
    assert "lines 14, 18" in shop.doubts["user.py"]
    assert shop.notes("info") == [f"Asked the language server {Path(sys.executable).name} about Cart.total."]
    assert not shop.notes("warning")


@pytest.mark.parametrize("kind", ["auto", "namespaces-copy", "none"])
def test_a_server_leaves_no_file_and_no_process(scripted, kind):
    before = set(psutil.Process().children(recursive=True))
    shop = scripted(kind=kind).do(RENAME)
    shop.servers.close()
    assert shop.lines_with(".net()", "user.py") == [2]
    assert not (shop.project.tree.root / "cache").exists()
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_sure_use_that_leads_elsewhere_becomes_a_doubt_and_a_missed_one_is_added(scripted):
    shop = scripted(files={"odd.py": "from shop import Cart, Order\n\nCart().total()  # 2\nOrder().total()  # 1\n"})
    assert shop.do(RENAME).lines_with(".net()", "odd.py") == [4]
    assert "line 3" in shop.doubts["odd.py"]


def test_a_call_through_an_interface_stays_a_doubt(scripted):
    text = """
        class Box {
          size() {} // def 1
        }
        interface Sized {
          size(): void; // def 2
        }
        class Shoe {
          size() {} // def 3
        }
        first().size(); // 2
        second().size(); // 3
    """
    assert "line 10?" in scripted(files={"box.ts": text}).do("rename Box.size to volume").doubts["box.ts"]


def test_a_bom_and_crlf_shift_nothing(scripted):
    shop = scripted()
    text = '\ufefff = lambda x: ("😀", x.total())  # 1\r\ng = lambda x: x.total()  # 1\r\n'
    shop.project.by_hand({"windows.py": text})
    assert shop.do(RENAME).project.draft.changes["windows.py"].after.data == text.replace("total", "net").encode()


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        ("crash", "ended (out of memory)"),
        ("silent", "was not ready within 0.5 seconds"),
        ("always busy", "was not ready within 0.5 seconds"),
        ("garbled", "is not LSP"),
        ("nonsense", "is not LSP"),
        ("never ready", "does not find Cart.total in sure.py"),
    ],
)
def test_a_failing_server_gives_one_warning_and_our_search_stands(scripted, monkeypatch, behaviour, cause):
    monkeypatch.setattr("residents.refactoring.cross_check._PAUSES", (0, 0))
    shop = scripted(behaviour, seconds=0.5 if "0.5" in cause else 90)
    alone = refactor([parse_operation(RENAME)], shop.project.tree, shop.project.index, shop.project.draft)
    for _ in range(2):
        shop.project.draft = shop.project.draft.only([])
        assert (shop.do(RENAME).project.draft, shop.doubts) == (alone.draft, alone.doubts)
    [warning] = shop.notes("warning")
    assert cause in warning


def test_a_missing_server_is_named(project, stack):
    shop = Served(project({"shop.py": SHOP, "user.py": USER}), [KnownServer("absent", (), ("python",))], stack)
    assert "user.py" in shop.do(RENAME).doubts
    assert "No language server (absent) is installed" in shop.notes("warning")[0]


def test_references_serve_where_a_rename_is_refused(scripted):
    shop = scripted("refusing").do(RENAME)
    assert shop.lines_with(".net()", "user.py") == [2]
    assert shop.notes("warning")[0].endswith("would not rename it: net is taken")


def test_ctrl_c_ends_the_wait_and_still_reaches_its_handler(scripted, monkeypatch, stack):
    shop, pressed, request = scripted("silent"), [], Connection.request
    stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, lambda *_: pressed.append(True)))
    monkeypatch.setattr(Connection, "request", lambda *given: signal.raise_signal(signal.SIGINT) or request(*given))
    assert "was interrupted" in shop.do(RENAME).notes("warning")[0]
    assert pressed


def test_limits_and_kept_places_hold(scripted):
    assert "user.py" not in scripted().do(f"{RENAME} except user.py").project.draft.paths
    assert "user.py" not in scripted().do(RENAME, kept=["user.py::cart"]).project.draft.paths


def test_a_delete_is_refused_only_for_what_may_be_a_use(scripted):
    files = {"sure.py": "", "user.py": "def order(thing):\n    return thing.total()  # 2\n"}
    assert scripted(files=files).do("delete shop.py::Cart.total").lines_with("total", "shop.py")
    with pytest.raises(InUseError):
        scripted(files=files).do("delete shop.py::Order.total")


def test_a_server_starts_once_and_again_only_when_a_file_has_moved(scripted, starts):
    shop = scripted().do("rename shop.py::Order to Sale")
    assert not starts  # a Python name at the top of a file is followed by its scopes
    shop.do(RENAME, "rename shop.py::Sale.total to net")
    assert len(starts) == 1
    shop.do("rename user.py to buyer.py", "rename shop.py::Cart.net to gross")
    assert len(starts) == 2
    assert shop.lines_with(".gross()", "buyer.py") == [2]
    assert 6 in shop.lines_with(".net()", "buyer.py")
    assert not shop.notes("warning")


def test_the_projects_own_server_comes_first_and_programs_that_cannot_serve_are_passed_over(tmp_path, monkeypatch):
    programs = ["app/.venv/bin/pyrefly", "path/ty", "path/rustup", "app/node_modules/typescript/bin/tsc"]
    write(tmp_path, dict.fromkeys([*programs, "app/.venv/pyvenv.cfg", "app/node_modules/.bin/.keep"], ""))
    for program in programs:
        (tmp_path / program).chmod(0o755)
    (tmp_path / "path/rust-analyzer").symlink_to("rustup")
    (tmp_path / "app/node_modules/.bin/tsc").symlink_to("../typescript/bin/tsc")
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("RUSTUP_HOME", str(tmp_path / "rustup"))

    def found(typescript):
        (tmp_path / "app/node_modules/typescript/package.json").write_text(f'{{"version": "{typescript}"}}')
        return [server.program for server, path in installed(SERVERS, tmp_path / "app") if tmp_path in path.parents]

    assert found("5.9.2") == ["pyrefly", "ty"]
    assert found("7.0.1") == ["pyrefly", "tsc", "ty"]


# Each has two types with a member `total`, and calls both on values whose types only a type checker knows.
PYTHON = {
    "shop.py": SHOP + "\n\n    def both() -> dict[str, tuple[Cart, Order]]: ...\n",
    "user.py": 'from shop import both\n\nprint("😀", both()["a"][0].total(), both()["a"][1].total())\n',
}
TYPESCRIPT = {
    "tsconfig.json": "{}",
    "shop.ts": """
        export interface Cart {
          total: number;
          items: string[];
        }
        export interface Order {
          total: number;
          paid: boolean;
        }
        type Kinds = { cart: Cart; order: Order };
        export declare function load<T extends keyof Kinds>(kind: T): Kinds[T];
    """,
    "user.ts": """
        import { load, type Cart } from "./shop";
        const { total } = load("cart");
        export const cart: Cart = { total, items: [] };
        console.log("😀", load("cart").total, load("order").total);
    """,
}
GO = {
    "go.mod": "module shop\n\ngo 1.19\n",
    "shop.go": """
        package shop

        type Cart struct{}

        func (Cart) total() int { return 1 }

        type Order struct{}

        func (Order) total() int { return 2 }

        var carts, orders = []Cart{}, []Order{}
    """,
    "user.go": 'package shop\n\nvar sum = len("😀") + carts[0].total() + orders[0].total()\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "mod user;\npub struct Cart {\n    total: u8,\n}\npub struct Order {\n    total: u8,\n}\n",
    "src/user.rs": """
        use crate::{Cart, Order};
        fn sum(both: (Cart, Order), total: u8) -> (Cart, u8) {
            (Cart { total }, both.0.total + both.1.total)
        }
    """,
}
CPP = {
    "shop.hpp": "struct Cart {\n  int total();\n};\nstruct Order {\n  int total();\n};\nCart cart();\nOrder order();\n",
    "user.cpp": '#include "shop.hpp"\nint sum() { return cart().total() + order().total(); }\n',
}
JAVA = {
    "Cart.java": "class Cart {\n  int total() { return 1; }\n}\n",
    "Order.java": "class Order {\n  int total() { return 2; }\n}\n",
    "User.java": """
        class User {
          int sum(java.util.Map.Entry<Cart, Order> both) { return both.getKey().total() + both.getValue().total(); }
        }
    """,
}
IN_PYTHON = (PYTHON, "user.py", {"[0].total": "[0].net"})
IN_TYPESCRIPT = (TYPESCRIPT, "user.ts", {"{ total": "{ net: total", 'cart").total': 'cart").net'})
REAL = {
    "ty": IN_PYTHON,
    "pyrefly": IN_PYTHON,
    "basedpyright-langserver": IN_PYTHON,
    "tsc": IN_TYPESCRIPT,
    "typescript-language-server": IN_TYPESCRIPT,
    "gopls": (GO, "user.go", {"carts[0].total": "carts[0].net"}),
    "rust-analyzer": (RUST, "src/user.rs", {"{ total }": "{ net: total }", "0.total": "0.net"}),
    "clangd": (CPP, "user.cpp", {"cart().total": "cart().net"}),
    "jdtls": (JAVA, "User.java", {"getKey().total": "getKey().net"}),
}


@pytest.mark.full
@pytest.mark.parametrize("program", REAL)
def test_a_real_server_tells_two_members_apart_in_a_draft(project, stack, program):
    (files, user, edits), known = REAL[program], [server for server in SERVERS if server.program == program]
    shop = Served(project(files), known, stack)
    root, original = shop.project.tree.root, shop.project[user]
    if not any(installed(known, root)) or (program == "gopls" and not shutil.which("go")):
        pytest.skip(f"{program} is not installed")
    on_disk, expected = set(root.rglob("*")), original
    for old, new in edits.items():
        expected = expected.replace(old, new)
    assert shop.do("rename Cart.total to interim", "rename Cart.interim to net").project[user] == expected
    assert (shop.doubts, shop.notes("warning")) == ({}, [])
    assert set(root.rglob("*")) == on_disk


@pytest.mark.full
@pytest.mark.parametrize("is_on", [True, False])
def test_a_run_asks_the_ty_that_comes_with_residents_unless_servers_are_off(tmp_path, starts, is_on):
    test = unit_tests("from shop import Cart", total="self.assertEqual(Cart().total(), 1)")
    root = write(tmp_path, PYTHON | {"test_shop.py": test})
    api.refactor(RENAME, repo=root, check=UNITTEST, language_servers=is_on)
    assert len(starts) == is_on
    assert not is_on or '[0].net(), both()["a"][1].total()' in (root / "user.py").read_text()
