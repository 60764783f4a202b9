"""From the words of a task to a `TaskSpec`. No other package interprets them. Start at `read.py`."""
