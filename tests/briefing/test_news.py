"""Each thing is said once, and the reader's own messages take one line."""

import json

import pytest
from support import texts


@pytest.fixture
def away(dev, mate):
    dev.note("think", "my last step")


def arrives(dev, mate):
    mate.git("push", "-q")
    mate.cairn("push")
    dev.git("pull", "-q")
    dev.cairn("pull")


def lines_with(briefing, words):
    return [" ".join(line.split()) for line in briefing.splitlines() if words in line]


def test_news_that_another_section_shows_is_marked_there(dev, mate, away):
    for kind in ("goal", "next", "todo", "decision", "message", "observe"):
        mate.note(kind, f"their {kind}")
    mate.commit("their commit")
    mate.commit("their finish")
    mate.note("milestone", "their milestone")
    arrives(dev, mate)

    shown = dev.cairn("recall", "resume")

    for kind in ("goal", "next", "todo", "decision", "message", "commit", "milestone"):
        [line] = lines_with(shown, f"their {kind}")
        assert ", new, " in line and not line.startswith("New:")
    assert [line.partition(" (")[0] for line in lines_with(shown, "New:")] == ["New: [observe] their observe"]
    briefing = dev.resume()
    assert len(briefing["news"]) == 9 and briefing["omitted"] == {}
    assert briefing["decisions"][0]["flags"] == ["new"]


def test_news_that_its_section_has_no_room_for_is_still_shown(dev, mate):
    queue = (json.dumps({"kind": "todo", "text": f"older task {n}"}) for n in range(100))
    dev.cairn("import", "events", "-", stdin="\n".join(queue))
    dev.note("think", "my last step")
    mate.note("todo", "their task")
    arrives(dev, mate)
    [line] = lines_with(dev.cairn("recall", "resume", "--budget", "1000"), "their task")
    assert line.startswith("New: [todo] their task")


def test_a_replaced_note_and_a_done_task_appear_once(dev, mate, away):
    mate.note("decision", "prices in mills", "--replaces", mate.note("decision", "prices in cents"))
    mate.note("done", mate.note("todo", "round the totals"))
    arrives(dev, mate)

    shown = dev.cairn("recall", "resume")

    assert [line.split()[0] for line in lines_with(shown, "prices in")] == ["Decided:"]
    assert [line.split()[0] for line in lines_with(shown, "round the totals")] == ["Done:"]
    assert "2 notes from Mate" in shown


def test_sent_messages_take_one_line_and_stay_in_the_json(dev):
    dev.note("message", "mail to myself", "--to", "dev@example.com")
    dev.note("message", "mail from my first agent", env={"CLAUDECODE": "1"})
    dev.note("message", "mail from my last agent", env={"CLAUDECODE": "1"})
    dev.note("message", "mail to all")
    for number in range(3):
        dev.note("message", f"mail {number} to mate", "--to", "mate@example.com")

    mine, handoff, sent = lines_with(dev.cairn("recall", "resume"), "mail ")

    assert "to myself" in mine and "my last agent" in handoff and "sent by you" not in mine + handoff
    assert "mail to all" in sent and "sent by you" in sent and "4 more messages of yours" in sent
    briefing = dev.resume()
    assert len(set(texts(briefing["messages"]))) == 7 and briefing["omitted"] == {}
    assert [message["flags"] for message in briefing["messages"]] == 2 * [[]] + 5 * [["sent"]]
    assert len(lines_with(dev.cairn("recall", "resume", "--all"), "mail ")) == 7
