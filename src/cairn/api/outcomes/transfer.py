"""What importing and exporting return."""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from cairn.base import clock, values
from cairn.briefing.item import Item

if TYPE_CHECKING:
    from collections import Counter

    from cairn import backup
    from cairn.importers import migration


class Exported(NamedTuple):
    events: int

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Backup(NamedTuple):
    id: str
    clone: str
    time: datetime

    @classmethod
    def of(cls, found: "backup.Backup") -> "Backup":
        return cls(found.path.stem, found.clone, clock.to_datetime(found.time))

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class BackupImport(NamedTuple):
    backup: Backup
    events: int
    snapshots: int

    def to_json(self) -> dict[str, Any]:
        return {"id": self.backup.id, "events": self.events, "snapshots": self.snapshots}


class Migration(NamedTuple):
    """In each count, the most frequent comes first."""

    source: str
    dry_run: bool
    added: Mapping[str, int]  # by the kind of event, or `snapshot`
    known: Mapping[str, int]
    skipped: Mapping[str, int]  # by the reason
    damaged: Mapping[str, int]
    candidates: tuple[Item, ...]  # notes that may be open tasks

    @classmethod
    def of(cls, report: "migration.Report") -> "Migration":
        return cls(
            source=report.source,
            dry_run=report.dry_run,
            added=_ranked(report.added),
            known=_ranked(report.known),
            skipped=_ranked(report.skipped),
            damaged=_ranked(report.damaged),
            candidates=tuple(map(Item.of, report.candidates)),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "dry_run": self.dry_run,
            "added": sum(self.added.values()),
            "known": sum(self.known.values()),
            "kinds": {
                kind: {"added": self.added.get(kind, 0), "known": self.known.get(kind, 0)}
                for kind in sorted({*self.added, *self.known})
            },
            "skipped": [{"reason": reason, "count": count} for reason, count in self.skipped.items()],
            "damaged": [{"reason": reason, "count": count} for reason, count in self.damaged.items()],
            "candidates": [{"id": note.id, "branch": note.branch, "text": note.text} for note in self.candidates],
        }


def _ranked(counts: "Counter[str]") -> Mapping[str, int]:
    return values.frozen({name: count for name, count in counts.most_common() if count > 0})
