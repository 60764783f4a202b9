"""`residents bench`: runs a set of tasks under several configurations of the harness, and compares the results.

Each configuration is called an arm: one of `variants/`, together with its settings. Start at `run_bench` in `run.py`.
`attempt.py` runs one task under one arm, and `summary.py` computes the figures.
"""
