"""The catch-up that a hook starts, with any sync or distilling that is due.

`python -m cairn.hook.background DIRECTORY [OCCASION | --queue QUEUE SEAT]`
"""

import os
import sys

from cairn.api import waking
from cairn.base import stopping

if __name__ == "__main__":
    stopping.unwind_on_signals()
    match sys.argv[1:]:
        case [root, "--queue", queue, seat]:
            waking.work_off(root, queue, int(seat))
        case arguments:
            waking.catch_up(*arguments)
    os._exit(0)  # all is closed, and the interpreter's shutdown would only cost time
