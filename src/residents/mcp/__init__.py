"""`residents mcp`: a server that offers Residents as tools to other coding agents.

Start at `Tools` in `tools.py`. A long job runs in a process of its own, and `jobs.py` reads its state from its log.
"""
