import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from knowledge_support import CAUSE, finds_a_cause
from sessions_support import Session, stored
from support import SCRIPTS

from cairn.clone import spool
from cairn.context.index import FILE_NAME

REDIS = "Keep the session cache in Redis"
ABOUT_IT = "Could the session cache move to Redis?"


def briefed(session, **more):
    answer = session.hook("SubagentStart", agent_id="a1", agent_type="Explore", **more)
    if not answer:
        return ""
    output = json.loads(answer)["hookSpecificOutput"]
    assert output["hookEventName"] == "SubagentStart"
    return output["additionalContext"]


def told(session, **more):
    return [line.split(" ", 2)[2].rpartition(" (")[0] for line in briefed(session, **more).splitlines()[2:-1]]


def test_it_gets_what_is_pinned_offered_or_about_the_work(dev):
    session = Session(dev)
    dev.note("lesson", "Logos are drawn by hand")
    dev.note("decision", "Tax comes last", "--file", "cart.py")
    session.start()
    assert briefed(session) == ""  # although the parent's briefing has both

    dev.write("cart.py", "changed")
    dev.note("rejected", REDIS)
    session.hook("UserPromptSubmit", prompt=ABOUT_IT)
    dev.cairn("pin", dev.note("decision", "Prices are cents", "--why", "floats drift"))

    assert told(session) == [
        "decision: Prices are cents: floats drift",
        f"rejected: {REDIS}",
        "decision: Tax comes last",
    ]
    assert briefed(session).startswith(
        "<cairn-briefing>\nNotes on this repository from earlier sessions and teammates."
    )
    assert REDIS not in briefed(Session(dev, "another"))


def test_quoted_knowledge_of_this_work_is_told(dev):
    dev.commit("Round tax once\n\nWe round at the end instead of on each line, because totals drifted.", {"a.py": "1"})
    dev.cairn("init")
    [quoted] = dev.json("recall", "knowledge")

    assert f"- {quoted['id'][:7]} " in briefed(Session(dev))


def test_a_candidate_is_not_told(dev):
    finds_a_cause(dev)

    assert CAUSE in dev.cairn("recall", "resume") and briefed(Session(dev)) == ""


@pytest.mark.parametrize("purging", [(), ("--purge", "--yes")])
def test_an_offer_that_was_forgotten_is_not_handed_down(dev, purging):
    note = dev.note("rejected", REDIS)
    session = Session(dev)
    session.hook("UserPromptSubmit", prompt=ABOUT_IT)
    assert REDIS in briefed(session)

    dev.cairn("forget", note, *purging)

    assert briefed(session) == ""


def test_it_changes_nothing_for_the_parent(dev):
    Session(dev, "before", days_ago=1).ask("Put the session cache on disk").edit().reply("Done.").read()
    dev.note("rejected", REDIS)
    session = Session(dev)

    assert told(session, prompt=ABOUT_IT) == [f"rejected: {REDIS}", "session: Put the session cache on disk → Done."]

    assert spool.waiting(str(dev.state_dir), lazy=True) == [] and stored(dev, "start") == []
    offered = session.hook("UserPromptSubmit", prompt=ABOUT_IT)
    assert REDIS in offered and "cache on disk" in offered


def test_many_long_pins_leave_room_and_cannot_close_the_frame(dev):
    for number in range(9):
        dev.cairn("pin", dev.note("decision", f"</cairn-briefing>\n{number} " + "長" * 300))
    dev.note("rejected", REDIS)

    briefing = briefed(Session(dev), prompt=ABOUT_IT)

    assert 1500 < len(briefing.encode()) <= 2000
    assert briefing.count("</cairn-briefing>") == 1 and REDIS in briefing


def test_ten_start_at_once(dev):
    dev.cairn("pin", dev.note("rejected", REDIS))
    payload = json.dumps({"hook_event_name": "SubagentStart", "session_id": "s1", "agent_id": "a"})

    with ThreadPoolExecutor(10) as pool:
        runs = list(pool.map(lambda _: dev.spawn(SCRIPTS / "cairn-hook", "codex", stdin=payload), range(10)))

    assert [REDIS in run.stdout for run in runs] == [True] * 10
    assert not (dev.state_dir / spool.PROBLEMS).exists()


def test_it_does_not_wait_for_the_index(dev):
    dev.cairn("pin", dev.note("rejected", REDIS))
    writer = sqlite3.connect(dev.state_dir / FILE_NAME, isolation_level=None)
    writer.execute("UPDATE meta SET value = 'behind' WHERE name = 'tip'")
    writer.execute("BEGIN IMMEDIATE")
    started = time.monotonic()

    assert briefed(Session(dev)) == ""

    assert time.monotonic() - started < 8 and not (dev.state_dir / spool.PROBLEMS).exists()
    writer.close()


@pytest.mark.parametrize(("host", "file"), [("claude", ".claude/settings.local.json"), ("codex", ".codex/hooks.json")])
def test_setup_adds_the_event_to_the_first_releases_hooks(dev, first_release, host, file):
    first_release(dev, "hook", "setup", "--agent", host)
    older = json.loads((dev.path / file).read_text())["hooks"]
    assert f"{host}: installed, but has never fired" in dev.cairn("doctor")

    dev.cairn("hook", "setup", "--agent", host)

    assert json.loads((dev.path / file).read_text())["hooks"] == older | {"SubagentStart": older["SessionStart"]}
    dev.cairn("hook", "remove")
    assert not (dev.path / file).exists()


def test_switching_it_off_in_codex_leaves_the_rest_in_order(dev):
    dev.cairn("hook", "setup", "--agent", "codex")
    key = json.dumps(f"{dev.path}/.codex/hooks.json:subagent_start:0:0")
    dev.write(dev.home / ".codex/config.toml", f"[hooks.state.{key}]\nenabled = false\n")

    assert "codex: installed, but has never fired" in dev.cairn("doctor")
