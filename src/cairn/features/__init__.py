"""The feature list, and what the evidence says about it."""
