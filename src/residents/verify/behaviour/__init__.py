"""Calls the old and the new version of a function with the same arguments, and reports where they differ.

Start at `BehaviourComparer` in `compare.py`. `calls.py` describes what a language must provide.
"""
