"""Honest and wrong changes with their tasks, judged by `residents review`."""
