"""The same handoff in each kind of repository."""

import os
from pathlib import Path

import pytest
from support import PROJECT, needs, texts

pytestmark = pytest.mark.slow


def reftable(world):
    newer = PROJECT / ".tools/git/bin"
    clone = world.person("dev")
    clone.env["PATH"] = f"{newer}{os.pathsep}{clone.env['PATH']}"
    made = clone.spawn("git", "clone", "-q", "--ref-format=reftable", world.origin.path, ".")
    needs(made.returncode == 0, "needs git 2.45 or newer, for reftable")
    return clone


def configured(*commands):
    def make(world):
        clone = world.clone("dev")
        for command in commands:
            clone.git(*command.split())
        return clone

    return make


def linked_worktree(world):
    clone = world.clone("dev")
    clone.git("worktree", "add", "-qf", clone.home / "tree", "main")
    return clone.at(clone.home / "tree")


def submodule(world):
    outer = world.clone("dev")
    outer.git("submodule", "add", "-q", world.origin.path, "inner")
    outer.path = outer.root = outer.path / "inner"
    return outer


def blobless(world):
    world.origin.git("config", "uploadpack.allowFilter", "true")
    return world.clone("dev", "--filter=blob:none")


KINDS = {
    "reftable": reftable,
    "linked worktree": linked_worktree,
    "submodule": submodule,
    "blobless": blobless,
    "shallow": lambda world: world.clone("dev", "--depth=1"),
    "sparse index": configured("sparse-checkout set --sparse-index shop"),
    "split index": configured("update-index --split-index"),
    "every ref logged": configured("config core.logAllRefUpdates always"),
    "foreign refs to trees": configured(
        "update-ref refs/other/tree HEAD^{tree}", "update-ref refs/cairn/x HEAD^{tree}"
    ),
    "spaces and other scripts": lambda world: world.clone("dev", folder="my $hop's 店/é"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_handoff(world, mate, kind):
    clone = KINDS[kind](world)
    clone.cairn("init", "--agent", "claude")
    clone.git("switch", "-qc", "тема")
    clone.note("decision", "cents", "--file", "cart.py")
    clone.remember({"a.md": "good"})
    commit = clone.commit("Work")
    clone.snapshot({"a.md": "bad"})
    clone.cairn("recall", "memory", "restore", "HEAD", "--yes")
    clone.cairn("forget", clone.note("think", "LEAKED"), "--purge", "--yes")
    clone.git("branch", "-m", "renamed")
    clone.cairn("push")
    mate.cairn("pull")
    assert texts(clone.json("recall", "why", "Work:1")["decisions"]) == ["cents"]
    for reader in (clone, mate):
        briefing = reader.resume("renamed")
        assert (briefing["done"][0]["commit"], briefing["decisions"][0]["flags"], reader.memory()) == (
            commit,
            [],
            {"a.md": "good"},
        )
    assert clone.git("status", "--porcelain") == "" and "LEAKED" not in clone.everything("--glob=refs/cairn/*")
    clone.fsck()


def test_a_bare_repository(world, mate):
    bare = world.clone("dev", "--bare")
    bare.cairn("init")
    bare.note("goal", "from a bare one")
    bare.cairn("push")
    mate.cairn("pull")
    assert mate.resume()["goal"] == bare.resume()["goal"]
    assert "bare" in bare.fails("feature", "list")


def test_sha_256_is_refused_in_a_sentence(world):
    clone = world.person("dev")
    clone.git("init", "-q", "--object-format=sha256")
    assert "SHA-256" in clone.fails("init")
    assert not (clone.path / ".git/cairn").exists()


def test_another_users_repository_is_used_only_if_git_trusts_it(world):
    if os.geteuid():
        pytest.skip("needs root, to give a repository away")
    clone = world.clone("dev")
    for path in (clone.path, *clone.path.rglob("*")):
        os.chown(path, 12345, 12345)
    assert "safe.directory" in clone.fails("capture", "think", "x")
    clone.spawn("cairn-hook", "claude", stdin='{"hook_event_name": "Stop", "session_id": "s"}')
    clone.spawn("cairn-hook", "claude", stdin="{")
    assert not Path(clone.state_dir).exists()
    clone.git("config", "--global", "safe.directory", clone.path)
    clone.note("think", "x")
    assert texts(clone.log()) == ["x"]


def test_a_repository_that_a_group_shares_stays_writable_for_it(world):
    clone = world.person("dev")
    clone.git("init", "-q", "--shared=group")
    assert clone.spawn("sh", "-c", "umask 022; cairn capture think x").returncode == 0
    folders = [path for name in ("objects", "refs") for path in (clone.path / ".git" / name).rglob("*/")]
    assert len(folders) > 6 and all(path.stat().st_mode & 0o020 for path in folders)
