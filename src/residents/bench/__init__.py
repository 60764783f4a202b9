"""Measuring the harness. Start at `run.py`."""
