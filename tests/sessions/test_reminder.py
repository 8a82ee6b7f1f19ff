import json

import pytest
from filelock import FileLock
from sessions_support import Session, call_hook, words

from cairn.clone import spool

ASKED = "Add refunds to the cart page"


def prompt(session, turn="next"):
    """What the prompt's hook gives the model."""
    answer = session.hook("UserPromptSubmit", prompt="Go on", prompt_id=turn)
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""


def stop(session):
    assert session.reply("Done.").hook("Stop", prompt_id="last") == ""
    return session


def test_a_turn_that_changed_code_is_followed_by_one_line_three_times_at_most(dev):
    session = Session(dev)

    first, *later = [prompt(stop(session.ask(ASKED).edit())) for _ in range(4)]

    assert "capture decision" in first and "\n" not in first
    assert later == [first, first, ""]
    session.ask(f"{first}\nNow the docs").read()
    assert words(dev)[-1] == (None, "Now the docs")


def test_it_is_given_once_and_only_to_a_new_turn_of_its_session(dev):
    session = stop(Session(dev).ask(ASKED).edit())

    assert prompt(Session(dev, "other")) == ""
    assert prompt(session, turn="last") == ""  # another hook has kept the turn going
    assert prompt(stop(session)) != ""
    assert prompt(session) == prompt(stop(session)) == ""


def test_it_is_not_left_once_the_next_turn_has_begun(dev):
    session = Session(dev).ask(ASKED).edit()
    session.start()
    with FileLock(dev.state_dir / "lock"):
        stop(session)

    assert prompt(session) == prompt(session) == ""


@pytest.mark.parametrize("reason", ["docs", "memory", "note", "headless", "setting", "ended"])
def test_no_reminder(dev, reason):
    session = Session(dev)
    session.common = {"entrypoint": "sdk-cli" if reason == "headless" else "cli"}
    session.ask(ASKED).edit({"docs": "docs/refunds.md", "memory": dev.memory_dir / "rates.json"}.get(reason, "cart.py"))
    if reason == "note":
        dev.note("lesson", "refunds need a key")
    if reason == "setting":
        dev.cairn("config", "remind", "false")
    stop(session)
    if reason == "ended":
        session.hook("SessionEnd")

    assert prompt(session) == ""


def test_a_subagents_edit_counts_and_another_sessions_note_does_not(dev):
    session = Session(dev).ask(ASKED)
    session.workflow_agent().edit()
    dev.note("lesson", "elsewhere", env={"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "other"})

    assert prompt(stop(session)) != ""


@pytest.mark.parametrize(("host", "hook"), [("codex", "UserPromptSubmit"), ("gemini", "BeforeAgent")])
def test_each_host_is_answered_under_its_own_name_for_the_hook(dev, host, hook):
    spool.leave_message(str(dev.state_dir), host, "../s", "Hello")

    answer = call_hook(dev, {"hook_event_name": hook, "session_id": "../s"}, host)

    assert json.loads(answer) == {"hookSpecificOutput": {"hookEventName": hook, "additionalContext": "Hello"}}


@pytest.mark.parametrize("command", [("config", "remind", "false"), ("capture", "lesson", "refunds need a key")])
def test_one_that_waits_is_withdrawn(dev, command):
    session = stop(Session(dev).ask(ASKED).edit())

    dev.cairn(*command)

    assert prompt(session) == ""
