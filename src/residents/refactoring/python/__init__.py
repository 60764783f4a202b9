"""The operations on Python code.

Start at `refactorer.py`, which hands each one to its module: `uses.py` for a rename or a deletion, `moves.py` and
`redirect.py` for a move, and `signatures.py` for parameters. They build on `syntax.py` (one node), `scopes.py` (one
file), and `names.py` with `inference.py` (across files). `dangling.py` checks the result, and shares none of that code.
"""
