"""Since you were last here: what others did after the reader's own last note, commit or session.

Reading leaves no trace, so it is the reader's last activity that marks the place, not their last look.
"""

from collections.abc import Iterator

from cairn.base import clock, text
from cairn.base.people import email_of, name_of
from cairn.briefing import ages
from cairn.briefing.item import Item, items, place_name
from cairn.briefing.model import Draft, Fact, Part, Section
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds
from cairn.context.events import Event
from cairn.git import history, refs, trees
from cairn.memory import snapshots

_MOST_COMMITS = 200
_MOST_SNAPSHOTS = 20


def select(view: Viewpoint, limit: int | None) -> Part:
    last = view.log.last_made_here(kinds.WORK, view.repo.author) if view.is_own_present else None
    if last is None:
        return Part()
    me = email_of(view.repo.author)
    arrived, note_count = view.log.received_since(last, me, limit)
    notes = [_with_place(view, item) for item in items(view.log, arrived)]
    commits, updates = _commits(view, last), list(_memory_updates(view, last))
    counts = {"note": note_count, "commit": len(commits), "memory update": len(updates)}
    if not any(counts.values()):
        return Part()

    what = ", ".join(text.count(number, noun) for noun, number in counts.items() if number)
    authors = [event.marks.reviser or event.author for event in arrived]
    people = list(dict.fromkeys(map(name_of, [*authors, *(item.author for item in (*commits, *updates))])))
    summary = f"you were last here {ages.of(last.time)}: {what} from {', '.join(people[:4])}"
    to_me = [event for event in arrived if event.kind == "message" and event.key == me]
    remarks = (f"{text.count(len(to_me), 'message')} to you",) if to_me else ()
    return Part(
        items=[*updates, *notes, *commits][:limit],
        total=sum(counts.values()),
        facts=[Fact("Since", summary, remarks, runs_on=True)],
        details={"since": clock.to_datetime(last.time)},
    )


def marked(draft: Draft) -> Draft:
    """With the flag `new` on each piece of news that another section has."""
    fresh = {item.id for section, part in draft.parts.items() if section.select is select for item in part.items}
    if not fresh:
        return draft

    def lead(item: Item) -> Item:
        return item.flagged("new") if item.id in fresh else item

    def listed(section: Section, item: Item) -> Item:
        return item if section.select is select or fresh.isdisjoint(section.names_of(item)) else item.flagged("new")

    parts = {
        section: part._replace(items=[listed(section, item) for item in part.items])
        for section, part in draft.parts.items()
    }
    return draft._replace(goals=[*map(lead, draft.goals)], next=lead(draft.next) if draft.next else None, parts=parts)


def _with_place(view: Viewpoint, item: Item) -> Item:
    return item if item.branch == view.branch else item.remarked(f"on {place_name(item.branch)}")


def _commits(view: Viewpoint, last: Event) -> list[Item]:
    """By ancestry, since a commit can arrive long after it was made."""
    seen = last.commit or last.head
    if view.tip is None or view.tip == seen:
        return []
    if seen and last.branch == view.branch and history.lookup(view.repo, [seen]):
        commits = history.commits(view.repo, view.tip, without=[seen], limit=_MOST_COMMITS, merges=False)
    else:
        commits = history.commits(view.repo, view.tip, since=last.time, limit=_MOST_COMMITS, merges=False)
    return [Item.of_commit(commit) for commit in commits if email_of(commit.author) != email_of(view.repo.author)]


def _memory_updates(view: Viewpoint, last: Event) -> Iterator[Item]:
    """The merges that pulls have made."""
    if view.exchanges.pulled_at <= last.time:
        return
    for ref in view.repo.refs(refs.MEMORY):
        for commit in history.commits(view.repo, ref, limit=_MOST_SNAPSHOTS, first_parent=True):
            snapshot = snapshots.from_commit(commit, ref)
            if not snapshot.received or snapshot.received < last.time or len(commit.parents) < 2:
                continue
            ours, theirs = commit.parents[:2]
            if paths := trees.differing_paths(view.repo, ours, commit.oid):
                author, time = history.lookup(view.repo, [theirs])[theirs].author, clock.to_datetime(snapshot.received)
                names = text.first_few(paths, 5)
                yield Item(snapshot.id, "memory", names, time=time, author=author, files=tuple(paths[:50]))
