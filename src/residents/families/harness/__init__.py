"""Residents that speak for a part of the method, not for a resource. Start at `family.py`."""

KINDS = ("skill",)
