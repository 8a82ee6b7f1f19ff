"""Whole conversations, and what someone who takes over is told of them."""

import pytest
from sessions_support import Session
from support import texts

from cairn.context import sessions

REQUEST = "Add percentage discounts to the shopping cart totals"


def rows(clone, label):
    lines = clone.cairn("recall", "resume").splitlines()
    return [line.split(":", 1)[1].strip() for line in lines if line.startswith(f"  {label}:")]


def test_the_goal_is_the_work_in_full_and_the_team_gets_no_more_than_the_opening(world, dev, mate):
    work = "Prices in the export should be LOCAL integers. " + "The accountant sums each column by hand. " * 28 + "End."
    session = Session(dev, days_ago=1).ask("what does the export print for an empty cart?").reply("A header.")
    session.ask("Fix the typo in the banner").edit("banner.py").reply("Fixed.").ask(work)
    for _ in range(6):
        session.edit("export.py")
    session.reply("The export writes cents.").read()
    briefing = dev.resume()
    assert briefing["goal"]["text"] == work
    assert texts(briefing["earlier"])[0] == "asked: what does the export print for an empty cart? · said: A header."
    assert "asked:" not in rows(dev, "Last")[0]
    dev.cairn("push")
    mate.cairn("pull")
    assert "LOCAL" not in world.origin.everything()
    assert mate.resume()["goal"]["text"] == "what does the export print for an empty cart?"


def test_a_go_ahead_stands_for_what_it_answered(dev):
    session = Session(dev, "a", days_ago=2).ask("why is the total off by a cent?")
    session.reply("Tax is rounded on each line. Shall I round once?").ask("yes do it").edit().reply("Done.").read()
    assert dev.resume()["goal"]["text"] == "Tax is rounded on each line. Shall I round once?"
    session = Session(dev, "b", days_ago=1).ask(REQUEST).reply("1. Before tax\n2. After tax\n\nWhich?")
    session.ask("option 2").edit().reply("Done.").read()
    assert dev.resume()["goal"]["text"] == REQUEST


def test_readers_and_helpers_do_not_displace_the_work(dev):
    Session(dev, "work", days_ago=3).ask(REQUEST).edit().reply("Added. Should coupons stack?").read()
    Session(dev, "reader", days_ago=2).ask("what does the tax module do here?").reply("It rounds.").read()
    for number in range(3):
        helper = Session(dev, f"helper{number}", days_ago=1)
        helper.record("user", "Summarize this conversation in three lines", entrypoint="sdk-cli").reply("Talk.").read()
    briefing, pack = dev.resume(), dev.json("recall", "pack")
    assert (briefing["goal"]["text"], briefing["next"]["text"]) == (REQUEST, "Added. Should coupons stack?")
    assert (briefing["last_session"]["id"], pack["session_state"]["id"]) == ("work", "work")
    assert (briefing["later_session"]["summary"], briefing["parallel_sessions"]) == ("It rounds.", [])
    assert briefing["next"]["remarks"] == ["waiting on you"]
    Session(dev, "cut off").ask("Add refunds to the cart page").read()
    assert dev.resume()["goal"]["text"] == "Add refunds to the cart page"


def test_an_old_question_is_not_waiting_and_an_unfixed_bug_is_next(dev):
    session = Session(dev, days_ago=60).ask(REQUEST).edit().reply("Should coupons stack?")
    session.read()
    assert dev.resume()["next"]["remarks"] == ["left unanswered"]
    session.ask("look at the refunds").reply("The bug is in refund.py. It ignores the discount.")
    session.ask("how old is that file?").reply("Two years.").read()
    step = dev.resume()["next"]
    assert (step["kind"], step["text"]) == ("finding", "The bug is in refund.py. It ignores the discount.")
    dev.note("done", step["id"])
    assert dev.resume()["next"] is None


def test_a_turn_that_was_cut_off_is_next_and_last_tells_the_furthest_one(dev):
    session = Session(dev, days_ago=1).ask(REQUEST).edit().reply("Discounts work.").ask("now plan the coupons")
    session.read()
    assert dev.resume()["next"]["text"] == "now plan the coupons"
    assert "said: Discounts work." in rows(dev, "Last")[0]
    session.say("Coupons need a table.").shell("ls")
    session.tool("ExitPlanMode", {"plan": "# Coupons\n\nEach order takes one."}, "Refused", failed=True).read()
    step = dev.resume()["next"]
    assert (step["kind"], step["text"], step["why"]) == ("plan", "Coupons", "Each order takes one.")
    assert "last said: Coupons need a table." in rows(dev, "Last")[0] and "Discounts work." in rows(dev, "Earlier")[0]


def test_the_correction_the_pull_request_and_written_thoughts(dev):
    dev.git("switch", "-qc", "work")
    session = Session(dev, branch="work", days_ago=1).ask(REQUEST).say("Narration.").edit()
    session.ask("keep the prices as integers").edit().reply("Kept.").read()
    assert texts(dev.resume()["corrections"]) == ["keep the prices as integers"]
    refusal = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nleave the old tables alone"
    session.ask("open a pr").tool("Bash", {"command": "dropdb shop"}, refusal, failed=True)
    session.shell("gh pr create", "https://example.com/shop/pull/12").reply("Opened.").read()
    dev.note("think", "coupons may need their own table")
    briefing = dev.resume()
    assert [(item["text"], item["remarks"]) for item in briefing["corrections"]] == [
        ("leave the old tables alone", ["refusing dropdb shop"])
    ]
    assert (briefing["pull_request"]["number"], texts(briefing["thoughts"])) == (
        12,
        ["coupons may need their own table"],
    )


def test_a_private_turn_and_what_follows_it_are_not_the_packs_goal(dev):
    session = Session(dev, days_ago=1).ask("Add a HIDDEN discount for the buyer").edit()
    session.shell("cairn capture think buyer --private").reply("The HIDDEN one is in. Shall I add a HIDDEN test?")
    session.ask("yes").edit().reply("Tested.").read()
    assert "HIDDEN" in dev.resume()["goal"]["text"]
    assert "HIDDEN" not in dev.cairn("recall", "pack")


def test_a_failing_suite_stands_until_a_run_covers_it(dev):
    session = Session(dev, days_ago=1).ask(REQUEST).shell("pytest", "1 failed", failed=True)
    session.shell("pytest tests/test_cart.py", "3 passed").read()
    briefing = dev.resume()
    assert (briefing["tests"]["verdict"], briefing["failing_tests"]["command"]) == ("passed", "pytest")
    session.shell("pytest -q", "9 passed").read()
    assert dev.resume()["failing_tests"] is None


def test_a_commit_takes_in_the_finished_tasks_and_leaves_the_pending_one(dev):
    dev.git("switch", "-qc", "work")
    session = Session(dev, branch="work", days_ago=1).ask(REQUEST)
    session.todos(totals="completed", page="completed", refunds="pending").edit().reply("Totals work.")
    session.ask("commit this").shell("git commit -am Discounts").reply("Committed.").read()
    dev.commit("Discounts")
    briefing = dev.resume()
    assert [(item["text"], item["remarks"]) for item in briefing["done"]] == [("Discounts", ["2 tasks: totals, page"])]
    assert texts(briefing["open"]) == ["refunds"]
    session.ask("carry on").edit("refund.py").reply("Refunds work.").read()
    assert dev.resume()["open"] == []


def test_a_branch_knows_its_parent_and_the_default_branchs_tasks(dev, mate):
    dev.note("todo", "upgrade the database")
    dev.git("switch", "-qc", "one")
    dev.note("goal", "discounts")
    dev.note("todo", "refunds")
    dev.git("switch", "-qc", "early")
    assert rows(dev, "Parent") == ["branch one · goal: discounts · 1 open task: refunds"]
    dev.git("switch", "-qc", "unrelated", "main")
    dev.git("switch", "-q", "one")
    dev.commit("Discounts")
    dev.git("switch", "-qc", "two")
    dev.git("push", "-q", "origin", "two")
    dev.cairn("push")
    assert dev.resume("unrelated")["parent"] is None
    mate.git("fetch", "-q")
    mate.cairn("pull")
    briefing = mate.resume("two")
    assert (briefing["parent"]["goal"]["text"], texts(briefing["parent"]["open"])) == ("discounts", ["refunds"])
    assert (briefing["open"], briefing["open_on_default_branch"]) == ([], 1)


def test_a_run_in_another_directory_does_not_speak_for_a_failure(world, dev):
    session = Session(dev, days_ago=1).ask(REQUEST).shell("cd BACKEND && pytest", "1 failed", failed=True)
    session.shell("cd tools && pytest", "2 passed").read()
    assert "in BACKEND, not seen to pass since" in rows(dev, "Tests")[0]
    dev.cairn("push")
    assert "BACKEND" not in world.origin.everything()
    session.shell("pytest BACKEND", "9 passed").read()
    assert dev.resume()["failing_tests"] is None


def test_a_cause_that_was_mended_by_shell_is_not_next_and_its_session_is_the_work(dev):
    Session(dev, "old", days_ago=2).ask(REQUEST).edit().reply("Added.").read()
    session = Session(dev, days_ago=1).ask("The nightly export crashes on empty invoices").shell("sed -i s/x/y/ a.py")
    session.shell("git commit -am Guard").reply("Root cause: an empty list. It is guarded.").read()
    Session(dev, "clerk").ask("commit the rest").shell("git commit -am Rest").reply("Committed.").read()
    briefing = dev.resume()
    assert (briefing["next"], briefing["last_session"]["id"]) == (None, "s1")


def test_a_reader_with_a_finished_list_does_not_displace_the_work(dev):
    Session(dev, "work", days_ago=2).ask(REQUEST).edit().reply("Added.").read()
    Session(dev, days_ago=1).ask("Explain how the login works").todos(read="completed").reply("Cookies.").read()
    briefing = dev.resume()
    assert briefing["last_session"]["id"] == "work" and "read" not in texts(briefing["done"])


@pytest.mark.parametrize("asked", ["commit this", "Looks right to me, commit this", "bitte committen"])
def test_the_done_of_a_commit_finishes_no_task(dev, asked):
    session = Session(dev, days_ago=1).ask(REQUEST).todos(form="completed", emails="in_progress").edit()
    session.reply("The form works.").ask(asked).shell("git commit -am Form").reply("Done. Committed.").read()
    assert dev.resume()["next"]["text"] == "emails"


def test_a_task_that_was_cut_off_and_retried_is_not_next(dev):
    session = Session(dev, days_ago=1).ask(REQUEST).edit().todos(form="completed", check="in_progress").shell("ls")
    session.ask("retry, I had to restart you").reply("The totals add up.").read()
    assert dev.resume()["next"] is None


@pytest.mark.parametrize(
    ("opening", "asked"),
    [
        ("What does this repo do, in a few words?", "Bump Django to 5.2"),
        ("Wie funktioniert die Rabattberechnung hier?", "Füge einen CSV-Export für Rechnungen hinzu"),
    ],
)
def test_a_short_request_after_an_answered_question_is_the_goal(dev, opening, asked):
    Session(dev, days_ago=1).ask(opening).reply("A shop.").ask(asked).edit().reply("Done.").read()
    assert dev.resume()["goal"]["text"] == asked


def test_a_note_in_the_docs_is_not_what_a_long_talk_was_for(dev):
    session = Session(dev, days_ago=1).ask("why has our checkout become slow?").reply("The cache.")
    for number in range(4):
        session.ask(f"what about server {number}?").reply("The same.")
    session.ask("and can we write it down for now?").edit("docs/limits.md").reply("Written.").read()
    assert dev.resume()["goal"]["text"] == "why has our checkout become slow?"


def test_an_objection_outdates_ticked_tasks_and_a_choice_comes_with_its_option(dev):
    objection = "hmm but panics are not great, any other option?"
    session = Session(dev).ask(REQUEST).edit().todos(panic="completed").reply("It panics.")
    session.ask(objection).reply("1. Return errors\n2. Check on loading\n\nWhich?").ask("let's try 2").edit()
    session.todos(check="completed").reply("Checked.").ask("actually I meant the other server").reply("Fine.").read()
    briefing = dev.resume()
    assert texts(briefing["corrections"]) == [objection]
    assert [(item["text"], item["flags"]) for item in briefing["done"][1:]] == [("check", ["inferred", "unverified"])]
    assert "asked: let's try 2 · in answer to: 2. Check on loading · said: Checked." in rows(dev, "Last")[0]


def test_a_task_that_was_ticked_without_work_or_taken_back_is_not_done(dev):
    session = Session(dev).ask(REQUEST).todos(form="in_progress").edit()
    session.todos(form="completed", page="in_progress").todos(form="completed", page="completed", tax="in_progress")
    session.edit().say("Let me revert my change to the tax, which is not needed.").edit()
    session.todos(form="completed", page="completed", tax="completed").reply("Ready.").read()
    assert texts(dev.resume()["done"]) == ["Start", "form"]


def test_a_reported_failure_is_next_until_someone_says_it_is_mended(dev):
    session = Session(dev, days_ago=1).ask(REQUEST).edit().reply("Added.").ask("The totals are not working. Ideas?")
    session.reply("Shall I add logging?").ask("yes").edit().reply("It logs each step.").read()
    assert dev.resume()["next"]["text"] == "The totals are not working."
    session.ask("here is the log").edit().reply("Fixed the rounding.").read()
    assert dev.resume()["next"] is None
    session.ask("the page doesn't work").edit().reply("The template now gets the totals.").read()
    assert dev.resume()["next"] is None


def test_earlier_tells_how_far_a_cut_off_turn_got_and_not_an_answer_that_was_doubted(dev):
    session = Session(dev, days_ago=1).ask("is the total rounded once?").reply("Yes, once.")
    session.ask("are you sure about that?").reply("No, on each line.").ask(REQUEST).edit()
    session.say("The totals add up. Let me tidy up:").shell("ls").say("Let me lint:").shell("ruff")
    session.ask("Add a line to the changelog").edit("CHANGELOG.md").reply("Added.").read()
    assert texts(dev.resume()["earlier"]) == [
        "asked: is the total rounded once?",
        "asked: are you sure about that? · said: No, on each line.",
        "cut off after editing cart.py · last said: The totals add up.",
    ]


@pytest.mark.parametrize(("redone", "done"), [("button.css", ["model", "page"]), ("page.py", ["model"])])
def test_an_objection_outdates_only_the_tasks_whose_files_were_redone(dev, redone, done):
    session = Session(dev).ask(REQUEST).todos(model="in_progress").edit("model.py")
    session.todos(model="completed", page="in_progress").edit("page.py").todos(model="completed", page="completed")
    session.reply("Added.").ask("Actually make the button blue").edit(redone).reply("It is blue.").read()
    assert sorted(texts(dev.resume()["done"])[1:]) == done


def test_ticked_tasks_are_judged_in_one_pass(project, dev, monkeypatch):
    session, statuses = Session(dev).ask(REQUEST), {}
    for number in range(40):
        session.todos(**statuses, **{f"task {number}": "in_progress"}).say("Next part.").edit(f"{number}.py")
        statuses[f"task {number}"] = "completed"
    session.todos(**statuses).reply("Added.").read()
    ordered, order = [], sessions.Session.order
    monkeypatch.setattr(sessions.Session, "order", lambda self, event: ordered.append(event) or order(self, event))
    project.resume()
    assert 40 < len(ordered) < 40 * 40


@pytest.mark.parametrize(
    ("asked", "is_work"), [("Rename the package from shop to store", True), ("Explain how the login works", False)]
)
def test_a_change_that_was_made_by_shell_and_ticked_off_is_the_work(dev, asked, is_work):
    Session(dev, "old", days_ago=3).ask(REQUEST).edit().reply("Added.").read()
    session = Session(dev, days_ago=2).ask(asked).todos(step="in_progress").shell("./tool shop")
    session.todos(step="completed").reply("That is all.").read()
    Session(dev, "reader", days_ago=1).ask("what does the export print?").reply("A header.").read()
    assert dev.resume()["goal"]["text"] == (asked if is_work else REQUEST)
    assert any("step" in row for row in rows(dev, "Done")) == is_work


def test_a_change_by_shell_is_a_branchs_goal_before_an_earlier_question(dev):
    dev.git("switch", "-qc", "work")
    Session(dev, "reader", days_ago=2, branch="work").ask("what does the export print?").reply("A header.").read()
    session = Session(dev, days_ago=1, branch="work").ask("Rename the package to store").shell("git mv shop store")
    session.todos(rename="completed").reply("Renamed.").read()
    assert dev.resume()["goal"]["text"] == "Rename the package to store"


LOG = "Mira esto:\nERROR tests/test_cart.py - ImportError"


@pytest.mark.parametrize(
    "talk",
    [
        lambda s: s.ask("The login doesn't work").reply("Shall I use a redirect?").ask("yes").edit().reply("Switched."),
        lambda s: s.ask("The link doesn't work").reply("Shall I?").ask("yes").edit("README.md").reply("Changed."),
        lambda s: s.ask("The export is not working").edit().reply("It streams. Want me to add a progress bar?"),
        lambda s: s.ask("npm start is not working").shell("npm install").reply("Fixed: a package was missing."),
        lambda s: s.ask(LOG).reply("Falta un import. ¿Lo añado?").ask("sí").edit().reply("Corregido."),
        lambda s: s.ask(LOG).reply("Instala el paquete."),
        lambda s: s.ask(LOG).shell("ls").ask("sigue").shell("pip install shop").reply("Corregido."),
        lambda s: s.ask("Stash does not work on untracked files, right?").reply("Right."),
        lambda s: s.ask("Sum it up for my manager, I'm not working tomorrow").reply("Discounts were added."),
    ],
)
def test_what_is_no_open_report(dev, talk):
    session = Session(dev, days_ago=1).ask(REQUEST).edit().reply("Added.")
    talk(session).ask("no thanks").reply("OK.").read()
    assert dev.resume()["next"] is None


def test_a_report_stays_open_when_its_work_was_cut_off_or_the_person_complains_again(dev):
    session = Session(dev, days_ago=1).ask(REQUEST).edit().reply("Added.").ask(LOG).edit()
    session.ask("write down where we are").edit("NOTES.md").reply("Written.").read()
    assert dev.resume()["next"]["text"] == "ERROR tests/test_cart.py - ImportError"
    session.ask("carry on").edit().reply("Changed the import.").ask("It still fails.").reply("Odd.").read()
    assert dev.resume()["next"]["text"] == "It still fails."
