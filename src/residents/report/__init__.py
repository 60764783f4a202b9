"""Turns a run's event log into what a person reads: an HTML page, Markdown, or an exported folder.

Start at `episode_of` in `derive.py`, which builds the `Episode` that each of these shows. `wording.py` has the text of
the verdict that is printed at the end of a run.
"""
