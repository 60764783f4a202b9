"""All that the release offered is still offered. Additions are allowed."""

import json
import tomllib

import pytest

from tests.released.driving import RECORDED, Machine, write
from tests.released.surface import PARTS, lost

RELEASED = json.loads((RECORDED / "surface.json").read_text())
SETTINGS = """
check = ["true"]
timeout = 1.5
rounds = 2
policy = "strict"
apply = false
commit = false
accept_unverified = true
allow_test_changes = true
yes = true
memory = false
max_minutes = 1.5
max_residents = 2
max_messages = 0
max_cost = 0.5
max_tokens = 1000
max_state_mb = 100
model = "one"
activation_model = "two"
diagnosis_model = "three"
escalate_to = "four"
base_url = "http://models.invalid/v1"
api_key_env = "SHOP_KEY"
context_window = 4096
concurrency = 2
sandbox = "none"
allow_read = ["data"]
allow_write = "build"
allow_env = ["SHOP_MODE"]
allow_network = true
max_memory = 512
shell = "off"
allow_command = ["make"]
deny_command = ["git push"]

[profiles.build]
writes = true
allow_read = ["data"]
allow_write = ["build"]
allow_env = ["SHOP_MODE"]
allow_network = true
allow_command = ["make"]
deny_command = ["git push"]
max_memory = 512
max_minutes = 1.5
"""


@pytest.mark.parametrize("part", RELEASED)
def test_nothing_is_lost(tmp_path, part):
    now = json.loads(json.dumps(PARTS[part](Machine(tmp_path))))
    assert lost(RELEASED[part], now) == []


def test_every_setting_is_accepted_and_an_unknown_one_is_not(tmp_path):
    machine = Machine(tmp_path)
    write(machine.repo, {"residents.toml": SETTINGS})
    machine.ok("trust")
    machine.ok("gc")

    write(machine.repo, {"residents.toml": f"colour = true\n{SETTINGS}"})
    assert machine.residents("gc").status == 2


def test_every_setting_is_read_from_its_variable(tmp_path):
    machine = Machine(tmp_path)
    for name in tomllib.loads(SETTINGS).keys() - {"allow_read", "allow_write"}:  # any text is a path
        machine.env[f"RESIDENTS_{name.upper()}"] = " "
        refused = machine.residents("gc")
        assert (refused.status, f"`{name}`" in refused.err) == (2, True), name
        del machine.env[f"RESIDENTS_{name.upper()}"]


@pytest.mark.parametrize(
    ("now", "losses"),
    [
        ({"flags": ["-b", "-a"], "required": [], "status": 0, "new": 1}, []),
        ({"flags": ["-b"], "required": ["x"], "status": 0}, ["/flags: -a is gone"]),
        ({"flags": ["-a"], "required": ["x", "y"], "status": 0}, ["/required: y is new"]),
        ({"flags": ["-a"], "required": ["x"], "status": 1}, ["/status was 0, and is 1"]),
        ({"flags": ["-a"], "required": ["x"]}, ["/status is gone"]),
    ],
)
def test_the_comparison_allows_additions_only(now, losses):
    assert lost({"flags": ["-a"], "required": ["x"], "status": 0}, now) == losses
