"""The MCP server: other agents hand work to residents. Start at `tools.py`."""
