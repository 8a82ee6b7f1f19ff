"""A project with its log and its memories: what every operation above the storage works on."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from cairn import hosts
from cairn.base import clock, text
from cairn.base.errors import NotFoundError
from cairn.clone import config
from cairn.clone.project import Project
from cairn.context import events, links
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.git import history
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory


def known_settings() -> Mapping[str, config.Setting]:
    return config.SETTINGS | config.memory_settings({name: hosts.host(name).title for name in hosts.with_memory()})


class Workspace(Project):
    @cached_property
    def log(self) -> Log:
        return Log(self)

    @property
    def known_settings(self) -> Mapping[str, config.Setting]:
        return known_settings()

    def memory(self, agent: str = "claude", path: Path | None = None) -> Memory:
        return Memory(self, agent, path)

    def memories(self) -> list[Memory]:
        return [self.memory(agent) for agent in hosts.with_memory()]

    def close(self) -> None:
        if "log" in vars(self):
            self.log.index.close()

    def branch_named(self, name: str | None) -> str | None:
        """The branch that a user means, as events name it: `origin/x` is `x`, and no name is the current one."""
        if not name or name == "HEAD":
            return self.repo.branch()
        name = text.well_formed(name)
        remote, _, rest = name.partition("/")
        if remote in history.remote_names(self.repo) and not history.branch_tip(self.repo, name):
            return rest
        return name.removeprefix("refs/heads/")

    def event(self, kind: str, body: str = "") -> Event:
        """A new event, by this user, here and now."""
        repo = self.repo
        return Event(
            events.random_id(), kind, clock.now(), body, author=repo.author, branch=repo.branch(), head=repo.head()
        )

    def snapshot_at(self, memory: Memory, snapshots: History, commit: str) -> Snapshot | None:
        """The memory as it was when a code commit was made."""
        event = links.snapshot_of(self.log, self.repo, commit)
        if event is None:
            return snapshots.as_of(links.moment_of(self.log, self.repo, commit))
        named = event.snapshot_id(memory.agent)
        if not named:
            return None
        return snapshots.by_id.get(named) or snapshots.as_of(event.time)

    def find_snapshot(self, memory: Memory, snapshots: History, name: str) -> Snapshot:
        """A snapshot by its id or by any code revision. As in git, a ref's name wins over an abbreviated id."""
        commit = self.repo.find_commit(name)
        if commit is None or commit.startswith(name.lower()):
            try:
                return snapshots.find(name)
            except NotFoundError:
                if commit is None:
                    raise NotFoundError(
                        f"{name} is neither a snapshot nor a commit", "`cairn recall memory log` lists the snapshots"
                    ) from None
        if found := snapshots.by_commit.get(commit) or self.snapshot_at(memory, snapshots, commit):
            return found
        raise NotFoundError(f"there was no memory snapshot yet at {name}", "`cairn recall memory log` lists them")
