"""Open one thing by its id or its path."""
