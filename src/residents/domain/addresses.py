"""How residents are named. A file's resident has the file's path as its address; any other has `family:name`."""

import re

SHELL = "shell"  # as people and models call it; its address says where it acts
SANDBOX_SHELL, MACHINE_SHELL = "shell:sandbox", "shell:machine"
REPRODUCER, REVIEWER, TEST_WRITER = "harness:reproducer", "harness:reviewer", "harness:test-writer"
HARNESS = "harness"  # the sender of what the harness itself has found
COMMAND = "shell:command"  # that of `residents exec`
DOCS, TOOL = "docs", "tool"

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
_ADDRESS = re.compile(rf"(?:{DOCS}|{TOOL}|{HARNESS}):{NAME}|[a-z][a-z0-9_]*:[A-Za-z0-9][A-Za-z0-9_-]*")


def is_file(address: str) -> bool:
    return not _ADDRESS.fullmatch(address)


def family_of(address: str) -> str:
    return "file" if is_file(address) else address.partition(":")[0]


def is_specialist(address: str) -> bool:
    """A resident of the library that is asked in plain words, and answers."""
    return family_of(address) not in ("file", SHELL) and address not in (REPRODUCER, REVIEWER)
