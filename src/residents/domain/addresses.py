"""Residents that speak for no file. A file's address is its path."""

SHELL = "shell"  # as people and models call it; its address says where it acts
SANDBOX_SHELL, MACHINE_SHELL = "shell:sandbox", "shell:machine"
REPRODUCER, REVIEWER = "harness:reproducer", "harness:reviewer"
HARNESS = "harness"  # the sender of what the harness itself has found


def is_file(address: str) -> bool:
    return address not in (SANDBOX_SHELL, MACHINE_SHELL, REPRODUCER, REVIEWER)
