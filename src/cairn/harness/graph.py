"""The loop's own steps as a LangGraph graph, with the state in PostgreSQL so that another clone can take over."""

import contextlib
import functools
import hashlib
import json
import logging
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

from cairn.base import text
from cairn.base.errors import BusyError, CairnError, DamagedError
from cairn.harness.loop import STEPS, Loop, Progress, following

try:
    import langsmith
    import psycopg
    from langchain_core.runnables import RunnableConfig
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.graph import END, START, StateGraph
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.rows import DictRow, dict_row
except ImportError as error:  # LangGraph alone is often there without its PostgreSQL parts
    raise CairnError(
        f"--checkpointer needs the `langgraph` extra ({error.name or 'libpq'} is missing)",
        "install it from the clone with `pip install '.[langgraph]'`",
    ) from None

Connection = psycopg.Connection[DictRow]

_CONNECT_SECONDS = 10
# The server needs a moment to notice that a killed runner has gone.
_HANDOVER_SECONDS = 2
_SETUP_SECONDS = 60
# A machine that vanishes closes no socket, and its lock would last for the system's two hours.
_KEEPALIVE = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"


class _PlainJson:
    """LangGraph's own serializer can build objects that a checkpoint names. The state is only data."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        # A step's exception is saved too. Its name will do, as its text may quote the agent's command line.
        return "json", json.dumps(obj, default=lambda other: type(other).__name__).encode()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        _, content = data
        try:
            return json.loads(content)
        except ValueError:
            raise DamagedError("that thread does not hold a harness run", "choose another with --thread") from None


def run(loop: Loop, url: str, thread: str) -> Progress:
    config: RunnableConfig = {"configurable": {"thread_id": thread}, "recursion_limit": sys.maxsize}
    for retired in ("LANGCHAIN_TRACING", "LANGCHAIN_HANDLER"):  # LangChain raises on seeing one while tracing is off
        os.environ.pop(retired, None)
    # Tracing that the user has switched on for their own application must not send this run anywhere.
    with _connected(url) as connection, langsmith.tracing_context(enabled=False):
        # The lock and the checkpoints share a connection, so a runner that has lost the one cannot write the other.
        if not _lock(connection, f"thread {thread}", _HANDOVER_SECONDS):
            raise BusyError(f"the thread {thread} is already being run", "wait for it, or choose another --thread")
        graph = _wired(loop).compile(checkpointer=_saver(connection))
        saved = graph.get_state(config).values
        with loop.active():
            # New input starts at `choose`. Going on from the saved step would judge, or reset, another clone's work.
            state: Progress = graph.invoke(loop.resume(saved), config, durability="sync")  # type: ignore[assignment]
    return state


def _wired(loop: Loop) -> StateGraph[Progress]:
    graph = StateGraph(Progress)
    graph.add_edge(START, STEPS[0])
    for step in STEPS:
        graph.add_node(step, getattr(loop, step))
        graph.add_conditional_edges(step, functools.partial(_guard, step), [*STEPS, END])
    return graph


def _guard(step: str, state: Progress) -> str:
    return following(step, state) or END


def _saver(connection: Connection) -> PostgresSaver:
    saver = PostgresSaver(connection, serde=_PlainJson())
    # Runners of different threads may meet an empty database together.
    if not _lock(connection, "setup", _SETUP_SECONDS):
        raise BusyError("another runner is still creating the checkpoint tables", "try again")
    saver.setup()
    connection.execute("SELECT pg_advisory_unlock(%s)", [_key("setup")])
    return saver


def _lock(connection: Connection, name: str, seconds: float) -> bool:
    """By polling: a statement that waited would deadlock with the holder's CREATE INDEX CONCURRENTLY."""
    deadline = time.monotonic() + seconds
    while not connection.execute("SELECT 1 WHERE pg_try_advisory_lock(%s)", [_key(name)]).fetchone():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _key(name: str) -> int:
    """An advisory lock is named by a signed integer of eight bytes."""
    return int.from_bytes(hashlib.sha256(f"cairn {name}".encode()).digest()[:8], signed=True)


@contextlib.contextmanager
def _connected(url: str) -> Iterator[Connection]:
    settings = _settings(url)
    logging.getLogger("psycopg").addHandler(logging.NullHandler())  # it would repeat a failure that we report

    def reason(error: psycopg.Error) -> str:
        said = str(error).replace(settings["password"], "***") if settings.get("password") else str(error)
        first_line, _, _ = said.partition("\n")
        return text.one_line(first_line).removeprefix("connection failed: ")

    try:
        connection = Connection.connect(autocommit=True, row_factory=dict_row, **settings)
    except psycopg.Error as error:
        raise CairnError(
            f"cannot connect to the checkpoint database ({reason(error)})", "check the server and --checkpointer"
        ) from None
    try:
        with contextlib.closing(connection):
            connection.execute(_KEEPALIVE)
            yield connection
    except psycopg.Error as error:
        raise CairnError(
            f"the checkpoint database failed ({reason(error)})", "mend that, and run the same command to go on"
        ) from None


def _settings(url: str) -> dict[str, Any]:
    """libpq's complaints about a URL quote it, so they are not passed on."""
    with contextlib.suppress(psycopg.Error, UnicodeError):
        given = conninfo_to_dict(url)
        # An unescaped @ or / in a password spills it into these, which errors do name.
        spilled = any("@" in str(given.get(name)) for name in ("host", "port", "dbname"))
        if url.startswith(("postgresql://", "postgres://")) and not spilled:
            return {"connect_timeout": _CONNECT_SECONDS, "fallback_application_name": "cairn", **given}
    raise CairnError(
        "--checkpointer is not a PostgreSQL URL",
        "write postgresql://USER@HOST/DATABASE, with any password percent-encoded or in ~/.pgpass",
    )
