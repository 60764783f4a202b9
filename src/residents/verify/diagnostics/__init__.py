"""Grades each new static diagnostic as an error, a doubt, a note or nothing.

Start at `python_grade` in `python.py`, or `tsc_grade` in `javascript.py`. `verify/static.py` calls them.
"""
