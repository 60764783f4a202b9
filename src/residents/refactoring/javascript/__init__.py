"""Refactoring operations on JavaScript and TypeScript.

Three layers work out what a name means: `scopes.py` within a file, `origins.py` across imports, and `values.py` through
objects and types. On top of them, `uses.py` finds what a rename must edit, and `moves.py`, `classes.py`,
`signatures.py` and `paths.py` make the other operations. Start at `JavaScriptRefactorer` in `refactorer.py`.
"""
