"""Frozen values that every layer shares. No I/O. Start at `task.py`, `plan.py` and `verdict.py`."""
