"""Detached catch-ups are few, and none that was asked for is lost."""

import json
import os
import subprocess
from contextlib import suppress

import psutil
import pytest
from sessions_support import Session
from support import has_ended, wait_for

from cairn.base.locks import Lock

pytestmark = pytest.mark.slow


def fire(clone, event, session="s1", env=None, **fields):
    payload = json.dumps({"hook_event_name": event, "session_id": session, **fields})
    result = clone.spawn("cairn-hook", "claude", stdin=payload, env={"CAIRN_HOOK_WAIT": "0", **(env or {})})
    assert result.returncode == 0
    return result.stdout


def catch_ups(clone):
    """Oldest first."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            line = " ".join(process.cmdline())
            if (
                "cairn.hook.background" in line
                and str(clone.state_dir) in line
                and os.getsid(process.pid) == process.pid
            ):
                found.append(process)
    return sorted(found, key=lambda process: (process.create_time(), process.pid))


def settle(clone):
    assert wait_for(lambda: not catch_ups(clone))


def busy(clone):
    return Lock(clone.state_dir / "lock", "held").held(5)


def published(world):
    return subprocess.check_output(["git", "-C", world.origin.path, "for-each-ref", "refs/cairn"], text=True)


def test_a_prompt_waits_for_its_turns_end_unless_the_turn_before_had_none(dev):
    dev.cairn("init", "--agent", "claude")
    session = Session(dev)
    path = str(session.path)
    fire(dev, "UserPromptSubmit", prompt="Add refunds to the cart page", transcript_path=path)
    assert not (dev.state_dir / "wakeups").exists() and not catch_ups(dev)

    session.ask("Add refunds to the cart page").edit().reply("Added.")
    fire(dev, "Stop", transcript_path=path)
    settle(dev)
    assert "cairn-reminder" in fire(dev, "UserPromptSubmit", prompt="Now coupons", transcript_path=path)

    session.ask("Now coupons").edit("coupons.py")
    fire(dev, "UserPromptSubmit", prompt="No, gift cards", transcript_path=path)
    settle(dev)
    assert "coupons.py" in dev.everything("refs/cairn/context")

    dev.remember({"by-hand.md": "typed between two turns"})
    fire(dev, "UserPromptSubmit", prompt="Tidy your memory", transcript_path=path)
    settle(dev)
    assert "typed between two turns" in dev.everything("refs/cairn/memory/claude")


@pytest.mark.parametrize("victim", [0, 1], ids=["running", "waiting"])
def test_two_serve_all_worktrees_and_occasions_even_if_one_is_killed(world, dev, victim):
    dev.cairn("init", "--agent", "claude")
    dev.cairn("config", "sync", "auto")
    dev.git("worktree", "add", "-q", "../other")
    other = dev.at(dev.path.parent / "other")
    dev.note("todo", "Round once")
    with busy(dev):
        # None of these is an occasion for sync, so only the session's end can make the push.
        for number in range(4):
            fire(dev, "StopFailure", f"s{number}")
        fire(other, "SessionEnd", "last")
        both = catch_ups(dev)
        assert len(both) == 2
        both[victim].kill()
        assert has_ended(both[victim].pid)
    settle(dev)

    assert "refs/cairn/shared/context" in published(world)
    assert not list(dev.state_dir.glob("spool/*")) and not list(dev.state_dir.glob("wakeups/*/wakeup-*"))
    (backup,) = dev.home.glob(".local/share/cairn/backups/*.git")
    assert dev.git("-C", backup, "rev-parse", "refs/cairn/context") == dev.git("rev-parse", "refs/cairn/context")


def test_the_next_hook_takes_over_from_a_killed_one_but_only_under_the_same_settings(world, dev):
    dev.cairn("init", "--agent", "claude")
    dev.note("todo", "Round once")
    syncing = {"CAIRN_SYNC": "auto"}
    with busy(dev):
        fire(dev, "SessionEnd", env=syncing)
        (only,) = catch_ups(dev)
        only.kill()
        assert has_ended(only.pid)

    fire(dev, "StopFailure", "s2")
    settle(dev)
    assert published(world) == ""

    fire(dev, "StopFailure", "s3", env=syncing)
    settle(dev)
    assert "refs/cairn/shared/context" in published(world)
