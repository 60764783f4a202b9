"""Residents that turn a request in plain words into calls of an MCP server, a web service or a program.

Start at `family.py`, which adds a tool to the library, and then `resident.py`, which answers one request. Every call
goes through `calling.py`.
"""

KINDS = ("mcp", "openapi", "program")
