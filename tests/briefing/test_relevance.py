"""Which knowledge gets the briefing's lines."""

import json

import pytest
from knowledge_support import answers, carries_out_a_plan
from sessions_support import Session
from support import texts

OLD = "Refunds are rounded towards the customer"
GOAL = "Fix the rounding of partial refunds"
CODE = "".join(f"rate_{n} = {n}\n" for n in range(20))


def bury(clone, kind="decision", count=90):
    notes = ({"kind": kind, "text": f"page {n} of the admin site has the wide layout, {kind}"} for n in range(count))
    clone.cairn("import", "events", "-", stdin="\n".join(map(json.dumps, notes)))


@pytest.mark.parametrize("cues", ["current", "partly made", "never made"])
def test_an_old_note_about_the_goal_surfaces(dev, cues):
    if cues == "never made":
        dev.cairn("config", "recall", "false")
    dev.note("decision", OLD)
    dev.note("decision", "The partial templates live in one folder, next to the pages that include them")
    bury(dev, count=2000)
    dev.note("goal", GOAL)
    if cues == "current":
        dev.cairn("recall", "related", "anything")

    first, *others = texts(dev.resume()["decisions"])

    assert first == OLD
    assert all(text.startswith("page ") for text in others)


def test_the_order_is_pinned_then_files_then_goal_then_age(dev):
    dev.cairn("pin", dev.note("decision", "pinned"))
    dev.note("decision", "on the file", "--file", "cart.py")
    dev.note("decision", OLD)
    dev.note("decision", "older")
    dev.note("decision", "newer")
    dev.note("goal", GOAL)
    dev.write("cart.py", "uncommitted, on the default branch\n")
    assert texts(dev.resume()["decisions"]) == ["pinned", "on the file", OLD, "newer", "older"]


def test_at_a_commit_the_goal_finds_what_stood_then(dev):
    old = dev.note("decision", OLD)
    bury(dev)
    dev.note("goal", GOAL)
    then = dev.commit("Then")
    dev.note("think", "which records the commit")
    dev.note("decision", "Partial refunds use banker's rounding", "--replaces", old)

    assert texts(dev.resume("--at", then)["decisions"])[0] == OLD
    assert "banker" not in dev.cairn("recall", "resume", "--at", then)
    assert texts(dev.resume()["decisions"])[0] == "Partial refunds use banker's rounding"
    assert OLD not in dev.cairn("recall", "resume")


def test_the_goal_brings_back_nothing_forgotten_and_nothing_private_for_others(dev):
    dev.note("decision", f"{OLD}, says the walrus", "--private")
    dev.cairn("forget", dev.note("decision", f"{OLD}, says the otter"))
    bury(dev)
    dev.note("goal", GOAL)
    page = dev.home / "report.html"
    dev.cairn("recall", "report", "--output", page)

    own = dev.cairn("recall", "resume")
    assert "walrus" in own and "otter" not in own
    assert "walrus" not in page.read_text() and "walrus" not in dev.cairn("recall", "pack")


def test_relevant_decisions_take_the_lines_of_irrelevant_kinds(dev):
    for number in range(5):
        dev.note("decision", f"cart rule {number}", "--file", "cart.py")
    for kind in ("rejected", "lesson", "pattern"):
        bury(dev, kind, 50)
    dev.write("cart.py", "changed\n")

    briefing = dev.resume("--budget", "800")

    assert texts(briefing["decisions"]) == [f"cart rule {number}" for number in (4, 3, 2, 1, 0)]
    assert briefing["omitted"]["rejected"] >= 48


@pytest.mark.parametrize(("named", "changed"), [("shop", "shop/tax/vat.py"), ("fresh/a.py", "fresh/a.py")])
def test_a_folder_stands_for_its_files(dev, named, changed):
    dev.commit("Shop", {"shop/tax/vat.py": "1\n", "shopping/list.py": "1\n"})
    dev.note("decision", "about it", "--file", named)
    dev.note("decision", "about a namesake", "--file", "shopping")
    bury(dev)
    dev.write(changed, "2\n")
    shown = texts(dev.resume("--budget", "1000")["decisions"])
    assert shown[0] == "about it" and "about a namesake" not in shown


def test_what_is_gone_or_rewritten_sinks_and_what_is_edited_does_not(dev):
    names = ("edited", "indented", "rewritten", "gone")
    dev.commit("Add", {f"{name}.py": CODE for name in names})
    dev.note("decision", "oldest")
    for name in names:
        dev.note("decision", name, "--file", f"{name}.py")
    dev.git("rm", "-q", "gone.py")
    changes = {"edited.py": CODE + "more\n", "indented.py": CODE.replace("rate", "  rate"), "rewritten.py": "anew\n"}
    dev.commit("Change", changes)

    decisions = dev.resume()["decisions"]

    assert texts(decisions) == ["indented", "edited", "oldest", "gone", "rewritten"]
    assert decisions[-1]["flags"] == ["files-changed", "files-rewritten"]


@pytest.mark.parametrize("recall", ["true", "false"])
def test_a_quoted_item_about_the_goal_surfaces_among_hundreds_of_newer_ones(dev, recall):
    dev.cairn("config", "recall", recall)
    carries_out_a_plan(dev, days_ago=9)
    later = Session(dev, "later", days_ago=5).ask("Set up the admin site")
    for number in range(320):
        answers(later, f"Which store should w{number}a w{number}b w{number}c use?", "Postgres")
    later.reply("Done.").read()
    dev.git("switch", "-qc", "work")
    assert "Keep prices in cents" not in texts(dev.resume()["decisions"])

    dev.note("goal", "Show prices in cents on the invoice")

    assert texts(dev.resume()["decisions"])[0] == "Keep prices in cents"
