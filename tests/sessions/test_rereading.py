"""Sessions that the real 0.1 has read gain what it passed over."""

import pytest
from rig import records
from sessions_support import Session, stored, words
from support import texts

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


def test_a_typed_message_that_straddles_the_upgrade_is_stored_once(dev, first_release):
    session = Session(dev).ask(ASKED).edit().queues("enqueue", "Use cents")
    first_release(dev, "init", "--agent", "claude")
    session.queues("remove").types("Use cents").reply("Added.").hook("Stop")
    session.hook("UserPromptSubmit")

    assert words(dev) == [(None, ASKED), ("typed", "Use cents")]


def test_a_request_that_was_taken_for_the_warm_up_does_not_double_its_reply(dev, first_release):
    session = Session(dev).ask("Warmup the cache at boot").edit().reply("It is warm.")
    first_release(dev, "capture", "session", session.path)
    told = ids(dev, "reply")
    copy = session.path.with_name("copy.jsonl")
    copy.write_bytes(session.path.read_bytes())

    dev.cairn("capture", "session", copy)

    assert words(dev) == [(None, "Warmup the cache at boot")]
    assert ids(dev, "reply") == told != []


def test_a_hooks_words_that_were_stored_as_a_request_are_no_correction(dev, first_release):
    said = [f"<hook_context>x</hook_context>\n\n{ASKED}", "Added.", "Do not stop until the linter is clean", "Linted."]
    written = [{"sessionId": "chat", "projectHash": ""}]
    for number, text in enumerate(said):
        message = {"type": "gemini", "content": text} if number % 2 else {"type": "user", "content": [{"text": text}]}
        written.append({"id": str(number), "timestamp": f"2026-01-30T10:00:0{number}Z", **message})
    path = records.save(dev.home / "chat.jsonl", written)
    first_release(dev, "capture", "session", path)
    assert texts(dev.resume()["corrections"]) == [said[2]]

    dev.cairn("capture", "session", path)

    assert dev.resume()["corrections"] == []
    assert words(dev)[-1] == (None, said[2])
