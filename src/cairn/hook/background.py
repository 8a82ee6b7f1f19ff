"""The short-lived catch-up that a hook starts: `python -m cairn.hook.background DIRECTORY`."""

import sys

from cairn.api.unattended import Unattended

if __name__ == "__main__":
    Unattended(sys.argv[1]).catch_up()
