"""Settings, wiring and the use cases that every way in calls. Start at `run/run.py`."""
