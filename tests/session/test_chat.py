"""`residents chat`, in a real terminal."""

import threading

import pytest

from tests.support.conversation import FEE, PRICES, READING, TAX
from tests.support.projects import write
from tests.support.scenario import UNITTEST, command, flags_for, require, script_of
from tests.support.server import ScriptedServer
from tests.support.terminal import Terminal

pytestmark = pytest.mark.full


def test_a_question_a_change_a_correction_a_hunk_an_undo_an_interrupt_and_a_resume(tmp_path):
    root, reached, released = write(tmp_path, PRICES), threading.Event(), threading.Event()
    edits = [TAX + FEE, None, FEE]

    def resident(_call):
        if (edit := edits.pop(0)) is None:
            reached.set()
            released.wait(60)
        return edit or ""

    readings = ["<answer>A tenth, in price.py.</answer>", require("price.py::label"), require("price.py::tax")]
    replies = {"activation": [*readings, require("price.py::fee")], "price.py": resident}
    price = (root / "price.py").read_text
    with ScriptedServer(script_of(replies)) as server:
        with Terminal("chat", *flags_for(server, root), cwd=root, columns=80) as terminal:
            terminal.at_prompt("How much is the tax?")
            terminal.expect("A tenth, in price.py.")
            terminal.at_prompt("Double it")
            terminal.child.send("y\ry\r")  # too early to count
            terminal.type("the tax, not the label", after="or a correction]")
            terminal.type("y", after="or a correction]")
            terminal.type("/cost", after="or what to change]")
            terminal.expect("Answer this first")
            terminal.type("h", after="or what to change]")
            terminal.type("y", after="Take 1 of 2? [y/n, or a comment]")
            terminal.type("n", after="Take 2 of 2? [y/n, or a comment]")
            assert "Verified" in terminal.expect("Applied to price.py.")
            assert "net // 5\n" in price() and "return 0" in price()
            terminal.at_prompt("/undo")
            terminal.expect("Took back")
            assert price() == PRICES["price.py"]
            terminal.at_prompt("Make the fee a fiftieth")
            terminal.type("y", after="or a correction]")
            assert reached.wait(60)
            terminal.child.sendintr()
            terminal.expect("any draft is kept.")
            released.set()
            terminal.at_prompt("!echo from the $0")
            terminal.expect("from the /bin/sh")
            terminal.at_prompt("/exit")
            assert terminal.status() == 0 and "Traceback" not in terminal.text and "\x1b[?1049h" not in terminal.raw
        with Terminal("chat", "--yes", *flags_for(server, root), cwd=root) as terminal:
            terminal.at_prompt("/resume")
            assert "> Double it" in terminal.expect("Applied to price.py.") and "net // 50" in price()


def test_a_bare_command_starts_it_offers_the_models_once_completes_names_and_takes_a_paste_whole(tmp_path):
    root, pages = write(tmp_path, PRICES), {"/v1/models": {"data": [{"id": "scripted"}]}}
    with ScriptedServer(lambda _: "<answer>Fine.</answer>", pages) as server:
        variables = {"LLAMA_ARG_PORT": server.root.rpartition(":")[2], "RESIDENTS_CHECK": UNITTEST}
        with Terminal(cwd=root, **variables) as terminal:
            terminal.type("1", after="Number [0]:")
            terminal.at_prompt("\x1b[200~first line\nsecond line\x1b[201~")
            terminal.expect("Fine.")
            assert "first line\nsecond line" in server.calls[0].prompt
            terminal.expect(">")
            terminal.child.send("about @lab")
            terminal.expect("price.py::label")
        with Terminal(cwd=root, **variables) as terminal:
            terminal.at_prompt("/model")
            terminal.expect("The model is scripted")
    assert "Usage:" in (done := command()).out + done.err


def test_piped_lines_are_turns_and_a_bad_flag_ends_it(tmp_path):
    root = write(tmp_path, PRICES)
    with ScriptedServer(script_of({"activation": READING, "price.py": TAX + FEE})) as server:
        done = command("chat", "--yes", *flags_for(server, root), stdin=b"Mend both\n/cost\n")
    assert done.returncode == 0 and "Verified: " in done.out and "has taken 3 calls" in done.out
    with Terminal("chat", "--model", "m", "--rounds", "0", cwd=root) as terminal:
        assert terminal.status() == 2 and "`rounds` in the options cannot be 0" in terminal.text
