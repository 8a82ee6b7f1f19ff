"""Memory directories: snapshots, restore and merge."""
