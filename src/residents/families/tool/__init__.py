"""Residents that turn a request in plain words into calls of a server or a program."""

KINDS = ("mcp", "openapi", "program")
