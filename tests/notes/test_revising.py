"""Tasks and notes after they were written: closing, reopening, editing, assigning, hiding and bringing back."""

import json

import pytest
from knowledge_support import finds_a_cause, knowledge
from sessions_support import Session
from support import codes, texts

pytestmark = pytest.mark.slow


def sync(*clones):
    for clone in (*clones, *clones[:-1]):
        clone.cairn("push")


def tasks(clone, *options):
    return clone.json("recall", "tasks", *options)


def test_several_tasks_are_closed_together_or_not_at_all(dev):
    first, second = dev.note("todo", "one"), dev.note("todo", "two")
    assert "no note has the id ffff" in dev.fails("capture", "done", first, "ffff")
    assert texts(tasks(dev)) == ["one", "two"]
    closed = dev.json("capture", "done", first, second, first)
    assert (texts(closed), tasks(dev)) == (["one", "two"], [])
    dev.note("reopen", closed[1]["id"])
    dev.note("reopen", first)
    assert "open already" in dev.fails("capture", "reopen", first)
    assert (texts(tasks(dev)), dev.resume()["done"][1:]) == (["one", "two"], [])

    dev.note("checkpoint", "R1", "--status", "completed", "-m", "refunds")
    dev.note("reopen", "R1")
    dev.note("edit", "R1", "--to", "me")
    dev.note("checkpoint", "R1", "--status", "in-progress")
    assert (tasks(dev)[0]["text"], tasks(dev)[0]["assignee"]) == ("R1: refunds", "dev@example.com")


def test_an_edit_keeps_all_but_the_words_and_leaves_the_past_alone(dev):
    dev.git("switch", "-qc", "tax")
    task = dev.note("todo", "frist")
    dev.note("todo", "second")
    decision = dev.json("capture", "decision", "cnets", "--why", "drift", "--file", "cart.py", "--private")
    thought = dev.note("think", "tpyo")
    dev.cairn("pin", decision["id"])
    before = dev.commit("Tax")
    dev.git("switch", "-q", "main")
    dev.git("merge", "-q", "--no-ff", "-m", "Merge branch 'tax'", "tax")
    dev.note("edit", task, "first")
    dev.note("edit", thought, "typo")
    edited = dev.json("capture", "edit", decision["id"], "cents")
    assert edited | {"id": "", "time": ""} == decision | {"id": "", "time": "", "text": "cents"}
    assert [(item["text"], item["flags"]) for item in dev.resume()["decisions"]] == [("cents", ["pinned"])]
    assert texts(tasks(dev)) == ["first", "second"]
    assert texts(dev.resume("tax")["thoughts"]) == ["typo"]
    assert texts(dev.json("why", before)["reasoning"]) == ["typo"]
    assert texts(dev.resume("--at", before)["open"]) == ["frist", "second"]
    assert dev.json("show", task)["text"] == dev.json("capture", "done", task)["text"] == "first"


def test_an_edit_publishes_nothing_private_and_stays_tied_to_its_source(world, dev):
    finds_a_cause(dev)
    (kept,) = dev.json("review", "keep", knowledge(dev)[0]["id"])
    dev.note("edit", kept["id"], "tax was rounded on each line")
    (source,) = dev.json("show", kept["id"])["sources"]
    dev.cairn("forget", source["id"])
    assert knowledge(dev) == [] and "is hidden" in dev.fails("forget", "--undo", kept["id"])

    task = dev.note("todo", "ask for a raise", "--private")
    session = Session(dev, "s9").ask("Change my task to say NARWHAL, and fix the cart")
    session.edit("cart.py").read()
    dev.note("edit", task, "NARWHAL", env={"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s9"})
    session.reply("It says NARWHAL now.").read()
    assert "never see" in dev.fails("capture", "edit", task, "--to", "founder")
    dev.cairn("push")
    assert "NARWHAL" not in world.origin.everything()


def test_the_same_change_made_twice_is_one_also_in_the_first_release(world, dev, mate, first_release):
    closed, reworded, hidden = dev.note("todo", "closed"), dev.note("todo", "tpyo"), dev.note("decision", "cents")
    dev.cairn("forget", hidden)
    dev.cairn("forget", "--undo", hidden)
    sync(dev, mate)
    (shared,) = mate.resume()["decisions"]
    for clone in (dev, mate):
        clone.note("done", closed)
        clone.note("reopen", closed)
        clone.note("edit", reworded, "typo")
        clone.cairn("forget", shared["id"])
        clone.cairn("forget", "--undo", shared["id"])
    sync(dev, mate)
    old = world.clone("old")
    first_release(old, "pull")
    briefings = [dev.resume(), mate.resume(), json.loads(first_release(old, "recall", "resume", "--json"))]
    for briefing in briefings:
        assert texts([*briefing["open"], *briefing["decisions"]]) == ["closed", "typo", "cents"]
        assert texts(briefing["done"]) == ["Start"]
    assert len({briefing["decisions"][0]["id"] for briefing in briefings}) == 1

    first_release(old, "forget", briefings[0]["decisions"][0]["id"], "--purge", "--yes")
    first_release(old, "push")
    dev.cairn("pull")
    assert "purged" in dev.fails("forget", "--undo", hidden)


def test_the_author_is_told_of_a_hidden_or_retired_note(dev, mate):
    hidden, retired, done = dev.note("decision", "cents"), dev.note("lesson", "round once"), dev.note("todo", "test")
    dev.cairn("pin", hidden)
    dev.note("done", done)
    sync(dev, mate)
    mate.cairn("forget", hidden)
    mate.cairn("forget", done)
    mate.cairn("review", "drop", retired)
    mate.cairn("push")
    notice = f'Mate hid your decision note {hidden[:7]}, "cents"; `cairn forget --undo {hidden[:7]}` brings it back'
    assert notice in dev.cairn("pull")
    dev.note("think", "work goes on")
    briefing = dev.cairn("resume")
    assert notice in briefing and "Mate retired your lesson" in briefing
    assert "note-hidden" not in codes(mate.resume())
    for name in (hidden, retired, done):
        dev.cairn("forget", "--undo", name)
    assert "note-hidden" not in codes(dev.resume()) and dev.json("show", hidden)["stands"]
    sync(dev, mate)
    back = mate.resume()
    assert texts([*back["decisions"], *back["lessons"], *back["open"]]) == ["cents", "round once"]
    assert "pinned" in back["decisions"][0]["flags"] and "test" in texts(back["done"])


def test_an_assigned_task_leads_only_its_assignees_briefing(dev, mate):
    mate.note("todo", "own")
    sync(mate, dev)
    dev.git("switch", "-qc", "tax")
    task = dev.note("next", "ask finance", "--to", "MATE")
    dev.note("todo", "rates")
    assert dev.resume()["next"]["text"] == "rates"
    assert texts(tasks(dev, "--all-branches")) == ["rates", "ask finance", "own"]
    assert texts(tasks(dev, "--all-branches", "--mine")) == ["rates"]
    sync(dev, mate)
    assert mate.resume()["next"]["remarks"] == ["assigned to you", "from tax"]
    mate.note("edit", task, "--to", "dev")
    assert texts(tasks(mate)) == ["own"]
    sync(mate, dev)
    assert (dev.resume()["next"]["text"], dev.resume()["next"]["assignee"]) == ("ask finance", "dev@example.com")
    assert "assignee" not in dev.json("capture", "edit", task, "--unassign")


def test_a_name_means_one_known_person(dev):
    for name, email in (("Ann Lee", "ann@old.example"), ("alee", "lee@new.example"), ("Ann Roe", "roe@example.com")):
        dev.commit(email, env={"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email})
    dev.write(".mailmap", "Ann Lee <lee@new.example> <ann@old.example>\nAnn Lee <lee@new.example>\n")
    meanings = {"ann LEE": "lee@new.example", "roe": "roe@example.com", " X@Y.example": "x@y.example"}
    meanings["@roe"] = "roe@example.com"
    assert "nobody here" in dev.fails("capture", "todo", "x", "--to", "roe@")
    for who, address in meanings.items():
        assert dev.json("capture", "todo", "x", "--to", who)["assignee"] == address
    assert "roe@example.com, lee@new.example" in dev.fails("capture", "message", "x", "--to", "ann")
    assert "founder@example.com" in dev.fails("capture", "message", "x", "--to", "nobody")


IN_SESSION = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s9"}


def test_forgetting_a_session_takes_back_its_rewordings(world, dev, mate):
    task, closed = dev.note("todo", "ask finance"), dev.note("todo", "rates")
    sync(dev, mate)
    Session(dev, "s9").ask("Tidy the tasks").reply("Done.").read()
    dev.note("edit", task, "ask about NARWHAL", env=IN_SESSION)
    dev.note("edit", task, "--to", "me")
    dev.note("done", closed, env=IN_SESSION)
    own = dev.note("todo", "NARWHAL", env=IN_SESSION)
    dev.note("done", own)
    dev.note("reopen", own)
    assert texts(dev.json("forget", "--session", "s9")["closed"]) == ["rates"]
    assert "reopened" not in [item["kind"] for item in dev.json("recall", "context", "log")]
    sync(dev, mate)
    assert "NARWHAL" not in world.origin.everything("--all")
    dev.cairn("forget", "--session", "s9", "--purge", "--yes")
    assert "NARWHAL" not in dev.cairn("export")
    assert [(item["text"], item["assignee"]) for item in tasks(dev)] == [("ask finance", "dev@example.com")]
    dev.note("reopen", closed)
    sync(dev, mate)
    assert sorted(texts(tasks(mate))) == ["ask finance", "rates"]


def test_forgetting_a_session_does_not_undo_what_a_teammate_closed_or_hid_meanwhile(dev, mate):
    task, decision, other = dev.note("todo", "rates"), dev.note("decision", "cents"), dev.note("todo", "tax")
    sync(dev, mate)
    Session(dev, "s9").ask("Tidy the tasks").reply("Done.").read()
    for note in (task, decision, other):
        dev.note("edit", note, "NARWHAL", env=IN_SESSION)
    mate.note("done", task)
    mate.cairn("forget", decision)
    dev.cairn("forget", "--session", "s9")
    sync(dev, mate)
    for clone in (dev, mate):
        assert (texts(tasks(clone)), clone.resume()["decisions"]) == (["tax"], [])


def test_forgetting_a_session_keeps_a_note_whose_rewording_was_taken_back(dev):
    task = dev.note("todo", "rates")
    Session(dev, "s9").ask("Tidy the tasks").reply("Done.").read()
    dev.note("edit", task, "NARWHAL", env=IN_SESSION)
    dev.note("edit", task, "rates")
    dev.note("edit", task, "tax rates")
    dev.cairn("forget", "--session", "s9")
    assert texts(tasks(dev)) == ["tax rates"]
    dev.cairn("forget", "--session", "s9", "--purge", "--yes")
    assert texts(tasks(dev)) == ["tax rates"]


def test_the_authors_clone_mends_a_note_whose_earlier_words_were_never_pushed(dev, mate):
    task = dev.note("todo", "rates")
    Session(dev, "s9").ask("Tidy the tasks").reply("Done.").read()
    dev.note("edit", task, "NARWHAL", env=IN_SESSION)
    sync(dev, mate)
    assert texts(mate.json("forget", "--session", "s9")["unmended"]) == ["NARWHAL"]
    sync(mate, dev)
    for _ in range(2):
        assert dev.json("forget", "--session", "s9")["unmended"] == []
    sync(dev, mate)
    assert (texts(tasks(dev)), texts(tasks(mate))) == (["rates"], ["rates"])


def test_an_id_that_was_never_pushed_leads_to_the_note_in_a_teammates_clone(dev, mate):
    first = dev.note("todo", "frist")
    second = dev.note("edit", first, "fisrt")
    dev.note("edit", second, "first")
    sync(dev, mate)
    assert "first" in mate.cairn("show", first[:8])
    assert texts([mate.json("capture", "edit", second[:8], "--to", "me")]) == ["first"]
    mate.note("done", first[:8])
    assert tasks(mate) == []


def test_forgetting_a_session_takes_the_notes_of_its_turns_that_name_none(dev):
    unnamed = {"CLAUDECODE": "1"}
    earlier = dev.note("decision", "before", env=unnamed)
    session = Session(dev, "s9").ask("Fix the cart")
    dev.note("decision", "its own", env=unnamed)
    dev.note("edit", earlier, "its words", env=unnamed)
    dev.note("decision", "by hand")
    other = Session(dev, "s8").ask("Fix the tax")
    dev.note("decision", "of either", env=unnamed)
    other.reply("Fixed.").read()
    session.reply("Fixed.").read()
    assert texts(dev.json("forget", "--session", "s9")["doubtful"]) == ["by hand", "of either"]
    assert sorted(texts(dev.resume()["decisions"])) == ["before", "by hand", "of either"]


def test_an_edit_does_not_undo_what_a_teammate_closed_or_hid_meanwhile(dev, mate):
    task, decision = dev.note("todo", "rates"), dev.note("decision", "cnets")
    sync(dev, mate)
    mate.note("done", task)
    mate.cairn("forget", decision)
    dev.note("edit", task, "--to", "me")
    dev.note("edit", task, "tax rates")
    dev.note("edit", decision, "cents")
    sync(dev, mate)
    for clone in (dev, mate):
        assert (tasks(clone), clone.resume()["decisions"]) == ([], [])
    assert "note-hidden" in codes(dev.resume())
    dev.cairn("forget", "--undo", decision)
    dev.note("reopen", task)
    dev.note("edit", task, "--unassign")
    sync(dev, mate)
    assert texts([*tasks(mate), *mate.resume()["decisions"]]) == ["tax rates", "cents"]


def test_the_author_is_told_of_a_rewording_and_can_undo_one_that_was_hidden_unpushed(dev, mate):
    hidden, reworded = dev.note("todo", "rates"), dev.note("decision", "cents")
    sync(dev, mate)
    mate.note("edit", reworded, "floats")
    mate.note("edit", hidden, "other words")
    mate.cairn("forget", mate.note("edit", hidden, "yet other words"))
    sync(mate, dev)
    dev.cairn("pull")
    assert 'from "cents" to "floats"' in dev.cairn("resume") and "note-reworded" not in codes(mate.resume())
    dev.cairn("forget", "--undo", hidden)
    sync(dev, mate)
    mate.note("done", hidden)
    assert mate.json("capture", "reopen", hidden)["text"] == "rates"


def test_words_that_were_edited_before_a_push_stay_home(world, dev, mate, first_release):
    dev.note("goal", "first")
    goal, decision = dev.note("goal", "NARWHAL"), dev.note("decision", "NARWHAL")
    dev.cairn("pin", decision)
    dev.note("edit", goal, "second")
    dev.note("edit", decision, "NARWHAL again")
    dev.note("edit", decision, "cents")
    sync(dev, mate)
    assert "NARWHAL" not in world.origin.everything("--all")
    old = world.clone("old")
    first_release(old, "pull")
    for briefing in (mate.resume(), json.loads(first_release(old, "recall", "resume", "--json"))):
        assert texts([briefing["goal"], *briefing["concurrent_goals"], *briefing["decisions"]]) == ["second", "cents"]
    (shared,) = mate.resume()["decisions"]
    assert "pinned" in shared["flags"]
    mate.cairn("forget", shared["id"])
    sync(mate, dev)
    assert dev.json("search", "NARWHAL", "--kind", "decision") == []


def test_an_edited_note_is_listed_once(dev):
    decision = dev.note("decision", "round with floats", "--file", "cart.py")
    dev.commit("Round", {"cart.py": "rounded\n"})
    dev.note("edit", decision, "round with cents")
    for command in (("why", "cart.py:1-1"), ("show", "cart.py")):
        assert texts(dev.json(*command)["decisions"]) == ["round with cents"]
    assert texts(dev.json("search", "round", "--kind", "decision")) == ["round with cents"]
