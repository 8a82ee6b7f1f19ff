"""When cairn's loose objects are packed."""

from contextlib import suppress
from typing import NamedTuple

from cairn.base.errors import BusyError
from cairn.clone.project import Project
from cairn.git import packing

# Some 300 writes. Fewer would make many packs, and more would keep the clone's lock for long.
ENOUGH_OBJECTS = 2000


class _Left(NamedTuple):
    loose: int = 0  # after the last packing, so the user's own or unreachable


def pack_if_due(project: Project) -> int:
    """Returns how many objects it packed. With little to pack it starts no process, and it never waits for a lock."""
    repo, state = project.repo, project.state("packing", _Left)
    loose, left = packing.estimate_loose(repo.common_dir), state.read().loose
    if 0 <= loose - left < ENOUGH_OBJECTS or not (project.in_use and project.writable and packing.is_allowed(repo)):
        return 0
    # A purge would miss a pack that is being written, and a fetch would take it for its own.
    with suppress(BusyError), project.exchanging(0), project.locked(0):
        try:
            return packing.pack_own(repo) if loose >= ENOUGH_OBJECTS else 0
        finally:
            # After a failure too, or each catch-up would repeat it.
            state.write(_Left(packing.estimate_loose(repo.common_dir)))
    return 0
