"""Operations: the changes that a program makes exactly, with no model. Start at `engine.py`."""
