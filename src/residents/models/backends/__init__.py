"""The HTTP APIs through which models are called. Each implements `Backend` of `models/model.py`.

Start at `open_server` in `probe.py`, which finds out what kind of server is at a URL. `wire.py` has the HTTP and JSON
helpers that the backends share.
"""
