"""A conversation: turns that are ordinary runs, for the terminal and for editors. Start with `session.py`."""
