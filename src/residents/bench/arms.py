"""What is compared: a variant of the harness, with the settings that bear on its results."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from residents.app.settings import Settings
from residents.episode.objects import digest_of

# These say where a run happens, or are fixed by the bench. Any other setting makes another arm.
_INCIDENTAL = {
    *("check", "apply", "commit", "accept_unverified", "yes", "max_state_mb", "base_url", "api_key_env"),
    *("sandbox", "allow_read", "allow_write", "allow_env", "after_run"),
}
_FOLDERS = re.compile(r"(?<![\w.~/-])(~|\.\.?)?/(?:[^/\s'\"]+/)*(?=[^/\s])")


class Arm(BaseModel):
    model_config = ConfigDict(frozen=True)

    variant: str
    settings: dict[str, Any] = {}  # those that are not at their default

    @staticmethod
    def of(variant: str, settings: Settings) -> "Arm":
        chosen = settings.model_dump(mode="json", exclude_defaults=True, exclude=_INCIDENTAL)
        return Arm(variant=variant, settings={name: _portable(value) for name, value in sorted(chosen.items())})

    @property
    def key(self) -> str:
        return json.dumps([self.variant, self.settings], sort_keys=True)

    @property
    def name(self) -> str:
        return self._named_by(self.settings)

    def name_among(self, arms: Sequence["Arm"]) -> str:
        """Without the settings that all of them share."""
        return self._named_by(name for name in self.settings if name not in shared_settings(arms))

    def _named_by(self, names: Iterable[str]) -> str:
        return " ".join([self.variant, *(setting_text(name, self.settings[name]) for name in names)])


def shared_settings(arms: Sequence[Arm]) -> dict[str, Any]:
    first = arms[0].settings if arms else {}
    return {name: value for name, value in first.items() if all(arm.settings.get(name) == value for arm in arms)}


def setting_text(name: str, value: Any) -> str:
    return f"{name.replace('_', '-')}={f'{value:g}' if isinstance(value, float) else value}"


def without_folders(text: str) -> str:
    """Results get published, so of a path they keep only the last name."""
    return _FOLDERS.sub("", text)


def folder_name(text: str) -> str:
    """Readable, safe as one part of a path, and different for each text."""
    readable = re.sub(r"\W+", "-", text, flags=re.ASCII).strip("-")[:60]
    return readable if readable == text == text.lower() else f"{readable}-{digest_of(text.encode())[:6]}"


def _portable(value: Any) -> Any:
    if isinstance(value, str) and (path := re.fullmatch(r"(local:)?[~.]*/(?:.*/)?([^/]+)/*", value)):
        return f"{path[1] or ''}{path[2]}"
    return value
