"""The application layer: open, catch up, act, close. The command line, the MCP server and the hooks call only this.

Imports are most of a command's time, so each method imports what it needs when it is called.
"""
