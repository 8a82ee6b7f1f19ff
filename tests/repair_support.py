"""Damage a clone, and see what a repair brings back."""

import zlib

from support import texts

LOG, MEMORY, STONES = "refs/cairn/context", "refs/cairn/memory/claude", "refs/cairn/tombstones"
TRACKING = "refs/cairn/remotes/origin/"


def damage(clone, revision, how="lost"):
    oid = clone.git("rev-parse", revision)
    path = clone.path / ".git/objects" / oid[:2] / oid[2:]
    data = path.read_bytes()
    path.unlink()
    forms = {
        "empty": b"",
        "truncated": data[: len(data) // 2],
        "garbage": data[:12] + bytes(byte ^ 0x55 for byte in data[12:]),
        "other": zlib.compress(b"blob 5\0other"),
    }
    if how != "lost":
        path.write_bytes(forms[how])
    return oid


def lose_index(clone):
    for path in clone.state_dir.glob("index.sqlite*"):
        path.unlink()


def repaired(clone):
    """What the repair could not do. Plain doctor sees the damage first, and afterwards git finds none."""
    assert "doctor --fix" in clone.fails("doctor")
    checks = clone.json("doctor", "--fix")["checks"]
    clone.fsck()
    return " ".join(each["text"] for each in checks if each["check"] == "refs" and each["status"] == "warning")


def notes(clone):
    return sorted(texts(clone.log("think")))


def snapshot_ids(clone):
    return [each["id"] for each in clone.json("recall", "memory", "log")]


def write_notes(clone, *words):
    for word in words:
        clone.note("think", word)
