"""Adding a folder in the Agent Skills format to the library, and opening a harness resident."""

import re
from pathlib import Path

import yaml

from residents.domain.addresses import is_specialist
from residents.domain.errors import SetupError
from residents.domain.wording import counted
from residents.families.context import RunContext
from residents.families.docs.collection import files_under
from residents.families.harness.rehearsal import Rehearsal
from residents.families.harness.skill import FILES, Skill
from residents.families.specialist import ConnectorContext, Specialist, Wanted
from residents.library.entry import Card, Entry, NewEntry, name_from
from residents.library.ranking import keywords_from
from residents.library.stored import bytes_in
from residents.models.backends.wire import text_at
from residents.workspace.text import Text

SKILL_FILE = "SKILL.md"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)
_MOST_BYTES = 5_000_000
_FORM = "It begins with `name` and `description` between two lines of ---, and the instructions follow."


async def examine(wanted: Wanted, connector_context: ConnectorContext) -> list[NewEntry]:
    path = Path(wanted.source).expanduser().resolve()
    folder = path.parent if path.name == SKILL_FILE else path
    if (data := bytes_in((folder / SKILL_FILE).resolve())) is None:
        raise SetupError(f"There is no {SKILL_FILE} in {folder}.", _FORM)
    parts = _FRONT_MATTER.fullmatch(Text.decode(SKILL_FILE, data).shown)
    try:
        fields = yaml.safe_load(parts[1]) if parts else None
    except (yaml.YAMLError, ValueError) as error:
        raise SetupError(
            f"The front matter of {folder / SKILL_FILE} is not valid YAML.", "Quote a value that holds a colon."
        ) from error
    description = " ".join(text_at(fields, "description").split())
    if not parts or not description or not parts[2].strip():
        raise SetupError(f"{folder / SKILL_FILE} lacks a description or instructions.", _FORM)
    paths = {name: path for name, path in files_under(folder, lambda name: name != SKILL_FILE) if path.is_file()}
    if sum(path.stat().st_size for path in paths.values()) > _MOST_BYTES:
        raise SetupError(f"{folder} holds more than {_MOST_BYTES:,} bytes.", "Add large references as documents.")
    files = {f"{FILES}/{name}": path.read_bytes() for name, path in paths.items()}
    for name, text in {SKILL_FILE: data, **files}.items():
        if connector_context.secrets.mask(shown := text.decode(errors="replace")) != shown:
            cause = f"{name.removeprefix(f'{FILES}/')} of that skill seems to hold a key, and keys are never stored."
            raise SetupError(cause, "Name a variable in its place.")
    card = Card(kind="skill", description=description, keywords=keywords_from([description]))
    name = wanted.name or name_from(text_at(fields, "name") or folder.name)
    return [NewEntry(name, card, f"instructions and {counted(len(paths), 'other file')}", parts[2].strip(), files)]


def specialist(entry: Entry, connector_context: ConnectorContext, context: RunContext) -> Specialist:
    return Skill(entry, context) if is_specialist(entry.address) else Rehearsal(entry.address, context)
