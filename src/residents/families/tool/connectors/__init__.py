"""How each kind of tool lists its operations, and how one of them is called.

Each of `mcp.py`, `openapi.py` and `program.py` implements `Connector`, which is defined in `tool/operation.py`.
"""
