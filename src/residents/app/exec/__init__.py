"""`residents exec`: running any command in the sandbox, so that its changes can be judged and undone.

Start at `Supervision.carry_out` in `supervise.py`. `watch.py` finds out what the command changed.
"""
