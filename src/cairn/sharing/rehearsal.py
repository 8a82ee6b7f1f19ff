"""A workspace for a dry run. What an exchange would note on its way lasts only as long as this does."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path

from cairn.clone.project import Project
from cairn.git import refs
from cairn.memory import users
from cairn.memory.keeper import Keeper
from cairn.memory.store import Memory
from cairn.sharing import rules
from cairn.sharing.remote import Remote
from cairn.sharing.tracking import Tips
from cairn.workspace import Workspace


class Rehearsal(Workspace):
    """It obeys the privacy rules that a real exchange would inherit from an earlier clone, and stores none of them."""

    def __init__(self, real: Workspace) -> None:
        super().__init__(real.repo.start, real.warn)
        self.repo = real.repo
        self.config = real.config
        self.log = real.log
        self.on_progress = real.on_progress
        self._real = real
        self._has_locks = real.in_use
        self._memories: dict[tuple[str, Path | None], Memory] = {}
        self._fetched: dict[str, Tips] = {}  # by the prefix of the remote's tracking refs
        self._inheritance = rules.left_by_first_release(real)
        _assume_private(self, self._inheritance.patterns)

    def memory(self, agent: str = "claude", path: Path | None = None) -> Memory:
        """The same object each time, since only that knows the holds which were not saved."""
        if (agent, path) not in self._memories:
            self._memories[agent, path] = _UnsavedMemory(self, agent, path, self._inheritance.mask_key)
        return self._memories[agent, path]

    def follow(self, remote: Remote, tips: Tips) -> None:
        """A real exchange would move the tracking refs to these."""
        self._fetched[remote.tracking] = tips

    def tracking_refs(self) -> dict[str, str]:
        stored = self.repo.refs(refs.REMOTES)
        tracking = {ref: tip for ref, tip in stored.items() if not ref.startswith(tuple(self._fetched))}
        for prefix, tips in self._fetched.items():
            tracking |= {prefix + name: tip for name, tip in tips.items()}
        return tracking

    def locked(self, seconds: float = 60) -> AbstractContextManager[None]:
        """A lock is a file, and a clone that does not use cairn has nothing for one to guard."""
        return self._real.locked(seconds) if self._has_locks else nullcontext()


class _UnsavedMemory(Memory):
    def __init__(self, rehearsal: Rehearsal, agent: str, path: Path | None, inherited_key: bytes | None) -> None:
        super().__init__(rehearsal, agent, path)
        self._rehearsal = rehearsal
        self._inherited_key = inherited_key

    @cached_property
    def keeper(self) -> Keeper:
        keeper = super().keeper
        keeper.records.save_nothing()
        keeper.tracking_refs = self._rehearsal.tracking_refs
        record, clone_copy = keeper.records.read(), keeper.records.clone_copy
        if record.key is None and self._inherited_key is not None:
            record.key = self._inherited_key.decode("latin-1")
        if clone_copy is None:
            # Registering stores those of the earlier clones' patterns that are not in force yet.
            _assume_private(self.project, (pattern for user in record.users for pattern in user.patterns))
        users.register(self.project, record, clone_copy)
        return keeper


def _assume_private(project: Project, patterns: Iterable[str]) -> None:
    if unknown := [pattern for pattern in patterns if pattern not in project.config["private"]]:
        import yaml  # slow to import

        project.config.tighten(yaml.safe_dump({"private": unknown}).encode(), "an earlier clone")
