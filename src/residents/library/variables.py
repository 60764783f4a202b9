"""Keys are stored as `${NAME}`, and read from the environment when they are needed."""

import os
import re

from residents.domain.errors import SetupError
from residents.episode.secrets import Secrets

_REFERENCE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_KEY_IN_TEXT = re.compile(r"(?i)(?:key|token|secret|passw(?:or)?d)[= ](?!\$\{)[^\s&$]{8,}")


def reference_to(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or Secrets().mask(name) != name:
        raise SetupError("--key-env takes the name of a variable, not its value.", "Export the key, and give its name.")
    return f"${{{name}}}"


def has_reference(text: str) -> bool:
    return bool(_REFERENCE.search(text))


def expanded(text: str, secrets: Secrets | None = None) -> str:
    """`secrets` learns each value, so that no reply can carry it into a prompt or a record."""

    def value_of(match: re.Match[str]) -> str:
        value = os.environ.get(match[1]) or match[2]
        if value is None:
            raise SetupError(f"The variable {match[1]} is not set.", "Export it, and try again.")
        if secrets and match[2] is None and not value.startswith(("/", "~", "http://", "https://")):
            secrets.learn([value])
        return value

    return _REFERENCE.sub(value_of, text)


def keyless(text: str, secrets: Secrets) -> str:
    """For an address or a command that is to be stored."""
    if secrets.mask(text) != text or _KEY_IN_TEXT.search(text):
        raise SetupError("That seems to hold a key, and keys are never stored.", "Write '${NAME}' in its place.")
    return text
