"""Short facts from verified runs, which are shown to later runs for as long as the code that they describe stays.

Start at `facts.py`. `lessons.py` derives facts from a run, `store.py` saves them, and `recall.py` picks those for a
prompt.
"""
