"""The rounds of a run: plan, collaborate, judge, diagnose. It knows no family and no policy. Start at `run.py`."""
