"""What a reviewer is handed: the episode of a run, as a package, a page or Markdown. Start at `derive.py`."""
