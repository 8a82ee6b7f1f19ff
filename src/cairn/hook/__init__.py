"""The entry point for git's and the agent hosts' hooks."""
