"""A project with its log and its memories: what every operation above the storage works on."""

from functools import cached_property
from pathlib import Path

from cairn import hosts
from cairn.base import clock
from cairn.base.errors import NotFoundError
from cairn.clone.project import Project
from cairn.context import events, links
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory


class Workspace(Project):
    @cached_property
    def log(self) -> Log:
        return Log(self)

    def memory(self, agent: str = "claude", path: Path | None = None) -> Memory:
        return Memory(self, agent, path)

    def memories(self) -> list[Memory]:
        return [self.memory(agent) for agent in hosts.with_memory()]

    def event(self, kind: str, text: str = "") -> Event:
        """A new event, by this user, here and now."""
        repo = self.repo
        return Event(
            events.random_id(), kind, clock.now(), text, author=repo.author, branch=repo.branch(), head=repo.head()
        )

    def snapshot_at(self, memory: Memory, history: History, commit: str) -> Snapshot | None:
        """The memory as it was when a code commit was made."""
        if event := links.snapshot_of(self.log, self.repo, commit):
            named = event.snapshot_id(memory.agent)
            return history.by_id.get(named or "") or (history.as_of(event.time) if named else None)
        return history.as_of(links.moment_of(self.log, self.repo, commit))

    def find_snapshot(self, memory: Memory, history: History, name: str) -> Snapshot:
        """A snapshot by its id or by any code revision. As in git, a ref's name wins over an abbreviated id."""
        commit = self.repo.find_commit(name)
        if commit is None or commit.startswith(name.lower()):
            try:
                return history.find(name)
            except NotFoundError:
                if commit is None:
                    raise NotFoundError(
                        f"{name} is neither a snapshot nor a commit", "`cairn recall memory log` lists the snapshots"
                    ) from None
        if found := history.by_commit.get(commit) or self.snapshot_at(memory, history, commit):
            return found
        raise NotFoundError(f"there was no memory snapshot yet at {name}", "`cairn recall memory log` lists them")
