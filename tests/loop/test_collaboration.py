import threading

import pytest

from tests.support.projects import contents, write
from tests.support.scenario import CALCULATOR, FIX_ADD, NO_EDIT, block, fence, message, play, prompts_to, unit_tests

SHOP = {
    "shop/__init__.py": "",
    "shop/pricing.py": "def total(items):\n    return sum(items)\n",
    "shop/cart.py": "from shop.pricing import total\n\n\ndef checkout(items):\n    return total(items)\n",
    "shop/labels.py": "def total(words):\n    return len(words)\n",
    "test_cart.py": unit_tests("from shop.cart import checkout", tax="self.assertEqual(checkout([10, 10]), 22)"),
}
TAXED = fence("def total(items, rate):\n    return sum(items) + sum(items) * rate // 100")
PASSES_RATE = block("    return total(items)", "    return total(items, 10)")
NOTES = {"a.md": "Alpha\n", "b.md": "The port is 8080.\n", "c.md": "Gamma\n"}


def test_a_changed_signature_wakes_its_users_though_the_model_forgets_them(tmp_path):
    replies = {"shop/pricing.py": TAXED, "shop/cart.py": PASSES_RATE}
    result, calls = play(write(tmp_path, SHOP), "Add tax to checkout", replies, files=["shop/pricing.py"])
    assert (result.outcome, result.rounds, result.applied) == ("autonomous_verified_success", 1, True)
    assert result.changed == ("shop/cart.py", "shop/pricing.py")
    assert [call.address for call in calls] == ["shop/pricing.py", "shop/cart.py"]
    assert "`def total(items)` is now `def total(items, rate)`" in calls[1].prompt
    assert "sum(items)" not in calls[1].prompt


def test_definitions_go_before_their_users_whatever_the_order_of_the_plan(tmp_path):
    plan = '<assign to="shop/cart.py">Pass 10.</assign>\n<assign to="shop/pricing.py">Take a rate.</assign>'
    replies = {"activation": plan, "shop/pricing.py": TAXED, "shop/cart.py": PASSES_RATE}
    result, calls = play(write(tmp_path, SHOP), "Add tax to checkout", replies)
    assert [call.address for call in calls] == ["", "shop/pricing.py", "shop/cart.py"]
    assert "Take a rate." in calls[1].prompt and "Take a rate." not in calls[2].prompt
    assert set(result.usage_by_role) == {"activation", "resident"}
    assert result.usage_by_resident["shop/cart.py"].input_tokens == len(calls[2].prompt) // 4
    assert (result.usage.calls, result.usage.cost) == (3, None)


def test_independent_residents_work_at_the_same_time(tmp_path):
    together = threading.Barrier(3, timeout=30)

    def reply(call):
        together.wait()
        return fence(NOTES[call.address] + "Done", "markdown")

    files = list(NOTES)
    result, _ = play(write(tmp_path, NOTES), "Edit", dict.fromkeys(files, reply), files=files, check=(), concurrency=3)
    assert result.changed == tuple(files)


def test_a_message_wakes_an_unplanned_resident_and_can_create_its_file(tmp_path):
    replies = {
        "calc.py": FIX_ADD + message("docs/add.md", "Say that add() adds."),
        "docs/add.md": fence("add() adds.", "markdown"),
    }
    result, calls = play(write(tmp_path, CALCULATOR), None, replies)
    assert result.rounds == 1
    assert "From calc.py: Say that add() adds." in prompts_to(calls, "docs/add.md")[0]
    assert (tmp_path / "docs/add.md").read_text() == "add() adds.\n"


@pytest.mark.parametrize(("answer", "mark"), [("`8080`", "[Source: b.md:1]"), ("Eighty.", "[No source given]")])
def test_an_answer_goes_back_to_the_asker_with_its_question(tmp_path, answer, mark):
    replies = {"a.md": [message("b.md", "Which port?"), block("Alpha", "Alpha on 8080")], "b.md": answer}
    result, calls = play(write(tmp_path, NOTES), "Name the port", replies, files=["a.md"], check=())
    assert f"From b.md: {answer} {mark} (You asked b.md: Which port?)" in calls[2].prompt
    assert result.changed == ("a.md",)


@pytest.mark.parametrize("ending", [".", "?"])
def test_two_residents_cannot_write_to_each_other_for_ever(tmp_path, ending):
    counter = iter(range(1000))
    replies = {
        "a.md": lambda call: message("b.md", f"Ping {next(counter)}{ending}"),
        "b.md": lambda call: message("a.md", f"Pong {next(counter)}{ending}"),
    }
    result, calls = play(write(tmp_path, NOTES), "Talk", replies, files=["a.md"], check=(), rounds=1)
    assert result.outcome == "failed"
    assert 2 <= len(prompts_to(calls, "a.md")) <= 6 and 2 <= len(prompts_to(calls, "b.md")) <= 6


def test_the_cap_on_messages_holds(tmp_path):
    replies = {"a.md": message("b.md", "Look.") + message("c.md", "Look.")}
    _, calls = play(write(tmp_path, NOTES), "Talk", replies, files=["a.md"], check=(), rounds=1, max_messages=1)
    assert [call.address for call in calls] == ["a.md", "b.md"]


@pytest.mark.parametrize(("settings", "woken"), [({}, 25), ({"max_residents": 4, "yes": True}, 4)])
def test_a_plan_that_names_all_500_files_is_capped(tmp_path, settings, woken):
    files = {f"m{number}.py": f"N = {number}\n" for number in range(500)}
    plan = "".join(f'<assign to="{path}">Look.</assign>\n' for path in files)
    _, calls = play(write(tmp_path, files), "Tidy", {"activation": plan}, check=(), rounds=1, **settings)
    assert len({call.address for call in calls if call.address}) == woken


@pytest.mark.parametrize(("settings", "woken"), [({}, 25), ({"yes": True}, 31)])
def test_certain_users_go_past_the_default_cap_only_with_consent(tmp_path, settings, woken):
    files = {f"m{number}.py": "from core import size\n\nN = size()\n" for number in range(30)}
    write(tmp_path, {**files, "core.py": "def size():\n    return 1\n"})
    replies = {"core.py": fence("def size(unit):\n    return unit")}
    _, calls = play(tmp_path, "Give size a unit", replies, files=["core.py"], check=(), rounds=1, **settings)
    assert len(calls) == woken


@pytest.mark.parametrize("recipient", ["../outside.txt", ".git/config", ".env", "Shop/new.py", "everyone", "logo.png"])
def test_a_message_wakes_nobody_off_limits(tmp_path, recipient):
    repo = write(tmp_path / "repo", {**SHOP, ".env": "A=1\n", "logo.png": b"\x89PNG\0\0\0\x01\x02"})
    replies = {"shop/labels.py": message(recipient, "Write something.")}
    _, calls = play(repo, "Tidy", replies, files=["shop/labels.py"], check="true", rounds=1)
    assert [call.address for call in calls] == ["shop/labels.py"]


def test_a_moved_file_keeps_its_mode_and_its_users_follow(tmp_path):
    write(tmp_path, {**SHOP, "test_cart.py": SHOP["test_cart.py"].replace("22", "20")})
    (tmp_path / "shop/pricing.py").chmod(0o755)
    replies = {"shop/pricing.py": '<move to="shop/money.py"/>'}
    result, calls = play(tmp_path, "Move shop/pricing.py to shop/money.py", replies)
    assert "from shop.money import" in (tmp_path / "shop/cart.py").read_text() and not prompts_to(calls, "shop/cart.py")
    assert result.outcome == "autonomous_verified_success"
    assert not (tmp_path / "shop/pricing.py").exists()
    assert (tmp_path / "shop/money.py").stat().st_mode & 0o777 == 0o755


def test_a_move_never_overwrites_a_file(tmp_path):
    before = contents(write(tmp_path, NOTES))
    result, calls = play(tmp_path, "Move", {"a.md": '<move to="b.md"/>'}, files=["a.md"], check=(), rounds=1)
    assert "b.md already exists" in calls[1].prompt
    assert (result.outcome, contents(tmp_path)) == ("failed", before)


def test_a_resident_can_delete_its_file(tmp_path):
    result, _ = play(write(tmp_path, NOTES), "Delete c.md", {"c.md": "<delete/>"}, check=())
    assert (result.outcome, sorted(contents(tmp_path))) == ("unverified_success", ["a.md", "b.md"])


def test_a_link_and_its_target_have_one_resident(tmp_path):
    (write(tmp_path, NOTES) / "link.md").symlink_to("a.md")
    result, calls = play(tmp_path, "Edit", {"a.md": block("Alpha", "Omega")}, files=["link.md", "a.md"], check=())
    assert (result.changed, len(calls)) == (("a.md",), 1)
    assert (tmp_path / "link.md").is_symlink() and (tmp_path / "link.md").read_text() == "Omega\n"


def test_a_resident_may_take_part_without_editing(tmp_path):
    replies = {"shop/labels.py": NO_EDIT + message("cart.py", "Your turn."), "shop/cart.py": PASSES_RATE}
    result, _ = play(write(tmp_path, SHOP), "Tidy", replies, files=["shop/labels.py"])
    assert result.changed == ("shop/cart.py",)
