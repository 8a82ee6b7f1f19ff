"""A start that is answered from what catch-up prepared says what one that does all the work would say."""

import itertools
import json
import os
import shutil
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from sessions_support import Session, call_hook
from support import PROJECT, SCRIPTS, forked, needs, wait_for

from cairn import hosts
from cairn.api import preparing, quick_start
from cairn.api.after_rings import AfterRings
from cairn.api.unattended import Unattended
from cairn.briefing import resume
from cairn.clone import circumstances, offers, prepared, silence

pytestmark = pytest.mark.slow

GONE = 2**22 + 1  # no process has this id
HOUR, DAY = 3600, 86400
_numbers = itertools.count()


def prepare(clone, env=None):
    def catch_up():
        AfterRings(str(clone.path)).catch_up()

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
        "memory in any folder": (lambda: dev.remember({"__pycache__/a.md": "Odd, but kept.\n"}), True),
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
    prepare(dev)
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


def test_a_file_that_comes_and_goes_meanwhile_is_not_told_of(worked, dev):
    dev.commit("Tax", {"tax.py": "rate"})
    (dev.path / "tax.py").unlink()
    whole = resume.for_agent
    for name, content in (("build/part.o", "passing"), ("tax.py", "rate")):

        def beside_a_build(*arguments, name=name, content=content, **options):
            path = dev.write(name, content)
            briefing = whole(*arguments, **options)
            path.unlink()
            return briefing

        prepared.discard_all(dev.state_dir)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(resume, "for_agent", beside_a_build)
            prepare(dev)
        assert "2 files uncommitted: cart.py, tax.py" in start(dev)[0], name


def test_code_that_was_replaced_while_it_ran_prepares_nothing(worked, dev, tmp_path, monkeypatch):
    (tmp_path / "upgraded.py").touch()
    monkeypatch.setitem(sys.modules, "cairn.upgraded", SimpleNamespace(__file__=str(tmp_path / "upgraded.py")))
    prepare(dev)
    assert not start(dev)[1]


def test_a_catch_up_that_a_purge_overtakes_writes_none_of_its_words(worked, dev, monkeypatch):
    def killed(*_):
        os._exit(0)

    for purge_comes_after, name in ((preparing, "_record"), (quick_start, "holds")):
        note = dev.note("todo", "Ring the bank")
        whole = getattr(purge_comes_after, name)

        def overtaken(*arguments, whole=whole, note=note):
            if answer := whole(*arguments):
                dev.cairn("forget", note, "--purge", "--yes")
                prepared.discard_all = killed  # before it can take anything back
            return answer

        with monkeypatch.context() as patch:
            patch.setattr(purge_comes_after, name, overtaken)
            prepare(dev)
        assert "Ring the bank" not in dev.everything()
        assert not any("Ring the bank" in file.read_text() for file in dev.state_dir.glob("prepared*")), name


def test_a_commit_that_arrives_in_a_borrowed_store_is_seen(world, mate):
    store = world.clone("store")
    dev = world.clone("dev", "--reference", store.path)
    dev.cairn("init", "--agent", "claude")
    mate.commit("Tax")
    mate.note("milestone", "Tax is added")
    mate.cairn("push", "--yes")
    dev.cairn("pull", "--yes")
    start(dev)
    prepare(dev)
    context, was_prepared = start(dev)
    assert was_prepared and "lacks commit" in context
    store.git("fetch", "-q", mate.path)
    assert "lacks commit" not in start(dev)[0]


def test_each_worktree_of_a_reftable_clone_has_its_own(world):
    dev = world.person("dev")
    dev.env["PATH"] = f"{PROJECT / '.tools/git/bin'}{os.pathsep}{dev.env['PATH']}"
    made = dev.spawn("git", "clone", "-q", "--ref-format=reftable", world.origin.path, ".")
    needs(made.returncode == 0, "needs git 2.45 or newer, for reftable")
    dev.cairn("init", "--agent", "claude")
    dev.note("goal", "Add tax")
    other = dev.at(dev.home / "other")
    dev.git("worktree", "add", "-q", "-b", "side", other.path)
    start(dev)
    dev.git("-c", "core.hooksPath=/dev/null", "commit", "--allow-empty", "-m", "For the catch-up to record")
    prepare(dev)
    assert checked_start(dev)[1]
    prepare(other)
    before, was_prepared = checked_start(other)
    assert was_prepared and before != checked_start(dev)[0]
    other.git("switch", "-q", "--detach")
    after, was_prepared = checked_start(other)
    assert not was_prepared and after != before


def test_every_variable_that_a_start_reads_is_accounted_for(worked, dev, tmp_path):
    """One that is missing would let a session have the briefing that was made under another value."""
    asked_at_every_start = {"PATH", "CAIRN_DISTILLING", silence.OFF, *silence.SESSION_VARIABLES}
    of_no_consequence = {"GIT_CEILING_DIRECTORIES"}  # the work tree that it leads to is compared
    of_no_consequence |= {hosts.host(agent).shell_variable for agent in hosts.NAMES}  # for a snapshot, and none is due
    whole = type(os.environ).__getitem__

    def noted(environment, name):
        if sys._getframe(1).f_code.co_name != "__iter__":  # which copies them all for a child
            print(name)
        return whole(environment, name)

    def start_each():
        type(os.environ).__getitem__ = noted
        for agent in hosts.NAMES:
            ring = {"agent": agent, "event": "start", "session": agent}
            assert "Round once" in Unattended(str(dev.path)).start_session(ring).context

    dev.write("features.json", json.dumps([{"id": "login", "title": "Log in", "passes": False}]))
    (dev.home / ".gitconfig").write_text("")  # so that the author is looked for everywhere
    environment = dev.env | {"CLAUDE_CONFIG_DIR": str(dev.home / ".claude")}
    result = forked(start_each, [str(SCRIPTS / "cairn-hook")], dev.path, environment, b"")
    read = set(result.stdout.decode().split())
    assert result.stderr == b"" and {"HOME", "EMAIL", "CODEX_HOME"} <= read
    in_the_identity = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_EXEC_PATH")  # `variables` has what they amount to
    assert read - {*circumstances._VARIABLES, *in_the_identity, *asked_at_every_start, *of_no_consequence} == set()


def test_a_python_without_blake2_starts_a_session(worked, dev):
    dev.write("../site/sitecustomize.py", "import hashlib, sys\nsys.modules['_blake2'] = None\n")
    environment = {"PYTHONPATH": str(dev.home / "site"), "CAIRN_HOOK_WAIT": ""}
    dev.spawn(sys.executable, "-m", "cairn.hook.background", dev.path, env=environment)
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "plain"})
    result = dev.spawn("cairn-hook", "claude", stdin=payload, env=environment | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Round once" in result.stdout and "cairn.api.unattended" not in result.stderr


def test_the_catch_up_after_a_commit_prepares_for_a_start_without_gits_variables(worked, dev):
    dev.commit("Round once", env={"CAIRN_HOOK_WAIT": "0"})
    assert wait_for(lambda: not list(dev.state_dir.glob("wakeups/*/wakeup-*")))
    context, was_prepared = checked_start(dev)
    assert was_prepared and "Round once" in context
