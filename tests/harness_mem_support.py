"""A database as harness-mem writes one."""

import sqlite3

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE mem_observations (id, event_id, session_id, project, title, content, content_redacted, observation_type,
    privacy_tags_json, created_at, archived_at, expires_at, supersedes);
CREATE TABLE mem_events (event_id PRIMARY KEY, event_type, payload_json);
CREATE TABLE mem_sessions (session_id, platform, project, started_at, ended_at, summary);
"""
WORK = "CREATE TABLE mem_work_items (work_id, title, status, project, created_at, closed_at)"


class Database:
    def __init__(self, clone):
        self.path, self.project, self.count = clone.home / ".harness-mem/harness-mem.db", str(clone.path), 0
        self.path.parent.mkdir()
        self.script(SCHEMA)

    def script(self, sql, *arguments):
        connection = sqlite3.connect(self.path, isolation_level=None)
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute(sql, arguments) if arguments else connection.executescript(sql)
        connection.close()

    def add(self, table, **row):
        self.script(f"INSERT INTO {table} ({','.join(row)}) VALUES ({','.join('?' * len(row))})", *row.values())

    def observe(self, body, kind="decision", event="checkpoint", payload="{}", **more):
        self.count += 1
        name = f"obs_{self.count}"
        self.add("mem_events", event_id=name, event_type=event, payload_json=payload)
        row = {"id": name, "event_id": name, "project": self.project, "content": "RAW", "content_redacted": body}
        row |= {"observation_type": kind, "created_at": f"2026-03-02T09:{self.count:02}:00.000Z"}
        self.add("mem_observations", **row | more)
        return name

    def session(self, name, day, summary=None):
        times = {"started_at": f"{day}T08:00:00Z", "ended_at": f"{day}T10:00:00Z"}
        self.add("mem_sessions", session_id=name, platform="codex", project=self.project, summary=summary, **times)

    def files(self):
        return {path.name: path.read_bytes() for path in self.path.parent.iterdir()}
