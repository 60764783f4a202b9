"""The static reading of a draft: did it earn its passing checks? Start at `audit.py`."""
