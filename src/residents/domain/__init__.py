"""The data types that every other package shares. Nothing here reads or writes a file.

Read them in the order of a run: `task.py` (what the user typed), `spec.py` (what it was taken to mean), `plan.py`,
`evidence.py` (the results of the checks) and `verdict.py`. Most are stored in the event log, so their field names and
enum values cannot be changed.
"""
