"""Past runs: reading them, applying or taking back their changes, and clearing them out. Start at `history.py`."""
