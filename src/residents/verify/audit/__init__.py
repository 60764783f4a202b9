"""Reads a draft, without running it, for ways of passing the checks that do not fix the code.

Start at `audit.py`, which lists the rules. Each rule is a function from a `DraftView` to findings.
"""
