"""Reading a model's reply, and making its edits in one file. Start at `reply.py`, then `editor.py`."""
