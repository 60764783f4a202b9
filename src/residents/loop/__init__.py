"""The rounds of a run: plan which files must change, let their residents edit them, judge the draft, and diagnose.

It works only on drafts, and is the same for every kind of resident and size of model. Start at `run_rounds` in
`run.py`.
"""
