"""The resident of one text file, which is the only one that edits that file.

Start at `FileResident.take_turn` in `family.py`. A capable model takes its turn in `conversation.py`, and a small one
in `strict`.
"""
