"""Decides from a shell command's syntax tree whether to allow it, deny it or ask the user.

The guard catches mistakes; it is the wall that confines a command. Start at `Guard.rule_on` in `guard.py`.
"""
