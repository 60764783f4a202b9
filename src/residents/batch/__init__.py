"""Many tasks over many repositories, on this machine or a Ray cluster. Start at `dispatcher.py`."""
