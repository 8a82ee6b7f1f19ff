"""Find the snapshots that a lost commit or ref has cut off. They stay in the object store until git prunes them."""

from collections.abc import Collection, Iterator

from cairn.base.errors import CairnError
from cairn.git import soundness, store
from cairn.git.repo import Repo
from cairn.memory import notation, snapshots
from cairn.memory.snapshots import Snapshot


def read(repo: Repo, commit: str) -> Snapshot | None:
    try:
        return snapshots.from_commit(repo.objects.commit(commit), commit)
    except CairnError:
        return None


def own_line(repo: Repo, commit: str | None) -> Iterator[Snapshot]:
    """The first parents, as far as they can be read."""
    while commit and (snapshot := read(repo, commit)):
        yield snapshot
        commit = _first_parent(snapshot)


def _first_parent(snapshot: Snapshot) -> str | None:
    return snapshot.parents[0] if snapshot.parents else None


class Strays:
    """A snapshot does not name its agent, and dry runs leave some too, so each is judged before it is offered."""

    def __init__(self, repo: Repo, pulled: Collection[str], other_agents: Collection[str], paths: set[str] | None):
        """`pulled` and `other_agents` hold snapshot ids. With `paths`, a stray must share a file name with them."""
        self._repo = repo
        self._other_agents = other_agents
        self._paths = paths
        strays = list(filter(None, (read(repo, oid) for oid in store.unreferenced(repo, "commit"))))
        # A pull or restore first notes its intent, in commits that are never part of the history.
        scaffolding = {stray.commit for stray in strays if stray.reason == "safety" and not stray.parents}

        def may_be_ours(stray: Snapshot) -> bool:
            if stray.published or stray.commit in scaffolding or _first_parent(stray) in scaffolding:
                return False
            # To count a pull that was only a dry run would make the files that it brought read as deleted.
            return not stray.merged or stray.merged in pulled

        self._candidates = list(filter(may_be_ours, strays))

    def newest(self, above: Collection[str], lost: Collection[str]) -> str | None:
        """The best stand-in for a lost commit. `above` has the ids of the snapshots that came after it."""
        usable = [stray for stray in self._candidates if stray.id not in above]
        parents = {parent for stray in usable for parent in stray.parents}
        heads = [stray for stray in usable if stray.commit not in parents and stray.reason != "empty"]
        for head in sorted(heads, key=lambda stray: stray.received or stray.time, reverse=True):
            line = list(own_line(self._repo, head.commit))
            is_later = any(snapshot.id in above for snapshot in line) or _first_parent(line[-1]) in lost
            if not is_later and self._is_this_agents(line):
                return head.commit
        return None

    def with_id(self, snapshot: str | None) -> str | None:
        return next((stray.commit for stray in self._candidates if stray.id == snapshot), None)

    def _is_this_agents(self, line: list[Snapshot]) -> bool:
        if any(snapshot.id in self._other_agents for snapshot in line):
            return False
        if self._paths is None:
            return True
        files, _ = soundness.readable_files(self._repo.objects, line[0].tree)
        return any(path in self._paths and not notation.is_index(path) for path in files)
