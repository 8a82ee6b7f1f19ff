"""Clear out a folder that gains a file for each session. Hooks import this, so it stays light."""

import os
import time


def delete(folder: str, unchanged_seconds: float) -> None:
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        path = os.path.join(folder, name)
        try:
            if time.time() - os.stat(path).st_mtime > unchanged_seconds:
                os.unlink(path)
        except FileNotFoundError:
            continue  # another catch-up was faster
