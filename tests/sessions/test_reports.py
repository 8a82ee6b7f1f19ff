"""What subagents report to their parents."""

import pytest
from sessions_support import Session, stored
from support import texts, token

pytestmark = pytest.mark.slow

ASKED = "Add refunds to the cart page"
REPORT = "The root cause is that the walrus module rounds `List<Item>` twice."


def subagent(session, name="a1", orders="Look around"):
    agent = Session(session.clone, name)
    agent.path = session.path.with_suffix("") / f"subagents/agent-{name}.jsonl"
    agent.common = {"isSidechain": True, "sessionId": session.name, "agentId": name}
    return agent.ask(orders)


def returns(session, report, name="a1"):
    result = {"status": "completed", "agentId": name, "content": [{"type": "text", "text": report}]}
    return session.tool("Agent", {"description": "Look"}, report, toolUseResult=result)


def notification(report, summary='Agent "Look" finished'):
    heading = f"<task-id>a1</task-id>\n<status>completed</status>\n<summary>{summary}</summary>"
    return f"<task-notification>\n{heading}\n<result>{report.replace('<', '&lt;')}</result>\n</task-notification>"


@pytest.mark.parametrize("is_marked", [True, False])
@pytest.mark.parametrize("way", ["result", "prompt", "attachment"])
def test_it_is_one_event_whichever_files_tell_of_it(dev, way, is_marked):
    session = Session(dev).ask(ASKED)
    subagent(session).say("Looking.").record("assistant", REPORT, "end_turn" if is_marked else None)
    if way == "result":
        returns(session, REPORT)
    elif way == "prompt":
        session.ask(notification(REPORT))
    else:
        session.types(notification(REPORT), commandMode="task-notification")
    session.reply("Added.").hook("Stop")

    assert texts(dev.log("report")) == [REPORT]
    best, *_ = dev.json("recall", "search", "walrus")
    assert (best["kind"], best["session"]) == ("report", "s1")
    assert texts(dev.log("request", "think", "reply")) == ["Added.", ASKED]
    assert dev.json("recall", "knowledge", "--candidates") == []
    assert session.read()["events"] == 0


def test_the_hosts_own_helpers_and_commands_report_nothing(dev):
    session = Session(dev).ask(ASKED).ask(notification("exit 0", "Background command finished"))
    subagent(session, orders="Warmup").reply("Ready.")
    subagent(session, "acompact-1").reply("A summary.")
    subagent(session, "a2").reply("<private>All of it</private>")
    session.read()

    assert dev.log("report") == []


@pytest.mark.parametrize("has_replied", [True, False])
def test_the_briefing_stays_as_it_was(dev, has_replied):
    session = Session(dev).ask(ASKED).edit()
    if has_replied:
        session.reply("Added.")
    session.read()
    before = dev.resume()

    subagent(session).reply(f"{REPORT} Shall I go on?")

    assert session.read()["events"] == 1
    assert dev.resume() == before


def test_it_is_masked_and_bounded(dev):
    session = Session(dev).ask(ASKED)
    subagent(session).reply(f"The key is {token()}. " + "More words. " * 5000)
    session.read()

    [report] = stored(dev, "report")
    assert report["text"].startswith("The key is [masked:") and len(report["text"]) <= 12_000
    assert token() not in dev.everything()


@pytest.mark.parametrize("level", ["summary", "full"])
def test_the_team_gets_it_only_in_full_and_the_first_release_goes_on(world, dev, mate, first_release, level):
    dev.cairn("config", "share_sessions", level)
    returns(Session(dev).ask(ASKED), REPORT).reply("Added.").read()
    dev.cairn("push")

    first_release(mate, "pull")
    first_release(mate, "capture", "todo", "from the older")
    first_release(mate, "push")
    first_release(dev, "push")

    assert ("walrus" in world.origin.everything()) == (level == "full")
    assert "walrus" not in first_release(mate, "recall", "resume")
    assert texts(dev.log("todo")) == ["from the older"]


def test_nothing_leaves_of_one_that_a_private_turn_started(world, dev):
    dev.cairn("config", "share_sessions", "full")
    session = returns(Session(dev).ask(ASKED), "An open report").reply("Added.")
    session.ask("Now the buyer").shell("cairn capture think 'the buyer' --private")
    returns(session, "HIDDEN at once", "a2").reply("Started.").ask("Meanwhile the docs")
    subagent(session, "a3").reply("HIDDEN later")
    session.reply("Written.").read()

    dev.cairn("push")

    assert len(dev.log("report")) == 3
    assert "An open report" in world.origin.everything() and "HIDDEN" not in world.origin.everything()


@pytest.mark.parametrize("purging", [(), ("--purge", "--yes")])
def test_forgetting_it_lasts(dev, purging):
    session = Session(dev).ask(ASKED)
    subagent(session).reply(REPORT)
    returns(session, REPORT).reply("Added.").read()

    dev.cairn("forget", dev.log("report")[0]["id"], *purging)
    session.read()

    assert dev.json("recall", "search", "walrus") == []
    assert ("walrus" in dev.everything()) == (not purging)


@pytest.mark.parametrize("purging", [(), ("--purge", "--yes")])
@pytest.mark.parametrize("way", ["hook", "command"])
def test_sessions_that_the_first_release_read_gain_theirs(dev, first_release, way, purging):
    session = Session(dev).ask("A turn to take back")
    subagent(session, "a2").reply("REGRETTED")
    session.reply("Fine.").ask(ASKED)
    subagent(session).edit().reply(REPORT)
    session.reply("Added.")
    first_release(dev, "init", "--agent", "claude")
    dev.cairn("forget", stored(dev, "request")[0]["id"], *purging)
    before = stored(dev, "act", "reply")

    if way == "hook":
        session.hook("UserPromptSubmit")
    else:
        dev.cairn("capture", "session")

    assert texts(dev.log("report")) == [REPORT]
    assert stored(dev, "act", "reply") == before
