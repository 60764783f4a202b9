"""The small program that starts every command. Start at `main` in `main.py`.

It runs from a copy of this folder, under `python -I -S`. Its imports are therefore relative, and it uses only the parts
of the standard library that load quickly: no pathlib, no json.
"""
