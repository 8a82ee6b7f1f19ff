import json

import pytest
from support import texts

pytestmark = pytest.mark.slow

SNAPSHOT = f"x\n\nSnapshot-Id: {'a' * 40}\nTime: 2026-01-01T00:00:00Z\nFiles: 1\nPublished: team\nCairn-Format: 1"
LOG = "Log\n\nCairn-Format: 1"


def tree(remote, entries):
    """Written byte by byte, since git's own commands refuse the bad ones."""
    data = b""
    for name, value in entries.items():
        mode, content = value if isinstance(value, tuple) else ("40000" if isinstance(value, dict) else "100644", value)
        oid = (
            tree(remote, content)
            if isinstance(content, dict)
            else remote.git("hash-object", "-w", "--stdin", stdin=content)
        )
        data += f"{mode} {name}\0".encode() + bytes.fromhex(oid)
    return remote.git("hash-object", "-w", "--literally", "-t", "tree", "--stdin", stdin=data)


def plant(remote, name, entries, message):
    remote.git(
        "update-ref", f"refs/cairn/shared/{name}", remote.git("commit-tree", tree(remote, entries), "-m", message)
    )


def nested(depth):
    return {"d": nested(depth - 1)} if depth else {"x": "x"}


@pytest.mark.parametrize(
    ("name", "entries", "message", "cause"),
    [
        ("memory/claude", {"..": {"escaped": "x"}}, SNAPSHOT, "malformed"),
        ("memory/claude", {".GIT": {"config": "x"}}, SNAPSHOT, "malformed"),
        ("memory/claude", {"/tmp/escaped": "x"}, SNAPSHOT, "malformed"),
        ("memory/claude", {".cairn-restore": {"old-0": "x"}}, SNAPSHOT, "unsafe"),
        ("memory/claude", {"link": ("120000", "/etc")}, SNAPSHOT, "link"),
        ("memory/claude", {"A.md": "1", "a.md": "2"}, SNAPSHOT, "letter case"),
        ("memory/claude", {"big": "x" * (10 * 2**20 + 1)}, SNAPSHOT, "10 MiB"),
        ("memory/claude", nested(33), SNAPSHOT, "depth limit"),
        ("memory/claude", {"a": "x"}, "Not ours", "not written by cairn"),
        ("memory/claude", {"a": "x"}, SNAPSHOT.replace("2026", "soon"), "malformed"),
        ("memory/claude", {"a": "x"}, SNAPSHOT.replace("Format: 1", "Format: 2"), "upgrade"),
        ("context", {"log": {"a.jsonl": "x" * (16 * 2**20 + 1)}}, LOG, "16 MiB"),
        ("context", {"a": "x"}, "Log\n\nCairn-Format: 9", "upgrade"),
        ("tombstones", {"a.json": '{"events": 3}'}, LOG, "malformed"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_bad_data_is_refused_and_nothing_local_changes(world, name, entries, message, cause):
    dev, mate = world.clone("dev"), world.clone("mate")
    mate.note("think", "good, but it came with bad data")
    mate.cairn("push")
    dev.note("think", "mine")
    dev.snapshot({"mine.md": "mine"})
    plant(world.origin, name, entries, message)
    before = dev.refs(), dev.memory()
    for verb in ("pull", "push"):
        assert cause in dev.fails(verb)
    assert (dev.refs(), dev.memory()) == before
    assert not list(world.root.rglob("escaped"))


def test_a_ref_that_is_not_a_commit(world, dev):
    world.origin.git("update-ref", "refs/cairn/shared/context", tree(world.origin, {"a": "x"}))
    assert "not a commit" in dev.fails("pull")
    assert dev.refs() == ""


def test_malformed_events_are_set_aside_and_odd_ones_do_no_harm(world, dev):
    def line(number, kind, **fields):
        return json.dumps(
            {"id": f"{number:032}", "kind": kind, "time": "2026-01-01T00:00:00Z", "branch": "main", **fields}
        )

    odd = {"data": dict.fromkeys(("status", "intent", "old", "failed", "from", "question", "patch", "verdict"), (1,))}
    odd |= {"session": "s", "captured": True, "key": "--help", "files": {"../../x\0": "a" * 40}}
    kinds = ("request", "reply", "task", "test", "commit", "rewrite", "merged", "rename", "start")
    lines = ["{broken", line(1, "todo", text=5), line(2, "todo", text="x" * 65537), line(3, "todo", text="good")]
    lines += [line(10 + n, kind, **odd) for n, kind in enumerate(kinds)]
    lines += [
        line(30 + n, kind, text="odd", **odd | {"captured": False}) for n, kind in enumerate(("decision", "milestone"))
    ]
    plant(world.origin, "context", {"log": {"a.jsonl": "\n".join(lines)}}, LOG)
    assert "set aside 3" in dev.run("pull").stderr
    assert texts(dev.resume()["open"]) == ["good"]
    for command in ("recall sessions", "recall pack", "recall search odd", "recall context log", "push"):
        dev.cairn(*command.split())
