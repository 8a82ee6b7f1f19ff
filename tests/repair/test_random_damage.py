"""Random damage to a clone that shares with a teammate. CAIRN_TEST_SEED picks other damage."""

import random
import shutil

import pytest
from repair_support import damage, lose_index, notes
from support import LONG, OUTER_ENV, topic

SEED = int(OUTER_ENV.get("CAIRN_TEST_SEED", 1))


def harm(dev, chance):
    listed = dev.git("rev-list", "--objects", "--no-object-names", "--glob=refs/cairn/*").split()
    loose = [oid for oid in listed if (dev.path / ".git/objects" / oid[:2] / oid[2:]).exists()]
    ref_files = sorted(path for path in (dev.path / ".git/refs/cairn").rglob("*") if path.is_file())
    for oid in chance.sample(loose, chance.choice([1, 3, 10, len(loose)])):
        damage(dev, oid, chance.choice(["lost", "empty", "truncated", "garbage", "other"]))
    for path in ref_files:
        if chance.random() < 0.1:
            path.write_bytes(b"")
        elif chance.random() < 0.1:
            path.unlink()
    if chance.random() < 0.5:
        lose_index(dev)
    if chance.random() < 0.3:
        shutil.rmtree(dev.memory_dir)


@pytest.mark.skipif(not LONG, reason="needs CAIRN_TEST_LONG=1")
@pytest.mark.parametrize("run", range(40))
def test_what_was_published_survives_and_what_was_purged_or_private_stays_away(world, dev, mate, run):
    chance = random.Random(f"{SEED} {run}")
    dev.cairn("config", "backup", chance.choice(["true", "false"]))
    dev.note("think", "for my eyes", "--private")
    regretted = dev.note("think", "regretted")
    dev.snapshot({"a.md": topic("a one"), "sub/b.md": topic("b one"), "me.md": topic("for my eyes", "user")})
    dev.cairn("push")
    mate.cairn("pull")
    mate.note("think", "theirs")
    mate.snapshot({"c.md": topic("c one"), "a.md": topic("a two")})
    mate.cairn("push")
    dev.snapshot({"sub/b.md": topic("b two")})
    dev.cairn("forget", regretted, "--purge", "--yes")
    dev.cairn("push")
    dev.snapshot({"d.md": topic("d one")})
    dev.note("think", "unsent")
    harm(dev, chance)
    if chance.random() < 0.3:
        dev.git("remote", "set-url", "origin", "/nowhere")

    dev.cairn("doctor", "--fix")
    dev.fsck()
    dev.git("remote", "set-url", "origin", world.origin.path)
    dev.cairn("push")
    dev.git("gc", "-q", "--prune=now")
    mate.cairn("pull")
    assert "theirs" in notes(dev) and "regretted" not in dev.everything()
    assert "for my eyes" not in world.origin.everything()
    assert {"a.md": topic("a two"), "sub/b.md": topic("b two"), "c.md": topic("c one")}.items() <= mate.memory().items()
    assert dev.json("doctor")["ok"]
