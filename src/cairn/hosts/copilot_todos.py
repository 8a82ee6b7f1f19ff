"""Copilot CLI's task list. The agent keeps it with SQL, and the transcript has only the statements.

They are played again on a table in memory, where they may do nothing but read and change rows.
"""

import itertools
import sqlite3
from collections.abc import Iterator
from contextlib import closing

from cairn.hosts.contract import Context, Step

_SCHEMA = """
CREATE TABLE todos (id TEXT PRIMARY KEY, title TEXT, description, status DEFAULT 'pending', created_at, updated_at);
CREATE TABLE todo_deps (todo_id, depends_on);
"""
_ALLOWED = (
    *(sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION),
    *(sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE),
)
_STATUSES = {"in_progress": "in-progress", "done": "completed"}
_MOST_TASKS = 200
# For a whole script.
_MOST_SEMICOLONS = 2000
_MOST_INSTRUCTIONS = 100_000
_MOST_PAGES = 2048  # of 4 KiB
_INSTRUCTIONS_A_CHECK = 50
_VALUE_BYTES = 20_000

Todos = dict[str, list[str]]  # each one's title and status, by id


def changes(script: str, identity: str, context: Context) -> Iterator[Step]:
    before: Todos = context.get("queue", {})
    after = context["queue"] = _played(script, before)
    for key, (title, status) in after.items():
        if before.get(key) != [title, status]:
            yield Step("task", f"{identity} {key}", title, status=_STATUSES.get(status, "open"), key=key)
    for key in before:
        if key not in after:
            yield Step("task", f"{identity} {key}", status="removed", key=key)


def _played(script: str, todos: Todos) -> Todos:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.text_factory = lambda value: value.decode(errors="replace")
        database.executescript(_SCHEMA)
        rows = [(key, *task) for key, task in todos.items()]
        database.executemany("INSERT INTO todos (id, title, status) VALUES (?, ?, ?)", rows)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _VALUE_BYTES)
        database.execute(f"PRAGMA max_page_count = {_MOST_PAGES}")
        database.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _ALLOWED else sqlite3.SQLITE_DENY)
        _run(database, script)
        listed = database.execute("SELECT id, title, status FROM todos ORDER BY rowid LIMIT ?", (_MOST_TASKS,))
        return {str(key): [str(title), str(status)] for key, title, status in listed if title}


def _run(database: sqlite3.Connection, script: str) -> None:
    spent = itertools.count(step=_INSTRUCTIONS_A_CHECK)
    database.set_progress_handler(lambda: next(spent) > _MOST_INSTRUCTIONS, _INSTRUCTIONS_A_CHECK)
    for statement in _statements(script):
        try:
            database.execute(statement)
        except sqlite3.Error as error:  # most are harmless, such as one about the agent's other tables
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_INTERRUPT", "SQLITE_FULL"):
                break
    database.set_progress_handler(None, 0)


def _statements(script: str) -> Iterator[str]:
    """A semicolon may also be inside a string."""
    statement = ""
    for part in script.encode(errors="replace").decode().replace("\0", "").split(";")[:_MOST_SEMICOLONS]:
        statement += part + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
