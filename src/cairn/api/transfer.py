"""Data in and out."""

import io
import os
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING

from cairn.api import arguments
from cairn.api.arguments import Names
from cairn.api.opening import Opened, PathName, Progress, described_errors, ignore
from cairn.base.errors import UsageError
from cairn.base.values import Listing

if TYPE_CHECKING:
    from cairn.api.outcomes.transfer import Backup, BackupImport, Exported, Migration
    from cairn.importers.jsonl import Imported


class Transfer(Opened):
    def import_events(self, source: PathName | IO[bytes], *, dry_run: bool = False, name: str = "") -> "Imported":
        """Read JSON Lines from a file or a binary stream: all of it or, if a line is wrong, none.

        `name` is what messages call a stream.
        """
        from cairn.importers import jsonl

        if isinstance(source, io.TextIOBase):
            raise UsageError("the stream gives text", "open it in binary mode")
        with described_errors(), ExitStack() as stack:
            if isinstance(source, str | os.PathLike):
                arguments.check_names(source)
                name, source = os.fspath(source), stack.enter_context(open(self._typed(source), "rb"))
            with self._changing(dry_run) as workspace:
                return jsonl.load(workspace, source, name or "the stream", dry_run)

    def export(self, destination: PathName | IO[str], *, private: bool = True) -> "Exported":
        """Write every event as JSON Lines, oldest first, to a file or a text stream. By default private ones too."""
        from cairn.api.outcomes.transfer import Exported
        from cairn.importers import jsonl

        with self._reading() as workspace, ExitStack() as stack:
            if isinstance(destination, str | os.PathLike):
                arguments.check_names(destination)
                destination = stack.enter_context(open(self._typed(destination), "w", encoding="utf-8"))
            written = 0
            for line in jsonl.export(workspace, private):
                destination.write(line + "\n")
                written += 1
            destination.flush()
            return Exported(written)

    @staticmethod
    def backups() -> Listing["Backup"]:
        """Every clone's backup on this machine, the latest first."""
        from cairn import backup
        from cairn.api.outcomes.transfer import Backup

        with described_errors():
            return Listing(map(Backup.of, backup.everything()))

    def import_backup(self, name: str | None = None) -> "BackupImport":
        """Add a deleted clone's notes and memory to this one's. `name` is needed if several backups match."""
        from cairn.api.outcomes.transfer import Backup, BackupImport
        from cairn.importers import backups

        with self._writing() as workspace:
            source = backups.choose(workspace, name)
            adopted = backups.adopt(workspace, source)
            return BackupImport(Backup.of(source), adopted.events, adopted.snapshots)

    def import_h5i(
        self, *, agent: str = "claude", dry_run: bool = False, on_progress: Progress = ignore
    ) -> "Migration":
        """Take in h5i's memory snapshots, goals, notes and checkpoints."""
        from cairn.api.outcomes.transfer import Migration
        from cairn.importers import h5i

        with self._changing(dry_run) as workspace:
            return Migration.of(h5i.load(workspace, agent, dry_run, on_progress))

    def import_harness_mem(
        self,
        database: PathName | None = None,
        *,
        projects: Names = (),
        dry_run: bool = False,
        on_progress: Progress = ignore,
    ) -> "Migration":
        """Take in this project's history from harness-mem. `projects` are the database's names for it."""
        from cairn.api.outcomes.transfer import Migration
        from cairn.importers import harness_mem

        arguments.check_names(database)
        path = self._typed(database) if database else None
        with self._changing(dry_run) as workspace:
            return Migration.of(harness_mem.load(workspace, path, arguments.names(projects), dry_run, on_progress))
