"""Whether a memory file that a turn wrote is personal. What cannot be shown to be the team's is."""

from cairn import hosts
from cairn.base import private_spans
from cairn.base.errors import CairnError
from cairn.git import history, trees
from cairn.git.records import Files
from cairn.memory import snapshots
from cairn.memory.store import Memory
from cairn.workspace import Workspace


class PersonalMemory:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._looked_at: dict[str, tuple[Memory, Files]] = {}
        self._verdicts: dict[str, bool] = {}

    def includes(self, name: str) -> bool:
        """`name` is `AGENT/PATH`."""
        if name not in self._verdicts:
            agent, _, path = name.partition("/")
            try:
                self._verdicts[name] = not self._is_shared(agent, path)
            except (CairnError, OSError):
                self._verdicts[name] = True
        return self._verdicts[name]

    def _is_shared(self, agent: str, path: str) -> bool:
        if agent not in hosts.with_memory() or hosts.host(agent).memory_spans_projects:
            return False
        memory, live = self._look_at(agent)
        with memory.keeper.holding() as holds:
            record = memory.keeper.records.read()
            has_objection = holds.matches_pattern(path) or (path in live and holds.objection(path, live[path]))
        if has_objection or memory.scan().why_unread(path):
            return False
        hold = record.holds.get(path)
        if hold and not (hold.cause == "user" and self._workspace.config["share_user_memory"]):
            return False
        # A person released the file, not what was said about it. A type that the team uses has no version.
        release = record.released.get(path)
        if release and (release.version or not release.types):
            return False
        if path in record.had_spans or _has_had_spans(memory, path, live):
            return False
        return path in live or self._was_shared(memory, path)

    def _was_shared(self, memory: Memory, path: str) -> bool:
        """A file that is gone is the team's if they had it, or get it with a snapshot that someone asked for."""
        for commit in history.commits(memory.repo, memory.ref, paths=[path]):
            snapshot = snapshots.from_commit(commit, memory.ref)
            if snapshot.is_deliberate and path in memory.files(snapshot):
                return True
        return any(trees.versions_of(memory.repo, tip.commit, path) for tip in memory.keeper.team_tips())

    def _look_at(self, agent: str) -> tuple[Memory, Files]:
        """The directory itself, since there may be no snapshot of it yet."""
        if agent not in self._looked_at:
            memory = self._workspace.memory(agent)
            self._looked_at[agent] = memory, memory.live_files()
        return self._looked_at[agent]


def _has_had_spans(memory: Memory, path: str, live: Files) -> bool:
    """Removing a span does not make public what was said when it was written."""
    tip = memory.repo.tip(memory.ref)
    versions = trees.versions_of(memory.repo, tip, path) if tip else set()
    if path in live:
        versions.add(live[path].oid)
    return any(private_spans.find(memory.keeper.readings.of(blob).content or "") for blob in versions)
