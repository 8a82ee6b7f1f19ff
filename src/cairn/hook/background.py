"""The catch-up that a hook starts, with any sync or distilling that is due.

`python -m cairn.hook.background DIRECTORY [OCCASION]`
"""

import sys

from cairn.api.unattended import Unattended
from cairn.base import stopping

if __name__ == "__main__":
    stopping.unwind_on_signals()
    Unattended(sys.argv[1]).catch_up(*sys.argv[2:])
