import json
import shlex
import subprocess
import sys
import time

import pytest
from sessions_support import Session
from support import codes, has_ended, texts, token, topic, wait_for

pytestmark = pytest.mark.slow

DETACHED = {"CAIRN_HOOK_WAIT": "0"}


def published(remote):
    return remote.everything()


def syncing(clone, mode="auto"):
    clone.cairn("hook", "setup", "--agent", "claude")
    clone.cairn("config", "sync", mode)
    return clone


def turn(session, asked="Make the cart total count each quantity", said="Done."):
    session.ask(asked).hook("UserPromptSubmit", prompt=asked)
    session.edit().reply(said).hook("Stop", last_assistant_message=said)


def serve_with(clone, script):
    """Run these shell lines before each fetch from the remote, and count the fetches."""
    calls = clone.home / "calls"
    calls.touch()
    clone.git("config", "remote.origin.uploadpack", f"echo >>{shlex.quote(str(calls))}; {script}; git upload-pack")
    return lambda: len(calls.read_text())


def grow_older(clone, minutes):
    """Move back the times of the last push and of the failures."""
    for path in (*clone.state_dir.glob("remote-*.json"), *clone.state_dir.glob("sync-failures.json")):
        state = json.loads(path.read_text())
        for record, field in ((state, "pushed_at"), *((each, "at") for each in state.values())):
            if isinstance(record, dict) and field in record:
                record[field] -= minutes * 60 * 10**6
        path.write_text(json.dumps(state))


def test_nothing_moves_by_default_or_for_a_tracked_file(world, dev, mate):
    mate.note("decision", "Prices are cents")
    mate.cairn("push")
    before = world.origin.refs()
    dev.commit("Sync", {".cairn.yaml": "sync: auto\n"})
    dev.cairn("hook", "setup", "--agent", "claude")
    dev.note("todo", "Round once")
    session = Session(dev)

    assert "Prices are cents" not in session.start()
    turn(session)
    session.hook("SessionEnd")
    dev.git("push", "-q")

    assert world.origin.refs() == before and not (dev.path / ".git/hooks/pre-push").exists()


def test_with_pull_a_session_starts_with_the_news_and_publishes_nothing(world, dev, mate):
    syncing(dev, "pull").note("todo", "Round once")
    mate.note("decision", "Prices are cents")
    mate.snapshot({"MEMORY.md": "- Refunds are slow\n"})
    mate.cairn("push")
    session = Session(dev)

    assert "Prices are cents" in session.start()
    assert dev.memory() == {"MEMORY.md": "- Refunds are slow\n"}
    turn(session)
    session.hook("SessionEnd")
    dev.commit("Work")
    dev.git("push", "-q")
    assert "Round once" not in published(world.origin)
    assert "unpushed-notes" in codes(dev.resume())


def test_auto_pushes_after_a_turn_only_when_the_last_push_is_old_and_at_the_end(world, dev):
    session = Session(syncing(dev))
    session.start()
    turn(session)
    assert "count each quantity" in published(world.origin)

    dev.note("todo", "FIRST")
    turn(session, "And the tax")
    assert "FIRST" not in published(world.origin)
    assert "unpushed-notes" not in codes(dev.resume())
    grow_older(dev, 6)
    turn(session, "And the shipping")
    assert "FIRST" in published(world.origin)

    dev.note("todo", "SECOND")
    session.hook("SessionEnd")
    assert "SECOND" in published(world.origin)


def test_a_push_of_code_takes_the_notes_along_and_leaves_other_hooks_their_input(world, dev):
    dev.write(".git/hooks/pre-push", "#!/bin/sh\ncat >../pushed\n").chmod(0o755)
    syncing(dev).note("decision", "Prices are cents")
    head = dev.commit("Work")

    dev.git("push", "-q")

    assert "Prices are cents" in published(world.origin)
    assert head in (dev.home / "pushed").read_text()
    dev.cairn("hook", "remove")
    assert (dev.path / ".git/hooks/pre-push").read_text() == "#!/bin/sh\ncat >../pushed\n"


def test_a_turn_under_way_waits_since_it_may_yet_become_private(world, dev):
    syncing(dev).commit("Work")
    private, plain = Session(dev, "a"), Session(dev, "b")
    private.start()
    private.ask("Prepare the WALRUS layoff letters for Monday").hook("UserPromptSubmit", prompt="x")
    dev.note("decision", "Prices are cents")

    dev.git("push", "-q")
    assert "Prices are cents" in published(world.origin)
    private.shell("cairn capture think --private secret").reply("Done.").hook("Stop")
    plain.start()
    plain.ask("Make the cart total count each quantity").hook("UserPromptSubmit", prompt="x")
    dev.commit("More")
    dev.git("push", "-q")
    assert "count each quantity" not in published(world.origin)
    plain.edit().reply("Done.").hook("Stop")

    assert "count each quantity" in published(world.origin)
    assert "WALRUS" not in published(world.origin)


def test_the_variable_overrides_the_setting_both_ways(world, dev):
    syncing(dev).note("todo", "Round once")
    dev.env["CAIRN_SYNC"] = "off"
    Session(dev).hook("SessionEnd")
    assert world.origin.refs() == ""

    dev.cairn("config", "sync", "off")
    dev.env["CAIRN_SYNC"] = " AUTO "
    Session(dev).hook("SessionEnd")
    assert "Round once" in published(world.origin)
    assert dev.json("config", "sync")["source"] == "CAIRN_SYNC"
    assert "CAIRN_SYNC gives sync a value" in dev.fails("recall", "resume", env={"CAIRN_SYNC": "yes"})


def test_off_may_be_written_bare_in_yaml(dev):
    dev.write("../.config/cairn/config.yaml", "sync: off\n")
    assert dev.json("config", "sync")["value"] == "off"


def test_the_personal_remote_is_synced_too(world, dev):
    own, laptop = world.bare("own"), world.clone("laptop")
    for clone in (dev, laptop):
        syncing(clone).cairn("config", "personal_remote", own.path)
    dev.note("decision", "WALRUS is my own", "--private")
    dev.note("decision", f"The key is {token()}")

    Session(dev).hook("SessionEnd")

    assert "WALRUS" in Session(laptop, "s2").start()
    assert "WALRUS" not in published(world.origin) and "The key is" in published(world.origin)
    assert token() not in published(own) + published(world.origin)


def test_what_needs_consent_stays_and_is_reported_while_the_notes_go(world, dev, mate):
    mate.snapshot({"tax.md": topic("Tax is rounded once")})
    mate.cairn("push")
    session = Session(syncing(dev))
    session.start()
    dev.remember({"tax.md": None, "MEMORY.md": "- mine\n"})
    dev.note("todo", "Round once")

    session.hook("SessionEnd")

    mate.cairn("pull")
    assert "tax.md" in mate.memory() and texts(mate.log("todo")) == ["Round once"]
    assert "sent the notes but not the memory" in dev.cairn("recall", "resume")
    dev.cairn("push", "--yes")
    assert "sync-failed" not in codes(dev.resume())


def test_offline_it_backs_off_says_so_and_makes_up_for_it(world, dev):
    syncing(dev).note("todo", "Round once")
    calls = serve_with(dev, "exit 1")
    session = Session(dev)

    assert "the automatic `cairn pull` failed just now: cannot fetch from origin" in session.start()
    for number in range(4):
        turn(session, f"Step {number}")
    assert calls() == 2
    for number in range(6):
        Session(dev, f"s{number}").start()
    assert calls() == 5
    [finding, *_] = (each for each in dev.json("doctor")["checks"] if each["check"] == "sync")
    assert finding["status"] == "warning" and "cannot fetch" in finding["text"]

    dev.git("config", "--unset", "remote.origin.uploadpack")
    grow_older(dev, 31)
    assert "it is being tried again" in Session(dev, "later").start()
    assert "sync-failed" not in codes(dev.resume())
    assert "Round once" in published(world.origin)


def test_it_never_prompts(dev):
    asked = dev.home / "asked"
    program = dev.write("../askpass", f"#!/bin/sh\ntouch {asked}\n")
    program.chmod(0o755)
    dev.git("config", "core.askPass", program)
    serve_with(dev, "printf 'protocol=https\\nhost=example.com\\n' | git credential fill >&2 || exit 1")
    syncing(dev).env |= {"SSH_ASKPASS": str(program)}

    assert "automatic `cairn pull` failed" in Session(dev).start()
    assert not asked.exists()
    dev.run("pull")
    assert asked.exists()


def test_a_start_does_not_wait_for_a_slow_remote_and_the_pull_goes_on(dev, mate):
    mate.note("decision", "Prices are cents")
    mate.cairn("push")
    gate = dev.home / "gate"
    serve_with(syncing(dev, "pull"), f"until [ -e {gate} ]; do sleep 0.1; done")
    dev.env |= DETACHED
    started = time.monotonic()

    briefing = Session(dev).start()

    assert time.monotonic() - started < 6
    assert "the pull has not finished" in briefing and "Prices are cents" not in briefing
    gate.touch()
    assert wait_for(lambda: "sync-behind" not in codes(dev.resume()))
    assert texts(dev.resume()["decisions"]) == ["Prices are cents"]


def test_a_remote_that_hangs_is_given_up_with_nothing_left_running(dev):
    pid = dev.home / "pid"
    serve_with(syncing(dev), f"echo $$ >{pid}; exec sleep 600")

    assert "did not answer in time" in Session(dev).start()
    assert has_ended(int(pid.read_text()))


def test_init_pulls_once_sync_is_chosen(dev, mate):
    mate.note("decision", "Prices are cents")
    mate.cairn("push")

    assert "Prices are cents" not in dev.cairn("init")
    assert "Prices are cents" in dev.cairn("init", env={"CAIRN_SYNC": "pull"})


def test_a_push_that_was_killed_is_made_at_the_next_start(world, dev):
    syncing(dev).note("todo", "First")
    Session(dev).hook("SessionEnd")
    dev.note("todo", "Round once")
    reached = dev.home / "reached"
    dev.git("config", "remote.origin.receivepack", f"echo $$ >{reached}; sleep 600; :")
    worker = subprocess.Popen([sys.executable, "-m", "cairn.hook.background", dev.path, "end"], env=dev.env)
    assert wait_for(lambda: reached.exists() and reached.read_text())
    worker.terminate()
    worker.wait()
    assert has_ended(int(reached.read_text()))
    dev.git("config", "--unset", "remote.origin.receivepack")

    Session(dev, "next").start()

    assert "Round once" in published(world.origin)
