"""Operations that a program makes exactly. Start at `engine.py`."""
