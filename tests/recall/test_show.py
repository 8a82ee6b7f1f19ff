import json
import shutil
import time

import pytest
from knowledge_support import BODY, CAUSE, PLAN, carries_out_a_plan, finds_a_cause, knowledge
from sessions_support import Session
from support import texts, token, topic

from cairn import UsageError

pytestmark = pytest.mark.slow

NOTHING = "no note, session, snapshot, commit or memory file is called"
ASKED = "Add percentage discounts to the shopping cart totals"


def ids(items):
    return [item["id"] for item in items]


def imports(clone, *records):
    """Whole events, as another clone or a later version may have written them."""
    common = {"time": "2026-03-02T09:00:00Z", "author": "Dev <dev@example.com>", "branch": "main"}
    clone.cairn("import", "events", "-", stdin="".join(json.dumps(common | record) + "\n" for record in records))


def test_a_note_has_its_history_both_ways(dev):
    start = dev.head()
    first = dev.note("decision", "floats")
    dev.cairn("pin", first)
    second = dev.note("decision", "cents", "--why", "drift", "--file", "cart.py", "--replaces", first)
    dev.write("cart.py", "CENTS = 100\n")
    dev.cairn("commit", "-qam", "Use cents")
    third = dev.note("decision", "decimals", "--replaces", second)

    shown = dev.json("show", second[:7].upper())

    assert (shown["type"], shown["id"], shown["why"], shown["stands"]) == ("note", second, "drift", False)
    assert (ids(shown["replaces"]), ids(shown["replaced_by"])) == ([first], [third])
    assert (shown["commit"], shown["next_commit"]["id"]) == (start, dev.head())
    assert shown["flags"] == ["files-changed"]
    latest = dev.json("show", third)
    assert (ids(latest["replaces"]), latest["stands"], latest["flags"]) == ([second, first], True, ["pinned"])
    assert [pin["kind"] for pin in latest["pins"]] == ["pin"]


def test_a_task_says_what_closed_it(dev):
    task = dev.note("todo", "test refunds")
    closing = dev.note("done", task)
    assert [(item["id"], item["kind"]) for item in dev.json("show", task)["replaced_by"]] == [(closing, "done")]
    assert dev.json("show", closing)["text"] == "test refunds"


@pytest.mark.parametrize("options", [(), ("--purge", "--yes")])
def test_what_is_forgotten_does_not_open_or_show_in_a_history(dev, options):
    first = dev.note("decision", "floats")
    hidden = dev.note("decision", "WALRUS", "--replaces", first)
    last = dev.note("decision", "cents", "--replaces", hidden)
    finds_a_cause(dev)
    (candidate,) = (item["id"] for item in knowledge(dev) if "candidate" in item["flags"])
    reply = dev.log("reply")[0]["id"]
    for name in (hidden, reply):
        dev.cairn("forget", name, *options)

    for name in (hidden, reply, candidate):
        assert NOTHING in dev.fails("show", name)
    for name in (first, last, "s1"):
        assert "WALRUS" not in dev.cairn("show", name, "--all", "--json")
    assert dev.json("show", first)["stands"] is False


def test_a_candidate_has_its_source_and_opens_after_it_is_kept(dev):
    finds_a_cause(dev)
    (candidate,) = knowledge(dev)
    shown = dev.json("show", candidate["id"][:7])
    assert (shown["quote"], shown["in_session"]["id"]) == (CAUSE, "s1")
    assert ids(shown["sources"]) == ids(dev.log("reply"))

    (kept,) = dev.json("review", "keep", candidate["id"])
    assert ids(dev.json("show", candidate["id"])["replaced_by"]) == [kept["id"]]
    assert ids(dev.json("show", kept["id"])["replaces"]) == [candidate["id"]]

    dev.cairn("forget", kept["id"])
    assert NOTHING in dev.fails("show", candidate["id"])


def test_every_id_that_a_listing_prints_opens(dev):
    dev.cairn("init", "--agent", "claude")
    dev.commit(f"Keep sessions in Postgres\n\n{BODY}", {"store.py": "1\n"})
    carries_out_a_plan(dev)
    finds_a_cause(dev)
    dev.snapshot({"tax.md": topic("Tax is rounded to the cent.")})
    listed = [*dev.log(), *knowledge(dev), *dev.json("search", "cent"), *dev.json("recall", "sessions")]
    listed += [*dev.json("recall", "related", "keep prices in cents"), *dev.resume()["done"]]
    assert {"commit", "memory", "plan", "reply", "lesson"} <= {item.get("kind") for item in listed}
    for name in set(ids(listed)):
        shown = dev.json("show", name[:7])
        assert shown["id"] == name or (shown["type"], shown["id"]) == ("commit", dev.head())
    assert PLAN.strip() in dev.json("show", dev.log("request")[-1]["id"])["text"]


def test_an_ambiguous_id_lists_the_choices(dev):
    prefix = dev.head()[:5]
    note = prefix.ljust(32, "0")
    imports(dev, {"id": note, "kind": "todo", "text": "test refunds", "session": f"{prefix}-x"})
    message = dev.fails("show", prefix)
    assert f"{prefix}-x (session of 2026-03-02 09:00), {note[:10]} (todo test refunds) or " in message
    assert f"{dev.head()[:10]} (commit Start)" in message
    dev.git("branch", prefix, dev.commit("Other"))
    assert dev.json("show", prefix)["message"] == "Other"


def test_a_session_is_told_as_a_story(dev):
    dev.commit("Before it", {"cart.py": "0\n"}, env={"GIT_COMMITTER_DATE": f"{int(time.time()) - 30} +0000"})
    session = Session(dev, "ses_AbC").ask(ASKED).todos(Refunds="in_progress").say("Tax comes last.")
    session.edit().edit("tax.py").shell("pytest -q", "1 failed in 0.1s", failed=True)
    session.shell("pytest -q", "4 passed in 0.1s")
    dev.note("decision", "cents", env={"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "ses_AbC"})
    made = dev.commit("Apply discounts", {"cart.py": "1\n"})
    dev.commit("Someone else's", {"cart.py": "2\n"}, env={"GIT_AUTHOR_EMAIL": "mate@example.com"})
    dev.commit("Other work", {"docs.md": "1\n"})
    session.reply("Discounts now apply before tax.").read()

    story = dev.json("show", "SES_a")

    assert (story["type"], story["id"], story["state"], story["omitted"]) == ("session", "ses_AbC", "finished", {})
    assert texts(story["steps"]) == [ASKED, "edited cart.py, tax.py", "Discounts now apply before tax."]
    assert (texts(story["notes"]), texts(story["tasks"]), ids(story["commits"])) == (["cents"], ["Refunds"], [made])
    assert [test["remarks"] for test in story["tests"]] == [["passed"]]
    assert story["reopen"] == "claude --resume ses_AbC"
    assert "Tax comes last." in texts(dev.json("show", "ses_AbC", "--all")["steps"])


@pytest.mark.parametrize("words", ["round the totals once more ", "合計を丸める。"])
def test_a_long_story_is_shortened_in_the_middle(dev, words):
    session = Session(dev, days_ago=1)
    for number in range(60):
        session.ask(f"Request {number}: {words * 40}").edit(f"shop/module_{number}.py")
        session.shell(f"pytest tests/test_{number}.py", "1 passed in 0.1s").reply(f"Reply {number}: {words * 40}.")
    session.read()
    shown, story = dev.cairn("show", "s1"), dev.json("show", "s1")
    assert 4000 < len(shown.encode()) <= 8000
    assert "Request 0:" in shown and "Request 59:" in shown and "Request 30:" not in shown
    assert len(story["steps"]) + story["omitted"]["steps"] == 180
    assert dev.cairn("show", "s1", "--all").count(words.strip()) >= 120 * 40


@pytest.mark.parametrize(
    ("agent", "name", "line"),
    [
        ("codex", "019c-a", "codex resume 019c-a"),
        ("gemini", "a b;$(c)", "gemini --resume 'a b;$(c)'"),
        ("opencode", "ses_1", "opencode --session ses_1"),
        ("claude", "--print", None),
        ("claude", "a\x1b[2J", None),
        ("later", "s", None),
    ],
)
def test_how_to_reopen_a_session(dev, agent, name, line):
    from cairn.base import machine

    common = {"session": name, "agent": agent, "captured": True}
    start = {"id": "1" * 32, "kind": "start", "data": {"machine": machine.name()}}
    imports(dev, common | start, common | {"id": "2" * 32, "kind": "wonder", "text": "of a later version"})
    story = json.loads(dev.cairn("show", "--json", "--", name))
    assert (story["reopen"], texts(story["steps"])) == (line, ["of a later version"])
    assert dev.json("show", "2" * 32)["kind"] == "wonder"


def test_another_machines_session_is_not_for_reopening(dev):
    start = {"id": "1" * 32, "kind": "start", "data": {"machine": "desk", "machine_id": "d" * 32}}
    imports(dev, start | {"session": "s1", "agent": "claude", "captured": True})
    assert dev.json("show", "s1")["reopen"] is None
    session = Session(dev, "s2").ask(ASKED)
    session.read()
    session.path.unlink()
    assert dev.json("show", "s2")["reopen"] is None


def test_a_teammate_opens_what_was_pulled_without_a_memory_directory(dev, mate):
    session = Session(dev).ask(ASKED).edit()
    dev.write("cart.py", "1\n")
    dev.cairn("commit", "-qam", "Never pushed")
    session.reply("Discounts now apply before tax.").ask("My WALRUS is private, by the way").read()
    snapshot = dev.snapshot({"tax.md": topic("Round once."), "me.md": topic("Terse.", "user")})
    dev.cairn("push")
    mate.cairn("pull")
    shutil.rmtree(mate.home / ".claude", ignore_errors=True)

    assert mate.cairn("show", "tax.md") == topic("Round once.")
    assert NOTHING in mate.fails("show", "me.md")
    assert dev.cairn("show", "me.md") == topic("Terse.", "user")
    assert mate.json("show", mate.json("recall", "memory", "log")[0]["id"])["paths"] == ["tax.md"]
    assert dev.json("show", snapshot[:7])["changes"] == [{"path": p, "status": "added"} for p in ("me.md", "tax.md")]
    story = mate.json("show", "s1", "--all")
    assert (story["reopen"], story["intent"], ids(story["commits"])) == (None, ASKED, [dev.head()])
    assert "WALRUS" not in str(story)
    assert mate.json("show", dev.head()[:7])["remarks"] == ["this clone does not have the commit"]
    assert not (mate.home / ".claude").exists()


def test_a_memory_file_opens_by_any_of_its_names(dev):
    dev.snapshot({"MEMORY.md": "- [Tax](/home/mate/memory/Tax%20rules.md)\n", "Tax rules.md": "old\n"})
    dev.remember({"Tax rules.md": "new\n", "deep/cafe": "deep\n"})
    names = ["Tax rules.md", "./Tax rules.md", "Tax%20rules.md#vat", "[[tax rules]]", "claude:Tax rules.md"]
    names += [dev.memory_dir / "Tax rules.md", f"~/{dev.memory_dir.relative_to(dev.home)}/Tax rules.md"]
    for name in (*names, "/home/mate/memory/Tax%20rules.md"):
        assert dev.cairn("show", name) == "new\n", name
    assert dev.json("show", "deep/cafe")["snapshot"] is None
    assert dev.json("show", "MEMORY.md")["snapshot"] == dev.json("recall", "memory", "log")[0]["id"]


def test_two_agents_with_one_file_need_the_agents_name(dev):
    dev.snapshot({"MEMORY.md": "claude's\n"})
    other = dev.write("../gemini/MEMORY.md", "gemini's\n")
    dev.snapshot({}, "--agent", "gemini", "--path", other.parent)
    assert "could be claude:MEMORY.md or gemini:MEMORY.md" in dev.fails("show", "MEMORY.md")
    assert dev.cairn("show", "gemini:MEMORY.md") == "gemini's\n"
    assert dev.cairn("show", dev.memory_dir / "MEMORY.md") == "claude's\n"


def test_no_other_file_is_read(dev):
    dev.remember({"tax.md": "tax\n", "gone.md": "a WALRUS was here\n", "../outside.md": "WALRUS"})
    (dev.memory_dir / "link.md").symlink_to("../outside.md")
    (dev.memory_dir / "up").symlink_to("..")
    dev.snapshot()
    dev.cairn("forget", "--memory", "gone.md", "--purge", "--yes")
    dev.remember({"gone.md": "a WALRUS was here\n"})
    dev.write(".env", "WALRUS")
    dev.write("../.codex/memories/other-project.md", "WALRUS")
    names = ["../outside.md", "%2e%2e/outside.md", "claude:../outside.md", "link.md", "up/outside.md", "gone.md"]
    names += [dev.memory_dir / "../outside.md", ".env", "other-project.md", "HEAD:cart.py", "refs/cairn/memory/claude"]
    for name in names:
        assert NOTHING in dev.fails("show", name), name


def test_a_commit_has_its_files_and_reasons(dev):
    dev.note("rejected", "round each line")
    dev.git("rm", "-q", "cart.py")
    dev.write("tax.py", "RATE = 2\n")
    dev.git("add", "tax.py")
    dev.cairn("commit", "-qm", "Move the tax\n\nIn a body.")
    dev.git("tag", "-am", "a release", "v1")
    shown = dev.json("show", "v1")
    assert (shown["id"], shown["message"]) == (dev.head(), "Move the tax\n\nIn a body.")
    assert shown["changes"] == [{"path": "cart.py", "status": "deleted"}, {"path": "tax.py", "status": "added"}]
    assert texts(shown["rejected"]) == ["round each line"]
    assert dev.json("show", dev.head()[:7].upper()) == shown
    assert dev.json("show", "tax.py") == {"type": "file"} | dev.json("why", "tax.py")


def test_secrets_are_masked_and_text_stays_text(dev):
    said = f"Use {token()} \x1b[2J here\n\nBecause {token()} is needed <private>WALRUS</private>"
    session = Session(dev).ask(ASKED).edit()
    dev.commit(said, {"cart.py": "1\n"})
    session.reply("Done \x1b[2J.").read()
    dev.remember({"keys.md": f"{token()} \x1b[2J\n"})
    for line in (["show", "HEAD"], ["show", "keys.md"], ["show", "cart.py"], ["show", "s1", "--all"], ["why", "HEAD"]):
        for shown in (dev.cairn(*line), dev.cairn(*line, "--json")):
            assert "[masked:" in shown and not any(part in shown for part in (token(), "\x1b", "WALRUS")), line


@pytest.mark.parametrize("name", ["", None, ["a"], "a\0"])
def test_what_is_no_name_is_wrong_usage(project, name):
    with pytest.raises(UsageError):
        project.show(name)


@pytest.mark.parametrize(
    "name", ["\udcff", "x" * 5000, "a\nb", "%00", "…", "/", "claude:", "@{", "^HEAD", "HEAD..HEAD"]
)
def test_an_odd_name_is_not_found(dev, name):
    dev.remember({"a.md": "a"})
    assert NOTHING in dev.fails("show", name)
