"""The episode as one HTML page."""
