"""Setting a project up: where its settings come from, `init` and `doctor`. Start at `setting_sources.py`."""
