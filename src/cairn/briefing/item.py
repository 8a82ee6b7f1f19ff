"""An item: a note, a commit or a captured step, as it is shown."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import clock, ids
from cairn.base.people import email_of, is_someone_else, name_of
from cairn.context import kinds, payloads
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.git import history
from cairn.git.records import Commit
from cairn.knowledge.attempts import LASTING, Attempts


class Item(NamedTuple):
    id: str | None
    kind: str
    text: str
    why: str | None = None
    time: datetime | None = None
    author: str | None = None
    session: str | None = None
    commit: str | None = None
    flags: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # for people
    branch: str | None = None
    files: tuple[str, ...] = ()
    private: bool = False
    quote: str | None = None  # of quoted knowledge or a candidate: the source's own words
    assignee: str | None = None  # of a task: an address
    verdict: str | None = None  # of a test run: passed, failed or unknown
    failed: tuple[str, ...] = ()  # of a test run: the tests that failed

    @classmethod
    def of(cls, event: Event, reader: str | None = None) -> "Item":
        status = event.status if event.data else None
        item = cls(
            id=event.id,
            kind=event.kind,
            text=_text_of(event),
            why=event.why,
            time=clock.to_datetime(event.time),
            author=event.author,
            session=event.session,
            commit=_commit_of(event),
            flags=(status,) if status in ("in-progress", "blocked") else (),
            branch=event.branch,
            files=tuple(event.files),
            private=event.private,
        )
        if assignee := event.assignee:
            who = "you" if assignee == email_of(reader) else assignee
            item = item._replace(assignee=assignee).remarked(f"assigned to {who}")
        if "reviser" in event.data and is_someone_else(event.marks.reviser, event.author or ""):
            item = item.remarked(f"last changed by {name_of(event.marks.reviser)}")
        if grade := event.grade:
            item = item._replace(quote=event.payload(payloads.Finding).quote).flagged(grade).remarked(_origin(event))
        elif event.kind == "test":
            run = event.payload(payloads.TestRun)
            item = item._replace(verdict=run.verdict or "unknown", failed=tuple(run.failed)).remarked(run.outcome)
        return item

    @classmethod
    def of_commit(cls, commit: Commit) -> "Item":
        time = clock.to_datetime(commit.time)
        return cls(
            commit.oid, "commit", history.shown_subject(commit), time=time, author=commit.author, commit=commit.oid
        )

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Item":
        """The reverse of `to_json`."""
        item = cls(**{name: value for name, value in fields.items() if name != "short_id"})
        if "short_id" in fields:  # as an offer has
            item = item._replace(id=ids.crowded(fields["id"], len(fields["short_id"])))
        time = clock.to_datetime(clock.parse(fields["time"])) if item.time else None
        item = item._replace(flags=tuple(item.flags), remarks=tuple(item.remarks), files=tuple(item.files))
        return item._replace(time=time, failed=tuple(item.failed))

    @property
    def short_id(self) -> str:
        return ids.short(self.id or "")

    @property
    def with_reason(self) -> str:
        return f"{self.text}: {self.why}" if self.why else self.text

    def flagged(self, flag: str) -> "Item":
        return self if flag in self.flags else self._replace(flags=(*self.flags, flag))

    def remarked(self, remark: str) -> "Item":
        return self._replace(remarks=(*self.remarks, remark))

    def to_json(self) -> dict[str, Any]:
        # Not through `values`, because a listing can have a million of these.
        time = clock.rfc3339(self.time) if self.time else None
        lists = {"flags": list(self.flags), "remarks": list(self.remarks), "files": list(self.files)}
        fields = self._asdict() | {"time": time} | lists
        if self.quote is None:
            del fields["quote"]
        if self.assignee is None:
            del fields["assignee"]
        if self.verdict is None:
            del fields["verdict"], fields["failed"]
        else:
            fields["failed"] = list(self.failed)
        return fields


def items(log: Log, events: Iterable[Event]) -> list[Item]:
    """Events as items. One that closes a task, or is a verdict on a note, is given that one's text."""
    listed = list(events)
    targets = {event.id: target for event in listed if (target := _target(event))}
    # What a pull's dry run lists is not in the log yet.
    notes = {event.id: event for event in listed} | log.get(targets.values())
    found = []
    for event in listed:
        item = Item.of(event)
        if note := notes.get(targets.get(event.id, "")):
            item = item._replace(text=_text_of(note))
        elif event.kind in kinds.VERDICTS:
            item = item._replace(text=f"(the item {ids.short(log.index.marked(targets.get(event.id, '')))})")
        if event.kind == "done" and not item.text:
            item = item._replace(text="(a forgotten task)")
        found.append(item)
    return found


def with_fate(item: Item, event: Event, attempts: Attempts) -> Item:
    """Says so if the event is of a session of the harness whose work has not landed."""
    if not attempts.is_discarded(event):
        return item
    item = item.remarked("from a session that was set aside")
    return item if event.kind in LASTING else item.flagged("abandoned")


def _target(event: Event) -> str | None:
    if event.kind in kinds.VERDICTS and event.key:
        return event.key
    return event.replaces[0] if event.kind in (*kinds.CLOSINGS, *kinds.VERDICTS) and event.replaces else None


def place_name(branch: str | None) -> str:
    return branch or "a detached HEAD"


def _origin(finding: Event) -> str:
    """Who said it, and where."""
    person, agent = name_of(finding.author), finding.agent or "the agent"
    if finding.session is None:
        return f"{person} in commit {(finding.head or '')[:7]}"
    said = {
        "plan": f"{agent}'s agreed plan",
        "answer": f"{person}'s answer",
        "commit": f"{agent}'s commit message",
        "cause": f"{agent}'s reply",
        "refusal": f"{person}'s reason to refuse a plan",
    }
    return f"{said.get(finding.payload(payloads.Finding).signal, 'distilled')} in session {ids.short(finding.session)}"


def _text_of(event: Event) -> str:
    if event.kind == "checkpoint" and event.key:
        return f"{event.key}: {event.text}" if event.text else event.key
    return event.text


def _commit_of(event: Event) -> str | None:
    if event.commit:
        return event.commit
    awaits_commit = event.data and event.payload(payloads.Milestone).uncommitted
    return None if awaits_commit else event.head
