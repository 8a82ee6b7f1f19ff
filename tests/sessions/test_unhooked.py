"""What was said while the hooks were removed stays out until a person asks for it."""

import shutil

import pytest
from clock_support import off_by
from sessions_support import Session
from support import texts


@pytest.fixture
def hooked(dev):
    (dev.home / ".claude").mkdir()
    dev.cairn("hook", "setup", "--agent", "claude")
    return dev


def init(clone):
    return clone.cairn("init", "--agent", "claude")


def test_the_gap_outlives_the_clone_and_is_said(world, hooked):
    Session(hooked, "before").ask("Add rounding to the cart totals").reply("Added.").hook("Stop")
    hooked.cairn("hook", "remove")
    first = Session(hooked, "first").ask("Draft the HIDDEN memo for the board").edit().reply("Drafted.")
    Session(hooked, "second").ask("Draft the HIDDEN letter for the bank").reply("Drafted.")
    shutil.rmtree(hooked.path)
    hooked.path.mkdir()
    hooked.git("clone", "-q", world.origin.path.as_uri(), ".")

    said = init(hooked)
    assert "2 sessions while the hooks were removed" in said and "cairn capture session --all" in said
    assert "2 sessions" in hooked.run("doctor").stdout
    assert hooked.json("capture", "session")["unhooked"] == ["first", "second"]
    assert texts(hooked.log("request")) == ["Add rounding to the cart totals"]
    assert "HIDDEN" not in hooked.everything()

    first.read()
    assert len(hooked.log("request")) == 2
    shutil.rmtree(hooked.state_dir)
    assert hooked.json("capture", "session")["unhooked"] == ["second"]
    assert hooked.json("capture", "session", "--all")["unhooked"] == []
    assert len(hooked.log("request")) == 3


def test_a_session_that_runs_through_the_gap_loses_only_what_the_gap_touched(hooked):
    session = Session(hooked).ask("Add rounding to the cart totals").reply("Added.")
    session.hook("Stop")
    hooked.cairn("hook", "remove")
    session.ask("Now the HIDDEN memo").todos(HIDDEN="pending")
    helper = Session(hooked)
    helper.path = session.path.with_suffix("") / "subagents" / "agent-1.jsonl"
    call = {"type": "tool_use", "id": "grep", "name": "Grep", "input": {"pattern": "HIDDEN"}}
    helper.record("assistant", [call], "tool_use", isSidechain=True, uuid="helper")
    session.hook("Stop", last_assistant_message="HIDDEN, from a host that kept its hooks")
    hooked.resume()
    init(hooked)
    session.reply("The HIDDEN memo is done.").hook("Stop", last_assistant_message="The HIDDEN memo is done.")
    session.ask("Back to the cart").todos(HIDDEN="completed", Round="pending").reply("Rounded.")
    session.record("user", "Summary: the HIDDEN memo", isCompactSummary=True).hook("Stop")
    hooked.cairn("forget", hooked.note("think", "a slip"), "--purge", "--yes")
    session.ask("And once more").hook("UserPromptSubmit")

    assert texts(hooked.log("request")) == ["And once more", "Back to the cart", "Add rounding to the cart totals"]
    assert texts(hooked.log("task")) == ["Round"]
    assert "HIDDEN" not in hooked.everything()
    hooked.cairn("capture", "session", "--all")
    assert texts(hooked.log("observe")) == ["searched for HIDDEN"]


def test_one_agents_gap_is_not_anothers(hooked):
    hooked.cairn("hook", "remove", "--agent", "codex")
    Session(hooked).ask("Add rounding to the cart totals").reply("Added.").hook("Stop")
    assert hooked.json("capture", "session")["unhooked"] == []
    assert len(hooked.log("request")) == 1


@pytest.mark.parametrize("how", ["by hand", "by 0.1"])
def test_hooks_that_went_without_a_record(hooked, how):
    (hooked.path / ".claude/settings.local.json").unlink()
    if how == "by 0.1":
        (hooked.state_dir / "hooks.json").write_text("{}")
    Session(hooked).ask("Draft the HIDDEN memo for the board").reply("Drafted.")
    assert "1 session while" in init(hooked)
    assert "HIDDEN" not in hooked.everything()


def test_hooks_that_come_back_unannounced_end_the_gap(hooked):
    settings = hooked.path / ".claude/settings.local.json"
    installed = settings.read_bytes()
    hooked.cairn("hook", "remove")
    hooked.write(settings, installed)
    session = Session(hooked)
    session.start()
    session.ask("Add rounding to the cart totals").reply("Added.").hook("Stop")
    assert len(hooked.log("request")) == 1


def unheard(clone, name="quiet"):
    return Session(clone, name).ask("Draft the HIDDEN memo for the board").edit().reply("Drafted.")


def test_no_order_of_commands_takes_in_a_session_that_never_rang(dev):
    Session(dev, "history").ask("Add rounding to the cart totals").reply("Added.")
    dev.cairn("hook", "setup", "--agent", "claude")
    switch = dev.home / ".claude/settings.json"
    switch.write_text('{"disableAllHooks": true}')
    unheard(dev, "off")
    switch.unlink()
    (dev.path / ".claude/settings.local.json").unlink()
    unheard(dev, "deleted")
    read = dev.json("capture", "session")
    assert (read["transcripts"], read["unhooked"]) == (1, ["deleted", "off"])
    dev.cairn("hook", "remove")
    assert "1 past session" in init(dev)
    assert texts(dev.log("request")) == ["Add rounding to the cart totals"]


def test_the_clock_at_removal_and_setup_decides_nothing(hooked):
    with off_by(1, hooked):
        hooked.cairn("hook", "remove")
    unheard(hooked)
    with off_by(30, hooked):
        said = init(hooked)
    assert "1 session while" in said and "read 1 transcript" not in said
    Session(hooked).ask("Add rounding to the cart totals").reply("Added.").hook("Stop")
    assert texts(hooked.log("request")) == ["Add rounding to the cart totals"]


@pytest.mark.parametrize("first_ring", ["SessionStart", "UserPromptSubmit", "Stop"])
def test_resuming_with_hooks_does_not_take_in_the_turns_before(hooked, first_ring):
    session = unheard(hooked)
    if first_ring != "Stop":
        session.hook(first_ring)
    session.ask("Add rounding to the cart totals").reply("Added.").hook("Stop")
    assert texts(hooked.log("request")) == ["Add rounding to the cart totals"]
    assert "HIDDEN" not in hooked.everything()


@pytest.mark.parametrize("how", ["ended", "deleted", "deleted with the clone's state"])
def test_a_session_that_rang_once_and_went_on_without_hooks(hooked, how):
    session = Session(hooked).ask("<command-name>/clear</command-name>").ask("Add rounding to the cart totals")
    session.hook("UserPromptSubmit")
    session.reply("Added.")
    if how == "ended":
        session.hook("SessionEnd")
    else:
        (hooked.path / ".claude/settings.local.json").unlink()
    if "state" in how:
        shutil.rmtree(hooked.state_dir)
    session.ask("Now the HIDDEN memo").reply("Drafted.")
    init(hooked)
    assert texts(hooked.log("reply")) == ["Added."]
    assert "HIDDEN" not in hooked.everything()


def test_a_fork_does_not_bring_in_the_turns_that_it_copies(hooked):
    source = Session(hooked, "source", days_ago=1).ask("Draft the HIDDEN memo for the board").reply("Drafted.")
    fork = Session(hooked, "fork")
    fork.hook("UserPromptSubmit")
    fork.path.write_text(source.path.read_text().replace('"sessionId": "source"', '"sessionId": "fork"'))
    fork.ask("Add rounding to the cart totals").reply("Added.").hook("Stop")
    assert texts(hooked.log("request")) == ["Add rounding to the cart totals"]
