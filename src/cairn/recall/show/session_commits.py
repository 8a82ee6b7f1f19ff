"""The commits of a session. Git does not say who ran it, so they are told by their author, time and files."""

from cairn.base import clock
from cairn.base.people import is_someone_else
from cairn.briefing.item import Item
from cairn.context import links, payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.context.sessions import Session
from cairn.git import history, provenance
from cairn.workspace import Workspace

_MOST = 500
# A command is dated when it was called or when it returned, and a commit's hooks may run in between.
_AROUND_A_COMMAND = 60 * clock.SECOND


def made_in(workspace: Workspace, session: Session, events: list[Event]) -> list[Item]:
    """Oldest first: its author's, made by one of its commands, or while it ran and to a file that it edited."""
    first, last = min(event.time for event in events), max(event.time for event in events)
    start = first - first % clock.SECOND  # git keeps whole seconds
    commands = [act.time for act in session.acts if act.payload(payloads.Action).committed]
    candidates = _between(workspace, start, last + _AROUND_A_COMMAND)
    own = {oid: item for oid, item in candidates.items() if not is_someone_else(item.author, events[-1].author or "")}
    changed = provenance.changed_by(workspace.repo, list(history.lookup(workspace.repo, own)))
    branches, edited = {event.branch for event in events}, set(session.files)

    made = {}
    for oid, item in own.items():
        moment = clock.microseconds(item.time or 0)
        # Where this clone lacks the commit, its branch has to stand in for its files.
        fits = not edited.isdisjoint(changed[oid]) if oid in changed else item.branch in branches
        if (fits and moment <= last) or any(abs(moment - command) <= _AROUND_A_COMMAND for command in commands):
            made[oid] = item
    final = [item for oid, item in made.items() if made.keys().isdisjoint(links.successors(workspace.log, [oid])[1:])]
    return sorted(final, key=lambda item: clock.microseconds(item.time or 0))


def _between(workspace: Workspace, start: int, end: int) -> dict[str, Item]:
    """Git has those from before cairn was set up, and the log those that were rewritten since or never pushed."""
    found = {}
    for commit in reversed(history.made_between(workspace.repo, start, end, _MOST)):
        found[commit.oid] = Item.of_commit(commit)
    for event in workspace.log.select(Query(("commit",), since=start, until=end), _MOST, oldest_first=True):
        if event.commit:
            found[event.commit] = Item.of(event)._replace(id=event.commit)
    return found
