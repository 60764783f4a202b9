"""Residents that answer from documents, with citations."""

KINDS = ("folder", "package", "site")
