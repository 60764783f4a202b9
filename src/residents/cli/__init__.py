"""The command line.

Start at `main.py`. It and the `*_commands.py` modules declare the commands and their help, with the shared flags of
`options.py`. The other modules call `app` and print the result, and are imported only when their command runs.
"""
