"""From a task's words to a `TaskSpec`. No other package interprets them. Start at `read.py`."""
