"""The entry point for git's and the agent hosts' hooks."""

import gc
import sys

# Here, since the modules below import what Windows lacks. Any other status could block an agent.
if sys.platform == "win32":
    from cairn.base.errors import OnWindowsError

    print(f"{OnWindowsError()}.", file=sys.stderr)
    sys.exit(0)

# Starting up makes many objects and little garbage, and collecting at the usual rate costs a tenth of a command's time.
gc.set_threshold(500_000)
