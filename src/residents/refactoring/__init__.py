"""Changes that a program makes exactly, with no model: rename, move, merge, delete, signature and rewrite.

Start at `refactor` in `engine.py`. An operation goes through these steps:

1. `domain/operation.py` parses a line of text into an `Operation`.
2. `resolving.py` turns its names into exact places, or refuses it. This happens when the task is read, and again
   just before the edit, since the draft may have changed. So resolving an operation twice must give the same result.
3. `engine.py` hands it to `definitions.py`, `files.py`, `chains.py`, `rewrite.py` or the language's `Refactorer`.
   They read and write through a `Codebase`. Where they cannot decide, they record a doubt: a question for a resident.
4. Each language tidies its imports, and adds doubts about what may have broken unseen.
5. Later, `verify` asks `postconditions.py` whether the draft shows the operation done, whoever made the edit.

docs/contributing.md lists what a new operation needs. To add a language, subclass `Refactorer` and list it
in `languages.py`.
"""
