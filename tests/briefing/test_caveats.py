"""What the agent took back or left out, and which of several threads is the work."""

from sessions_support import Session
from support import texts

REVERTED = "Let me revert my change to the handlers and filter only in the store."
SKIPPED = "Shared helper - skipped because the two callers log different things."


def test_what_was_taken_back_or_left_out_is_shown_until_it_is_dismissed(dev):
    session = Session(dev).ask("Add a filter for secrets to the stored logs").edit()
    session.say(f"That breaks the parser. {REVERTED}").edit()
    session.reply(f"Done. Empty files are skipped by the loop, and rebases are deferred work.\n\n- {SKIPPED}").read()
    caveats = dev.resume()["caveats"]
    assert texts(caveats) == [SKIPPED, REVERTED]
    dev.cairn("capture", "done", caveats[1]["id"])
    assert texts(dev.resume()["caveats"]) == [SKIPPED]


def test_a_design_by_questions_goes_back_to_its_opening(dev):
    session = Session(dev).ask("Add automatic summaries to every checkpoint that is saved")
    for number in range(6):
        session.reply(f"Section {number}:\n\n1. One step\n2. Another step\n\nDoes this approach look right?").ask("yes")
    session.edit().reply("Built.").read()
    assert dev.resume()["goal"]["text"].startswith("Add automatic summaries")
