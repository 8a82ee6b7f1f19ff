"""The event log, its index, and the state that it folds to."""
