"""`residents acp`: a session in an editor, by the Agent Client Protocol. Start with `agent.py`."""
