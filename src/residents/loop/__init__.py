"""Activate, collaborate, judge, diagnose."""
