"""Turns the words of a task into a `TaskSpec`. No other package interprets them.

Start at `read_task` in `read.py`. Typed operations are read by `literal.py`, and a capable model's reply by `tags.py`.
A small model is led through narrow questions by `small.py`, and then by `survey.py`.
"""
