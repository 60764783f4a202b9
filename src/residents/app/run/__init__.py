"""One run, from its request to the applied change.

Start at `run_task` in `run.py`. `context.py` opens the models, the sandbox and the index, and `stages.py` builds the
stages that `loop/run.py` goes through.
"""
