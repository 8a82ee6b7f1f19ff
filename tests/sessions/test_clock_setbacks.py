"""Within one transcript, what came later is later, whatever the clock said."""

import time

import pytest
from sessions_support import Session
from support import texts


def put_back(session, days_ago=None):
    session._start = days_ago and time.time() - days_ago * 86400
    return session


@pytest.mark.parametrize(("first", "then"), [(-700, None), (None, 3)])
def test_the_later_list_and_answer_win_in_every_clone(dev, mate, first, then):
    session = Session(dev, days_ago=first).ask("Build the checkout page for the shop")
    session.todos(Old="in_progress", Kept="pending").edit().reply("Started. Should I also migrate the tables?").read()
    put_back(session, then).ask("No, build the refund page instead")
    session.todos(New="in_progress", Kept="pending").edit().reply("Began the refund page.").read()
    dev.cairn("push")
    mate.cairn("pull")
    for clone in (dev, mate):
        briefing = clone.resume()
        assert briefing["next"]["text"] == "New" and "Old" not in texts(briefing["open"])
        last = briefing["last_session"]
        assert (last["state"], last["summary"]) == ("finished", "Began the refund page.")


@pytest.mark.parametrize("file", ["s1.jsonl", "resumed.jsonl"])
def test_an_answered_question_is_not_waiting(dev, file):
    session = Session(dev, days_ago=-700).ask("Build the checkout page for the shop")
    session.reply("Built. Should I also migrate the tables?").read()
    assert "migrate" in dev.resume()["next"]["text"]
    session.path = session.path.with_name(file)
    put_back(session).ask("No, leave the tables alone and finish").read()
    assert dev.resume()["next"]["text"] == "No, leave the tables alone and finish"
    session.reply("Finished.").read()
    assert dev.resume()["next"] is None


def test_a_private_turn_that_the_correction_splits(world, dev):
    session = Session(dev, days_ago=-700).ask("Add a HIDDEN discount for the buyer")
    put_back(session).shell("cairn capture think buyer --private").reply("Noted.").read()
    dev.cairn("push")
    assert "HIDDEN" not in world.origin.everything()
