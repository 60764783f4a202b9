"""The resident of one text file. Start at `family.py`."""
