"""Have the user's own agent propose knowledge from a session. It is the only model call in cairn."""
