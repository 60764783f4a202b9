"""Where settings come from: flags, then variables, then the repository's file, then the user's."""

import os
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from platformdirs import user_config_path
from pydantic import ValidationError

from residents.app.project import Project
from residents.app.settings import Profile, Settings
from residents.domain.errors import ResidentsError, SetupError
from residents.domain.wording import listed
from residents.episode.objects import digest_of, write_whole
from residents.models.choice import PREFIXES
from residents.workspace.disk import read_file
from residents.workspace.document import Document
from residents.workspace.draft import File

FILE_NAME = "residents.toml"
# Anything else could send code or a key somewhere, loosen the sandbox, or spend the user's money.
NEED_NO_TRUST = {
    "check",
    "timeout",
    "rounds",
    "policy",
    "memory",
    "format",
    "max_minutes",
    "max_residents",
    "max_messages",
    "max_cost",
    "max_tokens",
    "context_window",
    "temperature",
    "deny_command",
}


def user_file() -> Path:
    return user_config_path("residents") / FILE_NAME


def load_settings(project: Project, flags: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> Settings:
    """`base` holds a resumed run's settings, which only flags override."""
    return _merged(_from_repository(project), base or {}, flags)


def own_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the user has set, apart from any project."""
    return _merged({}, {}, flags).model_dump(exclude_unset=True)


def _merged(of_the_project: dict[str, Any], base: Mapping[str, Any], flags: Mapping[str, Any]) -> Settings:
    variables = {name: os.environ.get(f"RESIDENTS_{name.upper()}") or None for name in Settings.model_fields}
    layers = [
        _from_file(user_file()),
        of_the_project,
        _checked(variables, "the RESIDENTS_* variables"),
        base,
        _checked(flags, "the options"),
    ]
    merged: dict[str, Any] = {}
    for layer in layers:
        if merged.get("model") and str(layer.get("model")).partition(":")[0] in PREFIXES:
            # A server and its key belong to the model that they were named with, not to another provider's.
            merged = {name: value for name, value in merged.items() if name not in ("base_url", "api_key_env")}
        if denied := merged.get("deny_command"):  # no source lifts what another has denied
            layer = {**layer, "deny_command": tuple(dict.fromkeys([*denied, *layer.get("deny_command", ())]))}
        if "profiles" in layer:
            layer = {**layer, "profiles": merged.get("profiles", {}) | layer["profiles"]}
        merged |= layer
    settings = Settings.model_validate(merged)
    if settings.shell == "machine" and settings.sandbox not in ("auto", "none"):
        raise SetupError(
            f"--shell machine cannot be kept within --sandbox {settings.sandbox}.", "Leave out one of them."
        )
    return settings


def trust(project: Project) -> dict[str, Any]:
    """Honour the repository's file and its library as they are now. Gives the settings and entries that needed it."""
    path, library = project.tree.root / FILE_NAME, project.library
    if not path.is_file() and not any(entry.scope == "repo" for entry in library.stored):
        raise SetupError(f"There is no {FILE_NAME} in {project.tree.root}.", "Make one with `residents init`.")
    guarded = _guarded(_from_file(path))
    write_whole(project.folder / "trusted", _fingerprint(guarded))
    for entry in library.untrusted:
        library.trust(entry)
    shown = {"source", "read_only"}
    return guarded | {
        entry.address: entry.card.model_dump(include=shown, exclude_defaults=True) for entry in library.untrusted
    }


def _from_repository(project: Project) -> dict[str, Any]:
    values = _before_the_change(project)
    if not (guarded := _guarded(values)) or _is_trusted(project, guarded):
        return values
    project.notes.append(f"Ignored in {FILE_NAME} until you run `residents trust`: {listed(guarded, 10)}.")
    return {name: value for name, value in values.items() if name not in guarded}


def _before_the_change(project: Project) -> dict[str, Any]:
    """A change that is reviewed does not choose its own settings, but for those that the user has trusted since."""
    path = project.tree.root / FILE_NAME
    if not (change := project.tree.rewound.changes.get(FILE_NAME)):
        return _from_file(path)
    old, new = _parsed(path, lambda: change.before), dict[str, Any]()
    with suppress(SetupError):
        new = _from_file(path)
    if _guarded(new) and _is_trusted(project, _guarded(new)):
        old = {name: value for name, value in old.items() if name in NEED_NO_TRUST} | _guarded(new)
    if differing := sorted(name for name in {*old, *new} if old.get(name) != new.get(name)):
        project.notes.append(
            f"The change to {FILE_NAME} does not count for its own review: {listed(differing, 10)}. A flag sets them."
        )
    return old


def _is_trusted(project: Project, guarded: dict[str, Any]) -> bool:
    mark = project.folder / "trusted"
    return mark.is_file() and mark.read_bytes() == _fingerprint(guarded)


def _guarded(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in NEED_NO_TRUST}


def _fingerprint(values: dict[str, Any]) -> bytes:
    return digest_of(repr(sorted(values.items())).encode()).encode()


def _from_file(path: Path) -> dict[str, Any]:
    return _parsed(path, lambda: read_file(path.resolve()))


def _parsed(path: Path, read: Callable[[], File | None]) -> dict[str, Any]:
    try:
        file = read()
        values = tomllib.loads(Document.open(path.name, file.data).text) if file else {}
    except (tomllib.TOMLDecodeError, ResidentsError, OSError) as error:
        raise SetupError(f"{path} is not valid TOML: {error}.", 'Write one `key = "value"` a line.') from error
    return _checked({name.replace("-", "_"): value for name, value in values.items()}, str(path))


def _checked(values: Mapping[str, Any], source: str) -> dict[str, Any]:
    given = {name: value for name, value in values.items() if value is not None}
    for name in given.keys() - Settings.model_fields.keys():
        nearest = get_close_matches(name.lower(), Settings.model_fields, 1, 0)[0]
        remedy = "Settings go at the top level, not in a table." if isinstance(given[name], dict) else ""
        raise SetupError(f"`{name}` in {source} is not a setting.", remedy or f"Did you mean `{nearest}`?")
    try:
        return Settings.model_validate(given).model_dump(include=set(given))
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(
            part for part in first["loc"][: 3 if first["loc"][0] == "profiles" else 1] if isinstance(part, str)
        )
        if first["type"] == "extra_forbidden":
            raise SetupError(
                f"`{name}` in {source} is not known.", f"A profile has {listed(Profile.model_fields, 20)}."
            ) from error
        cause = f"`{name.removesuffix('.[key]')}` in {source} cannot be {first['input']!r}."
        raise SetupError(cause, f"{first['msg']}.") from error
