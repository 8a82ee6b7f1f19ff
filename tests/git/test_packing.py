import resource

import pytest
from support import forked, texts

from cairn.clone import packing
from cairn.clone.project import Project
from cairn.git import packing as git_packing
from cairn.git.repo import Repo


def loose(clone):
    return {path.parent.name + path.name for path in clone.path.glob(".git/objects/??/*")}


def write_many(clone):
    """Enough loose objects for the sample of folders to be sure to see them."""
    header = "commit refs/cairn/memory/codex\ncommitter A <a@example.com> 1 +0000\ndata 0\n"
    files = "".join(f"M 100644 inline {number}\ndata <<END\n{number}\nEND\n" for number in range(3000))
    clone.git("-c", "fastimport.unpackLimit=9999", "fast-import", "--quiet", stdin=header + files)


def test_only_cairns_objects_are_packed_and_a_purge_still_deletes_them(dev):
    dev.commit("Unlanded", {"a.py": "work"})
    dev.git("update-ref", "refs/cairn/rescue/s", "HEAD")
    dev.git("hash-object", "-w", "--stdin", stdin="the user's stray")
    users = loose(dev)
    secret = dev.note("think", "zebra crossing")
    dev.note("think", "kept")
    dev.snapshot({"a.md": "remembered"})
    assert git_packing.pack_own(Repo(dev.path)) > 0
    ours = set(dev.git("rev-list", "--objects", "--no-object-names", "--glob=refs/cairn", "--not", "HEAD").split())
    assert users <= loose(dev)
    assert ours.isdisjoint(loose(dev))
    assert git_packing.pack_own(Repo(dev.path)) == 0

    dev.cairn("forget", secret, "--purge", "--yes")
    stored = dev.spawn("sh", "-c", "git cat-file --batch-all-objects --batch | grep -ac 'zebra crossing'")
    assert stored.stdout.strip() == "0"
    assert "kept" in texts(dev.log())
    dev.fsck()


def test_packing_waits_for_enough_objects_for_leave_and_for_the_locks(dev):
    def pack():
        return packing.pack_if_due(Project(dev.path, pytest.fail))

    dev.note("think", "one")
    assert pack() == 0
    write_many(dev)
    other = Project(dev.path, pytest.fail)
    for lock in (other.locked, other.exchanging):
        with lock():
            assert pack() == 0
    dev.git("config", "gc.auto", "0")
    assert pack() == 0
    dev.git("config", "--unset", "gc.auto")

    # Objects that are not cairn's to pack cause one try, and no second.
    tip = dev.git("rev-parse", "refs/cairn/memory/codex")
    dev.git("update-ref", "-d", "refs/cairn/memory/codex")
    assert 0 < pack() < 100
    dev.git("update-ref", "refs/cairn/memory/codex", tip)
    assert pack() == 0
    (other.repo.state_dir / "packing.json").unlink()
    assert pack() == 3002


def test_packing_that_is_cut_short_leaves_no_copy_for_a_purge_to_miss(dev):
    def pack_on_a_full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        git_packing.pack_own(Repo(dev.path))

    secret = dev.note("think", "zebra crossing")
    write_many(dev)
    before = set(dev.path.glob(".git/**/*"))
    assert forked(pack_on_a_full_disk, [], dev.path, dev.env, b"").returncode
    assert set(dev.path.glob(".git/**/*")) == before

    left_by_a_kill = dev.write(f".git/cairn/{git_packing.SCRATCH}/pack/tmp_pack_1", "zebra crossing")
    dev.cairn("forget", secret, "--purge", "--yes")
    assert not left_by_a_kill.exists()
