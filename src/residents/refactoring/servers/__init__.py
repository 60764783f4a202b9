"""Asking a project's language servers."""
