"""The index's file: checked against the ref's tip, and rebuilt whenever it is wrong."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from cairn.base import progress
from cairn.base.errors import BusyError, CairnError, DamagedError
from cairn.clone import prepared
from cairn.clone.project import Project
from cairn.context import batches, events, losses, queue, summaries
from cairn.context.events import Event
from cairn.context.index import FILE_NAME, VERSION, crowding, cues, insertion, mirror, schema
from cairn.context.index.schema import meta, parsed, transaction
from cairn.git import refs, worktree

_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
# A rebuild writes each page twice and reads it for each index. With pages of 4 KiB that takes a fifth longer.
_PAGE_BYTES = 16384
_Result = TypeVar("_Result")


def path_of(project: Project) -> Path:
    return project.repo.state_dir / FILE_NAME


class Index:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._repo = project.repo
        self.path = path_of(project)
        self._connection: sqlite3.Connection | None = None
        self._current = False
        self._on_disk = True
        self._crowded: dict[str, str] | None = None
        self._unrecorded_losses: list[losses.Loss] = []  # where nothing can be written
        self.warns_of_losses = True
        self.wait_seconds = 120  # for another writer; read at the first use
        # What a reader may see of each event, if not all of it.
        self.screen: Callable[[Event], Event | None] | None = None

    def rows(self, sql: str, arguments: Sequence[object] = ()) -> list[Any]:
        return self.use(lambda db: db.execute(sql, arguments).fetchall())

    def events(self, sql: str, arguments: Sequence[object] = ()) -> list[Event]:
        """The events whose `line` the query selects, as they are shown."""
        return self.as_shown(self.stored_events(sql, arguments))

    def stored_events(self, sql: str, arguments: Sequence[object] = ()) -> list[Event]:
        found = self.use(lambda db: [parsed(line) for (line,) in db.execute(sql, arguments)])
        if self.screen is None:
            return found
        return [shown for shown in map(self.screen, found) if shown]

    def as_shown(self, stored: list[Event]) -> list[Event]:
        """With ids that know how far they can be shortened, and with tidy summaries."""
        if stored and (crowded := self._crowded_ids()):
            stored = [crowding.marked(event, crowded) for event in stored]
        return [self._tidied(event) if event.kind == "summary" else event for event in stored]

    def marked(self, name: str) -> str:
        """The same id, for one that did not come with an event."""
        return self._crowded_ids().get(name, name)

    def outdate_crowding(self) -> None:
        self._crowded = None

    def _crowded_ids(self) -> dict[str, str]:
        if self._crowded is None or not self._current:
            self._crowded = self.use(crowding.read)
        return self._crowded

    def _tidied(self, summary: Event) -> Event:
        return summary._replace(text=summaries.tidied(summary.text, map(str, worktree.roots(self._repo))))

    def use(self, action: Callable[[sqlite3.Connection], _Result]) -> _Result:
        """Run `action` on an up-to-date index, and once more on a rebuilt one if that proves damaged."""
        try:
            return action(self._open())
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_NO_ROOM) and self._on_disk:
                # The answer does not need the file, and the next process with room will bring it up to date.
                self.close()
                self._on_disk = False
            else:
                self._explain(error)
                self.discard()
        try:
            return action(self._open())
        except sqlite3.DatabaseError as error:
            self._explain(error)
            raise CairnError(f"the index {self.path} cannot be built ({error})", "run `cairn doctor`") from None

    def ignore_private_endings(self) -> None:
        """From here on, a shared note stands if only private ones replaced or closed it. It works on a copy."""
        if not self.use(insertion.has_private_endings):
            return
        copy = sqlite3.connect("", isolation_level=None)
        self.use(lambda db: db.backup(copy))
        with transaction(copy):
            insertion.drop_private_endings(copy)
        self.close()
        self._connection, self._current, self._on_disk = copy, True, False

    def mirror_of(self, tree: str | None, what: str) -> Iterator[mirror.Row] | None:
        """All of that tree of the log, if the index has exactly its lines. `what` names the work in its progress."""
        return mirror.rows(self.path, tree, what, self._project.on_progress) if self.is_kept() else None

    def lost_events(self) -> set[str]:
        """The ids of the events that the log once had and still lacks."""
        return self.use(self._still_lost)

    def outdate(self) -> None:
        """The ref has moved, so look at it again before the next answer."""
        self._current = False

    def refresh(self) -> None:
        self.outdate()
        self.use(lambda db: None)

    def is_kept(self) -> bool:
        """Whether it outlives this process."""
        return self.use(_is_on_disk)

    def is_whole(self) -> bool:
        return self.rows("PRAGMA quick_check") == [("ok",)]

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._current = None, False

    def delete(self) -> None:
        """After one last look at the ref, since the index may be the only witness of what that has lost."""
        if self.path.exists():
            self.outdate()
            with suppress(CairnError):
                self.lost_events()
        self.discard()

    def discard(self) -> None:
        """Unread: for an index that is damaged, or whose rows are all in the log."""
        self.close()
        if self._project.writable:
            for suffix in ("", "-wal", "-shm"):
                self.path.with_name(self.path.name + suffix).unlink(missing_ok=True)
            prepared.discard_all(self._repo.state_dir)

    def _explain(self, error: Exception) -> None:
        """Raise for the failures that a rebuild would not mend."""
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise BusyError("another cairn process is updating the index", "try again in a moment") from None
        if name.startswith("SQLITE_FULL"):
            raise CairnError(f"the disk that holds {self.path} is full", "free some space") from None

    def _open(self) -> sqlite3.Connection:
        if self._connection and self._current:
            return self._connection
        tip = self._repo.tip(refs.CONTEXT)
        if self._connection and self._belongs_on_disk(tip) and not _is_on_disk(self._connection):
            self.close()
        db = self._connection = self._connection or self._connect(tip)
        if meta(db, "tip") != (tip or ""):
            self._update(db)
            if self._project.writable:
                prepared.discard_all(self._repo.state_dir)  # it may quote a note that has been forgotten since
        if not self._project.writable:
            queued = [note for path in queue.files(self._repo) for note in queue.read(path) or ()]
            if queued:
                insertion.add(db, [(note, events.to_line(note)) for note in queued])
        if (lost := self._still_lost(db)) and self.warns_of_losses:
            self._project.warn(losses.warning(len(lost)))
        self._current = True
        self.outdate_crowding()
        return db

    def _still_lost(self, db: sqlite3.Connection) -> set[str]:
        """A loss is forgotten once its events are back, be it by a pull, an import or by hand."""
        lost: set[str] = set()
        for loss in (*losses.recorded(self._repo), *self._unrecorded_losses):
            lacking = _lacking(db, loss.events)
            if not lacking and self._project.writable:
                losses.forget(self._repo, loss)
            lost |= lacking
        return lost

    def _note_loss(self, db: sqlite3.Connection, tip: str, earlier: dict[str, bytes]) -> None:
        """It goes by events, not by commits: a purge and a repair rewrite the history, but keep every id."""
        lost = sorted(_lacking(db, list(earlier)))
        if not lost or any(set(lost) <= set(loss.events) for loss in losses.recorded(self._repo)):
            return
        if not self._project.writable:
            self._unrecorded_losses.append(losses.Loss(tip, lost, []))
            return
        # The commit may be gone as well, and then these rows are the last copy.
        rows, purged = (parsed(earlier[event_id]) for event_id in lost), self._project.purged().events
        copies, _ = batches.write(self._repo, (row.stub() if row.is_among(purged) else row for row in rows))
        blobs = [entry.oid for path, entry in copies.items() if batches.is_batch(path)]
        losses.record(self._repo, losses.Loss(tip, lost, blobs))

    def _belongs_on_disk(self, tip: str | None) -> bool:
        return tip is not None and self._on_disk and self._project.writable

    def _connect(self, tip: str | None) -> sqlite3.Connection:
        if self._belongs_on_disk(tip):
            self._repo.state_dir.mkdir(exist_ok=True)
            db = sqlite3.connect(self.path, timeout=self.wait_seconds, isolation_level=None)
            db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")  # of a new file
            _use_wal(db)
        else:
            db = self._private_copy()
        db.execute("PRAGMA cache_size = -64000")
        if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            with transaction(db):
                if (version := db.execute("PRAGMA user_version").fetchone()[0]) == 0:
                    for statement in (*schema.STATEMENTS, f"PRAGMA user_version = {VERSION}"):
                        db.execute(statement)
                elif version != VERSION:
                    raise sqlite3.DatabaseError("the index is another version's")
        return db

    def _private_copy(self) -> sqlite3.Connection:
        """A temporary index, for a repository that must not or cannot be written to."""
        db = sqlite3.connect("", isolation_level=None)
        if self.path.exists():
            try:
                source = sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)
                source.backup(db)
                source.close()
                if db.execute("SELECT * FROM pragma_user_version, pragma_quick_check").fetchone() != (
                    VERSION,
                    "ok",
                ):
                    raise sqlite3.DatabaseError
            except sqlite3.DatabaseError:
                return sqlite3.connect("", isolation_level=None)
        return db

    def _update(self, db: sqlite3.Connection) -> None:
        with transaction(db):
            # Read again now that we are the only writer, so that the index never moves backwards.
            tip = self._repo.tip(refs.CONTEXT)
            tree = batches.tree_of(self._repo, tip, refs.CONTEXT) if tip else None
            new = batches.added(self._repo, meta(db, "tree"), tree) if tip else None
            earlier_tip, earlier = meta(db, "tip"), {}
            if new is None:
                earlier = dict(db.execute("SELECT id, line FROM events")) if earlier_tip else {}
                for table in ("events", "replaced", "tags", "levels", "meta", *cues.TABLE_NAMES):
                    db.execute(f"DELETE FROM {table}")
                new = batches.all_in(self._repo, tree) if tip else {}
            listed = progress.counted(new.items(), "Indexing the log", self._project.on_progress)
            lines = batches.read_with_lines(self._repo, listed, self._warn_of_skipping)
            insertion.add(db, mirror.summed(db, lines))
            if earlier:
                self._note_loss(db, earlier_tip, earlier)
            db.executemany("REPLACE INTO meta VALUES (?, ?)", (("tip", tip or ""), ("tree", tree)))
            db.execute("REPLACE INTO levels SELECT ?, coalesce(max(seq), 0) FROM events", (tree or "",))

    def _warn_of_skipping(self, damage: DamagedError) -> None:
        self._project.warn(f"skipped: {damage.cause}")


def _lacking(db: sqlite3.Connection, ids: Sequence[str]) -> set[str]:
    sql = "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM events WHERE events.id = value)"
    return {event_id for (event_id,) in db.execute(sql, (json.dumps(ids),))}


def _is_on_disk(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA database_list").fetchone()[2])


def _use_wal(db: sqlite3.Connection) -> None:
    # Switching the journal ignores the busy timeout, so two first users of a new index have to take turns.
    for tries_left in reversed(range(500)):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if not tries_left or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            time.sleep(0.02)
    db.execute("PRAGMA synchronous = NORMAL")
