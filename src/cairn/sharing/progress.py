"""How far one memory has been exchanged with one remote, so that an exchange with nothing to do reads no history."""

import hashlib

from cairn.clone.exchanges import MemoryState, Taken
from cairn.git import history
from cairn.git.records import Files
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary
from cairn.sharing.remote import Remote


class Progress:
    def __init__(self, memory: Memory, remote: Remote) -> None:
        self._memory = memory
        self._state = remote.state(memory.project)

    def _read(self) -> MemoryState:
        return self._state.read_memory(self._memory.agent)

    def _note(self, news: MemoryState) -> None:
        self._state.note_memory(self._memory.agent, news)

    def has_taken(self, theirs: str, ours: str, boundary: Boundary, local: Files) -> bool:
        taken = self._read().taken
        if taken is None or taken.ours is None:
            return False
        if taken.theirs != theirs or taken.obstacles != self._obstacles(boundary, local):
            return False
        return taken.ours == ours or history.is_ancestor(self._memory.repo, taken.ours, ours)

    def note_taken(self, theirs: str, ours: str, boundary: Boundary, local: Files) -> None:
        self._note(MemoryState(taken=Taken(theirs, ours, self._obstacles(boundary, local))))

    def _obstacles(self, boundary: Boundary, local: Files) -> str:
        """When these change, something of theirs that could not be written may be written now."""
        held = sorted((path, path in local) for path in boundary.held)
        names = sorted(local) if self._memory.keeper.records.read().untaken else []
        return hashlib.sha256(ascii((held, names, self._memory.project.config["private"])).encode()).hexdigest()

    @property
    def offered(self) -> str | None:
        """The id of the latest snapshot that a push has considered."""
        return self._read().offered

    def note_offered(self, snapshot: Snapshot) -> None:
        self._note(MemoryState(offered=snapshot.id, shown=snapshot.local_name))

    @property
    def consented(self) -> list[str]:
        """The other users of the directory, despite whom a person agreed to publish it here."""
        return list(self._read().consent or ())

    def note_consent(self, co_users: list[str]) -> None:
        if co_users:
            self._note(MemoryState(consent=dict.fromkeys([*self.consented, *co_users], True)))
