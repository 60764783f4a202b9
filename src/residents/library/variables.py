"""Keys are stored as `${NAME}`, and read from the environment when they are needed."""

import os
import re
from pathlib import Path

from residents.domain.errors import SetupError
from residents.episode.secrets import Secrets, is_secret_name

_REFERENCE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_KEY_NAME = re.compile(r"(?i)(?:^|[_-])(?:pat|pwd|auth\w*|cookie|key|session)(?:$|[_-])")
_KEY_IN_TEXT = re.compile(
    r"(?i)(?:(?:key|token|secret|passw(?:or)?d|pwd)[\"']?(?:[= ]|: ?)|\b(?:bearer|basic) )"
    r"[\"']?(?![-/~.]|\d+\b)[^\s&$\"']{8,}"
)
_RANDOM = re.compile(r"(?=[\w+=-]*\d[A-Za-z]+\d)[\w+=-]{20,}")


def reference_to(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or not (name in os.environ or name.isupper()):
        raise SetupError(
            "--api-key-env takes the name of a variable, not its value.", "Export the key, and give its name."
        )
    return f"${{{name}}}"


def has_reference(text: str) -> bool:
    return bool(_REFERENCE.search(text))


def seems_a_key(value: str, secrets: Secrets, name: str = "") -> bool:
    """Looks at the literal text of `value`, defaults included. `name` is that of its variable or header."""
    written = _REFERENCE.sub(lambda match: match[2] or "$", value)
    is_named = is_secret_name(name.replace("-", "_")) or _KEY_NAME.search(name)
    if is_named and re.sub(r"(?i)^(?:bearer|basic|token) |[$:]|^(?:[/~.].*|true|false|\d{1,5})$", "", written):
        return True
    return secrets.mask(written) != written or bool(_KEY_IN_TEXT.search(written) or _RANDOM.fullmatch(written))


def expanded(text: str, secrets: Secrets | None = None, *, is_key: bool = True, root: Path | None = None) -> str:
    """`secrets` learns the values, so that no reply can carry one into a prompt or a record."""

    def value_of(match: re.Match[str]) -> str:
        folder = {"workspaceFolder": root, "userHome": Path.home()}.get(match[1]) if root else None
        if folder:  # editors define these two in their MCP settings
            return str(folder)
        value = os.environ.get(match[1], "").strip() or match[2]
        if value is None:
            raise SetupError(f"The variable {match[1]} is not set.", "Export it, and try again.")
        if secrets and (is_key or seems_a_key(value, secrets, match[1])):
            secrets.learn([value])
        if is_key and not (value.isascii() and value.isprintable()):
            raise SetupError(f"The variable {match[1]} holds characters that no key has.", "Export it again.")
        return value

    return _REFERENCE.sub(value_of, text)


def keyless(text: str, secrets: Secrets) -> str:
    """Returns an address or a command that is to be stored, and refuses one that holds a key."""
    if any(seems_a_key(part, secrets) for part in (text, *text.split())):
        remedy = "Export the key as a variable, and write '${NAME}' in its place."
        raise SetupError("That seems to hold a key, and keys are never stored.", remedy)
    return text
