"""Read one project's rows from harness-mem's database, without writing to it or beside it."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.base.errors import CairnError, NotFoundError
from cairn.context import events
from cairn.importers.migration import Report

Row = dict[str, str | None]

# `content`, `raw_text` and `payload_json` hold text from before masking. Only the payload's `role` is selected.
_COLUMNS = {
    "mem_observations": (
        "id event_id session_id platform title content_redacted observation_type tags_json privacy_tags_json "
        "created_at branch archived_at expires_at supersedes invalidated_at valid_to"
    ),
    "mem_sessions": "session_id platform started_at ended_at summary",
    "mem_work_items": "work_id title description status branch created_at updated_at closed_at close_reason",
    "mem_facts": "fact_id",
}
UNKNOWN_ROLE = "?"
_ROLE = f"""CASE WHEN payload_json IS NULL THEN NULL
    WHEN json_valid(CAST(payload_json AS TEXT))
    THEN lower(CAST(json_extract(CAST(payload_json AS TEXT), '$.role') AS TEXT)) ELSE '{UNKNOWN_ROLE}' END"""
_HIDING = frozenset({"private", "sensitive", "secret", "deleted", "block", "no_mem"})
# In SQLite's header, the format versions for writing and for reading.
_VERSIONS_OFFSET = 18
_WAL_VERSIONS = b"\2\2"


class Rows(NamedTuple):
    observations: list[Row]
    sessions: list[Row]
    work_items: list[Row]
    # Sessions with a hidden observation, in whichever project it was filed.
    sensitive_sessions: set[str]


def default_path() -> Path:
    home = Path(os.environ.get("HARNESS_MEM_HOME") or "~/.harness-mem")
    return Path(os.environ.get("HARNESS_MEM_DB_PATH") or home / "harness-mem.db").expanduser()


def tags(value: str | None) -> set[str] | None:
    """In lower case. None if they are not a JSON array of strings."""
    try:
        parsed = events.parse_json(value or "[]")
    except ValueError:
        return None
    if not isinstance(parsed, list) or not all(isinstance(tag, str) for tag in parsed):
        return None
    return {tag.strip().lower() for tag in parsed}


def is_hidden(privacy_tags: str | None) -> bool:
    names = tags(privacy_tags)
    return names is None or bool(names & _HIDING)


def read(path: Path, projects: Sequence[str], report: Report) -> Rows:
    if not path.is_file():
        raise NotFoundError(f"there is no harness-mem database at {path}", "name it: `cairn import harness-mem DB`")
    try:
        with contextlib.closing(_connect(path)) as database:
            database.execute("BEGIN")
            return _read(database, projects, report)
    except sqlite3.Error as error:
        raise CairnError(f"cannot read {path} as a harness-mem database ({error})", "check the path") from None


def _connect(path: Path) -> sqlite3.Connection:
    path = path.resolve()
    with open(path, "rb") as file:
        uses_wal = file.read(_VERSIONS_OFFSET + len(_WAL_VERSIONS))[_VERSIONS_OFFSET:] == _WAL_VERSIONS
    # Even a read-only connection creates the -wal and -shm files. With no -wal, nobody has the database open.
    is_idle = uses_wal and not Path(f"{path}-wal").exists()
    options = "mode=ro&immutable=1" if is_idle else "mode=ro"
    database = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, timeout=10)
    database.text_factory = lambda data: data.decode(errors="replace")
    return database


def _read(database: sqlite3.Connection, projects: Sequence[str], report: Report) -> Rows:
    placeholders = ",".join("?" for _ in projects)
    ours = f"project IN ({placeholders})"

    def rows(table: str) -> Iterator[Row]:
        try:
            yield from _select(database, table, _COLUMNS[table].split(), ours, projects)
        except sqlite3.DatabaseError:
            report.damaged[f"tables that could be read only in part ({table})"] += 1

    # Not tolerant of damage: without every privacy tag, no summary is known to be safe.
    others = database.execute(f"SELECT count(*) FROM mem_observations WHERE NOT coalesce({ours}, 0)", projects)
    report.skipped["observations of other projects"] += others.fetchone()[0]
    tagged = _select(database, "mem_observations", ["session_id", "privacy_tags_json"], "1", ())
    sensitive = {row["session_id"] or "" for row in tagged if is_hidden(row["privacy_tags_json"])}
    observations = sorted(rows("mem_observations"), key=lambda row: (row["created_at"] or "", row["id"] or ""))
    _add_event_fields(database, observations)
    report.skipped["facts, which were extracted from the observations"] += sum(1 for _ in rows("mem_facts"))
    return Rows(observations, list(rows("mem_sessions")), list(rows("mem_work_items")), sensitive)


def _add_event_fields(database: sqlite3.Connection, observations: list[Row]) -> None:
    """Give each observation the type and the role of the event that it was made from."""
    columns = _columns(database, "mem_events")
    has_events = {"event_id", "event_type"} <= columns
    role = _ROLE if "payload_json" in columns else "NULL"
    sql = f"SELECT CAST(event_type AS TEXT), {role} FROM mem_events WHERE event_id = ?"
    for row in observations:
        event = database.execute(sql, (row["event_id"],)).fetchone() if has_events else None
        row["event_type"], row["role"] = event or (None, UNKNOWN_ROLE)


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {name for _position, name, *_ in database.execute(f"PRAGMA table_info({table})")}


def _select(
    database: sqlite3.Connection, table: str, names: list[str], where: str, arguments: Sequence[str]
) -> Iterator[Row]:
    """Columns were added over time, so a missing one reads as NULL and a missing table as empty."""
    if present := _columns(database, table):
        columns = ", ".join(f"CAST({name} AS TEXT)" if name in present else "NULL" for name in names)
        for values in database.execute(f"SELECT {columns} FROM {table} WHERE {where}", arguments):
            yield dict(zip(names, values, strict=True))
