"""`residents chat`: a session in the terminal. Start with `loop.py`."""
