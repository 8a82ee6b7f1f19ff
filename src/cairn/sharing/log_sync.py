"""Exchange events with a remote's log.

A log is a set, so each side only adds what it lacks. The remote's state file remembers the two trees that were last
level, which makes an exchange cost what is new; when either tree has lost anything since, all is compared again.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cairn.base import clock, limits, progress
from cairn.base.errors import LimitError
from cairn.clone.exchanges import Level, LogSize, RemoteState
from cairn.context import batches, events, forms, kinds, log_size, payloads
from cairn.context.events import Event
from cairn.context.index import mirror
from cairn.git import refs
from cairn.git.records import Files
from cairn.git.repo import Repo
from cairn.sharing import event_filter
from cairn.sharing.personal_memory import PersonalMemory
from cairn.sharing.remote import Remote
from cairn.workspace import Workspace

_UNFILTERED = ""  # the rules of a pull
_CHOOSING = "Choosing what to publish"


class _New(NamedTuple):
    """The batches that each side has gained since they were last level."""

    here: Files
    there: Files


@dataclass
class Tally:
    """What an exchange moved."""

    keeps_events: bool = False  # or only counts them
    kinds: Counter[str] = field(default_factory=Counter)
    authors: Counter[str] = field(default_factory=Counter)
    held: Counter[str] = field(default_factory=Counter)
    events: list[Event] = field(default_factory=list)
    held_notes: list[Event] = field(default_factory=list)
    removals: list[Event] = field(default_factory=list)  # what hides or retires notes
    waiting: int = 0  # events of turns that are under way, which a later push looks at again

    def add(self, event: Event) -> Event:
        if event.kind != "stub":
            self.kinds["captured" if event.captured else event.kind] += 1
            self.authors[event.author or "unknown"] += 1
            if event.kind in kinds.REMOVALS:
                self.removals.append(event)
            if self.keeps_events:
                self.events.append(event)
        return event

    def add_held(self, event: Event, is_forgotten: bool) -> None:
        if is_forgotten:
            self.held["private" if event.private and not event.captured else "forgotten"] += 1
        elif event.captured:
            self.held["captured"] += 1
        else:
            self.held["private"] += 1
            if self.keeps_events:
                self.held_notes.append(event)


class LogSync:
    def __init__(self, workspace: Workspace, remote: Remote, fetched: str | None) -> None:
        self._workspace = workspace
        self._repo = workspace.repo
        self._remote = remote
        self._state = remote.state(workspace)
        self._fetched = fetched
        self._origin = f"the log on {remote.label}"
        self._remote_tree = batches.tree_of(self._repo, fetched, self._origin)
        self._rules = f"{event_filter.VERSION} {workspace.config['share_sessions']}"
        self._pushing: str | None = None

    def validate(self) -> None:
        self._size()

    def _size(self) -> LogSize:
        """Only what the log has gained since it was last measured is read."""
        earlier = self._state.read().size or log_size.UNMEASURED
        return log_size.measure(self._repo, self._remote_tree, earlier, self._origin, self._workspace.on_progress)

    def pull(self) -> Tally:
        tally = Tally()
        incoming = self._incoming()
        self._state.note(RemoteState(size=self._size()))
        self._workspace.log.adopt(map(tally.add, incoming))
        self._state.note(RemoteState(pulled=Level(self._local_tree(), self._remote_tree, _UNFILTERED)))
        return tally

    def preview_pull(self) -> Tally:
        tally = Tally(keeps_events=True)
        for event in self._incoming():
            tally.add(event)
        return tally

    def _incoming(self) -> Iterator[Event]:
        new = self._new_since(self._state.read().pulled, _UNFILTERED, self._local_tree())
        unread = new.there if new else batches.all_in(self._repo, self._remote_tree)
        listed = self._counted(unread, "Reading the remote's log")
        return self._workspace.log.lacking(received(self._repo, listed, self._origin, self._workspace.warn))

    def prepare_push(self, under_way: Mapping[str, int]) -> tuple[str | None, Tally]:
        """A commit on the fetched tip with what the remote lacks, if it lacks anything."""
        tally = Tally()
        self._pushing = self._local_tree()
        outgoing = self._outgoing(self._state.read().pushed, self._pushing, tally, under_way)
        files, _ = batches.write(self._repo, outgoing)
        commit = batches.commit_on(self._repo, self._fetched, files, self._origin) if files else None
        return commit, tally

    def prepare_just(self, chosen: Sequence[Event]) -> tuple[str | None, Tally]:
        files, _ = batches.write(self._repo, map(events.cleaned, chosen))
        return batches.commit_on(self._repo, self._fetched, files, self._origin), Tally()

    def preview_push(self) -> Tally:
        """This counts all that is held back, not only the new."""
        tally = Tally(keeps_events=True)
        list(self._outgoing(None, self._local_tree(), tally, {}))
        return tally

    def note_pushed(self, commit: str | None) -> None:
        tree = batches.tree_of(self._repo, commit or self._fetched, self._origin)
        self._state.note(RemoteState(pushed=Level(self._pushing, tree, self._rules)))
        pulled = self._state.read().pulled
        if pulled and pulled.remote == self._remote_tree:
            self._state.note(RemoteState(pulled=Level(self._pushing, tree, _UNFILTERED)))

    def _outgoing(
        self, level: Level | None, local_tree: str | None, tally: Tally, under_way: Mapping[str, int]
    ) -> Iterator[Event]:
        new = self._new_since(level, self._rules, local_tree)
        new_there = new.there if new else batches.all_in(self._repo, self._remote_tree)
        theirs = self._counted(new_there, "Comparing with the remote's log")
        their_ranks = best_ranks(batches.read(self._repo, theirs, lambda _: None))
        hidden = self._workspace.log.forgotten_ids() | self._workspace.purged().events
        rules = event_filter.Filter(
            self._workspace.log,
            self._workspace.config["share_sessions"],
            self._remote.personal,
            PersonalMemory(self._workspace).includes,
        )
        reworded = set() if self._remote.personal else forms.with_replaced_words(self._workspace.log)
        waiting_from = dict(under_way)  # asked for each event, and quicker than a frozen mapping

        def unless_plainly_held(rows: Iterable[mirror.Row]) -> Iterator[Event]:
            """Much of a log is only counted by the loop below, and that needs no parsing."""
            for name, kind, session, is_captured_whole, line in rows:
                is_held = is_captured_whole and rules.holds_back_unread(kind, line)
                if not is_held or name in their_ranks or name in hidden or name in reworded or session in waiting_from:
                    yield events.from_line(line)
                else:
                    tally.held["captured"] += 1

        # Listed even if the index stands in for them, so that a damaged tree is noticed.
        new_here = new.here if new else batches.all_in(self._repo, local_tree)
        rows = None if new else self._workspace.log.index.mirror_of(local_tree, _CHOOSING)
        candidates = self._read(new_here) if rows is None else unless_plainly_held(rows)
        unvetted = 0
        for event in self._with_vetted(candidates):
            if their_ranks.get(event.id, -1) >= event.rank:
                continue
            if event.captured and event.time >= waiting_from.get(event.session or "", clock.FOREVER):
                tally.waiting += 1
                continue
            is_forgotten = event.id in hidden
            shown = rules.outgoing(event, is_forgotten or event.id in reworded)
            if not is_forgotten and rules.awaits_vetting(event):
                unvetted += 1
            is_held = (shown is None or shown.rank < event.rank) and event.id not in reworded
            if is_held and event.kind not in kinds.MASKS:
                tally.add_held(event, is_forgotten)
            if shown and shown.rank > their_ranks.get(shown.id, -1):
                their_ranks[shown.id] = shown.rank
                yield tally.add(shown)
        if unvetted:
            self._workspace.warn(
                f"held back {unvetted:,} of the notes that an older cairn imported, since they may be replies; "
                "run `cairn import harness-mem` again to release those that are not"
            )

    def _read(self, files: Files) -> Iterator[Event]:
        return batches.read(self._repo, self._counted(files, _CHOOSING), lambda _: None)

    def _with_vetted(self, candidates: Iterable[Event]) -> Iterator[Event]:
        for event in candidates:
            # The notes that it releases are not new, and an earlier push may have passed them over.
            if event.kind == "vetted" and not self._remote.personal:
                yield from self._workspace.log.get(event.payload(payloads.Vetted).ids).values()
            else:
                yield event

    def _counted(self, files: Files, what: str) -> batches.Listed:
        return progress.counted(files.items(), what, self._workspace.on_progress)

    def _local_tree(self) -> str | None:
        return batches.tree_of(self._repo, self._repo.tip(refs.CONTEXT), refs.CONTEXT)

    def _new_since(self, level: Level | None, rules: str, local_tree: str | None) -> _New | None:
        """None if all of both sides has to be compared."""
        if level and level.rules == rules:
            here = batches.added(self._repo, level.local, local_tree)
            there = batches.added(self._repo, level.remote, self._remote_tree)
            if here is not None and there is not None:
                return _New(here, there)
        return None


def best_ranks(found: Iterable[Event]) -> dict[str, int]:
    """By id, the rank of each event's fullest form."""
    ranks: dict[str, int] = {}
    for event in found:
        ranks[event.id] = max(event.rank, ranks.get(event.id, 0))
    return ranks


def received(repo: Repo, files: Files | batches.Listed, origin: str, warn: Callable[[str], None]) -> Iterator[Event]:
    """The events in a remote's batches that may be taken, marked with their time of arrival."""
    now = clock.now()
    problems: list[str] = []
    for event in batches.read(repo, files, lambda damage: problems.append(damage.cause)):
        try:
            limits.check_note(event.text)
            limits.check_note(event.why or "")
        except LimitError as error:
            problems.append(error.cause)
        else:
            yield event._replace(received=now)
    if problems:
        warn(f"set aside {len(problems):,} of the events in {origin}: {problems[0]}")
