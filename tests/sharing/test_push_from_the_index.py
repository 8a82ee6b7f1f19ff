"""A first push reads the log from the index, but only where that gives what git would."""

import sqlite3
from contextlib import closing

import pytest

from cairn.base import progress
from cairn.context import events
from cairn.context.events import Event
from cairn.context.index import mirror


def captured(number, kind, text, **more):
    return Event(f"{number:032x}", kind, 1_780_000_000_000_000 + number, text, session="s", captured=True, **more)


SESSION = [
    captured(1, "request", "add tax, and hurry", data={"intent": "add tax"}),
    captured(2, "think", "a thought"),
    captured(3, "think", "a forgotten thought"),
    captured(4, "observe", "an import", data={"source": "harness-mem"}),
    captured(5, "think", "abridged by a later release", abridged=True),
    captured(6, "act", "edited cart.py", files={"cart.py": None}),
    Event("f" * 32, "forget", 1_780_000_001_000_000, replaces=(f"{3:032x}",)),
]


def store(dev, log):
    parent = "from refs/cairn/context^0\n" if dev.refs() else ""
    lines = b"".join(events.to_line(event) + b"\n" for event in log).decode()
    commit = "commit refs/cairn/context\ncommitter Dev <dev@example.com> 1 +0000\n"
    commit += f"data <<END\nLog\n\nCairn-Format: 1\nEND\n{parent}"
    dev.git("fast-import", "--quiet", stdin=f"{commit}M 100644 inline log/{log[0].id}.jsonl\ndata <<END\n{lines}END\n")
    dev.log()


def change_index(dev, sql):
    with closing(sqlite3.connect(dev.state_dir / "index.sqlite")) as db, db:
        assert db.execute(sql).rowcount


def is_mirrored(dev):
    tree = dev.git("rev-parse", "refs/cairn/context^{tree}")
    rows = mirror.rows(dev.state_dir / "index.sqlite", tree, "", progress.unreported)
    return rows is not None and bool(list(rows))


def test_the_index_and_git_give_the_same_push(dev):
    store(dev, SESSION[:3])
    store(dev, SESSION[3:])
    assert is_mirrored(dev)
    from_index = dev.run("push", "--dry-run", "--json")
    change_index(dev, "DELETE FROM meta WHERE name = 'checksum'")
    assert not is_mirrored(dev)
    from_git = dev.run("push", "--dry-run", "--json")
    assert (from_index.stdout, from_index.stderr) == (from_git.stdout, from_git.stderr)
    assert "add tax" in from_index.stdout and "held back 1 of the notes" in from_index.stderr


@pytest.mark.parametrize(
    "damage",
    [
        """UPDATE events SET line = CAST(replace(line, '"private"', '"privatd"') AS BLOB)""",
        "DELETE FROM events WHERE private = 0",
        "UPDATE events SET line = 7 WHERE kind = 'think'",
    ],
)
def test_nothing_is_published_from_a_damaged_index(dev, world, damage):
    store(dev, [Event("a" * 32, "think", 1, "a secret", private=True), Event("b" * 32, "think", 2, "for the team")])
    change_index(dev, damage)
    assert not is_mirrored(dev)
    dev.cairn("push", "--yes")
    published = world.origin.everything()
    assert "for the team" in published and "a secret" not in published


def test_a_lesser_form_that_the_index_dropped_is_still_published(dev, world):
    whole = captured(1, "think", "the whole thought")
    store(dev, [whole._replace(text="its shared form", abridged=True), whole])
    dev.cairn("push", "--yes")
    published = world.origin.everything()
    assert "its shared form" in published and "the whole thought" not in published
