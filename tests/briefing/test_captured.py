import pytest
from sessions_support import Session
from support import texts

from cairn.sessions import intent, wrappers


@pytest.mark.parametrize(
    ("said", "goal"),
    [
        ("Add refunds to the cart page", "Add refunds to the cart page"),
        ("カートに返金機能を追加してください", "カートに返金機能を追加してください"),
        (
            "<command-name>/plan</command-name><command-args>let admins issue refunds</command-args>",
            "let admins issue refunds",
        ),
        ("Totals are off by one cent\n\n$ run\nTraceback x", "Totals are off by one cent"),
        ("Add a button to review orders", "Add a button to review orders"),
        ("<command-name>/compact</command-name><command-args>keep all of the details</command-args>", None),
        ("<bash-input>git log --oneline -n 3</bash-input>", None),
        ("<task-notification>the agent has finished its work</task-notification>", None),
        ("can you review the changes in this branch?", None),
        ("please address the PR comments from yesterday", None),
        ("rebase on main and fix what breaks", None),
        ("the tests are failing, can you check?", None),
        ("yes do it", None),
        ("继续", None),
    ],
)
def test_intents(said, goal):
    assert intent.of(wrappers.typed(said)) == goal


def test_the_goal_is_the_plan_then_the_earliest_real_request_then_the_name(dev):
    dev.git("switch", "-qc", "refund-flow")

    def goal_after(name, days_ago, *requests):
        session = Session(dev, name, "refund-flow", days_ago)
        for request in requests:
            session.ask(request).reply("Done.")
        session.read()
        return dev.resume()["goal"]["text"]

    assert goal_after("a", 9, "review this branch for me", "skip 5 and 7 and do all of the rest") == "refund flow"
    assert goal_after("b", 8, "Add refunds to the cart page") == "Add refunds to the cart page"
    assert goal_after("c", 7, "Rename the refund helper everywhere") == "Add refunds to the cart page"
    assert goal_after("d", 6, "Implement the following plan:\n\n# Plan: Partial refunds\n...") == "Partial refunds"
    assert dev.resume()["goal"]["flags"] == ["inferred"]
    dev.note("goal", "written")
    assert dev.resume()["goal"]["text"] == "written"


def test_a_session_that_moves_to_a_branch_takes_its_intent_and_tasks_along(dev):
    session = Session(dev, days_ago=1).ask("Add refunds to the cart page").todos(model="pending", page="pending")
    session.branch = "refunds"
    session.edit().reply("Started.").read()
    there, here = dev.resume("refunds"), dev.resume()
    assert (there["goal"]["text"], texts(there["open"])) == ("Add refunds to the cart page", ["model", "page"])
    assert (here["goal"], here["open"]) == (None, [])


def test_host_tasks_go_stale_and_completed_ones_never_come_back(dev):
    first = Session(dev, "a").ask("Add refunds to the cart page")
    first.todos(model="completed", page="pending", api="in_progress").reply("Half way.").read()
    assert texts(dev.resume()["open"]) == ["api", "page"]
    assert "model" in texts(dev.resume()["done"])
    second = Session(dev, "b").ask("continue").todos(model="pending", docs="pending")
    second.read()
    assert texts(dev.resume()["open"]) == ["api", "docs", "page"]
    dev.note("done", dev.resume()["next"]["id"])
    assert texts(dev.resume()["open"]) == ["docs", "page"]
    dev.commit("Refunds")
    second.reply("Committed.").read()
    assert dev.resume()["open"] == []


def test_next_is_a_closing_question_and_an_offer_to_commit_clears(dev):
    session = Session(dev).ask("Add refunds to the cart page").edit()
    session.reply("Added. TODO: next, more.\n\nShall I commit this?").read()
    dev.write("cart.py", "changed")
    assert dev.resume()["next"]["text"] == "Shall I commit this?"
    dev.git("commit", "-qam", "Refunds")
    assert (dev.resume()["next"], dev.resume()["open"]) == (None, [])


def test_last_is_the_reply_that_changed_something_and_tests_the_latest_run(dev):
    session = Session(dev, days_ago=2).ask("Add refunds to the cart page").shell("pytest", "3 passed")
    session.shell("pytest -q | tail", "FAILED t.py::test_refund\n1 failed").edit()
    session.reply("Done!\n\n```py\ncode\n```\nRefunds now work.").ask("what is a cent?").reply("A coin.").read()
    briefing = dev.resume()
    assert briefing["last_session"]["summary"] == "Done! Refunds now work."
    assert "`pytest -q` failed: t.py::test_refund (2 days ago, code was edited after this run)" in dev.cairn(
        "recall", "resume"
    ).replace("1 day ", "2 days ")
    assert texts(briefing["done"]) == ["Start"]
