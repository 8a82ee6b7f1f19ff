"""Quoted knowledge and candidates: where they come from, where they show, and who gets them."""

import shutil

import pytest
from knowledge_support import (
    BODY,
    CAUSE,
    CONTEXT,
    PLAN,
    answers,
    carries_out_a_plan,
    finds_a_cause,
    knowledge,
    refuses_a_plan,
)
from sessions_support import Session
from support import texts, token


def test_a_commits_body_is_quoted_where_nobody_uses_cairn(dev):
    commit = dev.commit(f"Keep sessions in Postgres\n\n{BODY} Key {token()}", {"store.py": "1"})
    (item,) = dev.json("recall", "knowledge", "--file", "store.py")
    assert (item["flags"], item["commit"], item["files"]) == (["quoted"], commit, ["store.py"])
    assert item["quote"].startswith(BODY) and token() not in item["quote"]
    assert dev.resume()["decisions"] == dev.json("recall", "why", "store.py")["decisions"] == [item]
    assert [hit["id"] for hit in dev.json("recall", "search", "redis restart")] == [item["id"]]
    assert dev.json("recall", "knowledge", "--file", "cart.py") == []
    assert not dev.state_dir.exists()


def test_a_commits_item_follows_its_commit(dev):
    dev.note("todo", "x")
    dev.git("switch", "-qc", "work")
    dev.commit(f"Keep sessions in Postgres\n\n{BODY}", {"store.py": "1"})
    (before,) = knowledge(dev)
    dev.git("switch", "-q", "main")
    dev.commit("Other")
    assert knowledge(dev)[0]["flags"] == ["quoted", "not-on-branch"] and dev.resume()["decisions"] == []
    dev.git("rebase", "-q", "main", "work")
    assert [(item["id"], item["commit"]) for item in knowledge(dev)] == [(before["id"], dev.head())]
    dev.git("reset", "-q", "--hard", "main")
    assert knowledge(dev) == []


def test_a_sessions_commit_message_stands_in_until_git_has_the_commit(dev):
    message = f"Keep sessions in Postgres\n\n{BODY}"
    Session(dev).ask("Move the sessions").shell(f"git commit -m '{message}'").reply("Done.").read()
    (told,) = knowledge(dev)
    commit = dev.commit(message, {"store.py": "1"})
    assert [(item["id"], item["commit"]) for item in knowledge(dev)] == [(told["id"], commit)]


def test_each_signal_has_its_grade_and_the_others_give_nothing(dev):
    session = Session(dev).ask("Never use floats, and always round once instead")
    answers(session, "Which store should sessions use?", "Postgres")
    answers(session, "Which queue?", "ask me tomorrow")
    answers(session, "What would you like to do next?", "Redis")
    refuses_a_plan(session, "Keep the floats in the public API, since clients parse them")
    session.tool("Edit", {"file_path": "a"}, "The user doesn't want to. the user said:\nnever use pickle", failed=True)
    session.shell("pytest", "1 failed", failed=True).shell("pytest", "1 passed").reply("Done.").read()
    answer, refusal = knowledge(dev)
    assert (answer["kind"], answer["flags"]) == ("decision", ["quoted"])
    assert answer["text"] == "Which store should sessions use? → Postgres"
    assert answer["why"] == "already deployed; passed over: Redis" and "Dev's answer" in answer["remarks"][0]
    assert (refusal["kind"], refusal["flags"], refusal["text"]) == ("rejected", ["candidate"], "Keep prices in cents")
    assert refusal["quote"].startswith("Keep the floats")
    assert dev.json("recall", "knowledge") == [answer]


def test_a_plan_counts_once_it_is_agreed_and_only_once(dev):
    session = refuses_a_plan(Session(dev).ask("Plan the move to cents"))
    session.ask("Just fix the typo").edit().reply("Fixed.").read()
    assert knowledge(dev) == []
    session.ask("Plan it again").tool("ExitPlanMode", {"plan": PLAN}, "User has approved your plan.").read()
    (approved,) = knowledge(dev)
    assert (approved["quote"], approved["files"]) == (CONTEXT, [])
    session.edit("cart.py").reply("Done.").read()
    carries_out_a_plan(dev)
    assert [(item["id"], item["files"]) for item in knowledge(dev)] == [(approved["id"], ["cart.py"])]


def test_a_cause_is_a_candidate_only_in_a_final_reply_and_once_a_session(dev):
    session = finds_a_cause(dev)
    (cause,) = knowledge(dev)
    assert (cause["kind"], cause["quote"], cause["files"], cause["session"]) == ("lesson", CAUSE, ["cart.py"], "s1")
    session.ask("Sum it up").reply("The bug was that WALRUS tax was rounded on each cart line.").read()
    assert knowledge(dev) == [cause]
    (dev.state_dir / "index.sqlite").unlink()
    assert knowledge(dev) == [cause]
    assert cause["id"] in [hit["id"] for hit in dev.json("recall", "search", "walrus", "--kind", "lesson")]
    assert dev.json("recall", "search", "walrus", "--kind", "decision") == []


def test_a_candidate_is_briefed_only_where_it_is_relevant(dev):
    dev.git("switch", "-qc", "work")
    finds_a_cause(dev, branch="work")
    assert "unconfirmed" in next(line for line in dev.cairn("recall", "resume").splitlines() if "Lesson:" in line)
    assert dev.json("recall", "pack")["lessons"] == []
    dev.git("switch", "-qc", "other", "main")
    assert dev.resume()["lessons"] == []
    dev.write("cart.py", "changed")
    assert texts(dev.resume()["lessons"]) == [CAUSE]


def test_few_quotations_are_briefed_and_those_whose_files_are_gone_sink(dev):
    for number in range(12):
        dev.commit(f"Choice {number}\n\nThe {number}th way was too slow for the nightly import.", {f"{number}.py": "1"})
    dev.git("rm", "-q", "11.py")
    dev.git("commit", "-qm", "Remove")
    dev.git("push", "-q")
    dev.git("switch", "-qc", "work")
    dev.write("0.py", "2")
    assert texts(dev.resume()["decisions"]) == ["Choice 0", "Choice 10", "Choice 9", "Choice 8"]
    assert knowledge(dev)[0]["flags"] == ["quoted", "files-gone"]


def test_why_and_the_pack_have_the_plan(dev):
    carries_out_a_plan(dev)
    dev.commit("Cents", {"cart.py": "cents"})
    assert dev.json("recall", "why", "cart.py")["decisions"][0]["quote"] == CONTEXT
    assert dev.json("recall", "why", "HEAD")["decisions"][0]["quote"] == CONTEXT
    assert dev.json("recall", "pack")["decisions"][0]["quote"] == CONTEXT


def test_nothing_that_was_found_reaches_the_team_or_the_report(world, dev, mate):
    carries_out_a_plan(dev)
    session = answers(Session(dev, "s3").ask("Move the sessions to a store"), "Which store?", "Postgres")
    session.shell("git commit -m One -m 'UNPUSHED words that only this message has'").reply("Done.").read()
    dev.commit(f"Keep sessions in Postgres\n\n{BODY}", {"store.py": "1"})
    dev.cairn("push")
    mate.cairn("pull")
    assert len(knowledge(dev)) == 4 and knowledge(mate) == []
    dev.cairn("recall", "report", "-o", "page.html")
    page = (dev.path / "page.html").read_text()
    assert BODY in page
    for words in ("Floats drift", "already deployed", "UNPUSHED"):
        assert words not in world.origin.everything() + page
    dev.cairn("recall", "report", "-o", "page.html", "--include-private")
    assert CONTEXT in (dev.path / "page.html").read_text()


def test_a_private_turns_findings_stay_out_of_the_pack(dev):
    session = Session(dev).ask(f"Implement the following plan:\n\n{PLAN}")
    session.shell("cairn capture think --private x").edit().reply("Done.").read()
    assert dev.json("recall", "pack")["decisions"] == []
    assert len(dev.json("recall", "pack", "--include-private")["decisions"]) == 1


def test_an_item_is_the_same_in_a_clone_that_has_its_source(dev, mate):
    dev.cairn("config", "share_sessions", "full")
    finds_a_cause(dev)
    dev.cairn("push")
    mate.cairn("pull")
    assert knowledge(mate) == knowledge(dev) != []


@pytest.mark.parametrize("options", [(), ("--purge", "--yes")], ids=["forget", "purge"])
def test_an_item_and_its_kept_note_go_with_their_source(dev, options):
    finds_a_cause(dev, cause=f"{CAUSE}\n\nRoot cause: the NARWHAL cache kept the old rate for a whole day.")
    first, second = knowledge(dev)
    dev.cairn("review", "keep", first["id"])
    (reply,) = dev.log("reply")
    assert f"cairn forget {reply['id'][:7]} --purge" in dev.fails("forget", second["id"], "--purge", "--yes")
    dev.cairn("forget", reply["id"], *options)
    assert knowledge(dev) == [] and dev.json("recall", "search", "narwhal walrus") == []
    if options:
        shutil.rmtree(dev.home / ".claude")
        stored = b"".join(path.read_bytes() for path in dev.state_dir.rglob("*") if path.is_file())
        assert b"NARWHAL" not in stored and b"WALRUS" not in stored and "WALRUS" not in dev.everything()


GUESS = "The problem is that the NARWHAL cache keeps the old rate for a whole day."


def test_a_cause_that_another_overtook_is_left_to_search(dev):
    session = Session(dev).ask("Why are the totals off by a cent?").reply(GUESS)
    session.read()
    session.ask("No, there is no cache").edit().reply(CAUSE).read()
    assert texts(knowledge(dev)) == texts(dev.resume()["lessons"]) == [CAUSE]
    assert dev.json("recall", "search", "narwhal") != []
    dev.cairn("review", "drop", knowledge(dev)[0]["id"])
    assert knowledge(dev) == []


@pytest.mark.parametrize("sign", ["fixed", "confirmed", "pinned"])
def test_a_cause_that_held_up_is_not_overtaken(dev, sign):
    session = Session(dev).ask("Why is the rate stale?").reply(GUESS)
    if sign == "pinned":
        session.read()
        dev.cairn("pin", knowledge(dev)[0]["id"])
    elif sign == "fixed":
        session.ask("Fix it").edit().reply("Done.")
    else:
        session.ask("yes, that was it").reply("Good.")
    session.ask("Why are the totals off by a cent?").reply(CAUSE).read()
    assert set(texts(knowledge(dev))) == {CAUSE, GUESS}


def test_a_cause_is_listed_once_however_its_reply_and_its_plan_retell_it(dev):
    again = "The problem is that refunds drift while the ledger still holds floats."
    session = Session(dev).ask("Why?").reply(f"Root cause: {CONTEXT} It shows in the ledger.\n\n{again}")
    session.read()
    assert len(knowledge(dev)) == 1
    session.ask(f"Implement the following plan:\n\n{PLAN}").edit().reply("Done.").read()
    assert texts(knowledge(dev)) == ["Keep prices in cents"]


@pytest.mark.parametrize(
    ("later", "overtakes"),
    [
        ("The root cause is a missing index on the orders, which forces a full scan for each page.", False),
        ("The root cause is that the proxy strips the session cookie from each redirect to the shop.", True),
    ],
)
def test_a_cause_overtakes_only_one_on_its_topic(dev, later, overtakes):
    first = "The root cause is that the session cookie lacks SameSite, so Chrome drops it on a redirect."
    Session(dev).ask("Why do logins fail?").reply(first).ask("Anna is on it. What else?").reply(later).read()
    assert texts(knowledge(dev)) == ([later] if overtakes else [later, first])


@pytest.mark.parametrize("session", ["s1", "s2"])
def test_a_cause_in_like_words_about_another_file_is_another_cause(dev, session):
    cause = "The bug was that the retry wrapper in the {} client swallowed timeouts from the upstream gateway."
    first = finds_a_cause(dev, cause=cause.format("payment"))
    dev.cairn("review", "drop", knowledge(dev)[0]["id"])
    second = first if session == "s1" else Session(dev, session)
    second.ask("Mail is lost").edit("mail.py").reply(cause.format("email")).read()
    assert texts(knowledge(dev)) == [cause.format("email")]
