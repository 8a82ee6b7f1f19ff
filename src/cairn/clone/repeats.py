"""A host may have several of cairn's hooks for one event: the clone's, the team's, the user's and a plugin's.

Which of them fire cannot be known beforehand, so the first to call does the work. Hooks import this, so it stays light.
"""

import json
import os
import time

from cairn.base import flocks, old_files
from cairn.clone import spool

# A host that runs hooks in turn starts the next one when the first has ended, which takes 15 seconds at most.
_SAME_EVENT_SECONDS = 30
_KEPT_SECONDS = 7 * 24 * 3600
_PATIENCE_SECONDS = 1
# Each copy of these hosts' plugin keeps the session's records itself, so one copy has to deliver them all.
_BUFFERING = ("opencode",)
OPENING = "opening"  # the event of a start at which a process takes the session up
SUBAGENT = "subagent"  # how the event of a subagent's start begins


class _Calls:
    """One session's recent events, each with the origins that have called for it."""

    def __init__(self, stored: bytes) -> None:
        try:
            owner, events = json.loads(stored)
            self.owner = str(owner)
            self.events = [
                (str(event), moment, list(origins))
                for event, moment, origins in events
                if abs(time.time() - moment) < _SAME_EVENT_SECONDS
            ]
        except (ValueError, TypeError):
            self.owner, self.events = "", []

    def add(self, event: str, origin: str) -> bool:
        """Returns whether the event is new. An origin that calls again does so for a later one."""
        for known, _, origins in self.events:
            if known == event and origin not in origins:
                origins.append(origin)
                return False
        self.events.append((event, time.time(), [origin]))
        return True


def is_first(state_dir: str, agent: str, session: str, event: str, origin: str) -> bool:
    """`origin` names the hook line. Where nothing can be written, twice is better than never."""
    try:
        os.makedirs(_folder(state_dir), mode=0o700, exist_ok=True)
        path = os.path.join(_folder(state_dir), spool.file_name(agent, session))
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            if not flocks.lock(file.fileno(), _PATIENCE_SECONDS):
                return True
            calls = _Calls(file.read())
            if calls.owner and event != OPENING and not event.startswith(SUBAGENT):
                return origin == calls.owner
            is_new = calls.add(event, origin)
            if is_new and event == OPENING and agent in _BUFFERING:
                calls.owner = origin
            file.seek(0)
            file.write(json.dumps([calls.owner, calls.events]).encode())
            file.truncate()
            return is_new
    except OSError:
        return True


def forget_old_sessions(state_dir: str) -> None:
    old_files.delete(_folder(state_dir), _KEPT_SECONDS)


def _folder(state_dir: str) -> str:
    return os.path.join(state_dir, "calls")
