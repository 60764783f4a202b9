"""What one text holds, in any language, without looking at other files. Start at `outline.py`."""
