import os
import shutil

import pytest
from support import texts

from cairn.base.errors import GitError
from cairn.git.repo import Repo


def test_a_stale_lock_is_removed_but_never_one_of_the_users(dev):
    dev.note("think", "one")
    ours, theirs = (dev.write(f".git/refs/{name}.lock", "") for name in ("cairn/context", "heads/other"))
    for lock in (ours, theirs):
        os.utime(lock, (0, 0))
    dev.cairn("recall", "resume")
    assert (ours.exists(), theirs.exists()) == (False, True)
    theirs.unlink()


def test_a_writer_outwaits_a_fresh_lock(dev):
    dev.note("think", "one")
    dev.write(".git/refs/cairn/context.lock", "")
    dev.note("think", "two")
    assert texts(dev.log()) == ["two", "one"]


def test_packed_refs_are_read_and_written(dev):
    dev.note("think", "one")
    dev.git("gc", "-q", "--prune=now")
    dev.note("think", "two")
    assert texts(dev.log()) == ["two", "one"]


def test_a_newer_format_is_refused_and_not_written_to(dev):
    dev.note("think", "one")
    newer = dev.git("commit-tree", "refs/cairn/context^{tree}", "-m", "Log\n\nCairn-Format: 2")
    dev.git("update-ref", "refs/cairn/context", newer)
    assert "upgrade" in dev.fails("recall", "resume")
    assert "upgrade" in dev.fails("capture", "think", "two")
    assert dev.git("rev-parse", "refs/cairn/context") == newer


def test_variables_that_git_leaks_into_hooks_do_not_redirect_cairn(dev, mate):
    dev.note("think", "here", env={"GIT_DIR": str(mate.path / ".git"), "GIT_INDEX_FILE": "nowhere"})
    assert (texts(dev.log()), mate.refs()) == (["here"], "")


def test_a_commit_that_cannot_be_written_is_an_error(world):
    dev = world.clone("dev")
    objects = Repo(dev.path).objects
    arguments = (objects.write_tree({}), (), "Dev <dev@example.com>", 0, "Log")
    commit = objects.write_commit(*arguments)
    folder = dev.path / ".git/objects" / commit[:2]
    shutil.rmtree(folder)
    folder.write_text("in the way")
    with pytest.raises(GitError):
        objects.write_commit(*arguments)
