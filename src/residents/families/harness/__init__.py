"""Residents that have a job and no resource: the reproducer writes tests, and the reviewer reads a finished change.

Start at `reproducer.py` or `reviewer.py`. A user adds others as Agent Skills: see `family.py` and `skill.py`.
"""

KINDS = ("skill",)
