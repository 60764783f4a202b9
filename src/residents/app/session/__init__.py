"""A conversation, in the terminal or in an editor.

Each turn is an ordinary run, whose change the user accepts or rejects before it is written. Start at `handle` in
`commands.py`, which passes a message to `Session.send`. `front.py` says what a user interface must provide.
"""
