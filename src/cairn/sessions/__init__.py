"""Agent sessions, read from their hooks' rings and their transcripts."""
