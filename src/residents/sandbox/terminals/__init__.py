"""Runs several commands in a row, so that each finds what the last one built or started.

`walled.py` does so inside the sandbox, and `machine.py` outside it. Start at `Terminal` in `terminal.py`.
"""
