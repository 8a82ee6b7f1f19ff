"""Writing: notes, and catching up with what happened since cairn last looked."""
