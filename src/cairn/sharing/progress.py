"""How far one memory has been exchanged with one remote, so that an exchange with nothing to do reads no history."""

import hashlib

from cairn.base.records import is_oid
from cairn.base.statefile import StateFile, Untyped
from cairn.git import history
from cairn.git.records import Files
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary
from cairn.sharing.remote import Remote


def forget(state: StateFile[Untyped]) -> None:
    """Make the next exchange with a remote compare everything, in the log too."""
    kept = ("pulled_at", "pushed_at", "announced", "consent")
    state.write({key: value for key, value in state.read().items() if key.startswith(kept)})


class Progress:
    def __init__(self, memory: Memory, remote: Remote) -> None:
        self._memory = memory
        self._state = remote.state(memory.project)
        self._taken, self._offered, self._consent = (
            f"{what} {memory.agent}" for what in ("taken", "offered", "consent")
        )

    def has_taken(self, theirs: str, ours: str, boundary: Boundary, local: Files) -> bool:
        taken = self._state.section(self._taken)
        if (taken.get("theirs"), taken.get("obstacles")) != (theirs, self._obstacles(boundary, local)):
            return False
        return taken.get("ours") == ours or (
            is_oid(taken.get("ours")) and history.is_ancestor(self._memory.repo, taken["ours"], ours)
        )

    def note_taken(self, theirs: str, ours: str, boundary: Boundary, local: Files) -> None:
        self._state.set(self._taken, {"theirs": theirs, "ours": ours, "obstacles": self._obstacles(boundary, local)})

    def _obstacles(self, boundary: Boundary, local: Files) -> str:
        """When these change, something of theirs that could not be written may be written now."""
        held = sorted((path, path in local) for path in boundary.held)
        names = sorted(local) if self._memory.keeper.records.read().untaken else []
        return hashlib.sha256(ascii((held, names, self._memory.project.config["private"])).encode()).hexdigest()

    @property
    def offered(self) -> object:
        """The id of the latest snapshot that a push has considered."""
        return self._state.read().get(self._offered)

    def note_offered(self, snapshot: Snapshot) -> None:
        self._state.set(self._offered, snapshot.id)
        # By this a repair knows our view on the remote, once the snapshot itself is lost.
        self._state.set(f"shown {self._memory.agent}", snapshot.local_name)

    @property
    def consented(self) -> list[str]:
        """The other users of the directory, despite whom a person agreed to publish it here."""
        return list(self._state.section(self._consent))

    def note_consent(self, co_users: list[str]) -> None:
        if co_users:
            self._state.set(self._consent, dict.fromkeys([*self.consented, *co_users], True))
