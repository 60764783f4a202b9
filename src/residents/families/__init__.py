"""Residents are the agents of a run, and a family is one kind of them: `file`, `shell`, `docs`, `tool` or `harness`.

Start at `resident.py`, the interface that the loop uses, and then `registry.py`, which finds the resident for an
address. The other modules here are shared by the families; `converse.py` is the loop in which a model is asked and
retried. `editing` turns a reply into a file's new text, and `recipe` repeats a change that was learnt earlier.
"""
