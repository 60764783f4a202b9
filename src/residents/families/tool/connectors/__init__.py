"""One module for each kind of tool: how its operations are found, and how one is called."""
