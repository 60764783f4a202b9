"""Past runs: reading them, applying or taking back their changes, and deleting old ones.

All that is known of a run comes from its event log. Start at `History` in `history.py`.
"""
