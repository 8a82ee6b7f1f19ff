"""Refs that fall back or vanish, with other commands running before the repair."""

import shlex
import shutil

import pytest
from repair_support import LOG, MEMORY, TRACKING, damage, lose_index, notes, repaired, snapshot_ids, write_notes
from support import LONG, codes, token, topic

pytestmark = pytest.mark.slow


def fall_back(dev, *words):
    """The notes are written to a loose ref, which is then lost, so that the packed one shows through."""
    dev.git("pack-refs", "--all")
    write_notes(dev, *words)
    (dev.path / ".git" / LOG).unlink()


def test_a_log_that_fell_back_is_said_until_it_is_repaired(dev):
    write_notes(dev, "one")
    fall_back(dev, "second")
    assert "has lost 1 event; run `cairn doctor --fix`" in dev.run("capture", "think", "three").stderr
    assert not any(b"second" in path.read_bytes() for path in (dev.state_dir / "lost").iterdir())
    fall_back(dev, "four")
    assert codes(dev.resume())[0] == "notes-lost"
    lose_index(dev)
    assert repaired(dev) == ""
    assert notes(dev) == ["four", "one", "second", "three"]
    assert "notes-lost" not in codes(dev.resume())


@pytest.mark.parametrize("is_pruned_again", [False] + LONG * [True])
def test_a_log_that_is_gone_with_its_objects(dev, is_pruned_again):
    write_notes(dev, "one")
    dev.git("update-ref", "-d", LOG)
    dev.git("gc", "-q", "--prune=now")
    assert "notes-lost" in codes(dev.resume())
    write_notes(dev, "two")
    if is_pruned_again:
        dev.git("gc", "-q", "--prune=now")
    assert ("could not recover 1 event" in repaired(dev)) == is_pruned_again
    assert notes(dev) == (["two"] if is_pruned_again else ["one", "two"])
    assert "notes-lost" not in codes(dev.resume())


def test_a_purge_is_no_loss_and_reaches_what_is_remembered_of_one(dev):
    regretted = dev.note("think", "regretted words")
    dev.cairn("push")
    fall_back(dev, "two")
    dev.cairn("forget", regretted, "--purge", "--yes")
    assert "has lost 1 event" in dev.run("recall", "resume").stderr
    assert repaired(dev) == ""
    assert notes(dev) == ["two"] and "regretted" not in dev.everything()


def test_a_purge_that_comes_first_does_not_erase_the_witness(dev):
    dev.snapshot({"a.md": "regretted"})
    write_notes(dev, "one")
    fall_back(dev, "two")
    dev.cairn("forget", "--memory", "a.md", "--purge", "--yes")
    assert (repaired(dev), notes(dev)) == ("", ["one", "two"])


def test_a_loss_that_a_pull_makes_good_is_forgotten(dev):
    write_notes(dev, "one")
    tip = dev.git("rev-parse", LOG)
    write_notes(dev, "two")
    dev.cairn("config", "backup", "false")
    dev.cairn("push")
    dev.git("update-ref", LOG, tip)
    (dev.state_dir / "remote-origin.json").unlink()
    assert "has lost" in dev.run("pull").stderr
    assert "notes-lost" not in codes(dev.resume())
    dev.cairn("doctor")


@pytest.mark.parametrize("also", ["tracking refs"] + LONG * ["nothing", "directory", "a snapshot first"])
def test_a_memory_history_comes_back_from_the_remote(world, dev, mate, also):
    dev.cairn("config", "backup", "false")
    files = {"a.md": topic("first"), "key.md": topic(f"deploy with {token()}"), "me.md": topic("walrus", "user")}
    published = [dev.snapshot(files), dev.snapshot({"a.md": topic("second")})]
    dev.cairn("push")
    mate.cairn("pull")
    mate.snapshot({"theirs.md": topic("not pulled yet")})
    mate.cairn("push")
    files["a.md"] = topic("third")
    dev.snapshot(files)
    for ref in (MEMORY, f"{TRACKING}memory/claude") if also == "tracking refs" else (MEMORY,):
        dev.git("update-ref", "-d", ref)
    dev.git("gc", "-q", "--prune=now")
    if also == "directory":
        shutil.rmtree(dev.memory_dir)
        files = {"a.md": topic("second"), "key.md": mate.memory()["key.md"]}
    if also == "a snapshot first":
        dev.snapshot()

    assert "2 snapshots of claude's memory came back as published" in repaired(dev)

    assert set(published) <= set(snapshot_ids(dev)) and dev.memory() == files
    dev.cairn("push")
    mate.cairn("pull")
    assert dev.memory() == files | {"theirs.md": topic("not pulled yet")}
    assert (sorted(mate.memory()), mate.memory()["a.md"]) == (["a.md", "key.md", "theirs.md"], files["a.md"])
    assert "walrus" not in world.origin.everything() and token() not in world.origin.everything()


def test_a_lost_commit_comes_back_from_a_remote_that_is_no_longer_tracked(dev):
    dev.cairn("config", "backup", "false")
    ids = [dev.snapshot({"a.md": str(number)}) for number in range(2)]
    dev.cairn("push")
    dev.git("update-ref", "-d", f"{TRACKING}memory/claude")
    damage(dev, f"{MEMORY}~")
    assert "1 snapshot of claude's memory came back" in repaired(dev)
    assert set(snapshot_ids(dev)) == set(ids)


def test_what_a_damaged_ref_still_led_to_outlives_a_prune(dev):
    dev.cairn("config", "backup", "false")
    for version in ("oldest", "lost", "newest"):
        dev.snapshot({"a.md": f"{version} a", "b.md": f"{version} b"})
    damage(dev, f"{MEMORY}~:a.md")
    repaired(dev)
    dev.git("gc", "-q", "--prune=now")
    kept = dev.everything()
    assert all(version in kept for version in ("oldest a", "oldest b", "lost b", "newest a", "newest b"))


def test_the_hint_for_a_foreign_ref_can_be_run(dev):
    dev.git("update-ref", LOG, "HEAD")
    command = shlex.split(dev.fails("recall", "resume").split("`")[1])
    assert dev.spawn(*command).returncode == 0
    write_notes(dev, "one")


def test_a_remote_that_has_lost_an_object_is_said_to_be_damaged(world, dev, mate):
    write_notes(dev, "one")
    dev.cairn("push")
    oid = world.origin.git("rev-parse", "refs/cairn/shared/context:log")
    (world.origin.path / "objects" / oid[:2] / oid[2:]).unlink()
    message = mate.fails("pull")
    assert "origin could not send its data" in message and "x00" not in message and message.isprintable()


@pytest.mark.parametrize("last", ["made here", "pulled", "in step"])
def test_a_view_that_was_published_under_its_own_id_is_known_as_ours(dev, mate, last):
    dev.cairn("config", "backup", "false")
    dev.cairn("config", "private", "a.md")
    dev.snapshot({"a.md": "one\n", "b.md": "b"})
    dev.cairn("push")
    if last == "pulled":
        mate.cairn("pull")
        mate.snapshot({"b.md": "b, changed"})
        mate.cairn("push")
        dev.cairn("pull")
    dev.cairn("config", "private", "--unset")
    dev.cairn("release", "a.md", "--yes")
    dev.cairn("push")
    dev.remember({"a.md": "two\n"})
    if last != "in step":
        dev.snapshot()
    files = dev.memory()
    dev.git("update-ref", "-d", MEMORY)
    dev.git("gc", "-q", "--prune=now")
    repaired(dev)
    dev.cairn("push")
    assert dev.memory() == files
