"""The catch-up that a hook starts, and any distilling that is due: `python -m cairn.hook.background DIRECTORY`."""

import sys

from cairn.api.unattended import Unattended
from cairn.base import stopping

if __name__ == "__main__":
    stopping.unwind_on_signals()
    Unattended(sys.argv[1]).catch_up()
