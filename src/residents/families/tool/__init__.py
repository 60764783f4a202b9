"""Residents that turn a request in plain words into calls of a server or a program. Start at `family.py`."""

KINDS = ("mcp", "openapi", "program")
