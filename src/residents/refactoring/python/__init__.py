"""The operations in Python."""
