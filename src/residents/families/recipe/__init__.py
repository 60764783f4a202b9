"""Recipes: changes that are learnt from one run and made again elsewhere. See `learning.py` and `applying.py`."""
