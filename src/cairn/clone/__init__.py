"""This clone's settings, state files, lock, spool and tombstones."""
