"""Where hooks that serve all of a user's repositories may act. They import this, so it stays light."""

import json
import os

from cairn.base.errors import NotARepositoryError
from cairn.clone import departure, excluded, spool
from cairn.clone.silence import Silence
from cairn.git.locate import Location, locate

# Where a hook's line is installed, as it says itself. A clone's own says nothing.
GLOBAL, PLUGIN, SHARED = "--global", "--plugin", "--shared"
ORIGINS = (GLOBAL, PLUGIN, SHARED)
USER_LEVEL = (GLOBAL, PLUGIN)
_STOPPED = "stopped"  # a folder of marks
_TOGETHER_SECONDS = 60


def obstacle(location: Location, directory: str, agent: str, origin: str) -> str | None:
    """Why such a hook does nothing for a session that starts in the directory, if that is so."""
    if not location.owned_by_user():
        return "this repository is another user's"
    if location.work_tree is None:
        return "this repository has no work tree"
    if location.work_tree == os.path.realpath(os.path.expanduser("~")):
        return "this repository's work tree is the home directory"
    if is_stopped(location.state_dir, agent, origin) or departure.has_left(location.state_dir):
        return "cairn was removed from this clone"
    if folder := excluded.folder_around([directory, location.work_tree, location.common_dir]):
        return f"{folder} is excluded"
    return None


def is_excluded_unasked(location: Location, directory: str, source: str) -> bool:
    """For any other line. The team's comes with a checkout, so only the user's own setup overrules an exclusion."""
    places = [directory, location.work_tree or directory, location.common_dir]
    return not _is_set_up(location.state_dir, source) and excluded.covers(places)


def _is_set_up(state_dir: str, source: str) -> bool:
    """As `InstalledHooks` has it, which is too slow to import."""
    try:
        with open(os.path.join(state_dir, "hooks.json"), "rb") as file:
            return source in json.load(file)
    except (OSError, ValueError, TypeError):
        return False


def is_excluded(directory: str) -> bool:
    """It may be in any repository, or in none."""
    try:
        return excluded.covers([directory, locate(directory).common_dir])
    except (NotARepositoryError, OSError, ValueError):
        return excluded.covers([directory])


def stop(state_dir: str, agent: str, origin: str) -> None:
    """For this clone, until `resume`. The mark outlives `uninstall --data`."""
    Silence(state_dir).add(_STOPPED, agent + origin, departure.identity(state_dir).encode())
    if os.path.exists(fired := os.path.join(state_dir, "fired", agent + origin)):
        os.unlink(fired)


def resume(state_dir: str, agent: str) -> None:
    for origin in USER_LEVEL:
        Silence(state_dir).remove(_STOPPED, agent + origin)


def is_stopped(state_dir: str, agent: str, origin: str) -> bool:
    """A mark in the clone moves with it. One that waits at its path does not concern a later clone there."""
    marks = Silence(state_dir)
    copies = marks.copies(_STOPPED, agent + origin)
    if not copies:
        return False
    is_in_the_clone = any(path.startswith(state_dir + os.sep) for path in copies)
    return is_in_the_clone or departure.identity(state_dir).encode() in marks.contents(_STOPPED, agent + origin)


def note_plugin(state_dir: str, agent: str) -> None:
    spool.note_fired(state_dir, agent + PLUGIN)


def has_plugin(state_dir: str, agent: str) -> bool:
    """Hosts install plugins in ways of their own, so one is known by having called when the agent's hooks last did."""
    fired = spool.fired(state_dir)
    if agent + PLUGIN not in fired:
        return False
    return fired.get(agent, 0) - fired[agent + PLUGIN] < _TOGETHER_SECONDS * 1_000_000
