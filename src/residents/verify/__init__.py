"""Decides whether a draft is verified, by running the checks and comparing them with a baseline.

Start at `Verifier.judge` in `verifier.py`. It calls `Judgement.added_to`, which lists the steps in order: compare
results, run the old tests on the new code and the new tests on the old code, compare behaviour, and find a proof for
each requirement. `decide` in `verdict.py` turns the collected facts into the outcome. A "target" is a failing test that
the task must fix, and a "witness" is a test that fails without the change and passes with it.
"""
