"""The resident that runs shell commands, for work such as generating code or reading a log.

Start at `ShellResident.take_turn` in `resident.py`. `citations.py` checks the output that its answer quotes.
"""
