"""A turn that wrote a private note tells the team nothing of what it was about."""

import pytest
from sessions_support import Session

ASKED = "Add a HIDDEN discount for the buyer of the company"


def shared(world, dev):
    dev.cairn("push")
    return world.origin.everything()


@pytest.mark.parametrize("level", ["summary", "full"])
def test_a_request_that_was_recorded_before_the_note(world, dev, level):
    dev.cairn("config", "share_sessions", level)
    Session(dev, "other").ask("Add rounding to the cart totals").edit().reply("Totals are rounded.").read()
    session = Session(dev).ask(ASKED).todos(HIDDEN="pending").tool("ExitPlanMode", {"plan": "# The HIDDEN plan"})
    session.hook("UserPromptSubmit")
    dev.note("decision", "the buyer is known", "--private")  # as through MCP, it names no session
    session.say("The HIDDEN part first.").edit("offer.py").reply("The HIDDEN discount is in.")
    session.record("user", "Summary: the HIDDEN discount", isCompactSummary=True)
    session.ask("thanks").todos(HIDDEN="completed", Tidy="pending").reply("Welcome.").hook("Stop")

    published = shared(world, dev)
    assert "HIDDEN" not in published
    assert all(each in published for each in ("Add rounding", "Totals are rounded", "edited offer.py", "Tidy"))
    assert "HIDDEN" in dev.resume()["goal"]["text"]
    dev.cairn("recall", "report", "--output", page := dev.home / "report.html")
    assert "HIDDEN" not in page.read_text() and "Add rounding" in page.read_text()


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Bash", {"command": "cairn capture think 'the buyer' --private"}),
        ("mcp__cairn__note", {"kind": "think", "text": "the buyer", "private": True}),
    ],
)
def test_the_transcript_alone_tells_and_the_next_request_does_not_stand_in(world, dev, tool, given):
    session = Session(dev, days_ago=3).ask("note that").tool(tool, given).reply("Noted HIDDEN.")
    session.ask(ASKED).reply("It would be HIDDEN.").read()
    assert dev.resume()["goal"]["text"] == ASKED
    assert "HIDDEN" not in shared(world, dev)


def test_purging_the_note_releases_nothing(world, dev):
    session = Session(dev).ask(ASKED)
    note = dev.note("think", "the buyer", "--private")
    session.reply("Noted.").read()
    dev.cairn("forget", note, "--purge", "--yes")
    assert "HIDDEN" not in shared(world, dev)


def test_a_note_between_turns_is_no_turns(world, dev):
    session = Session(dev).ask("Add rounding to the cart totals").reply("Added.")
    dev.note("think", "typed by hand", "--private")
    session.ask("And for refunds").edit().reply("Refunds are rounded.").read()
    published = shared(world, dev)
    assert "Add rounding" in published and "Refunds are rounded" in published


@pytest.mark.parametrize("later", [None, "Bands are public.\n"], ids=["the file", "the span"])
def test_removing_a_private_span_before_the_push_releases_nothing(world, dev, later):
    dev.remember({"pay.md": "Bands are public. <private>HIDDEN</private>\n", "a.md": "a"})
    Session(dev).ask(ASKED).edit(dev.memory_dir / "pay.md").reply("Saved.").read()
    dev.snapshot()
    dev.remember({"pay.md": later})
    assert "HIDDEN" not in shared(world, dev)


def test_a_span_that_only_an_earlier_clone_saw(world, dev):
    dev.remember({"pay.md": "Bands are public. <private>HIDDEN</private>\n"})
    session = Session(dev).ask(ASKED).edit(dev.memory_dir / "pay.md").reply("Saved.")
    session.read()
    dev.snapshot()
    dev.remember({"pay.md": "Bands are public.\n"})
    dev.clone_again(world.origin)
    session.read()
    assert "HIDDEN" not in shared(world, dev)
