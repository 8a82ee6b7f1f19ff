"""Sessions that the real 0.1 has read gain what it passed over."""

import pytest
from sessions_support import Session, stored, words

ASKED = "Add refunds to the cart page"
ANSWERED = ("answer", "How do we round? → Never")


def ids(clone, *kinds):
    return [each["id"] for each in stored(clone, *kinds)]


# A purge also deletes the record of what was read.
@pytest.mark.parametrize(("way", "purging"), [("hook", False), ("hook", True), ("command", True)])
def test_they_gain_it_once(dev, first_release, way, purging):
    session = Session(dev).ask(ASKED).say("First the form.").edit().types("Use cents").answers("Never")
    session.tool("ExitPlanMode", {}, toolUseResult={"plan": "# Refund in cents"}).record("pr-link", prNumber=5)
    session.shell("gh pr create", "https://forge.example/shop/pull/6").record("pr-link", prNumber=6)
    session.workflow_agent().edit("refund.py")
    session.reply("Added.")
    session.ask("A turn to take back").types("REGRETTED").workflow_agent().edit("regretted.py")
    session.reply("Fine.")
    first_release(dev, "init", "--agent", "claude")
    dev.cairn("forget", ids(dev, "request")[-1], *(["--purge", "--yes"] if purging else []))
    told = ids(dev, "think", "reply")
    other = Session(dev, "s2")

    other.start()
    assert "Use cents" not in dev.everything()  # a starting session does not wait for it
    if way == "hook":
        other.hook("UserPromptSubmit")
        assert "regretted.py" not in dev.everything()
    else:
        dev.cairn("capture", "session")

    assert words(dev)[:3] == [(None, ASKED), ("typed", "Use cents"), ANSWERED]
    assert "REGRETTED" not in dev.everything()
    assert [each["key"] for each in stored(dev, "approval")] == ids(dev, "plan") != []
    acts = [each["text"] for each in stored(dev, "act")]
    assert acts[:4] == ["edited cart.py", "opened pull request #5", "ran gh pr create", "edited refund.py"]
    assert ids(dev, "think", "reply") == told
    dev.cairn("capture", "session")
    assert session.read()["events"] == 0
    assert not (dev.state_dir / "problems.log").exists()


def test_what_was_said_without_hooks_stays_out(dev, first_release):
    session = Session(dev).ask(ASKED).types("Use cents").reply("Added.")
    first_release(dev, "init", "--agent", "claude")
    dev.cairn("hook", "remove")
    session.ask("UNHEARD request").types("UNHEARD words").workflow_agent().edit("UNHEARD.py")
    session.reply("Fine.")
    dev.cairn("hook", "setup", "--agent", "claude")

    Session(dev, "s2").hook("UserPromptSubmit")
    session.ask("Now the docs").answers("Never").reply("Written.").hook("Stop")

    assert words(dev) == [(None, ASKED), ("typed", "Use cents"), (None, "Now the docs"), ANSWERED]
    assert "UNHEARD" not in dev.everything()


def test_what_the_older_version_reads_later_is_made_good_too(dev, first_release):
    session = Session(dev).ask(ASKED).types("Use cents")
    session.read()
    session.answers("Never").reply("Added.")
    first_release(dev, "capture", "session", session.path)

    assert session.read()["events"] == 1
    assert words(dev) == [(None, ASKED), ("typed", "Use cents"), ANSWERED]
