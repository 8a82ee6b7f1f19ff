"""All standing knowledge, and what of it a person should look at."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from cairn.briefing import aging
from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds
from cairn.context.events import Event, by_time
from cairn.context.index.findings import Wanted
from cairn.context.query import Query
from cairn.git import history, provenance
from cairn.knowledge import excerpts, likeness, standing

# A commit's message is public and reviewed already, so only the latest are worth a person's minute.
_COMMITS_TO_REVIEW = 20


class ReviewEntry(NamedTuple):
    item: Item
    reason: Literal["unreviewed", "duplicate", "outdated"]
    duplicate_of: Item | None = None

    def to_json(self) -> dict[str, Any]:
        other = self.duplicate_of.to_json() if self.duplicate_of else None
        return self.item.to_json() | {"reason": self.reason, "duplicate_of": other}


def listing(view: Viewpoint, paths: Sequence[str], with_candidates: bool) -> list[Item]:
    knowledge = standing.everything(view.workspace, paths, with_candidates)
    return checked(view, knowledge)


def unreviewed(view: Viewpoint) -> list[Event]:
    commits = history.latest_ids(view.repo, view.code_tips, _COMMITS_TO_REVIEW)
    return standing.found(view.workspace, Wanted(commits))


def to_review(view: Viewpoint, is_private: Callable[[Event], bool]) -> list[ReviewEntry]:
    """Candidates first, since nobody sees those until they are kept."""
    notes = view.log.select(Query(kinds.KNOWLEDGE, live=True), oldest_first=True)
    found = unreviewed(view)
    found.sort(key=lambda finding: (finding.grade != excerpts.CANDIDATE, finding.session is None))
    items = {item.id: item for item in checked(view, [*notes, *found])}
    for finding in filter(is_private, found):
        items[finding.id] = items[finding.id]._replace(private=True).remarked("from a private turn")
    left_alone = {mark.key for mark in view.log.select(Query(("reviewed",)))}

    originals = {later.id: earlier.id for later, earlier in likeness.pairs([*notes, *sorted(found, key=by_time)])}
    entries = [ReviewEntry(items[each.id], "unreviewed", items.get(originals.get(each.id))) for each in found]
    open_notes = [note for note in notes if note.id not in left_alone]
    for note in open_notes:
        if note.id in originals:
            entries.append(ReviewEntry(items[note.id], "duplicate", items[originals[note.id]]))
    gone = [note for note in open_notes if "files-gone" in items[note.id].flags and note.id not in originals]
    return entries + [ReviewEntry(items[note.id], "outdated") for note in _not_renamed(view, gone)]


def checked(view: Viewpoint, knowledge: Sequence[Event]) -> list[Item]:
    """Git alone knows which branches a commit is on."""
    commits = {event.head for event in knowledge if event.grade and event.session is None and event.head}
    elsewhere = history.outside(view.repo, commits, *view.code_tips) if commits and view.code_tips else set()
    here = [event._replace(files={}) if event.grade and event.head in elsewhere else event for event in knowledge]
    items = []
    for event, item in zip(knowledge, aging.checked(view, here), strict=True):
        if event.grade and event.head in elsewhere:
            item = item._replace(files=tuple(event.files)).flagged("not-on-branch")
        items.append(item)
    return items


def _not_renamed(view: Viewpoint, notes: Sequence[Event]) -> Iterator[Event]:
    """Code that has only moved is not gone."""
    renamed = {head: provenance.renamed_since(view.repo, head) for head in {note.head for note in notes} if head}
    return (note for note in notes if renamed.get(note.head or "", set()).isdisjoint(note.files))
