"""Setting a project up: where its settings come from, and the work of `init` and `doctor`.

Start at `load_settings` in `setting_sources.py`. The settings themselves are in `app/settings.py`.
"""
