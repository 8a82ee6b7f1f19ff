"""Hiding a note, and purging a note or a memory file from all history."""
