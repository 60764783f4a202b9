"""A recipe is a change that is learnt from one run and can be made again in other projects.

Start at `learning.py`, which writes one, and then `applying.py`, which uses it. `adapting.py` is for what the
patterns leave to a small model.
"""
