"""The index's quick ways give what its plain ones do."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.base import json_lines
from cairn.context import events
from cairn.context.events import Event
from cairn.context.index import insertion, schema

# Some of them start alike, as does one of the sessions and one of the keys.
IDS = [start.ljust(32, "0") for start in ("aaaaaaa1", "aaaaaaa2", "aaaaaaa21", "b", "c", "d", "e")]
COMMIT = "c" + "0" * 8 + "f" * 31
TABLES = (
    "SELECT id, kind, time, session, key, rank, ended, hidden, line FROM events ORDER BY seq",
    "SELECT * FROM replaced",
    "SELECT * FROM tags",
    "SELECT sort, name FROM outdated_cues ORDER BY 1, 2",
    "SELECT name, sql FROM sqlite_master WHERE tbl_name = 'events'",
)
FIRST = Event("f" * 32, "think", 1)


def indexed(*batches):
    db = sqlite3.connect(":memory:", isolation_level=None)
    for statement in schema.STATEMENTS:
        db.execute(statement)
    for batch in batches:
        with schema.transaction(db):
            insertion.add(db, [(event, events.to_line(event)) for event in batch])
    return closing(db)


any_event = st.builds(
    lambda **fields: Event(**fields),
    id=st.sampled_from(IDS),
    kind=st.sampled_from(["decision", "request", "forget", "done", "stub", "think"]),
    time=st.integers(1, 3),
    text=st.sampled_from(["a", "b"]),
    session=st.sampled_from([None, "s"]),
    abridged=st.booleans(),
    replaces=st.lists(st.sampled_from(IDS), max_size=2).map(tuple),
    data=st.sampled_from([{}, {}, {"quotes": IDS[3]}, {"edit_of": IDS[:2], "revised": 5}]),
)


@settings(max_examples=60, deadline=None, database=None, derandomize=True)
@given(st.lists(any_event, max_size=12))
def test_loading_an_empty_index_gives_what_adding_to_one_does(log):
    with indexed([FIRST, *log]) as loaded, indexed([FIRST], log) as grown:
        for sql in TABLES:
            assert loaded.execute(sql).fetchall() == grown.execute(sql).fetchall()


def test_loading_notes_the_names_that_start_alike():
    log = [Event(name, "think", 1) for name in IDS]
    log += [Event("1" * 32, "commit", 1, key=COMMIT), Event("2" * 32, "task", 1, key="d0000000x", session="b0000000-")]
    with indexed([FIRST, *log]) as loaded, indexed([FIRST], log) as grown:
        crowded = dict(loaded.execute("SELECT * FROM crowded"))
        assert crowded == dict(grown.execute("SELECT * FROM crowded"))
    assert [crowded.get(name) for name in IDS] == [8, 9, 9, 9, 10, 9, None]


@pytest.mark.parametrize("line", ["{}", '{"a":1}\n', ' {"a":1} \r\n', "[1]", '{"a":1} x', "{}{}", '{"a":', "", "\n"])
def test_a_line_is_decoded_as_json_does(line):
    def outcome(decode):
        try:
            return decode(line)
        except ValueError as error:
            return str(error)

    assert outcome(json_lines.value_of) == outcome(json.loads)
