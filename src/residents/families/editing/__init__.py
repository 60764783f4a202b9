"""Turns a model's reply into the new text of one file.

Start at `parse_reply` in `reply.py`, and then `Editor.edited` in `editor.py`. SEARCH/REPLACE blocks and patches are
applied by `replace.py`, and fenced code by `merge.py`.
"""
