"""While a session runs, catch-up does only what cannot wait. The rest comes even if the session is killed."""

import hashlib
import json
import os
import shutil
import sys
import time
import zlib

import pytest
from sessions_support import Session, call_hook, stored
from support import forked

from cairn import catchup
from cairn.clone import memory_seen
from cairn.context import payloads
from cairn.git import copying
from cairn.hook import main
from cairn.workspace import Workspace

DETACHING = {"CAIRN_HOOK_WAIT": "0"}


@pytest.fixture
def session(dev):
    dev.remember({"MEMORY.md": "- [Cents](money/cents.md)\n", "money/cents.md": "Totals are in cents.\n"})
    dev.cairn("init", "--agent", "claude")
    running = Session(dev, pid=os.getpid())
    running.start()
    running.ask("Make the logo bigger").edit("logo.py").reply("It is bigger.").hook("Stop")
    return running


def backup_of(clone):
    (place,) = clone.home.glob(".local/share/cairn/backups/*.git")
    return clone.at(place)


def tips(clone):
    return clone.git("for-each-ref", "refs/cairn")


def prompt(session, words="Commit that"):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": session.name, "prompt": words}
    call_hook(session.clone, payload | {"transcript_path": str(session.path)}, env=DETACHING)
    session.ask(words)


def commit_waits(clone, subject="Round once", later=0):
    """Make a commit and play its hook. Returns whether that asked for no catch-up."""
    clone.write("cart.py", subject)
    clone.git("add", "cart.py")
    clone.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", subject)
    mark, moment = clone.home / "detached", time.time() + later
    mark.unlink(missing_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(main, "_detach", lambda *_: mark.touch())
        if later:
            patch.setattr(time, "time", lambda: moment)
        forked(main.main, ["cairn-hook", "git", "post-commit"], clone.path, clone.env | DETACHING, b"")
    return not mark.exists()


def test_a_turn_is_recorded_and_backed_up_with_little(session, dev):
    prompt(session, "Add refunds to the cart page")
    session.edit().reply("Refunds are added.")
    dev.remember({"money/refunds.md": "Refunds are negative.\n"})
    trace = dev.home / "trace"
    env = {"PYTHONPROFILEIMPORTTIME": "1", "GIT_TRACE": str(trace), **DETACHING}

    result = dev.spawn(sys.executable, "-m", "cairn.hook.background", dev.path, "turn", env=env)

    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    unneeded = ("cairn.briefing", "cairn.sharing", "cairn.sessions.rereading", "cairn.api.preparing", "yaml")
    assert "cairn.backup" in imported and imported.isdisjoint(unneeded)
    assert "for-each-ref" in trace.read_text() and "send-pack" not in trace.read_text()
    backup = backup_of(dev)
    assert tips(backup) == tips(dev) and backup.git("fsck", "--no-dangling") == ""
    kept = backup.everything("refs/cairn/context", "refs/cairn/memory/claude")
    assert "Refunds are added." in kept and "Refunds are negative." in kept


def test_the_backup_follows_any_growth_but_never_a_loss(session, dev, monkeypatch):
    backup = backup_of(dev)
    (backup.path / "refs/cairn/context.lock").touch()
    session.ask("Add tax").reply("Added.").hook("Stop")
    assert tips(backup) == tips(dev)

    dev.note("todo", "Show the rate")
    with monkeypatch.context() as patch:
        patch.setattr(copying, "_MOST_COMMITS", 1)
        session.ask("Add coupons").reply("Added.").hook("Stop")
    whole = tips(backup)
    assert whole == tips(dev)

    dev.git("update-ref", "refs/cairn/context", "refs/cairn/context~2")
    session.ask("Add gift cards").reply("Added.").hook("Stop")
    assert tips(backup) == whole and "has lost" in (dev.state_dir / "problems.log").read_text()


def test_a_session_that_never_ends_is_listed_and_offered(session, dev):
    outside = dev.at(dev.home)
    session.ask("Move the session cache to Redis").edit("cache.py").todos(**{"Expire the keys": "pending"})
    session.reply("The cache is in Redis.").hook("Stop")
    assert [project["next"] for project in outside.json("recall", "projects")] == ["Expire the keys"]

    dev.git("worktree", "add", "-q", "-b", "other", "../other")
    other = Session(dev.at(dev.path.parent / "other"), "s2", branch="other", pid=os.getpid())
    other.start()
    (dev.state_dir / "given/claude-7332").unlink()  # as if the briefing had had no room for it
    assert "- s1 session" in other.hook("UserPromptSubmit", prompt="Why is the session cache in Redis, in cache.py?")

    shutil.rmtree(dev.path)
    assert [project["missing"] for project in outside.json("recall", "projects")] == [True]


@pytest.mark.parametrize("change", ["an edit", "a deletion", "an old copy"])
def test_a_commit_waits_for_its_turns_end_and_keeps_its_snapshot(session, dev, change):
    at_the_commit = dev.json("recall", "memory", "log")[0]["id"]
    prompt(session)
    assert commit_waits(dev)
    time.sleep(0.02)  # files are dated by a coarser clock
    cents = dev.memory_dir / "money/cents.md"
    if change == "a deletion":
        cents.unlink()
    else:
        cents.write_text("Totals are in pence.\n")
    if change == "an old copy":
        os.utime(cents, (0, 0))
    session.reply("Committed.").hook("Stop")

    assert dev.head() in backup_of(dev).everything("refs/cairn/context")
    (commit,) = stored(dev, "commit")
    assert (
        commit["data"][payloads.snapshot_key("claude")] == at_the_commit != dev.json("recall", "memory", "log")[0]["id"]
    )


def test_a_commit_waits_only_in_a_fresh_turn_of_its_worktree_with_memory_unchanged(session, dev):
    def in_a_turn(act):
        session.reply("Done.").hook("Stop")
        prompt(session)
        return act()

    def after_writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("new")
        return commit_waits(dev, path.name)

    dev.git("worktree", "add", "-q", "../other")
    assert not commit_waits(dev, "between turns")
    assert in_a_turn(lambda: [commit_waits(dev, "first"), commit_waits(dev, "second")]) == [True, False]
    assert not in_a_turn(lambda: commit_waits(dev, "long after", later=3600))
    assert not in_a_turn(lambda: commit_waits(dev.at(dev.path.parent / "other")))
    assert not in_a_turn(lambda: after_writing(dev.memory_dir / "own.md"))
    assert not in_a_turn(lambda: after_writing(dev.home / ".codex/memories/spanning.md"))


def test_a_branch_that_is_squashed_and_deleted_in_the_turn_of_its_commit_is_merged(session, dev):
    dev.git("switch", "-qc", "rounding")
    dev.note("decision", "Round once, at the end")
    prompt(session)
    assert commit_waits(dev)
    for command in ("switch -q main", "merge -q --squash rounding", "commit -qm Squashed", "branch -qD rounding"):
        dev.git("-c", "core.hooksPath=/dev/null", *command.split())
    session.reply("Merged.").hook("Stop")

    assert [event["text"] for event in stored(dev, "merged")] == ["rounding was merged into main"]


def test_init_prepares_the_first_start(dev):
    dev.note("decision", "Round once")
    assert dev.spawn("cairn", "init", "--agent", "claude", env=DETACHING).returncode == 0
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "first"})

    result = dev.spawn("cairn-hook", "claude", stdin=payload, env={"PYTHONPROFILEIMPORTTIME": "1"})

    assert "cairn.api.quick_start" in result.stderr and "cairn.api.unattended" not in result.stderr
    assert json.loads(result.stdout)["hookSpecificOutput"]["additionalContext"] == Session(dev, "first").start("resume")


def test_a_session_that_never_ends_has_its_backup_packed(session, dev):
    backup = backup_of(dev)
    blobs = (f"blob {len(str(number))}\0{number}".encode() for number in range(10_000))
    for blob in blobs:  # only in the folders that git and cairn sample
        if (oid := hashlib.sha1(blob).hexdigest())[:2] in ("17", "57", "97", "d7"):
            backup.write(f"objects/{oid[:2]}/{oid[2:]}", zlib.compress(blob))
    assert not list(backup.path.glob("objects/pack/*.pack"))

    session.ask("Add tax").reply("Added.").hook("Stop")

    assert tips(backup) == tips(dev) and list(backup.path.glob("objects/pack/*.pack"))


def test_a_backup_that_another_catch_up_overtakes_reports_no_loss(session, dev, project, monkeypatch):
    dev.note("todo", "Show the rate")
    workspace = Workspace(dev.path, pytest.fail)
    locked = workspace.locked

    def after_another():
        session.ask("Add tax").reply("Added.").hook("Stop")
        return locked()

    monkeypatch.setattr(workspace, "locked", after_another)
    catchup.back_up(workspace, lightly=True)
    assert tips(backup_of(dev)) == tips(dev)


def test_an_edit_to_memory_during_init_counts_as_a_change(dev, project, monkeypatch):
    dev.remember({"MEMORY.md": "Totals are in cents.\n"})
    monkeypatch.setattr(catchup, "back_up", lambda _: dev.remember({"late.md": "After the first snapshot.\n"}))
    project.init(["claude"])
    assert memory_seen.has_changed(str(dev.state_dir))
