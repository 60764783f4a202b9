"""The pages on commands and settings are made from the code. `make reference` writes them again."""

import json
import os
import re
from pathlib import Path
from typing import get_args

import pytest
from typer.main import get_command

from residents.app.settings import Settings
from residents.app.setup.setting_sources import NEED_NO_TRUST
from residents.cli.groups import HEADINGS
from residents.cli.main import app
from residents.domain.operation import Verb
from residents.domain.rules import RULES
from residents.domain.verdict import Outcome
from residents.report.package import schema
from tests.support.projects import repository
from tests.support.scenario import CALCULATOR, FIX_ADD, play

REFERENCE = Path(__file__).parents[2] / "docs/reference"
PROGRAM = get_command(app)
MARK = "<!-- The rest is written by `make reference`. -->\n"
SHARED = {flag.name: flag for flag in PROGRAM.commands["run"].params if flag.name in Settings.model_fields}
EVERYWHERE = ("--repo", "--json")


def spelled(parameter):
    if parameter.param_type_name == "argument":
        return parameter.metavar
    return " ".join(filter(None, ["/".join(parameter.opts + parameter.secondary_opts), parameter.metavar]))


def settings_taken(command):
    taken = [flag.name for flag in command.params if flag.name in SHARED]
    missing = [name for name in SHARED if name not in taken]
    flags = ", ".join(f"`{SHARED[name].opts[0]}`" for name in min(taken, missing, key=len))
    if len(taken) <= len(missing):
        return f" It takes the [settings](settings.md) {flags}." if taken else ""
    return f" It takes every [setting](settings.md)'s flag{f' except {flags}' if missing else ''}."


def sections_for(name, command):
    if hasattr(command, "commands"):
        return [text for word, inner in command.commands.items() for text in sections_for(f"{name} {word}", inner)]
    arguments = [spelled(parameter) for parameter in command.params if parameter.param_type_name == "argument"]
    usage = " ".join([name, *arguments, *(["[--json]"] if any("--json" in p.opts for p in command.params) else [])])
    about = " ".join(command.help.partition("\n\n")[0].split())
    own = [p for p in command.params if p.name not in SHARED and p.opts[0] not in EVERYWHERE and p.help]
    listing = "".join(f"\n- `{spelled(parameter)}`: {parameter.help}" for parameter in own)
    return [f"### `{usage}`\n\n{about}{settings_taken(command)}\n{listing}".strip()]


def commands_page():
    for heading, names in HEADINGS.items():
        yield f"## {heading}"
        for name in names:
            yield from sections_for(name, PROGRAM.commands[name])


def settings_page():
    rows = ["| Setting | Flag | Meaning |", "|---|---|---|"]
    for name, field in Settings.model_fields.items():
        flag = SHARED.get(name)
        spelling = f"`{spelled(flag)}`".replace("|", "\\|") if flag else ""
        mark = "" if name in NEED_NO_TRUST else " †"
        rows.append(f"| `{name}`{mark} | {spelling} | {flag.help if flag else field.description} |")
        assert flag or field.description, f"{name} has no flag, so give it a description"
    yield "\n".join(rows)


@pytest.mark.parametrize(("name", "parts"), [("commands.md", commands_page), ("settings.md", settings_page)])
def test_a_generated_page_is_up_to_date(name, parts):
    page = REFERENCE / name
    wanted = page.read_text().partition(MARK)[0] + MARK + "\n" + "\n\n".join(parts()) + "\n"
    if os.environ.get("REWRITE_REFERENCE"):
        page.write_text(wanted)
    assert page.read_text() == wanted, "run `make reference`"


def test_the_published_schema_is_the_one_in_use():
    page = REFERENCE.parent / "episode.schema.json"
    if os.environ.get("REWRITE_REFERENCE"):
        page.write_text(json.dumps(schema(), indent=1) + "\n")
    assert json.loads(page.read_text()) == schema(), "run `make reference`"


def unnamed_in(page, names):
    return set(names) - set(re.findall(r"`([\w-]+)", (REFERENCE / page).read_text()))


def test_the_written_pages_name_every_outcome_rule_operation_and_key(tmp_path):
    result, _ = play(repository(tmp_path, CALCULATOR), None, {"calc.py": FIX_ADD})
    assert unnamed_in("verdicts.md", [*(outcome.value for outcome in Outcome), *RULES]) == set()
    assert unnamed_in("operations.md", get_args(Verb)) == set()
    assert unnamed_in("formats.md", [*result.to_json(), *result.to_json()["spec"]]) == set()
