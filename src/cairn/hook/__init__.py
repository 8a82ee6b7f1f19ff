"""The entry point for git's and the agent hosts' hooks."""

import gc

# Starting up makes many objects and little garbage, and collecting at the usual rate costs a tenth of a command's time.
gc.set_threshold(50_000)
