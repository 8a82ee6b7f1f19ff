import os

import pytest
from sessions_support import Session
from support import topic

from cairn import Cairn, CairnError


@pytest.fixture
def asked(dev, monkeypatch):
    """Opens the clone for someone who is asked, and answers so."""
    for name, value in dev.env.items():
        monkeypatch.setitem(os.environ, name, value)
    requests = []

    def opened(answer):
        return Cairn.open(dev.path, ask=lambda request: requests.append(request) or answer)

    return opened, requests


def test_it_shows_what_leaves_with_past_sessions_apart_and_asks_once(world, dev, asked):
    opened, requests = asked
    for number in (1, 2):
        Session(dev, f"old{number}", days_ago=30 * number).ask("Make the cart count quantities").edit().reply("Done.")
    dev.remember({"tax.md": topic("Tax once"), "me.md": topic("I like tea", kind="user")})
    dev.cairn("init", "--agent", "claude")
    live = Session(dev)
    live.start()
    live.ask("Round the totals at the very end").edit().reply("Done.").hook("Stop")
    dev.note("decision", "Prices are cents")
    dev.note("todo", "Ask for a raise", "--private")

    with pytest.raises(CairnError, match="you declined"):
        opened(False).push()

    summary = "\n".join(requests[0].details)
    for part in ("1 note,", "1 session that the hooks", "2 past sessions", "1 memory file", "tax.md"):
        assert part in summary
    assert "Held back: me.md; 1 private note." in summary
    assert world.origin.refs() == ""
    opened(True).push()
    dev.note("todo", "More")
    opened(False).push()
    assert len(requests) == 2 and "More" in world.origin.everything()


def test_nobody_is_asked_with_yes_with_nothing_to_send_or_without_a_terminal(world, dev, mate, asked):
    opened, requests = asked
    opened(False).push()
    dev.note("todo", "One")
    opened(False).push(yes=True)
    mate.note("todo", "Two")

    assert "This is the first push from this clone" in mate.run("push").stderr
    assert requests == [] and "One" in world.origin.everything() and "Two" in world.origin.everything()


def test_choosing_auto_shows_the_first_push_that_the_hooks_will_make(dev, asked):
    opened, requests = asked
    dev.note("todo", "One")

    with pytest.raises(CairnError, match="you declined"):
        opened(False).configure("sync", "auto")

    assert dev.json("config", "sync")["value"] == "off" and "1 note" in requests[0].details[1]
    assert opened(True).configure("sync", "auto").value == "auto"


def test_choosing_auto_asks_also_when_there_is_nothing_to_show_and_init_asks_again(world, dev, asked):
    opened, requests = asked
    Session(dev, "old", days_ago=40).ask("Make the cart count quantities").edit().reply("Done.")
    dev.cairn("config", "personal_remote", world.root / "nowhere.git")
    opened(True).configure("sync", "auto")
    assert "Nothing waits" in requests[0].details[0] and "cannot be shown" in requests[0].details[1]

    opened(False).init("claude")

    assert "1 past session" in "".join(requests[1].details) and dev.json("config", "sync")["value"] == "pull"
    dev.cairn("config", "sync", "auto")
    Session(dev, "older", days_ago=50).ask("Make the cart show its total").edit().reply("Done.")
    opened(False).init("claude", yes=True)
    assert len(requests) == 2 and dev.json("config", "sync")["value"] == "auto"


def test_one_part_or_one_address_does_not_use_the_question_up(world, dev, asked):
    opened, requests = asked
    dev.snapshot({"tax.md": topic("Tax once")})
    dev.note("todo", "One")

    opened(True).push(only="memory")
    opened(True).push()
    dev.git("remote", "set-url", "origin", world.bare("other").path)
    opened(True).push()

    assert len(requests) == 3


def test_it_names_a_purge_and_the_subjects_of_commits(dev, mate, asked):
    opened, requests = asked
    regretted = mate.note("todo", "One")
    mate.cairn("push")
    dev.cairn("pull")
    dev.cairn("forget", regretted, "--purge", "--yes")
    dev.cairn("commit", "--allow-empty", "-qm", "Not pushed with git")

    opened(True).push()

    summary = "\n".join(requests[0].details)
    assert "1 purge" in summary and "commit's subject" in summary
