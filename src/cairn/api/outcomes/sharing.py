"""What a push or a pull did, or would do."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cairn.api.outcomes.forgetting import Lookalike
from cairn.api.outcomes.memory import FileChange, Snapshot, file_changes
from cairn.base import values
from cairn.base.values import frozen
from cairn.briefing.item import Item, items
from cairn.context import kinds
from cairn.notes import removals

if TYPE_CHECKING:
    from cairn.sharing import exchange, log_sync, memory_merge, memory_push
    from cairn.workspace import Workspace


class HeldFile(NamedTuple):
    path: str
    reason: str
    released: bool

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Events(NamedTuple):
    """The part of an exchange that is about the log."""

    kinds: Mapping[str, int]  # all that was read from transcripts counts as `captured`
    authors: tuple[str, ...]  # the most frequent first
    items: tuple[Item, ...]  # only for a dry run

    @classmethod
    def of(cls, workspace: "Workspace", tally: "log_sync.Tally") -> "Events":
        authors = tuple(author for author, _ in tally.authors.most_common())
        return cls(frozen(tally.kinds), authors, tuple(items(workspace.log, tally.events)))

    @property
    def total(self) -> int:
        return sum(self.kinds.values())

    @property
    def notes(self) -> int:
        return sum(number for kind, number in self.kinds.items() if kind in kinds.NOTES)

    def to_json(self) -> dict[str, Any]:
        return {"events": self.total, "kinds": dict(self.kinds), "items": values.as_json(self.items)}


class PulledMemory(NamedTuple):
    agent: str
    directory: Path | None
    changes: tuple[FileChange, ...]
    authors: Mapping[str, str]  # by path
    conflicts: Mapping[str, str]  # each path with the copy that holds your version
    refused: Mapping[str, str]  # each path that was not written, with the reason
    undo: str | None

    @classmethod
    def of(cls, pulled: "memory_merge.Pulled") -> "PulledMemory":
        return cls(
            agent=pulled.agent,
            directory=Path(pulled.directory) if pulled.directory else None,
            changes=file_changes(pulled.changes),
            authors=frozen(pulled.authors),
            conflicts=frozen(pulled.conflicts),
            refused=frozen(pulled.refused),
            undo=pulled.undo,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            "directory": values.as_json(self.directory),
            "changes": [values.as_json(change) | {"author": self.authors.get(change.path)} for change in self.changes],
            "conflicts": dict(self.conflicts),
            "refused": list(self.refused),
            "refused_because": dict(self.refused),
            "undo": self.undo,
        }


class HiddenNote(NamedTuple):
    """One of yours that a teammate hid or retired."""

    item: Item
    hidden_by: str | None
    can_be_undone: bool
    notice: str  # for people

    @classmethod
    def of(cls, removal: removals.Removal) -> "HiddenNote":
        return cls(Item.of(removal.note), removal.by.author, removal.can_be_undone, removal.notice)

    def to_json(self) -> dict[str, Any]:
        return self.item.to_json() | values.fields_as_json(self, without=("item",))


class Pulled(NamedTuple):
    events: Events
    memory: tuple[PulledMemory, ...]
    purges: int
    purged_files: tuple[str, ...]
    lookalikes: tuple[Lookalike, ...]
    rewritten: tuple[str, ...]  # the remote's refs that lost history, without `prefix`
    prefix: str
    anything: bool
    remote_was_empty: bool
    hidden: tuple[HiddenNote, ...] = ()

    @classmethod
    def of(cls, workspace: "Workspace", report: "exchange.Report") -> "Pulled":
        return cls(
            events=Events.of(workspace, report.received),
            memory=tuple(map(PulledMemory.of, report.merged)),
            purges=report.purges_received,
            purged_files=tuple(report.purged_files),
            lookalikes=tuple(map(Lookalike.of, report.lookalikes.values())),
            rewritten=tuple(dict.fromkeys(report.rewritten)),
            prefix=report.prefix or report.remote.prefix,
            anything=report.received_anything,
            remote_was_empty=report.remote_was_empty,
            hidden=tuple(map(HiddenNote.of, removals.among(workspace, report.received.removals))),
        )

    def to_json(self) -> dict[str, Any]:
        rest = values.fields_as_json(self, without=("events", "prefix", "anything", "remote_was_empty"))
        return self.events.to_json() | rest


class PushedMemory(NamedTuple):
    agent: str
    snapshots: tuple[Snapshot, ...]
    changes: tuple[FileChange, ...]
    in_history: Mapping[str, tuple[str, ...]]  # by path, the lines that only the earlier snapshots hold
    held: Mapping[str, str]  # each path with the reason
    held_lines: tuple[str, ...]  # of the index
    shared_with: tuple[str, ...]  # other users of the directory; needs consent
    masked: tuple[str, ...]
    overridden: tuple[str, ...]  # what it does to other people's changes; needs consent
    releasable: tuple[str, ...]
    left_published: tuple[str, ...]  # held here, while the remote keeps its copy

    @classmethod
    def of(cls, published: "memory_push.Published") -> "PushedMemory":
        return cls(
            agent=published.agent,
            snapshots=tuple(Snapshot.of(snapshot, published.agent) for snapshot in published.snapshots),
            changes=file_changes(published.changes),
            in_history=frozen({path: tuple(lines) for path, lines in published.in_history.items()}),
            held=frozen({file.path: file.reason for file in published.held}),
            held_lines=tuple(published.held_lines),
            shared_with=tuple(published.shared_with),
            masked=tuple(published.masked),
            overridden=tuple(published.overridden),
            releasable=tuple(file.path for file in published.held if file.can_be_released),
            left_published=tuple(published.left_published),
        )

    def to_json(self) -> dict[str, Any]:
        fields = values.fields_as_json(self, without=("overridden", "releasable", "left_published"))
        return fields | {"snapshots": [snapshot.id for snapshot in self.snapshots]}


class Pushed(NamedTuple):
    events: Events
    held: Mapping[str, int]  # how many events stayed: private, forgotten or captured
    memory: tuple[PushedMemory, ...]
    purges: int
    anything: bool
    held_notes: tuple[Item, ...]  # only for a dry run
    held_memories: tuple[str, ...]  # the hosts whose memory spans projects
    is_first: bool  # whether the team got something from this clone for the first time
    share_sessions: str  # the setting that applied
    was_shown: bool = False  # beforehand, as a first push is to someone who can be asked

    @classmethod
    def of(cls, workspace: "Workspace", report: "exchange.Report") -> "Pushed":
        return cls(
            events=Events.of(workspace, report.sent),
            held=frozen(report.sent.held),
            memory=tuple(map(PushedMemory.of, report.published)),
            purges=report.purges_sent,
            anything=report.sent_anything,
            held_notes=tuple(map(Item.of, report.sent.held_notes)),
            held_memories=tuple(report.kept_memories),
            is_first=report.first_push and report.sent_anything and not report.remote.personal,
            share_sessions=workspace.config["share_sessions"],
            was_shown=report.was_shown,
        )

    def to_json(self) -> dict[str, Any]:
        rest = {"held": dict(self.held), "memory": values.as_json(self.memory), "purges": self.purges}
        return self.events.to_json() | rest


class Exchange(NamedTuple):
    remote: str
    dry_run: bool
    pulled: Pulled
    pushed: Pushed | None  # None for a pull
    finished: bool = True  # False only for what `on_failure` is told of an exchange that broke off

    @classmethod
    def of(cls, workspace: "Workspace", report: "exchange.Report", dry_run: bool, sent: bool) -> "Exchange":
        pushed = Pushed.of(workspace, report) if sent else None
        return cls(report.remote.label, dry_run, Pulled.of(workspace, report), pushed)

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self, without=("finished",) if self.pushed else ("finished", "pushed"))
