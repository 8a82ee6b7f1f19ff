"""Exchange events with a remote's log.

A log is a set, so each side only adds what it lacks. The remote's state file remembers the two trees that were last
level, which makes an exchange cost what is new; when either tree has lost anything since, all is compared again.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from cairn.base import clock, limits
from cairn.base.errors import LimitError
from cairn.clone.exchanges import Level, LogSize, RemoteState
from cairn.context import batches, events, kinds, log_size, payloads
from cairn.context.events import Event
from cairn.git import refs
from cairn.git.records import Files
from cairn.git.repo import Repo
from cairn.sharing import event_filter
from cairn.sharing.personal_memory import PersonalMemory
from cairn.sharing.remote import Remote
from cairn.workspace import Workspace

_UNFILTERED = ""  # the rules of a pull


@dataclass
class Tally:
    """What an exchange moved. The events themselves are kept only for a dry run."""

    kinds: Counter[str] = field(default_factory=Counter)
    authors: Counter[str] = field(default_factory=Counter)
    held: Counter[str] = field(default_factory=Counter)
    events: list[Event] = field(default_factory=list)
    held_notes: list[Event] = field(default_factory=list)

    def add(self, event: Event, keep: bool) -> Event:
        if event.kind != "stub":
            self.kinds["captured" if event.captured else event.kind] += 1
            self.authors[event.author or "unknown"] += 1
            if keep:
                self.events.append(event)
        return event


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

    def unread(self) -> Files:
        """The remote's batches that this clone has not taken in yet."""
        return self._new_since(self._state.read().pulled, _UNFILTERED)[1]

    def validate(self) -> None:
        self._size()

    def _size(self) -> LogSize:
        """Only what the log has gained since it was last measured is read."""
        earlier = self._state.read().size or log_size.UNMEASURED
        return log_size.measure(self._repo, self._remote_tree, earlier, self._origin)

    def pull(self, dry_run: bool) -> Tally:
        tally = Tally()
        incoming = received(self._repo, self.unread(), self._origin, self._workspace.warn)
        counted = (tally.add(event, dry_run) for event in self._workspace.log.lacking(incoming))
        if dry_run:
            list(counted)
        else:
            self._state.note(RemoteState(size=self._size()))
            self._workspace.log.adopt(counted)
            self._state.note(RemoteState(pulled=Level(self._local_tree(), self._remote_tree, _UNFILTERED)))
        return tally

    def prepare_push(self, dry_run: bool, just: Sequence[Event] = ()) -> tuple[str | None, Tally]:
        """A commit on the fetched tip with what the remote lacks, if it lacks anything."""
        tally = Tally()
        if just:
            return batches.commit_on(
                self._repo, self._fetched, batches.write(self._repo, map(events.cleaned, just))[0], self._origin
            ), tally
        self._pushing = self._local_tree()
        # A dry run counts all that is held back, not only the new.
        new_here, new_there = self._new_since(
            None if dry_run else self._state.read().pushed, self._rules, self._pushing
        )
        there: dict[str, int] = {}
        for event in batches.read(self._repo, new_there, lambda _: None):
            there[event.id] = max(event.rank, there.get(event.id, 0))
        files, _ = batches.write(self._repo, self._outgoing(new_here, there, tally, dry_run))
        return batches.commit_on(self._repo, self._fetched, files, self._origin) if files else None, tally

    def pushed(self, commit: str | None) -> None:
        tree = batches.tree_of(self._repo, commit or self._fetched, self._origin)
        self._state.note(RemoteState(pushed=Level(self._pushing, tree, self._rules)))
        pulled = self._state.read().pulled
        if pulled and pulled.remote == self._remote_tree:
            self._state.note(RemoteState(pulled=Level(self._pushing, tree, _UNFILTERED)))

    def _outgoing(self, new_here: Files, there: dict[str, int], tally: Tally, keep: bool) -> Iterator[Event]:
        hidden = self._workspace.log.forgotten_ids() | self._workspace.purged().events
        rules = event_filter.Filter(
            self._workspace.log,
            self._workspace.config["share_sessions"],
            self._remote.personal,
            PersonalMemory(self._workspace).includes,
        )
        unvetted = 0

        def candidates() -> Iterator[Event]:
            for event in batches.read(self._repo, new_here, lambda _: None):
                # The notes that it releases are not new, and an earlier push may have passed them over.
                if event.kind == "vetted" and not self._remote.personal:
                    yield from self._workspace.log.get(event.payload(payloads.Vetted).ids).values()
                else:
                    yield event

        for event in candidates():
            if there.get(event.id, -1) >= event.rank:
                continue
            shown = rules.outgoing(event, event.id in hidden)
            unvetted += event.id not in hidden and rules.awaits_vetting(event)
            if (shown is None or shown.rank < event.rank) and event.kind not in kinds.MASKS:
                is_private = not event.captured and (event.private or event.id not in hidden)
                tally.held["private" if is_private else "forgotten" if event.id in hidden else "captured"] += 1
                tally.held_notes += [event] if keep and is_private and event.id not in hidden else []
            if shown and shown.rank > there.get(shown.id, -1):
                there[shown.id] = shown.rank
                yield tally.add(shown, keep)
        if unvetted:
            self._workspace.warn(
                f"held back {unvetted:,} of the notes that an older cairn imported, since they may be replies; "
                "run `cairn import harness-mem` again to release those that are not"
            )

    def _local_tree(self) -> str | None:
        return batches.tree_of(self._repo, self._repo.tip(refs.CONTEXT), refs.CONTEXT)

    def _new_since(self, level: Level | None, rules: str, local_tree: str | None = None) -> tuple[Files, Files]:
        """The batches that each side has gained since they were last level; or all of both."""
        local_tree = local_tree or self._local_tree()
        if level and level.rules == rules:
            here = batches.added(self._repo, level.local, local_tree)
            there = batches.added(self._repo, level.remote, self._remote_tree)
            if here is not None and there is not None:
                return here, there
        return batches.all_in(self._repo, local_tree), batches.all_in(self._repo, self._remote_tree)


def received(repo: Repo, files: Files, origin: str, warn: Callable[[str], None]) -> Iterator[Event]:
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
