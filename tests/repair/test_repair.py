"""`doctor --fix` on clones that have lost objects or refs. CAIRN_TEST_LONG=1 adds variants and more kills."""

import json
import os
import shutil
from pathlib import Path

import pytest
from kill_support import killed
from repair_support import LOG, MEMORY, STONES, TRACKING, damage, lose_index, notes, repaired, snapshot_ids, write_notes
from support import LONG, PROJECT, needs, token, topic

from cairn.base.errors import LocalDamageError
from cairn.git import soundness, transport
from cairn.git.repo import Repo

pytestmark = pytest.mark.slow


def batch_with(clone, word):
    return clone.git("grep", "-l", word, LOG)


def back_up(clone):
    clone.cairn("doctor", "--fix")
    return clone.at(next(clone.home.glob(".local/share/cairn/backups/*.git")))


def goes_on_working(clone):
    clone.note("think", "afterwards")
    clone.snapshot({"afterwards.md": "afterwards"})
    assert "backup" not in clone.run("push").stderr
    assert "afterwards" in clone.everything(f"{TRACKING}context")
    clone.git("gc", "-q", "--prune=now")
    clone.fsck()


def test_the_backup_gives_back_the_very_objects(dev):
    write_notes(dev, "one", "two")
    dev.snapshot({"a.md": "first", "sub/b.md": "b"})
    dev.snapshot({"a.md": "second"})
    back_up(dev)
    before = dev.refs()
    lose_index(dev)
    dev.git("remote", "set-url", "origin", "/nowhere")
    victims = [batch_with(dev, "one"), f"{LOG}:log", f"{LOG}~", LOG, f"{MEMORY}~:a.md", f"{MEMORY}:sub", MEMORY]
    oids = [dev.git("rev-parse", each) for each in victims]
    for oid, how in zip(oids, ["truncated", "garbage", "lost", "empty", "other", "truncated", "garbage"], strict=True):
        damage(dev, oid, how)
    assert (repaired(dev), dev.refs()) == ("", before)


@pytest.mark.parametrize(
    ("victim", "how", "indexed"),
    [("batch", "truncated", True), (LOG, "empty", False), (f"{LOG}:log", "lost", False)]
    + LONG * [(f"{LOG}~", "garbage", False)],
)
def test_a_log_with_no_other_copy_is_rebuilt_from_this_clone(dev, victim, how, indexed):
    dev.git("config", "core.logAllRefUpdates", "always")
    write_notes(dev, "one", "two", "three")
    dev.git("commit-graph", "write", "--reachable")
    tip = dev.git("rev-parse", LOG)
    damage(dev, batch_with(dev, "two") if victim == "batch" else victim, how)
    if not indexed:
        lose_index(dev)
    repaired(dev)
    assert notes(dev) == ["one", "three", "two"]
    assert [json.loads(path.read_text())["commit"] for path in (dev.state_dir / "damaged").iterdir()] == [tip]
    goes_on_working(dev)


def test_what_is_lost_for_good_is_named_and_an_unreachable_remote_is_not_fatal(dev):
    write_notes(dev, "one", "two")
    dev.git("remote", "set-url", "origin", "/nowhere")
    batch = batch_with(dev, "two")
    damage(dev, batch)
    lose_index(dev)
    said = repaired(dev)
    assert batch.partition(":")[2] in said and "went on without origin" in said
    assert notes(dev) == ["one"]


def test_a_lost_pack_comes_back_from_both_remotes_and_nothing_is_sent(world, dev):
    own = world.bare("own")
    dev.cairn("config", "backup", "false")
    dev.cairn("config", "personal_remote", own.path)
    dev.git("remote", "set-url", "origin", os.path.relpath(world.origin.path, dev.path))
    dev.git("repack", "-adq")
    code = set((dev.path / ".git/objects/pack").iterdir())
    dev.note("think", "shared")
    dev.note("think", "mine", "--private")
    published = [dev.snapshot({"a.md": "1"}), dev.snapshot({"a.md": "2"})]
    dev.cairn("push")
    dev.cairn("push", "--personal")
    dev.git("repack", "-dq")
    dev.note("think", "unsent")
    published.append(dev.snapshot({"b.md": "3"}))
    dev.cairn("push", "--only", "memory")
    for path in set((dev.path / ".git/objects/pack").iterdir()) - code:
        path.unlink()
    lose_index(dev)
    remote_refs = world.origin.refs(), own.refs()
    repaired(dev)
    assert (world.origin.refs(), own.refs()) == remote_refs
    assert (notes(dev), set(snapshot_ids(dev))) == (["mine", "shared", "unsent"], set(published))
    goes_on_working(dev)
    assert '"mine"' not in world.origin.everything()


@pytest.mark.parametrize("how", ["flipped"] + LONG * ["no index"])
def test_a_damaged_pack_keeps_the_codes_objects(dev, how):
    write_notes(dev, "one", "two")
    oid = dev.git("rev-parse", batch_with(dev, "one"))
    dev.git("gc", "-q")
    index = next((dev.path / ".git/objects/pack").glob("*.idx"))
    if how == "flipped":
        rows = [line.split() for line in dev.git("show-index", stdin=index.read_bytes()).splitlines()]
        data = bytearray(index.with_suffix(".pack").read_bytes())
        data[next(int(row[0]) for row in rows if row[1] == oid) + 10] ^= 0xFF
        index.with_suffix(".pack").unlink()
        index.with_suffix(".pack").write_bytes(data)
    else:
        index.unlink()
    assert repaired(dev) == ""
    assert notes(dev) == ["one", "two"]
    goes_on_working(dev)


@pytest.mark.parametrize(("content", "backed_up"), [(None, False), (b"\0" * 41, True)])
def test_refs_that_are_gone_or_hold_nothing(dev, content, backed_up):
    write_notes(dev, "one")
    first = dev.snapshot({"a.md": "1"})
    if backed_up:
        back_up(dev)
    write_notes(dev, "two")
    second = dev.snapshot({"a.md": "2"})
    for ref in (LOG, MEMORY):
        (dev.path / ".git" / ref).unlink()
        if content:
            dev.write(f".git/{ref}", content)
    assert repaired(dev) == ""
    assert (notes(dev), snapshot_ids(dev)) == (["one", "two"], [second, first])
    goes_on_working(dev)


def test_work_after_a_deleted_ref_is_joined_with_the_backup(dev):
    write_notes(dev, "one")
    first = dev.snapshot({"a.md": "1"})
    backup = back_up(dev)
    for ref in (LOG, MEMORY):
        dev.git("update-ref", "-d", ref)
    dev.git("gc", "-q", "--prune=now")
    write_notes(dev, "two")
    second = dev.snapshot({"b.md": "2"})
    repaired(dev)
    assert notes(dev) == ["one", "two"] and {first, second} <= set(snapshot_ids(dev))
    assert backup.refs() == dev.refs()


@pytest.mark.parametrize("victim", ["", "~"])
def test_a_lost_snapshot_leaves_the_others_their_ids(dev, tmp_path, victim):
    ids = [dev.snapshot({"a.md": str(number)}) for number in range(4)]
    other = dev.write("../other/x.md", "another agent's").parent
    dev.cairn("capture", "memory", "--agent", "codex", "--path", other)
    damage(dev, MEMORY + victim, "truncated")
    assert "1 commit of claude's memory" in repaired(dev)
    del ids[-2 if victim else -1]
    assert snapshot_ids(dev)[-3:] == ids[::-1]
    assert dev.memory() == {"a.md": "3"} and "another agent's" not in dev.everything(MEMORY)


def test_the_live_directory_gives_back_its_blobs_and_trees(dev):
    dev.snapshot({"a.md": "a", "sub/b.md": "b"})
    before = dev.refs()
    for victim in (":sub/b.md", ":sub", "^{tree}"):
        damage(dev, MEMORY + victim, "empty" if victim == ":sub" else "truncated")
    assert (repaired(dev), dev.refs()) == ("", before)


@pytest.mark.parametrize("victim", [":a.md", "^{tree}"])
def test_an_unreadable_file_is_no_deletion_for_a_teammate(dev, mate, victim):
    files = {"a.md": topic("first"), "b.md": topic("other")}
    dev.snapshot(files)
    dev.cairn("push")
    dev.snapshot({"a.md": topic("second")})
    damage(dev, MEMORY + victim)
    shutil.rmtree(dev.memory_dir)
    assert "could not recover" in repaired(dev)
    dev.cairn("push")
    mate.cairn("pull")
    assert mate.memory() == dev.memory() == files


def test_a_masked_file_comes_back_as_it_was_published(dev):
    dev.cairn("config", "backup", "false")
    snapshot = dev.snapshot({"a.md": topic(f"deploy with {token()}")})
    dev.cairn("push")
    damage(dev, f"{MEMORY}:a.md")
    dev.remember({"a.md": topic("reworded")})
    assert "a.md" in repaired(dev)
    assert "deploy with [masked:" in dev.cairn("recall", "memory", "show", snapshot, "a.md")
    assert dev.memory() == {"a.md": topic("reworded")}


@pytest.mark.parametrize("reachable", [False] + LONG * [True])
def test_damaged_tracking_refs(world, dev, mate, reachable):
    mate.note("think", "theirs")
    mate.snapshot({"a.md": "theirs"})
    mate.cairn("push")
    code = set((dev.path / ".git/objects/pack").iterdir())
    dev.cairn("config", "backup", "false")
    dev.snapshot({"b.md": "mine"})
    dev.cairn("push")
    damage(dev, f"{TRACKING}memory/claude", "truncated")
    for path in set((dev.path / ".git/objects/pack").iterdir()) - code:
        path.unlink()
    dev.write(f".git/{TRACKING}tombstones", "")
    repo = Repo(dev.path)
    with pytest.raises(LocalDamageError), soundness.blaming_local_damage(repo):
        transport.fetch(repo, "origin", "refs/cairn/shared/", TRACKING)
    if not reachable:
        dev.git("remote", "set-url", "origin", "/nowhere")
    repaired(dev)
    dev.git("remote", "set-url", "origin", world.origin.path)
    goes_on_working(dev)
    mate.cairn("pull")
    assert notes(mate) == ["afterwards", "theirs"] and mate.memory()["a.md"] == "theirs"


def test_local_damage_is_not_blamed_on_the_remote(world):
    dev = world.clone("dev")
    write_notes(dev, "one")
    dev.cairn("push")
    write_notes(dev, "two")
    damage(dev, f"{LOG}:log")
    assert "in this clone; run `cairn doctor --fix`" in dev.fails("push")


def test_an_update_whose_record_is_lost_deletes_nothing(dev):
    dev.snapshot({"a.md": "a", "b.md": "b"})
    dev.remember({"a.md": None, ".cairn-restore/old-0-aa": "a", ".cairn-restore/old-1-bb": "written meanwhile"})
    dev.write(".git/refs/cairn/pending/claude", "1" * 40 + "\n")
    dev.write(".git/cairn/restoring-claude.json", json.dumps({"directory": str(dev.memory_dir)}))
    assert "interrupted update" in repaired(dev)
    dev.snapshot()
    assert dev.memory() == {"a.md": "a", "b.md": "b"}
    assert (dev.memory_dir.parent / "memory-old-1-bb").read_text() == "written meanwhile"


@pytest.mark.parametrize("with_tombstones", [False, True])
def test_purged_content_does_not_come_back_from_the_remote(dev, with_tombstones):
    note = dev.note("think", "regretted words")
    dev.note("think", "kept")
    dev.snapshot({"a.md": topic("regretted file, long enough to be distinctive"), "b.md": "b"})
    dev.cairn("push")
    dev.cairn("config", "backup", str(with_tombstones))
    dev.git("pack-refs", "--all")
    dev.cairn("forget", note, "--purge", "--yes")
    dev.cairn("forget", "--memory", "a.md", "--purge", "--yes")
    # The packed refs, from before the purge, show through.
    for ref in (LOG, MEMORY, STONES) if with_tombstones else (LOG, MEMORY):
        (dev.path / ".git" / ref).unlink()
    repaired(dev)
    assert notes(dev) == ["kept"] and "regretted" not in dev.everything()
    assert dev.git("rev-parse", STONES)


def test_a_later_purge_leaves_nothing_of_the_damaged_history(dev):
    note = dev.note("think", "regretted words")
    write_notes(dev, "two")
    backup = back_up(dev)
    write_notes(dev, "three")
    damage(dev, batch_with(dev, "three"))
    repaired(dev)
    dev.cairn("forget", note, "--purge", "--yes")
    assert "regretted" not in dev.everything() + backup.everything()
    assert not any(b"regretted" in path.read_bytes() for path in dev.state_dir.rglob("*") if path.is_file())


def test_a_lost_tombstone_is_said(dev):
    dev.cairn("forget", dev.note("think", "regretted"), "--purge", "--yes")
    damage(dev, dev.git("ls-tree", "-r", "--object-only", STONES))
    assert "record of a purge" in repaired(dev)
    goes_on_working(dev)


def test_an_attachment_comes_back_with_its_event(dev):
    dev.cairn("config", "backup", "false")
    picture = dev.git("hash-object", "-w", "--stdin", stdin="GIF89a, a screenshot")
    event = {"id": "a" * 32, "kind": "think", "time": "2026-01-01T00:00:00Z", "text": "seen"}
    dev.cairn(
        "import", "events", dev.write("../e.jsonl", json.dumps(event | {"data": {"attachments": {"s": picture}}}))
    )
    dev.cairn("push")
    for ref in (LOG, f"{TRACKING}context"):
        dev.write(f".git/{ref}", "")
    damage(dev, picture)
    lose_index(dev)
    repaired(dev)
    assert notes(dev) == ["seen"] and "a screenshot" in dev.everything(LOG)


def test_a_damaged_backup_is_made_again(dev):
    write_notes(dev, "one")
    backup = back_up(dev)
    oid = dev.git("rev-parse", batch_with(dev, "one"))
    (backup.path / "objects" / oid[:2] / oid[2:]).unlink()
    repaired(dev)
    backup.fsck()
    assert backup.refs() == dev.refs()


def test_a_repair_that_is_killed_is_finished_by_the_next(dev):
    write_notes(dev, "one")
    ids = [dev.snapshot({"a.md": "0"})]
    backup = back_up(dev)
    write_notes(dev, "two")
    ids += [dev.snapshot({"a.md": str(number)}) for number in (1, 2)]
    damage(dev, batch_with(dev, "two"), "truncated")
    damage(dev, f"{MEMORY}~:a.md")
    dev.write(f".git/{LOG}", "")
    for step in range(1, 200):
        if killed(dev, step * (0.01 if LONG else 0.2), "doctor", "--fix"):
            break
    assert (notes(dev), snapshot_ids(dev)) == (["one", "two"], ids[::-1])
    assert backup.refs() == dev.refs() and not (dev.state_dir / "repair.tmp").exists()
    dev.fsck()


def test_a_clone_with_reftable(world):
    git = PROJECT / ".tools/git/bin/git"
    needs(git.exists(), "needs a git with reftable")
    dev = world.person("dev")
    dev.env["PATH"] = f"{Path(git).parent}{os.pathsep}{dev.env['PATH']}"
    dev.git("clone", "-q", "--ref-format=reftable", world.origin.path.as_uri(), ".")
    write_notes(dev, "one", "two")
    dev.cairn("push")
    damage(dev, LOG)
    damage(dev, f"{TRACKING}context")
    repaired(dev)
    assert notes(dev) == ["one", "two"]


def test_damage_that_only_the_repair_reveals_is_mended_in_the_same_run(dev):
    dev.cairn("config", "backup", "false")
    regretted = dev.note("think", "regretted")
    write_notes(dev, "kept")
    dev.cairn("push")
    dev.cairn("forget", regretted, "--purge", "--yes")
    dev.cairn("push")
    stones = dev.git("ls-tree", "-r", STONES)
    damage(dev, TRACKING + "tombstones")  # the only witness that there were any
    dev.git("update-ref", "-d", STONES)

    repaired(dev)

    assert dev.git("ls-tree", "-r", STONES) == stones and notes(dev) == ["kept"]
