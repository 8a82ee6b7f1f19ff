"""What was learned: written notes, and findings that are quoted from sessions and commits."""
