"""Benchmarks of the library, one module each: documents (`questions.py`), tools (`tools.py`, `bfcl.py`) and memory.

Each module's docstring gives its command line. `running.py` has what they share.
"""
