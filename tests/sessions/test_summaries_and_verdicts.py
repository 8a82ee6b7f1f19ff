"""How a compaction's summary and a test run read."""

import json

import pytest
from sessions_support import Session, stored
from support import texts

from cairn.context import events, summaries

CLAUDE = """This session is being continued from a previous conversation that ran out of context.

Analysis:
Let me go through it.

Summary:
Fixed the walrus in {root}/cart.py, run from {root}. See {root}-old/cart.py and /mnt{home}/x.

If you need specific details from before compaction, read the full transcript at: {home}/.claude/s.jsonl
Please continue the conversation from where we left off without asking the user any further questions."""


def test_a_summary_is_stored_tidy_and_an_old_one_is_shown_so(dev):
    said = CLAUDE.format(root=dev.path, home=dev.home)
    tidy = f"Fixed the walrus in cart.py, run from ./. See ~/shop-old/cart.py and /mnt{dev.home}/x."
    Session(dev).ask("fix the totals please").record("user", said, isCompactSummary=True).read()
    (new,) = stored(dev, "summary")
    assert (new["id"], new["text"]) == (events.derived_id("claude", "s1-1", "summary"), tidy)

    old = new | {"id": "1" * 32, "text": said}
    dev.cairn("import", "events", dev.write("old.jsonl", json.dumps(old)))
    assert texts(dev.log("summary")) == [tidy, tidy]
    assert dev.json("show", old["id"])["text"] == tidy
    assert set(texts(dev.json("search", "walrus", "--kind=summary"))) == {tidy}
    assert said in texts(stored(dev, "summary"))


@pytest.mark.parametrize(
    "said",
    [
        "<analysis>\nA draft.\n</analysis>\n<summary>\nIt works.\n</summary>\nRecent messages are preserved verbatim.",
        "Another language model started to solve this problem. Here is its summary:\nIt works.",
    ],
)
def test_other_wrappings(said):
    assert summaries.tidied(said, []) == "It works."


def test_a_test_run_shows_its_verdict_everywhere(dev):
    failure = "FAILED tests/test_cart.py::test_total - boom\n1 failed, 2 passed in 0.1s"
    Session(dev).ask("fix the totals please").shell("pytest -q", failure, failed=True).reply("It fails.").read()
    (run,) = dev.log("test")
    assert (run["text"], run["verdict"], run["failed"]) == ("pytest -q", "failed", ["tests/test_cart.py::test_total"])
    outcome = "failed: tests/test_cart.py::test_total"
    for command in (["recall", "context", "log"], ["search", "pytest", "--kind=test"], ["show", "s1"]):
        assert dev.cairn(*command).count(outcome) == 1
    dev.cairn("recall", "report", "--include-private", "-o", "page.html")
    assert f"pytest -q: {outcome}" in (dev.path / "page.html").read_text()
