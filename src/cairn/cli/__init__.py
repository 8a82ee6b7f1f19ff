"""The command line: parse, call, show."""

import gc
import sys

# Here, since the modules below import what Windows lacks. Cygwin and MSYS have it, and names of their own.
if sys.platform == "win32":
    from cairn.base.errors import OnWindowsError

    sys.exit(f"error: {OnWindowsError()}.")

# Starting up makes many objects and little garbage, and collecting at the usual rate costs a tenth of a command's time.
gc.set_threshold(500_000)
