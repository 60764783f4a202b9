"""The resident that runs commands."""
