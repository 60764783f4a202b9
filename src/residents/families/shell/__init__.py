"""The resident that runs commands. Start at `resident.py`."""
