"""A file resident's turn under the `strict` policy, which is for small models.

The model gets one narrow question a call, and its answers are compared by running them. Start at `take_strict_turn` in
`turn.py`. `selection.py` picks the places to edit, `change.py` searches for the edit at one place, and `repair` fixes a
failing test.
"""
