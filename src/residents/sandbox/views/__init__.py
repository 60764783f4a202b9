"""The ways to show a draft to a command at the tree's real path.

They are an overlay, a copy (`mirror.py`), and writing the draft into the tree itself. Start at `View` in `view.py`.
"""
