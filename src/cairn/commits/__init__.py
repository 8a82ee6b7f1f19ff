"""Commits, merges and branch names, followed in git."""
