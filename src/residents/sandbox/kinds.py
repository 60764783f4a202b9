"""The useful pairs of a view and a wall."""

from typing import Literal, NamedTuple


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
