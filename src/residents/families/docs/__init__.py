"""Residents that answer questions from a folder, an installed package or a web site, with checked citations.

Start at `family.py`, which adds documents to the library, and then `resident.py`, which answers one question.
"""

KINDS = ("folder", "package", "site")
