"""Fixing a failure that no one has explained."""
