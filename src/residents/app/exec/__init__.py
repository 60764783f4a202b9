"""`residents exec`: any command, with a checkpoint, a sandbox and a verdict. Start at `supervise.py`."""
