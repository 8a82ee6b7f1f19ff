"""Memory for coding agents, kept in git refs. The Python modules are internal; see docs/stability.md."""

__version__ = "0.1.0"
