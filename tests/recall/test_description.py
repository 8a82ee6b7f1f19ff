import json
import re

import pytest
from sessions_support import Session
from support import texts, token

pytestmark = pytest.mark.slow

FILLER = "".join(f"line {number} of the cart\n" for number in range(20))
ANSWER = "Once, at the end"


def described(clone, target):
    return clone.cairn("recall", "why", target, "--format", "markdown")


def decisions(clone, target):
    return sorted(texts(clone.json("recall", "why", target)["decisions"]))


def test_a_description_has_the_branchs_work_and_nothing_that_a_push_keeps_back(dev, world):
    dev.note("decision", "of main")
    dev.git("checkout", "-qb", "other")
    dev.note("decision", "of another branch")
    dev.git("checkout", "-qb", "refunds", "main")
    dev.note("goal", "Refunds honour discounts")
    old = dev.note("decision", "floats")
    dev.note("rejected", "round each line", "--why", "@ann saw drift in #12")
    session = Session(dev, branch="refunds").ask("Make refunds honour the discount").answers(ANSWER).edit()
    session.shell("pytest -q", "1 failed in 0.1s", failed=True).edit()
    session.shell("KEY=hush pytest -q", "3 passed in 0.1s").reply("Done.").read()
    session.ask("Now note the salaries").todos(**{"raise the walrus": "pending"})
    dev.note("decision", "the walrus earns most", "--private")
    session.reply("Noted.").read()
    first = dev.commit("Refund\n\nCustomers were overpaid because the discount was ignored.", {"refund.py": "1\n"})
    dev.note("decision", "cents", "--why", f"floats drift {token()}", "--replaces", old)
    dev.note("todo", "ask finance")

    result = dev.run("recall", "why", "main..", "--format", "markdown")
    masked = dev.log("decision")[0]["why"].removeprefix("floats drift ")
    assert token() not in result.stdout
    assert result.stdout.replace("\\", "").replace("`" + masked + "`", masked) == (
        "## Goal\n\nRefunds honour discounts\n\n"
        f"## Decisions\n\n- cents — floats drift {masked}\n\n"
        "## Rejected approaches\n\n- round each line — `@ann` saw drift in `#12`\n\n"
        "## Tests\n\n- `pytest -q` passed\n\n"
        "## Still open\n\n- ask finance\n\n"
        f"## Commits\n\n- {first[:7]} Refund — Customers were overpaid because the discount was ignored.\n"
    )
    assert "could add 1 item" in result.stderr
    assert "the walrus earns most" in decisions(dev, "main...refunds")
    for target in ("HEAD", "refund.py"):
        assert "round each line" in (one := described(dev, target)) and not re.search(f"walrus|{ANSWER}|floats", one)

    dev.git("push", "-q", "origin", "refunds")
    dev.cairn("push")
    own_words = {"Goal", "Decisions", "Rejected", "approaches", "Tests", "Still", "Commits"}
    remote = world.origin.everything()
    assert {word for word in re.findall(r"\w+", result.stdout) if word not in remote} <= own_words

    # As a forge's CI checks a pull request out: its own merge, detached and one commit deep.
    dev.git("checkout", "-q", "--detach", "main")
    dev.git("merge", "-q", "--no-ff", "refunds")
    merge = dev.head()
    dev.git("push", "-q", "origin", "HEAD:refs/pull/1/merge")
    ci = world.clone("ci", "--depth=1")
    ci.git("fetch", "-q", "--depth=1", "origin", "refs/pull/1/merge")
    ci.git("checkout", "-q", merge)
    ci.cairn("pull")
    shallow = ci.run("recall", "why", "origin/main..HEAD", "--format", "markdown")
    assert shallow.stdout.split("\n## Commits")[0] == result.stdout.split("\n## Commits")[0]
    assert "--unshallow" in shallow.stderr and "--unshallow" in ci.fails("why", "origin/develop..")
    ci.git("fetch", "-q", "--unshallow", "origin", "refs/pull/1/merge")
    assert described(ci, "origin/main..HEAD") == result.stdout

    dev.git("checkout", "-q", "refunds")
    (found,) = (item for item in dev.json("recall", "knowledge") if item["session"] and "quoted" in item["flags"])
    dev.cairn("review", "keep", found["id"])
    kept = dev.run("recall", "why", "main..", "--format", "markdown")
    assert ANSWER in kept.stdout and kept.stderr == ""
    dev.cairn("config", "share_sessions", "none")
    assert "pytest" not in described(dev, "main..")


def test_a_range_keeps_its_notes_through_merges_and_rewrites(dev):
    dev.note("decision", "of main")
    dev.git("checkout", "-qb", "work")
    assert described(dev, "main..") == "There are no commits to describe in `main..`.\n"
    dev.note("decision", "first")
    dev.commit("One")
    dev.note("decision", "second")
    picked = dev.commit("Two")
    dev.note("decision", "last")
    dev.git("checkout", "-qb", "release", "main")
    dev.note("decision", "of the release")
    dev.git("cherry-pick", picked)
    dev.git("checkout", "-q", "main")
    dev.commit("Elsewhere")
    dev.git("checkout", "-q", "work")
    assert decisions(dev, "main..work~") == ["first"]
    assert decisions(dev, "HEAD~..") == ["last", "second"]
    for rewrite in (["merge", "-q", "main"], ["rebase", "-q", "main"]):
        dev.git(*rewrite)
        assert decisions(dev, "main...") == ["first", "last", "second"]
    assert re.search(r"Two.*\n.*second.*\n.*One.*\n.*first.*\nAlso on the branch\n.*last", dev.cairn("why", "main.."))
    dev.git("reset", "-q", "--soft", "main")
    dev.git("commit", "-qm", "Both")
    assert decisions(dev, "main..") == ["first", "last", "second"]
    assert "nope is not a commit" in dev.fails("why", "nope..work")


def test_a_flood_of_notes_fits_and_leaves_room_for_the_rest(dev):
    dev.git("checkout", "-qb", "work")
    dev.note("rejected", "the one that failed")
    dev.commit("One")
    lines = [json.dumps({"kind": "decision", "text": f"n{n} " + "<税> " * 200, "branch": "work"}) for n in range(90)]
    dev.cairn("import", "events", dev.write("../notes.jsonl", "\n".join(lines)))
    whole = described(dev, "main..")
    assert 50_000 < len(whole.encode()) < 65_536 and "the one that failed" in whole
    assert whole.count("\n- n") + int(re.search(r"Left out: (\d+) earlier", whole)[1]) == 90


def test_lines_lead_to_each_of_their_commits_and_dots_do_not_make_a_path_a_range(dev):
    dev.note("decision", "fill")
    first = dev.commit("Fill", {"a..b": FILLER})
    dev.note("decision", "round")
    second = dev.commit("Round", {"a..b": FILLER + "round(total)\n"})
    dev.commit("Tax", {"a..b": FILLER + "round(total)\nadd(tax)\n"})
    answer = dev.json("why", "a..b:19-21")
    assert (answer["line"], answer["last_line"]) == (19, 21)
    assert [each["commit"] for each in answer["commits"]] == [second, first]
    assert "names no lines" in dev.run("why", "a..b:21-19").stderr
    dev.git("rm", "-q", "a..b")
    assert dev.json("why", "a..b")["path"] == "a..b"


def test_a_range_that_ends_early_has_its_notes_as_they_are_now(dev, mate):
    dev.git("switch", "-qc", "tax")
    reworded = {kind: dev.note(kind, f"old {kind}") for kind in ("goal", "todo", "rejected")}
    reopened = dev.note("todo", "reopened")
    first = dev.commit("One")
    dev.commit("Two")
    for kind, name in reworded.items():
        dev.note("edit", name, f"new {kind}")
    dev.note("done", reopened)
    dev.note("reopen", reopened)
    dev.git("push", "-q", "origin", "tax")
    dev.cairn("push")
    mate.git("fetch", "-q")
    mate.cairn("pull")
    descriptions = [described(clone, f"main..{first}") for clone in (dev, mate)]
    dev.git("switch", "-q", "main")
    dev.git("merge", "-q", "--no-ff", "-m", "Merge branch 'tax'", "tax")
    dev.commit("Later")
    for description in (*descriptions, described(dev, "HEAD~2..HEAD~1")):
        assert sorted(re.findall(r"(?:old|new) \w+|reopened", description)) == [
            "new goal",
            "new rejected",
            "new todo",
            "reopened",
        ]


def test_what_is_replaced_or_closed_privately_stays_in_a_description(dev):
    dev.git("switch", "-qc", "tax")
    dev.note("goal", "shared goal")
    decision, task = dev.note("decision", "shared decision"), dev.note("todo", "shared task")
    dev.commit("One")
    before = described(dev, "main..")
    dev.note("goal", "own goal", "--private")
    dev.note("decision", "own decision", "--private", "--replaces", decision)
    dev.note("done", task, "--private")
    assert described(dev, "main..") == before and before.count("shared") == 3
    assert (decisions(dev, "main.."), dev.resume()["open"]) == (["own decision"], [])
