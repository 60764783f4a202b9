"""What Residents can do, apart from any user interface.

The command line, the editor and MCP servers and the Python API (`api.py`) all call this package. It reads the settings,
opens the project, and wires the lower layers together. Start at `run_task` in `run/run.py`.
"""
