"""Hide a note, or purge a note or a memory file from all history. A purge is planned first, and takes just that."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cairn.base.errors import CairnError, NotFoundError
from cairn.clone import tombstones
from cairn.clone.tombstones import Version
from cairn.context import forms, kinds, payloads
from cairn.context.events import Event, by_time
from cairn.context.query import Query
from cairn.git import refs
from cairn.git.records import Files
from cairn.memory import notation
from cairn.memory.store import Memory
from cairn.purge import purging
from cairn.purge.purging_memory import Outcome
from cairn.purge.survey import IndexEntry, Lookalike, Survey
from cairn.workspace import Workspace

# A request and a plan that one transcript record gave are no further apart, in microseconds.
_SAME_RECORD = 2


class FilePurge(NamedTuple):
    """What a purge of one memory file would remove."""

    path: str
    versions: Counter[str]  # how many, by author
    index_entries: list[str]
    stones: Files


def with_copies(workspace: Workspace, note: Event) -> list[Event]:
    """The note, the notes that a restore or a checkpoint copied its text to or from, and what closed any of them."""
    log = workspace.log
    related = log.with_same_text(note.marks.copy or note.id)
    if note.kind in ("request", "plan") and not note.within:
        since, until = note.time - _SAME_RECORD, note.time + _SAME_RECORD
        same_record = Query(("request", "plan"), session=note.session, since=since, until=until, within_turns=False)
        for event in log.select(same_record):
            related += log.with_same_text(event.id)
    if note.kind == "evidence" and note.session:
        related += [line for line in log.select(Query(("transition",), session=note.session)) if _repeats(line, note)]
    if note.kind == "transition" and note.session:
        related += [run for run in log.select(Query(("evidence",), session=note.session)) if _repeats(note, run)]
    copies = {event.id: event for event in (note, *related)}
    closings = [event for event in log.select(Query(kinds.CLOSINGS)) if event.replaces and event.replaces[0] in copies]
    return [*copies.values(), *closings]


def _repeats(transition: Event, evidence: Event) -> bool:
    """The ledger keeps the output of the check that a session failed."""
    run = evidence.payload(payloads.Evidence)
    return bool(run.output) and not run.passed and run.output in transition.payload(payloads.Transition).output


def twins(workspace: Workspace, notes: Sequence[Event]) -> list[Event]:
    """Notes that were written apart from these, in the same words. A purge names them, and leaves them."""
    log = workspace.log
    words = {note.text.casefold() for note in notes if note.text}
    own = {note.id for note in notes}
    shown = log.select(Query(kinds.NOTES, captured=False))
    hidden = filter(forms.is_written, log.with_hidden(list(log.forgotten_ids())))  # the history still has their words
    same = [event for event in (*shown, *hidden) if event.text.casefold() in words and event.id not in own]
    # A purge of one form takes the others, so each note is named once.
    return list({forms.origin(event): event for event in sorted(same, key=by_time)}.values())


def hide(workspace: Workspace, note: Event) -> list[Event]:
    """Returns the other written notes that this takes out of sight."""
    copies = with_copies(workspace, note)
    # Earlier forms may be only in their author's clone.
    earlier = [name for form in copies if form.marks.revised for name in (forms.origin(form), *form.edit_of)]
    targets = tuple(dict.fromkeys([*(event.id for event in copies), *earlier]))
    shown = workspace.log.get(target for target in targets if target != note.id).values()
    workspace.log.record([workspace.event("forget")._replace(replaces=targets, private=note.private)])
    own = {form.id for form in forms.of(workspace.log, note)} if forms.latest(workspace.log, note).marks.revised else ()
    return sorted((event for event in shown if event.text and not event.captured and event.id not in own), key=by_time)


def purge_notes(workspace: Workspace, notes: Sequence[Event], sparing: Collection[str] = ()) -> None:
    """`sparing` are the first forms of notes that lose only some of their later ones."""
    stones: Files = {}
    listed = {note.id for note in notes}
    for private in (False, True):
        ids = [note.id for note in notes if note.private == private]
        # A note's first form may be only in its author's clone, hidden before it was ever pushed.
        firsts = {forms.origin(note) for note in notes if note.private == private and note.marks.revised}
        ids += sorted(firsts.difference(listed, sparing))
        stones |= tombstones.carve(workspace.repo, events=ids, private=private)
    purging.begin(workspace, stones)


class Planner:
    """Plans purges from the memory as it is now: live, in the history, and on each remote as last seen."""

    def __init__(self, memory: Memory) -> None:
        self._repo = memory.repo
        tips = [tip for ref, tip in memory.repo.refs(refs.ROOT).items() if ref.endswith(f"/memory/{memory.agent}")]
        self._survey = Survey(memory, tips)

    def plan(self, path: str) -> FilePurge:
        if notation.is_index(path):
            raise CairnError(f"{path} is the index of all the other files", "purge the file whose line should go")
        survey = self._survey
        versions = [version for version in survey.files if version.path == path]
        if not versions:
            raise NotFoundError(
                f"no snapshot has anything in a memory file {path}", "`cairn recall memory show ID` lists one's files"
            )
        entries = [entry for entry in survey.index_entries if notation.is_entry_for(entry.text, entry.index_path, path)]
        stones = self._stones(versions, entries)
        authors = {survey.masked(version): survey.authors[version] for version in versions}
        shown_entries = list(dict.fromkeys(survey.masked_entry(entry.text).strip() for entry in entries))
        return FilePurge(path, Counter(authors.values()), shown_entries, stones)

    def _stones(self, versions: list[Version], entries: list[IndexEntry]) -> Files:
        """The team is told only of what it has seen. The masked forms may be on a remote that was not fetched."""
        survey = self._survey
        shared = {version for version in versions if version in survey.on_team}
        shared_lines = {entry.digest for entry in entries if survey.index_entries[entry]}
        forms = {*versions, *map(survey.masked, versions)}
        lines = {entry.digest for entry in entries}
        lines |= {tombstones.entry_digest(entry.index_path, survey.masked_entry(entry.text)) for entry in entries}
        for_team = tombstones.carve(self._repo, versions=shared, lines=shared_lines)
        private = tombstones.carve(self._repo, versions=forms - shared, lines=lines - shared_lines, private=True)
        return for_team | private

    def lookalikes(self, purge: FilePurge) -> list[Lookalike]:
        purged = tombstones.read(self._repo, purge.stones)
        return self._survey.lookalikes(purged, purged.names)


def purge_files(workspace: Workspace, purges: Sequence[FilePurge]) -> Outcome:
    return purging.begin(workspace, {path: entry for purge in purges for path, entry in purge.stones.items()})
