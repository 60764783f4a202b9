"""A small client for language servers, with which `cross_check.py` checks the uses that our own search found.

Start at `pool.py`, which starts a server from `known.py` when it is first needed. `client.py` asks it about a draft,
over the JSON-RPC of `connection.py`. A server that fails costs one warning, and the run goes on without it.
"""
