"""The useful pairs of a view and a wall."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from residents.domain.wording import first_line

APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_FOR_APPARMOR = (
    "AppArmor blocks user namespaces, as it does on Ubuntu 24.04. To allow them for bubblewrap, run: "
    "sudo apt install bubblewrap apparmor-profiles && "
    "sudo ln -s /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo systemctl reload apparmor"
)
_FOR_OTHERS = "Install bubblewrap, and allow user namespaces; a container needs a seccomp profile that permits them."


class SandboxKind(NamedTuple):
    view: Literal["overlay", "copy", "in place"]
    wall: Literal["bubblewrap", "namespaces", "landlock", "seatbelt", "none"]


# Best first.
KINDS = {
    "bubblewrap": SandboxKind("overlay", "bubblewrap"),
    "namespaces": SandboxKind("overlay", "namespaces"),
    "bubblewrap-copy": SandboxKind("copy", "bubblewrap"),
    "namespaces-copy": SandboxKind("copy", "namespaces"),
    "landlock": SandboxKind("in place", "landlock"),
    "seatbelt": SandboxKind("in place", "seatbelt"),
    "none": SandboxKind("in place", "none"),
}


def why_no_better(chosen: str, passed_over: Mapping[str, str]) -> str:
    """Says how to get a better sandbox. Empty if commands already run outside the tree, or nothing better exists."""
    if KINDS[chosen].view != "in place" or "namespaces-copy" not in passed_over or sys.platform != "linux":
        return ""
    remedy = _FOR_OTHERS
    with suppress(OSError):
        remedy = _FOR_APPARMOR if APPARMOR_SWITCH.read_text(encoding="ascii").strip() == "1" else remedy
    return f"The better sandboxes do not work here ({first_line(passed_over['namespaces-copy']).rstrip('.')}). {remedy}"
