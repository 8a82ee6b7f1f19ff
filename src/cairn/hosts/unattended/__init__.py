"""Sessions that nobody watches: how to start a host, and what its output says. Only the harness imports this."""

from cairn.base.errors import CairnError
from cairn.hosts.unattended import claude, codex
from cairn.hosts.unattended.contract import Driver, HostError, Launch, Needs, Report
from cairn.hosts.unattended.listener import Listener

__all__ = ["Driver", "HostError", "Launch", "Listener", "Needs", "Report", "driver"]

_DRIVERS = {"claude": claude.DRIVER, "codex": codex.DRIVER}


def driver(agent: str) -> Driver:
    if agent not in _DRIVERS:
        raise CairnError(f"cairn does not know how to start {agent}", "give the shell line with --command")
    return _DRIVERS[agent]
