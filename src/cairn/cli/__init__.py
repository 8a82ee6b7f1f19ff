"""The command line: parse, call, show."""

import gc

# Starting up makes many objects and little garbage, and collecting at the usual rate costs a tenth of a command's time.
gc.set_threshold(50_000)
