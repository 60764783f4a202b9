"""Residents that answer from documents, with citations. Start at `family.py`."""

KINDS = ("folder", "package", "site")
