"""What hooks leave for catch-up: one small JSON file for each ring.

A file that is renamed into place needs no lock and is never seen half-written. Hooks import this, so it stays light.
"""

import json
import os
import time


def ring(state_dir: str, record: dict[str, object]) -> None:
    directory = os.path.join(state_dir, "spool")
    os.makedirs(directory, mode=0o700, exist_ok=True)
    now = time.time_ns()
    path = os.path.join(directory, f"{now:020}-{os.getpid()}")
    try:
        with open(path + ".tmp", "w", encoding="ascii") as file:
            json.dump({**record, "time": now // 1000}, file)
        os.rename(path + ".tmp", path + ".json")
    except OSError:
        if os.path.exists(path + ".tmp"):
            os.unlink(path + ".tmp")
        raise


def waiting(state_dir: str) -> list[str]:
    """The paths of the rings that catch-up has not taken yet, oldest first."""
    directory = os.path.join(state_dir, "spool")
    try:
        return [os.path.join(directory, name) for name in sorted(os.listdir(directory)) if name.endswith(".json")]
    except FileNotFoundError:
        return []


def read(path: str) -> dict[str, object] | None:
    """A ring, or None when it is damaged."""
    try:
        with open(path, "rb") as file:
            record = json.load(file)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and isinstance(record.get("time"), int) else None
