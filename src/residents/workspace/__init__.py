"""Reads and writes the user's files.

A run reads them through `Tree` (`tree.py`) and collects its edits in an immutable `Draft` (`draft.py`); start with
those two. Only `Journal` (`journal.py`) writes a draft to disk, in a way that survives a crash and can be undone.
`document.py` converts between a file's bytes and the text that a model sees, and `checkpoints.py` saves the files
before another program changes them.
"""
