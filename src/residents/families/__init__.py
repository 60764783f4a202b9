"""The kinds of resident, and what they share. Start at `resident.py`, then `registry.py`."""
