"""From a code commit to the events that recorded it, and back, across amends, rebases and squashes."""

from collections.abc import Iterable

from cairn.base import clock
from cairn.context import payloads
from cairn.context.events import Event, by_time
from cairn.context.log import Log
from cairn.context.query import Query
from cairn.git import history
from cairn.git.repo import Repo

_MOST_HOPS = 500


def recorded(log: Log, commit: str) -> Event | None:
    return log.earliest(Query(("commit",), key=commit))


def origins(log: Log, repo: Repo, commit: str) -> list[Event]:
    """The `commit` events of a commit and of all that it was made from, oldest first."""
    return origins_with_patch(log, commit, history.patch_ids(repo, [(commit, None)]).get(commit))


def origins_with_patch(log: Log, commit: str, patch: str | None) -> list[Event]:
    """As `origins`, for a caller that has asked git for many patch ids at once."""
    found: dict[str, Event] = {}
    seen, frontier = {commit}, [commit]
    patches = {patch} if patch else set()
    while (frontier or patches) and len(seen) < _MOST_HOPS:
        if frontier:
            related = log.select(Query(("commit", "rewrite", "merged"), key=frontier.pop()))
        else:
            related = [event for event in log.with_patch(patches.pop()) if event.kind == "commit"]
        for event in related:
            if event.kind == "commit":
                found[event.id] = event
            earlier = {*event.payload(payloads.Rewrite).old, *filter(None, [event.commit])} - seen
            seen |= earlier
            frontier += sorted(earlier)
    return sorted(found.values(), key=by_time)


def snapshot_of(log: Log, repo: Repo, commit: str) -> Event | None:
    """The event that snapshotted the workspace for a commit: its own, or the last of those it was made from."""
    if own := recorded(log, commit):
        return own
    earlier = origins(log, repo, commit)
    return earlier[-1] if earlier else None


def moment_of(log: Log, repo: Repo, commit: str) -> int:
    """When the workspace stood as it did at a commit."""
    if event := snapshot_of(log, repo, commit):
        return event.time
    # Git keeps whole seconds. Within the commit's own second, a note that names it as HEAD came after it.
    second = history.lookup(repo, [commit])[commit].time
    within = log.select(Query(since=second, until=second + clock.SECOND - 1), oldest_first=True)
    after = [event.time for event in within if event.head == commit]
    return min(after, default=second + clock.SECOND) - 1


def successors(log: Log, commits: Iterable[str]) -> list[str]:
    """The commits, followed by everything that they were rewritten into."""
    found = list(dict.fromkeys(commits))
    for commit in found:
        if len(found) < _MOST_HOPS:
            later = (event.commit for event in log.made_from(commit))
            found += [oid for oid in dict.fromkeys(later) if oid and oid not in found]
    return found
