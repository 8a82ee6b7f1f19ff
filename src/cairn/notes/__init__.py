"""Notes that are written on purpose, and bringing earlier ones back."""
