"""A start that is answered from what catch-up prepared says what one that does all the work would say."""

import itertools
import json
import os
import shutil
import sys
import time
from contextlib import contextmanager

import pytest
from sessions_support import Session, call_hook
from support import SCRIPTS, forked

from cairn.api.unattended import Unattended
from cairn.clone import circumstances, offers

pytestmark = pytest.mark.slow

GONE = 2**22 + 1  # no process has this id
HOUR, DAY = 3600, 86400
_numbers = itertools.count()


def prepare(clone, env=None):
    def catch_up():
        Unattended(str(clone.path)).catch_up()

    environment = clone.env | {"CAIRN_HOOK_WAIT": ""} | (env or {})
    assert forked(catch_up, [str(SCRIPTS / "cairn-hook")], clone.path, environment, b"").stderr == b""


def start(clone, source="startup", session=None, env=None, agent="claude"):
    """The context, and whether it was the prepared one."""
    mark, whole = clone.home / "did-all-the-work", Unattended.start_session
    mark.unlink(missing_ok=True)

    def marked(*arguments):
        mark.touch()
        return whole(*arguments)

    payload = {"hook_event_name": "SessionStart", "session_id": session or f"new{next(_numbers)}", "source": source}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Unattended, "start_session", marked)
        answer = call_hook(clone, payload, agent, env={"CAIRN_HOST_PID": str(GONE)} | (env or {}))
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"], not mark.exists()


@contextmanager
def clock_stopped(later=0):
    moment = time.time_ns() + later * 10**9
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: moment)
        yield


def checked_start(clone, later=0, **options):
    with clock_stopped(later):
        context, was_prepared = start(clone, **options)
        assert start(clone, "resume", **options) == (context, False)
    return context, was_prepared


@pytest.fixture
def worked(dev):
    dev.cairn("init", "--agent", "claude")
    dev.write(".git/info/exclude", dev.path.joinpath(".git/info/exclude").read_text() + "local.cfg\n")
    dev.write("local.cfg", "a")
    dev.write("cart.py", "dirty")
    dev.note("decision", "Round once", "--file", "cart.py")
    dev.note("lesson", "The port is set locally", "--file", "local.cfg")
    dev.remember({"MEMORY.md": "- [Cents](cents.md)\n", "cents.md": "Totals are in cents.\n"})
    session = Session(dev, pid=os.getpid())
    session.start()
    session.ask("Add tax to the cart").edit().reply("Tax is added. Should I round per line?").hook("Stop")
    session.hook("SessionEnd")
    return session


def test_every_change_is_seen(worked, dev, mate):
    claude = dev.home / ".claude/settings.json"
    features = [{"id": name, "title": name, "passes": False} for name in ("login", "cart")]

    def teammate(*command):
        mate.cairn(*command)
        mate.cairn("push", "--yes")
        dev.cairn("pull", "--yes")

    def unhooked(*arguments):
        return lambda: dev.git("-c", "core.hooksPath=/dev/null", *arguments)

    def other_worktree():
        unhooked("worktree", "add", "-q", "-b", "other", dev.home / "other")()
        dev.write("../other/.cairn-queue/.gitignore", "*\n")

    def fetch():
        mate.commit("Theirs")
        mate.git("push", "-q")
        dev.git("fetch", "-q")

    changes = {  # and whether the briefing shows it
        "a second edit of the same size": (lambda: dev.write("cart.py", "DIRTY"), True),
        "an ignored file that a note names": (lambda: dev.write("local.cfg", "b"), True),
        "its removal": ((dev.path / "local.cfg").unlink, True),
        "a new file": (lambda: dev.write("new/one.py", "1"), True),
        "staging": (unhooked("add", "new"), True),
        "a commit": (unhooked("commit", "-qam", "Tax"), True),
        "a fetch": (fetch, False),
        "a pull of code": (unhooked("pull", "-q", "--rebase"), True),
        "a push of code": (unhooked("push", "-q"), True),
        "a branch switch": (unhooked("switch", "-qc", "side"), True),
        "and back": (unhooked("switch", "-q", "main"), True),
        "another worktree": (other_worktree, False),
        "a note": (lambda: dev.note("todo", "Show the rate"), True),
        "a teammate's note": (lambda: teammate("capture", "message", "Rates change in May"), True),
        "a push of notes": (lambda: dev.cairn("push", "--yes"), True),
        "a memory edit": (lambda: dev.remember({"cents.md": "Totals are in pence.\n"}), True),
        "a transcript that grew": (lambda: worked.reply("It is written late."), True),
        "a feature list": (lambda: dev.write("features.json", json.dumps(features)), True),
        "an edit of it": (lambda: dev.write("features.json", json.dumps(features[::-1])), True),
        "a claim": (lambda: dev.cairn("feature", "claim", "cart"), True),
        "Claude's settings": (lambda: claude.write_text('{"autoMemoryEnabled": false}'), True),
        "git's settings": (lambda: dev.git("config", "--global", "user.email", "other@example.com"), True),
        "the user's settings": (lambda: dev.write("../.config/cairn/config.yaml", "budget: 650\n"), True),
        "the team's settings": (lambda: dev.write(".cairn.yaml", "budget: 400\n"), True),
        "the clone's settings": (lambda: dev.write(".git/cairn/config.yaml", "budget: 2000\n"), True),
        "a pause": (lambda: dev.cairn("pause"), True),
    }
    for name, (change, shows) in changes.items():
        prepare(dev)
        before, was_prepared = checked_start(dev)
        assert was_prepared, f"before {name}"
        change()
        after, was_prepared = checked_start(dev)
        assert not was_prepared, name
        assert after != before or not shows, name


def test_it_lasts_until_the_clock_changes_more_than_an_age(worked, dev):
    dev.write(".git/cairn/config.yaml", "budget: 500\n")
    prepare(dev)
    for later, age in ((0, "just now"), (59 * 60, "59 minutes ago"), (15 * HOUR, "15 hours ago"), (2 * DAY, "2 days")):
        context, was_prepared = checked_start(dev, later)
        assert was_prepared and age in context and "waiting on you" in context and "Omitted" in context
    assert not checked_start(dev, -HOUR)[1]
    context, was_prepared = checked_start(dev, 15 * DAY)
    assert not was_prepared and "left unanswered" in context


def test_a_claim_expires(worked, dev):
    dev.write("features.json", json.dumps([{"id": "login", "title": "Log in", "passes": False}]))
    dev.cairn("feature", "claim", "login")
    prepare(dev)
    context, was_prepared = checked_start(dev, 60)
    assert was_prepared and "next: login" not in context
    context, was_prepared = checked_start(dev, 2 * DAY)
    assert not was_prepared and "next: login" in context


def test_it_is_only_for_the_start_that_was_foreseen(worked, dev, tmp_path, monkeypatch):
    package = tmp_path / "package"
    package.mkdir()
    monkeypatch.setattr(circumstances, "_PACKAGE", str(package))
    prepare(dev, {"GIT_AUTHOR_NAME": "Dev", "GIT_AUTHOR_EMAIL": "dev@example.com"})  # as after a commit
    assert checked_start(dev, env={"TERM": "other"})[1]
    variables = {"TZ": "Asia/Tokyo", "GIT_AUTHOR_EMAIL": "x@example.com", "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
    for name, value in (variables | {"PATH": os.path.dirname(shutil.which("git"))}).items():
        assert not checked_start(dev, env={name: value})[1], name
    prepare(dev)
    assert start(dev)[1]
    (package / "upgraded.py").touch()
    assert not start(dev)[1]
    for options in ({"agent": "codex"}, {"env": {"CAIRN_OFF": "1"}}, {"env": {"CAIRN_SYNC": "pull"}}):
        start(dev)
        prepare(dev)
        assert start(dev)[1] and not start(dev, **options)[1], options
    prepare(dev)
    assert start(dev)[1] and "this session" in start(dev, session=worked.name)[0]


def test_the_rest_of_a_start_still_happens(worked, dev):
    prepare(dev)
    assert start(dev, session="quick")[1] and not start(dev, "resume", session="whole")[1]
    given = [offers.given(str(dev.state_dir), "claude", session) for session in ("quick", "whole")]
    assert given[0] == given[1] != set()
    rings = [json.loads(path.read_text()) for path in sorted((dev.state_dir / "spool").glob("*.lazy"))]
    assert [(ring["session"], ring["event"]) for ring in rings] == [("quick", "start"), ("whole", "start")]

    hook, memory = dev.path / ".git/hooks/post-commit", dev.memory()
    hook.write_text("#!/bin/sh\n")
    assert not start(dev)[1] and "cairn-hook" in hook.read_text()
    shutil.rmtree(dev.memory_dir)
    prepare(dev)
    assert not start(dev)[1] and dev.memory() == memory

    running = Session(dev, "running", pid=os.getpid())
    running.start()
    running.ask("Add a discount").edit().reply("It is added.").hook("Stop")
    prepare(dev)
    context, was_prepared = start(dev)
    assert not was_prepared and "running" in context


def test_it_keeps_no_forgotten_words_and_survives_damage(worked, dev):
    file = dev.state_dir / "prepared.json"
    for options in ((), ("--purge", "--yes")):
        note = dev.note("todo", "Ring the bank")
        prepare(dev)
        assert "Ring the bank" in file.read_text() and file.stat().st_mode & 0o077 == 0
        dev.cairn("forget", note, *options)
        assert not list(dev.state_dir.glob("prepared*"))
    prepare(dev)
    whole = json.loads(file.read_text())
    for damaged in ("{", "[]", json.dumps(whole | {"text": [None]}), json.dumps(whole | {"files": [[]]})):
        file.write_text(damaged)
        context, was_prepared = start(dev)
        assert not was_prepared and "Round once" in context


def test_the_hook_stays_light(worked, dev):
    assert dev.spawn(sys.executable, "-m", "cairn.hook.background", dev.path, env={"CAIRN_HOOK_WAIT": ""}).stderr == ""
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "light"})
    result = dev.spawn("cairn-hook", "claude", stdin=payload, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Round once" in result.stdout and "cairn.api.quick_start" in imported
    assert imported.isdisjoint({"typing", "pathlib", "subprocess", "hashlib", "sqlite3", "cairn.api.unattended"})
