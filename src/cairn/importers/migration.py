"""What importers from other tools share: the report of a migration, and the way into the log."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from cairn.base import limits, masking, text
from cairn.context.events import Event
from cairn.workspace import Workspace

_LABEL_CHARACTERS = 250
_MOST_BYTES_A_CHARACTER = 4


@dataclass
class Report:
    source: str
    dry_run: bool
    # By the kind of event, or `snapshot`.
    added: Counter[str] = field(default_factory=Counter)
    known: Counter[str] = field(default_factory=Counter)
    # By the reason.
    skipped: Counter[str] = field(default_factory=Counter)
    damaged: Counter[str] = field(default_factory=Counter)
    # Notes that may be open tasks. Only a person can tell.
    candidates: list[Event] = field(default_factory=list)


def land(workspace: Workspace, imported: Iterable[Event], report: Report) -> None:
    """Append the events that are new, all in one commit, and count them."""
    unique: dict[str, Event] = {}
    for event in imported:
        unique.setdefault(event.id, event)
    new = [event for event in workspace.log.lacking(unique.values()) if event.kind != "stub"]
    if not report.dry_run:
        new = workspace.log.record(event._replace(text=_fit(event.text), why=_fit(event.why or "")) for event in new)
    added = Counter(event.kind for event in new)
    report.added += added
    report.known += Counter(event.kind for event in unique.values()) - added


def label(value: object) -> str | None:
    """A source's name for a branch, a session or the like, made fit for a field that the log does not mask."""
    if not isinstance(value, str):
        return None
    return text.clip(text.one_line(masking.clean(value)), _LABEL_CHARACTERS) or None


def _fit(body: str) -> str:
    if len(body) * _MOST_BYTES_A_CHARACTER <= limits.NOTE_BYTES:
        return body
    # Mask first: half of a secret would no longer be recognised.
    return text.clip_bytes(masking.clean(body), limits.NOTE_BYTES)
