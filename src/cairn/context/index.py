"""The SQLite index of the log. It is a cache: checked against the ref's tip, and rebuilt whenever it is wrong."""

import itertools
import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from cairn.base.errors import BusyError, CairnError
from cairn.clone.project import Project
from cairn.context import batches, events, kinds, losses, payloads, queue
from cairn.context.events import Event
from cairn.git import refs

_VERSION = 4
MADE_HERE = "received IS NULL AND (captured = 0 OR kind = 'request')"
_SCHEMA = (
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    # `ended` is when the event was first replaced. Rows are never updated in place: a fuller form gets a new `seq`.
    """CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, kind TEXT NOT NULL, time INTEGER NOT NULL,
        branch TEXT NOT NULL, session TEXT, author TEXT, key TEXT, captured INTEGER NOT NULL,
        private INTEGER NOT NULL, received INTEGER, rank INTEGER NOT NULL, ended INTEGER,
        hidden INTEGER NOT NULL DEFAULT 0, line BLOB NOT NULL)""",
    "CREATE UNIQUE INDEX by_id ON events (id)",
    "CREATE INDEX by_time ON events (time)",
    "CREATE INDEX by_kind ON events (kind, time)",
    "CREATE INDEX by_branch ON events (kind, branch, time)",
    "CREATE INDEX by_session ON events (session, kind, time) WHERE session IS NOT NULL",
    "CREATE INDEX by_key ON events (key, kind, time) WHERE key IS NOT NULL",
    "CREATE INDEX by_arrival ON events (received) WHERE received IS NOT NULL AND captured = 0",
    "CREATE INDEX written ON events (kind, branch, time) WHERE captured = 0",
    f"CREATE INDEX made_here ON events (kind, author, time, private, hidden) WHERE {MADE_HERE}",
    "CREATE INDEX live ON events (kind, branch, time, private) WHERE ended IS NULL AND hidden = 0 AND captured = 0",
    "CREATE INDEX private_events ON events (time) WHERE private = 1",
    # How far `seq` had got at each tree of the log. It tells what came later without asking a clock.
    "CREATE TABLE levels (tree TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE TABLE replaced (target TEXT, by TEXT, time INTEGER, hides INTEGER, PRIMARY KEY (target, by)) WITHOUT ROWID",
    "CREATE TABLE tags (tag TEXT, id TEXT, PRIMARY KEY (tag, id)) WITHOUT ROWID",
)
_INSERT = """INSERT INTO events (id, kind, time, branch, session, author, key, captured, private, received, rank, line)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_SETTLE = """UPDATE events SET (ended, hidden) = (SELECT min(time), max(hides) FROM replaced WHERE target = events.id)
    WHERE id = ? AND EXISTS (SELECT 1 FROM replaced WHERE target = events.id)"""
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
_CHUNK = 2000
_Result = TypeVar("_Result")


class Index:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._repo = project.repo
        self.path = project.repo.state_dir / "index.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._current = False
        self._on_disk = True
        self._unrecorded_losses: list[losses.Loss] = []  # where nothing can be written
        self.warns_of_losses = True
        # What a reader may see of each event, if not all of it.
        self.screen: Callable[[Event], Event | None] | None = None

    def rows(self, sql: str, arguments: Sequence[object] = ()) -> list[Any]:
        return self.use(lambda db: db.execute(sql, arguments).fetchall())

    def events(self, sql: str, arguments: Sequence[object] = ()) -> list[Event]:
        """The events whose `line` the query selects."""
        found = self.use(lambda db: [parsed(row[0]) for row in db.execute(sql, arguments)])
        return list(filter(None, map(self.screen, found))) if self.screen else found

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

    def lost_events(self) -> set[str]:
        """The ids of the events that the log once had and still lacks."""
        return self.use(self._still_lost)

    def outdate(self) -> None:
        """The ref has moved, so look at it again before the next answer."""
        self._current = False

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
        if self._connection and tip and not _is_on_disk(self._connection) and self._on_disk and self._project.writable:
            self.close()
        db = self._connection = self._connection or self._connect(tip)
        if meta(db, "tip") != (tip or ""):
            self._update(db)
        if not self._project.writable:
            insert(
                db,
                ((note, events.to_line(note)) for path in queue.files(self._repo) for note in queue.read(path) or ()),
            )
        if (lost := self._still_lost(db)) and self.warns_of_losses:
            self._project.warn(losses.warning(len(lost)))
        self._current = True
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

    def _connect(self, tip: str | None) -> sqlite3.Connection:
        if tip and self._on_disk and self._project.writable:
            self._repo.state_dir.mkdir(exist_ok=True)
            db = sqlite3.connect(self.path, timeout=120, isolation_level=None)
            _use_wal(db)
        else:
            db = self._private_copy()
        db.execute("PRAGMA cache_size = -64000")
        if db.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
            with transaction(db):
                if (version := db.execute("PRAGMA user_version").fetchone()[0]) == 0:
                    for statement in (*_SCHEMA, f"PRAGMA user_version = {_VERSION}"):
                        db.execute(statement)
                elif version != _VERSION:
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
                if db.execute("SELECT * FROM pragma_user_version, pragma_quick_check").fetchone() != (_VERSION, "ok"):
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
                for table in ("events", "replaced", "tags", "levels", "meta"):
                    db.execute(f"DELETE FROM {table}")
                new = batches.all_in(self._repo, tree) if tip else {}
            insert(
                db,
                batches.read_with_lines(self._repo, new, lambda damage: self._project.warn(f"skipped: {damage.cause}")),
            )
            if earlier:
                self._note_loss(db, earlier_tip, earlier)
            db.executemany("REPLACE INTO meta VALUES (?, ?)", (("tip", tip or ""), ("tree", tree)))
            db.execute("REPLACE INTO levels SELECT ?, coalesce(max(seq), 0) FROM events", (tree or "",))


def meta(db: sqlite3.Connection, name: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return row and row[0]


def _lacking(db: sqlite3.Connection, ids: list[str]) -> set[str]:
    sql = "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM events WHERE events.id = value)"
    return {row[0] for row in db.execute(sql, (json.dumps(ids),))}


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def insert(db: sqlite3.Connection, new_events: Iterable[tuple[Event, bytes]]) -> None:
    """Add events so that the outcome does not depend on their order."""
    stream = iter(new_events)
    while pairs := list(itertools.islice(stream, _CHUNK)):
        for event, line in pairs:
            _insert_one(db, event, line)
        chunk = [event for event, _ in pairs]
        links = [(target, each.id, each.time, each.kind == "forget") for each in chunk for target in each.replaces]
        db.executemany(
            """INSERT INTO replaced VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET time = min(time, excluded.time), hides = max(hides, excluded.hides)""",
            links,
        )
        db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", [(tag, e.id) for e in chunk for tag in _tags(e)])
        ids = [each.id for each in chunk]
        marks = ",".join("?" * len(ids))
        replaced_early = db.execute(f"SELECT target FROM replaced WHERE target IN ({marks})", ids).fetchall()
        db.executemany(_SETTLE, [*replaced_early, *((link[0],) for link in links)])


def _insert_one(db: sqlite3.Connection, event: Event, line: bytes) -> None:
    row = (
        *(event.id, event.kind, event.time, event.branch or "", event.session, event.author, event.key),
        *(event.captured, event.private, event.received, event.rank, line),
    )
    try:
        db.execute(_INSERT, row)
    except sqlite3.IntegrityError:
        rank, moment, other = db.execute("SELECT rank, time, line FROM events WHERE id = ?", (event.id,)).fetchone()
        if (-event.rank, event.time, line) < (-rank, moment, other):
            db.execute("DELETE FROM events WHERE id = ?", (event.id,))
            db.execute(_INSERT, row)


def _tags(event: Event) -> Iterator[str]:
    """Further names that an event is looked up by."""
    if not event.data and not event.files:
        return
    marks = event.marks
    if marks.copy:
        yield f"copy:{marks.copy}"
    if marks.placed:
        yield "placed"
    if event.kind in kinds.GIT:
        change = event.payload(payloads.Rewrite)
        if change.patch:
            yield f"patch:{change.patch}"
        if change.branch_patch:
            yield f"branch_patch:{change.branch_patch}"
        yield from (f"old:{old}" for old in change.old)
    elif number := event.payload(payloads.Action).pull_request:
        yield f"pull_request:{number}"
    elif not event.captured:
        yield from (f"file:{path}" for path in event.files)


def parsed(line: bytes) -> Event:
    try:
        return events.from_line(line)
    except (ValueError, TypeError, AttributeError):
        raise sqlite3.DatabaseError("a row is damaged") from None


def _is_on_disk(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA database_list").fetchone()[2])


def _use_wal(db: sqlite3.Connection) -> None:
    # Switching the journal ignores the busy timeout, so two first users of a new index have to take turns.
    for attempt in range(500, -1, -1):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if not attempt or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            time.sleep(0.02)
    db.execute("PRAGMA synchronous = NORMAL")
