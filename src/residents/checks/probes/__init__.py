"""Code that is copied into the sandbox, and runs inside the checked project's own Python (3.7 or later) or Node.

It may use only the standard library. Start at `pytest_probe.py` for test results, `watcher.py` for which lines ran, and
`replay.py` for comparing old and new functions.
"""
