"""Runs commands on a draft, and confines them.

A sandbox is a view and a wall. The view (`views/`) decides how a command sees the draft, and the wall (`walls.py`) what
else it can reach. `guard/` checks a command's text before it runs. Start at `open_sandbox` and `Sandbox.run` in
`sandbox.py`.
"""
