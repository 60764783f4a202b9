"""What a command under `exec` may reach: its profile and the flags, and none of the grants that checks have."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from residents.app.settings import PROFILES, Profile, Settings
from residents.domain.errors import SetupError
from residents.domain.wording import listed
from residents.sandbox.host import uncover_safely
from residents.workspace.secret_files import looks_secret

_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|node|deno|bun|perl|ruby|php|(ba|da|z|k)?sh")


def chosen_profile(name: str | None, settings: Settings, flags: Mapping[str, Any], root: Path) -> Profile:
    """Flags add to its lists, and take the place of its limits. Its paths start at the project."""
    known = PROFILES | settings.profiles
    if name not in known:
        cause = (
            "exec needs a profile, which says what the command may do."
            if name is None
            else f"There is no profile {name!r}."
        )
        raise SetupError(cause, f"Give --profile one of: {listed(known, 20)}.")
    fields = known[name].model_dump()
    for field in ("allow_read", "allow_write"):
        fields[field] = tuple(root / path.expanduser() for path in fields[field])
    for field in fields.keys() & {*flags, "deny_command"}:
        given = getattr(settings, field)
        fields[field] = (*fields[field], *given) if isinstance(fields[field], tuple) else given
    return Profile.model_validate(fields)


def with_its_script(profile: Profile, argv: Sequence[str], root: Path) -> Profile:
    """`python ~/agent.py` names a program as `~/agent.py` does, so the script is not hidden from it."""
    operands = [word for word in argv[1:] if not word.startswith("-")]
    if not _INTERPRETER.fullmatch(Path(argv[0]).name) or {"-c", "-e", "-m"} & {*argv[1:2]} or not operands:
        return profile
    script = root / operands[0]
    is_harmless = os.path.isfile(script) and not looks_secret(str(script)) and uncover_safely([script])  # noqa: PTH113
    return profile.model_copy(update={"allow_read": (*profile.allow_read, script)}) if is_harmless else profile
