"""Locks that a dead git left go; those that a live process may hold stay."""

import subprocess

import pytest
from support import PROJECT, needs, wait_for

from cairn.base.errors import BusyError
from cairn.git.repo import Repo
from cairn.harness import stale_locks


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(stale_locks, "_SETTLE_SECONDS", 0.02)


def cleared(clone, seconds=0):
    said = []
    stale_locks.clear(Repo(clone.path), said.append, seconds)
    return said


def started(clone, *command, **env):
    """It runs until its input is closed."""
    return subprocess.Popen(command, cwd=clone.path, env=clone.env | env, stdin=subprocess.PIPE)


def test_a_linked_work_trees_dead_locks_go_and_no_others(dev):
    dev.git("worktree", "add", "-qb", "job/one", "inner")
    linked = dev.at(dev.path / "inner")
    assert cleared(linked) == []
    own = [f"worktrees/inner/{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD")]
    dead = [*own, "refs/heads/job/one.lock", "packed-refs.lock", "packed-refs.new", "config.lock"]
    others = ["index.lock", "refs/heads/main.lock", "worktrees/inner/cairn-harness.lock"]
    for name in dead + others:
        dev.write(f".git/{name}", "")

    with started(linked, "git", "-c", "a.b=c", "cat-file", "--batch"):  # as an editor keeps one
        assert len(cleared(linked)) == len(dead)

    assert [name for name in dead + others if (dev.path / ".git" / name).exists()] == others
    linked.commit("Work")
    linked.git("reset", "--hard", "HEAD~")


def test_a_commit_that_waits_in_an_editor_keeps_its_lock(dev):
    dev.git("worktree", "add", "-q", "inner")
    dev.write("cart.py", "changed\n")
    editor = "touch ../editing; cat >/dev/null; echo Mine >"
    with started(dev, "git", "commit", "-qa", GIT_EDITOR=editor) as commit:
        assert wait_for((dev.home / "editing").exists)
        with pytest.raises(BusyError, match=rf"\.git/index\.lock .* git commit \(process {commit.pid}\)"):
            cleared(dev)
        dev.write(".git/worktrees/inner/index.lock", "")
        assert "Removed" in cleared(dev.at(dev.path / "inner"))[0]

        stale_locks.clear(Repo(dev.path), lambda _: commit.stdin.close(), 20)
    assert commit.returncode == 0 and dev.git("log", "-1", "--format=%s") == "Mine"


def test_a_lock_that_any_program_has_open_stays_until_that_ends(dev):
    lock = dev.path / ".git" / "index.lock"
    with started(dev, "sh", "-c", f"exec 3>{lock}; read line") as program:
        assert wait_for(lock.exists)
        with pytest.raises(BusyError, match=f"process {program.pid}"):
            cleared(dev)
    assert "Removed .git/index.lock" in cleared(dev)[0]


def test_reftables_lock_goes(world):
    git = PROJECT / ".tools" / "git" / "bin" / "git"
    needs(git.exists(), "needs a git with reftable")
    dev = world.person("dev")
    dev.env["PATH"] = f"{git.parent}:{dev.env['PATH']}"
    dev.git("init", "-q", "--ref-format=reftable")
    dev.write(".git/reftable/tables.list.lock", "")
    assert dev.spawn("git", "commit", "--allow-empty", "-m", "Work").returncode
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", dev.env["PATH"])
        assert len(cleared(dev)) == 1
    dev.commit("Work")
