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
        commit = snapshot.parents[0] if snapshot.parents else None


class Strays:
    """A snapshot does not name its agent, and dry runs leave some too, so each is judged before it is offered."""

    def __init__(self, repo: Repo, pulled: Collection[str], other_agents: Collection[str], paths: set[str] | None):
        """`pulled` and `other_agents` hold snapshot ids. With `paths`, a stray must share a file name with them."""
        self._repo = repo
        self._other_agents = other_agents
        self._paths = paths
        found = [each for oid in store.unreferenced(repo, "commit") if (each := read(repo, oid))]
        # A pull or restore first notes its intent, in commits that are never part of the history.
        scaffolding = {each.commit for each in found if each.reason == "safety" and not each.parents}
        self._candidates = [
            each
            for each in found
            if not each.published
            and scaffolding.isdisjoint((each.commit, *each.parents[:1]))
            # To count a pull that was only a dry run would make the files that it brought read as deleted.
            and (not each.merged or each.merged in pulled)
        ]

    def newest(self, above: Collection[str], lost: Collection[str]) -> str | None:
        """The best stand-in for a lost commit. `above` has the ids of the snapshots that came after it."""
        usable = {each.commit: each for each in self._candidates if each.id not in above}
        parents = {parent for each in usable.values() for parent in each.parents}
        heads = [each for each in usable.values() if each.commit not in parents and each.reason != "empty"]
        for head in sorted(heads, key=lambda each: each.received or each.time, reverse=True):
            line = list(own_line(self._repo, head.commit))
            is_later = any(each.id in above for each in line) or any(oid in lost for oid in line[-1].parents[:1])
            if not is_later and self._is_this_agents(line):
                return head.commit
        return None

    def with_id(self, snapshot: str | None) -> str | None:
        return next((each.commit for each in self._candidates if each.id == snapshot), None)

    def _is_this_agents(self, line: list[Snapshot]) -> bool:
        if any(each.id in self._other_agents for each in line):
            return False
        if self._paths is None:
            return True
        files, _ = soundness.readable_files(self._repo.objects, line[0].tree)
        return any(path in self._paths and not notation.is_index(path) for path in files)
