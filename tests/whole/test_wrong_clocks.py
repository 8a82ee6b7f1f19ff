"""Commands run in forked children, which inherit the clock that a test sets."""

import pytest
from clock_support import off_by
from sessions_support import Session
from support import codes, texts

from cairn.base import clock
from cairn.context import causality
from cairn.context.events import Event

pytestmark = pytest.mark.slow

SKEWS = pytest.mark.parametrize("days", [900, -3])


def open_tasks(clone, *arguments):
    return texts(clone.resume(*arguments)["open"])


@SKEWS
def test_the_next_that_was_written_last_wins_in_every_clone(dev, mate, days):
    dev.note("next", "first")
    dev.cairn("push")
    with off_by(days, mate):
        mate.cairn("pull")
        mate.note("next", "second")
        mate.cairn("push")
    dev.cairn("pull")
    assert open_tasks(dev) == ["second", "first"]
    assert texts(dev.resume()["news"]) == ["second"]
    dev.note("next", "third")
    dev.cairn("push")
    mate.cairn("pull")
    assert open_tasks(dev) == open_tasks(mate) == ["third", "second", "first"]
    assert "third" in texts(mate.resume()["news"])
    mate.note("think", "seen")
    assert "third" not in texts(mate.resume()["news"])


def test_notes_that_name_each_other_are_all_listed():
    notes = [Event(name, "next", 1, data={"after": [other]}) for name, other in ("ab", "ba", "cc", "dx")]
    assert [note.id for note in causality.newest_first(notes)] == ["d", "c", "b", "a"]


@SKEWS
def test_unpushed_notes_are_counted_without_the_clock(dev, days):
    with off_by(days, dev):
        dev.note("todo", "one")
        dev.cairn("push")
    assert "unpushed-notes" not in codes(dev.resume())
    dev.note("todo", "two")
    assert "1 note not pushed" in dev.cairn("recall", "resume")
    dev.cairn("push")
    with off_by(days, dev):
        dev.note("todo", "three")
    assert "1 note not pushed" in dev.cairn("recall", "resume")


@SKEWS
@pytest.mark.parametrize("wrong", ["note", "git"])
def test_tasks_stay_with_their_branch_through_a_merge_and_a_reused_name(dev, days, wrong):
    note_skew, git_skew = (days, 0) if wrong == "note" else (0, days)
    dev.git("switch", "-qc", "fix")
    with off_by(note_skew, dev):
        dev.note("todo", "old")
    with off_by(git_skew, dev):
        commit = dev.commit("Fix it")
        assert open_tasks(dev, "--at", commit) == ["old"]
        dev.git("switch", "-q", "main")
        dev.git("merge", "-q", "--no-ff", "--no-edit", "fix")
        assert open_tasks(dev) == ["old"]
        dev.git("branch", "-qd", "fix")
        dev.git("switch", "-qc", "fix")
        assert open_tasks(dev) == []
    with off_by(-note_skew, dev):
        dev.note("todo", "new")
    assert (open_tasks(dev), open_tasks(dev, "main")) == (["new"], ["old"])
    dev.git("branch", "-m", "mend")
    assert open_tasks(dev) == ["new"]


def test_what_is_dated_ahead_is_neither_latest_nor_running_nor_just_now(dev):
    with off_by(900, dev):
        ahead = Session(dev, "ahead", days_ago=-900)
        ahead.ask("Add rounding to the cart totals").shell("pytest", "1 passed in 0.1s").hook("UserPromptSubmit")
    assert dev.resume()["last_session"]["state"] == "interrupted"
    assert "dated 2 years ahead" in (shown := dev.cairn("recall", "resume")) and "claude, just now" not in shown
    Session(dev, "later").ask("Add refunds to the cart").shell("pytest", "1 failed in 0.1s", True).reply("No.").read()
    briefing = dev.resume()
    assert (briefing["last_session"]["id"], briefing["parallel_sessions"]) == ("later", [])
    assert briefing["tests"]["verdict"] == "failed"


def test_a_claim_from_a_clock_that_is_ahead_lasts_as_long_as_any(dev, mate):
    for clone in (dev, mate):
        clone.write("features.json", '[{"id": "tax", "description": "Tax", "passes": false}]')
    with off_by(900, mate):
        mate.cairn("feature", "claim", "tax")
        mate.cairn("push")
    dev.cairn("pull")
    assert "claimed by Mate" in dev.fails("feature", "claim", "tax")
    with off_by(1, dev):
        dev.cairn("feature", "claim", "tax")


def test_ages():
    ages = [clock.age(clock.now() + minutes * clock.MINUTE + clock.SECOND) for minutes in (-90, 1, 90)]
    assert ages == ["1 hour ago", "just now", "dated 1 hour ahead"]
