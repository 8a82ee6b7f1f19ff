"""The short-lived catch-up that a hook starts."""

import contextlib
import sys
from pathlib import Path

from cairn.capture import catchup
from cairn.errors import BusyError
from cairn.workspace import Workspace


def catch_up(root: str, wait: float) -> None:
    with contextlib.suppress(BusyError):
        catchup.run(Workspace(Path(root), lambda _: None), wait)


if __name__ == "__main__":
    catch_up(sys.argv[1], wait=2)
