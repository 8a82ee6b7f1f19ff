from sessions_support import Session
from support import texts

FILLER = "".join(f"line {number} of the cart\n" for number in range(20))


def test_a_line_leads_through_a_rename_to_its_own_reasons(dev):
    dev.cairn("hook", "setup")
    Session(dev).ask("Round the total once, at the end").say("Lines drift.").edit().reply("Rounded.").read()
    dev.note("rejected", "round each line", "--why", "drift")
    dev.note("decision", "round once")
    first = dev.commit("Round", {"cart.py": FILLER + "round(total)\n"})
    dev.note("decision", "tax comes last")
    dev.commit("Tax", {"cart.py": FILLER + "round(total)\nadd(tax)\n"})
    dev.note("pattern", "money is cents", "--file", "cart.py")
    dev.git("mv", "cart.py", "basket.py")
    dev.git("commit", "-qm", "Rename")
    answer = dev.json("recall", "why", "basket.py:21")
    assert [each["commit"] for each in answer["commits"]] == [first]
    assert {name: texts(answer[name]) for name in ("requests", "reasoning", "decisions", "rejected")} == {
        "requests": ["Round the total once, at the end"],
        "reasoning": ["Lines drift.", "Rounded."],
        "decisions": ["round once", "money is cents"],
        "rejected": ["round each line"],
    }
    assert texts(dev.json("recall", "why", "HEAD~")["decisions"]) == ["tax comes last"]
    whole = dev.cairn("recall", "why", "basket.py")
    assert "round each line: drift" in whole and "tax comes last" in whole


def test_a_commit_from_before_cairn_is_explained_by_the_transcripts(dev):
    edited = Session(dev, "a").ask("Round the total once, at the end").edit().reply("Rounded.")
    other = Session(dev, "b").ask("Write the manual for the shop").edit("manual.md").reply("Written.")
    dev.commit("Round", {"cart.py": "round(total)\n"})
    edited.read(), other.read()
    assert texts(dev.json("recall", "why", "cart.py:1")["requests"]) == ["Round the total once, at the end"]


def test_an_uncommitted_line_and_bad_targets(dev):
    dev.note("think", "in progress")
    dev.write("cart.py", "new\n")
    assert "Not committed yet\n  think  in progress" in dev.cairn("recall", "why", "cart.py:1")
    assert "neither" in dev.fails("recall", "why", "nothing")
    assert "line 9" in dev.fails("recall", "why", "cart.py:9")


def test_memory_blame_crosses_merges(dev, mate):
    first = dev.snapshot({"MEMORY.md": "- [A](a.md)\n"})
    dev.cairn("push")
    mate.cairn("pull")
    mate.remember({"MEMORY.md": "- [A](a.md)\n- [B](b.md)\n"})
    theirs = mate.json("capture", "memory", env={"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s9"})["id"]
    mate.cairn("push")
    mine = dev.snapshot({"MEMORY.md": "- [A](a.md)\n- [C](c.md)\n"})
    dev.cairn("pull")
    lines = dev.json("recall", "memory", "blame", "MEMORY.md")
    assert [(each["snapshot"], each["author"].split()[0], each["session"]) for each in lines] == [
        (first, "Dev", None),
        (theirs, "Mate", "s9"),
        (mine, "Dev", None),
    ]
    assert "no file" in dev.fails("recall", "memory", "blame", "x.md")
