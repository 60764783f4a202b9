"""Searches for the fix of a failing check when nothing says what is wrong.

Start at `repaired` in `search.py`. `suspicion.py` ranks lines by test coverage, and `likelihoods.py` ranks edits by the
model's token probabilities.
"""
