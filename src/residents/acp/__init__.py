"""`residents acp`: a conversation in an editor, over the Agent Client Protocol.

Start at `Agent` in `agent.py`, which answers the editor's requests. `front.py` turns what `app/session` shows and asks
into the protocol's updates.
"""
