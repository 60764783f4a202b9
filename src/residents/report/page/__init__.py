"""The episode as one HTML page. Start at `render.py`."""
