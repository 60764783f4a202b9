"""Residents that answer from documents, with citations."""
