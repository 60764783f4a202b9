"""A run of residents, from its request to the applied change. Start at `run.py`."""
