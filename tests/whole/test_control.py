"""Pausing, switching a session off, forgetting one, and uninstalling."""

import json
import shutil
import sys
import time

import pytest
from rig import records
from sessions_support import Session, call_hook
from support import codes, texts, topic

from cairn import hosts
from cairn.clone import silence

pytestmark = pytest.mark.slow

OFF = {"CAIRN_OFF": "1"}


@pytest.fixture
def hooked(dev):
    (dev.home / ".claude").mkdir()
    dev.cairn("init", "--agent", "claude")
    return dev


def stored_anywhere(clone):
    """Every object, and every file of cairn's."""
    files = [path for place in (clone.state_dir, clone.home / ".local/share") for path in place.rglob("*")]
    objects = clone.spawn("sh", "-c", "git cat-file --batch-all-objects --batch | tr -cd '[:print:]'").stdout
    return objects + "".join(path.read_text("latin-1") for path in files if path.is_file())


def fork(session, name):
    copy = Session(session.clone, name)
    copy.path.write_text(session.path.read_text().replace(f'"sessionId": "{session.name}"', f'"sessionId": "{name}"'))
    return copy


def test_a_pause_is_never_captured_whatever_the_clock_says(world, hooked):
    session = Session(hooked).ask("Add rounding to the cart totals").reply("Added.")
    session.hook("Stop")
    waiting = Session(hooked, "waiting").ask("Run the slow tests of the cart")
    waiting.hook("UserPromptSubmit", prompt="Run the slow tests of the cart")
    assert hooked.json("pause")["changed"]
    session.hook("UserPromptSubmit", prompt="Draft the HIDDEN memo")
    session.ask("Draft the HIDDEN memo").todos(HIDDEN="pending").call("Bash", {"command": "echo HIDDEN"})
    session.workflow_agent().tool("Grep", {"pattern": "HIDDEN"})
    late = Session(hooked, "late", start=time.time() - 90 * 86400)
    assert "cairn unpause" in late.start()
    late.ask("Draft the HIDDEN letter").reply("The HIDDEN letter.").hook("Stop", last_assistant_message="HIDDEN")
    hooked.commit("Made in the pause")
    assert "is paused since" in hooked.fails("capture", "think", "HIDDEN")
    assert "paused" in codes(hooked.resume()) and "cairn unpause" in hooked.run("doctor").stdout
    hooked.cairn("capture", "session", "--all")
    assert "HIDDEN" not in stored_anywhere(hooked)

    hooked.cairn("unpause")
    waiting.reply("They say HIDDEN.").hook("Stop", last_assistant_message="They say HIDDEN.")
    session.reply("The HIDDEN memo is done.").hook("Stop", last_assistant_message="The HIDDEN memo is done.")
    session.ask("Back to the cart").todos(HIDDEN="completed", Round="pending").reply("Rounded.")
    session.record("user", "Summary: the HIDDEN memo", isCompactSummary=True).hook("Stop")
    fork(late, "fork").ask("Go on with the cart").read()
    hooked.commit("Made afterwards")
    asked = [
        "Add rounding to the cart totals",
        "Back to the cart",
        "Go on with the cart",
        "Run the slow tests of the cart",
    ]
    assert sorted(texts(hooked.log("request"))) == asked
    assert (texts(hooked.log("task")), texts(hooked.log("commit"))) == (["Round"], ["Made afterwards"])
    assert "HIDDEN" not in stored_anywhere(hooked)

    hooked.cairn("uninstall", "--data", "--yes")
    hooked.clone_again(world.origin)
    hooked.cairn("capture", "session", "--all")
    assert sorted(texts(hooked.log("request"))) == asked
    assert "HIDDEN" not in stored_anywhere(hooked)


def test_a_pause_before_init_keeps_what_came_before(dev):
    session = Session(dev).ask("Add rounding to the cart totals").reply("Added.")
    dev.cairn("pause")
    session.ask("Draft the HIDDEN memo").reply("Drafted.")
    dev.cairn("unpause")
    assert not dev.state_dir.exists()
    assert "1 session while cairn was paused" in dev.cairn("init", "--agent", "claude")
    assert texts(dev.log("request", "reply")) == ["Added.", "Add rounding to the cart totals"]


def test_a_pause_holds_for_other_hosts_and_for_copies_of_their_transcripts(dev):
    dev.cairn("pause")
    records.save(dev.home / ".gemini/projects.json", [{"projects": {str(dev.path): "shop"}}])
    places = {"gemini/session.jsonl": dev.home / ".gemini/tmp/shop/chats/session-1.jsonl"}
    for version in ("2025", "0.77", "0.125", "0.146", "0.177"):
        places[f"codex/{version}.jsonl"] = dev.home / f".codex/sessions/2026/03/01/rollout-{version}.jsonl"
    paths = [records.save(path, records.load(name, dev)) for name, path in places.items()]
    dev.cairn("unpause")
    copies = [shutil.copy(path, dev.home / f"copy-{path.name}") for path in paths]
    assert dev.json("capture", "session", *paths, *copies)["events"] == 0


def test_a_host_without_transcripts_loses_the_turn_that_spans_a_pause(dev):
    def hook(event, turn, **fields):
        payload = {"hook_event_name": event, "session_id": "s", "prompt_id": turn, "cwd": str(dev.path), **fields}
        call_hook(dev, payload, "opencode")

    hook("UserPromptSubmit", "1", prompt="Add rounding to the cart totals")
    dev.cairn("pause")
    dev.cairn("unpause")
    hook("UserPromptSubmit", "1", prompt="And HIDDEN")
    hook("Stop", "1", last_assistant_message="HIDDEN")
    hook("UserPromptSubmit", "2", prompt="Back to the cart")
    summary = {"opencode": "summary", "id": "c", "text": "HIDDEN", "session": "s"}
    hook("Stop", "2", last_assistant_message="Rounded.", records=[summary])
    assert texts(dev.log("request", "reply")) == ["Rounded.", "Back to the cart", "Add rounding to the cart totals"]
    assert "HIDDEN" not in stored_anywhere(dev)


def test_memory_of_a_pause_is_held_and_nothing_syncs(world, hooked):
    hooked.snapshot({"tax.md": topic("Round once."), "MEMORY.md": "- [Tax](tax.md)\n"})
    hooked.note("decision", "prices are cents")
    hooked.cairn("config", "sync", "auto")
    hooked.cairn("pause")
    hooked.remember({"memo.md": topic("HIDDEN"), "MEMORY.md": "- [Tax](tax.md)\n- [HIDDEN](memo.md)\n"})
    Session(hooked).hook("SessionEnd")
    assert len(hooked.json("recall", "memory", "log")) == 1
    assert "refs/cairn" not in world.origin.git("for-each-ref")
    assert hooked.json("unpause")["held"] == ["memo.md"]
    hooked.cairn("push")
    published = world.origin.everything()
    assert "Round once." in published and "HIDDEN" not in published


def test_a_session_that_was_off_stays_off(hooked):
    session = Session(hooked, "secret")
    payload = {"session_id": "secret", "transcript_path": str(session.path), "cwd": str(hooked.path)}
    assert "off in this session" in call_hook(hooked, payload | {"hook_event_name": "SessionStart"}, env=OFF)
    session.ask("Draft the HIDDEN memo").reply("Drafted.")
    hooked.commit("Made while off", env=OFF)
    session.hook("UserPromptSubmit", prompt="More HIDDEN, resumed without the variable")
    session.ask("More HIDDEN, resumed without the variable")
    hooked.remember({"memo.md": topic("The memo.")})
    session.hook("Stop")
    resumed = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "secret"}
    assert "off in this session" in hooked.fails("capture", "think", "HIDDEN", env=resumed)
    fork(session, "fork").ask("Go on with the cart")
    hooked.cairn("capture", "session", "--all", env={"CAIRN_OFF": "0"})
    hooked.remember({"tax.md": topic("Tax is rounded once, at the end.")})
    assert texts(hooked.log("request", "reply", "commit", "start")) == ["Go on with the cart"]
    assert [file["path"] for file in hooked.json("release")] == ["memo.md"]
    assert "HIDDEN" not in stored_anywhere(hooked)
    assert set(silence.SESSION_VARIABLES) == {hosts.host(name).session_variable for name in hosts.NAMES} - {None}


@pytest.mark.parametrize("has_ended", [True, False])
def test_another_clone_of_the_user_leaves_out_the_same_turns(world, hooked, has_ended):
    second = hooked.at(hooked.home / "second")
    hooked.git("clone", "-q", str(world.origin.path), str(second.path))
    off = Session(hooked, "off").ask("Draft the HIDDEN memo").reply("Drafted.")
    payload = {"hook_event_name": "Stop", "session_id": "off", "transcript_path": str(off.path)}
    call_hook(hooked, payload, env=OFF)
    across = Session(hooked, "across").ask("Add rounding to the cart").reply("Added.")
    hooked.cairn("pause")
    within = Session(hooked, "within")
    for session in (across, within):
        session.hook("UserPromptSubmit", prompt="Draft the HIDDEN letter")
        session.ask("Draft the HIDDEN letter")
    own = Session(second, "own").ask("Work in the second clone")
    sessions = [off, fork(off, "fork-of-off"), across, within, own]
    if has_ended:
        hooked.cairn("unpause")
        sessions.append(fork(within, "fork-of-paused"))
    within.reply("The HIDDEN letter is done.")
    for session in sessions:
        second.run("capture", "session", str(session.path))
    assert sorted(texts(second.log("request"))) == ["Add rounding to the cart", "Work in the second clone"]
    assert "HIDDEN" not in second.cairn("export")


def off_hook(clone, event):
    call_hook(clone, {"hook_event_name": event, "session_id": "secret", "cwd": str(clone.path)}, env=OFF)


@pytest.mark.parametrize("silenced", ["off", "off and killed", "paused"])
@pytest.mark.parametrize("loss", ["uninstall", "re-clone"])
def test_unrecorded_memory_stays_held_when_the_clones_data_is_lost(world, hooked, silenced, loss):
    if silenced == "paused":
        hooked.cairn("pause")
    else:
        off_hook(hooked, "UserPromptSubmit")
    hooked.remember({"memo.md": topic("HIDDEN")})
    if silenced == "off":
        off_hook(hooked, "Stop")
    if loss == "uninstall":
        hooked.cairn("uninstall")
        hooked.cairn("uninstall", "--data", "--yes")
    else:
        hooked.clone_again(world.origin)
    hooked.cairn("init", "--agent", "claude")
    hooked.cairn("unpause")
    hooked.cairn("push")
    assert [file["path"] for file in hooked.json("release")] == ["memo.md"]
    assert "HIDDEN" not in world.origin.everything("--all")


@pytest.mark.parametrize("ending", ["Stop", "StopFailure", "SessionEnd"])
def test_memory_that_is_written_after_an_off_turn_is_not_held(hooked, ending):
    off_hook(hooked, "UserPromptSubmit")
    hooked.remember({"memo.md": topic("The memo.")})
    off_hook(hooked, ending)
    assert "memory" not in hooked.git("for-each-ref", "refs/cairn")
    hooked.snapshot({"tax.md": topic("Tax is rounded once, at the end.")})
    assert [file["path"] for file in hooked.json("release")] == ["memo.md"]


def test_a_forgotten_session_is_gone_for_everyone(world, dev, mate, first_release):
    session = Session(dev, "abc-secret").ask("Draft the HIDDEN memo for the board").edit().reply("HIDDEN is drafted.")
    session.read()
    Session(dev, "abd").ask("Add rounding to the cart totals").read()
    dev.note("decision", "HIDDEN", env={"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "abc-secret"})
    dev.cairn("push")
    assert "ambiguous" in dev.fails("forget", "--session", "ab")
    assert dev.json("forget", "--session", "abc")["notes"] == 1
    session.ask("More HIDDEN").reply("HIDDEN").hook("Stop")
    dev.cairn("push")
    first_release(mate, "pull")
    shown = str(first_release(mate, "recall", "context", "log"))
    assert "Add rounding" in shown and "HIDDEN" not in shown
    assert "--yes" in dev.fails("forget", "--session", "abc", "--purge")
    dev.cairn("forget", "--session", "abc", "--purge", "--yes")
    dev.cairn("push")
    dev.cairn("capture", "session", "--all")
    assert "HIDDEN" not in stored_anywhere(dev) + world.origin.everything("--all")


def test_a_long_session_that_is_forgotten_before_a_push_never_leaves(world, dev):
    session = Session(dev, "secret")
    for number in range(2500):
        session.ask(f"Draft the HIDDEN memo number {number}").reply("HIDDEN")
    session.read()
    assert dev.json("forget", "--session", "secret")["events"] == 5000
    dev.cairn("push")
    assert "HIDDEN" not in world.origin.everything() and "secret" not in world.origin.everything()


def test_uninstalling_with_data_leaves_nothing(world, dev):
    status = dev.git("status", "--porcelain", "--ignored")
    (dev.home / ".claude").mkdir()
    dev.cairn("init", "--agent", "claude")
    dev.note("goal", "HIDDEN and pushed")
    dev.cairn("push")
    shutil.rmtree(dev.state_dir)
    dev.git("gc", "-q")
    dev.note("decision", "HIDDEN", "--private")
    dev.snapshot({"me.md": topic("HIDDEN", kind="user")})
    dev.cairn("push", "--dry-run")
    dev.cairn("init", "--agent", "claude")
    own = dev.git("hash-object", "-w", "--stdin", stdin=b"the user's own").strip()
    remote = world.origin.git("for-each-ref")
    asked = dev.run("uninstall", "--data")
    assert asked.returncode == 1 and "1 private note" in asked.stderr and "me.md" in asked.stderr

    assert json.loads(dev.cairn("uninstall", "--data", "--yes", "--json"))["data_deleted"]
    Session(dev).ask("From a host that still runs").hook("Stop")
    dev.spawn(sys.executable, "-m", "cairn.hook.background", str(dev.path))
    assert not dev.state_dir.exists() and "cairn" not in dev.git("for-each-ref")
    assert "HIDDEN" not in stored_anywhere(dev) and not list(dev.home.glob(".local/share/cairn/backups/*"))
    assert dev.git("status", "--porcelain", "--ignored") == status and world.origin.git("for-each-ref") == remote
    assert "HIDDEN" in dev.memory()["me.md"] and dev.git("cat-file", "-p", own) == "the user's own"
    dev.fsck()


def test_uninstalling_after_a_purge_leaves_no_version_of_a_memory_file(dev):
    dev.snapshot({"leak.md": topic("The old address.")})
    dev.snapshot({"tax.md": topic("HIDDEN <private>in a span</private>")})
    dev.cairn("push", "--dry-run")  # leaves a commit, whose parent the purge then deletes
    dev.cairn("push")
    dev.snapshot({"tax.md": topic("Round once.")})
    dev.cairn("forget", "--memory", "leak.md", "--purge", "--yes")

    dev.cairn("uninstall", "--data", "--yes")

    assert "HIDDEN" not in dev.everything() and "Cairn-Format" not in dev.everything()


def test_uninstalling_names_the_work_that_the_harness_set_aside(dev):
    dev.note("goal", "Add tax")
    dev.git("update-ref", "refs/cairn/rescue/ba06ae8c", dev.git("commit-tree", "-m", "Work", "HEAD^{tree}"))
    kept = dev.write(".git/cairn-harness/kept/ba06ae8c/.env", "KEY=1")
    assert "only here: the code that did not land, at 1 rescue ref" in dev.run("uninstall", "--data").stderr
    assert f"stay in {kept.parent.parent}" in dev.run("uninstall", "--data", "--yes").stderr
    assert kept.exists()


def test_uninstalling_lists_the_snapshots_that_no_remote_has(dev, mate):
    dev.snapshot({"tax.md": topic("Round once.")})
    dev.cairn("push")
    mate.cairn("pull")
    for clone in (dev, mate):
        assert "only here" not in clone.run("uninstall", "--data").stderr
    dev.snapshot({"memo.md": topic("The memo.")})
    dev.snapshot({"memo.md": None})
    assert "only here: 2 snapshots of claude's memory" in dev.run("uninstall", "--data").stderr


def test_uninstalling_keeps_the_users_empty_folders(dev):
    own = [dev.home / ".gemini", dev.path / ".claude", dev.path / ".codex"]
    for folder in own:
        folder.mkdir()
    for agent in ("gemini", "claude", "codex"):
        dev.cairn("init", "--agent", agent)
    dev.cairn("uninstall")
    assert [list(folder.iterdir()) for folder in own] == [[], [], []]
    assert not (dev.path / ".gemini").exists()
