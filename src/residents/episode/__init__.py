"""The event log, which is the only record of a run. Progress output, reports and `resume` are all built from it.

Start at `events.py` for what is recorded, then `EventLog` in `log.py`. `secrets.py` masks secrets before text is
logged or sent to a model.
"""
