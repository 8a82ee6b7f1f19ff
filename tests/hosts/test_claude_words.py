"""What the person says inside a turn of Claude Code's."""

import json

import pytest
from rig import records
from sessions_support import QUESTION, Session, refusal, stored, words
from support import texts, token

from cairn.hosts import claude

ASKED = "Add refunds to the cart page"
PLAN = "# Refund in cents\n\nFloats drift."


@pytest.fixture
def session(dev):
    return Session(dev).ask(ASKED)


def test_a_typed_message_opens_no_turn(dev, session):
    session.say("First the form.").edit().types("Use cents").types([{"type": "text", "text": "And test it"}])
    session.types("<task-notification>done</task-notification>").types("Done", commandMode="task-notification")
    session.types("Hello from a peer", origin={"kind": "peer"}).types("Scheduled", isMeta=True)
    session.reply("Added.").read()

    assert words(dev) == [(None, ASKED), ("typed", "Use cents"), ("typed", "And test it")]
    assert texts(dev.log("reply", "think")) == ["Added.", "First the form."]
    assert (dev.resume()["last_session"]["request"], session.read()["events"]) == (ASKED, 0)


def test_the_queue_tells_of_typed_messages_where_no_attachment_does(dev, session):
    session.queues("enqueue", "lost with its process").ask("Carry on")
    session.queues("enqueue", "Use cents").queues("enqueue", '{"task_id": "1"}').queues("remove").queues("remove")
    session.queues("enqueue", "taken back").queues("popAll")
    session.queues("enqueue", "Both tell").queues("remove").types("Both tell")
    session.queues("enqueue", "A peer's").queues("remove", reason="absorbed_mid_turn")
    session.queues("enqueue", "Now the docs").queues("enqueue", "Briefly").reply("Added.")
    session.queues("dequeue").ask("Now the docs").queues("remove").read()

    assert words(dev)[2:] == [
        ("typed", "Use cents"),
        ("typed", "Both tell"),
        (None, "Now the docs"),
        ("typed", "Briefly"),
    ]


@pytest.mark.parametrize("on_disk", [True, False])
def test_the_prompt_hook_of_a_typed_message_adds_no_turn(dev, on_disk):
    session = Session(dev)
    session.hook("UserPromptSubmit", prompt=ASKED, prompt_id="p1")
    if on_disk:
        session.ask(ASKED).edit()
    session.hook("UserPromptSubmit", prompt="Use cents", prompt_id="p1")
    if on_disk:
        session.types("Use cents").reply("Added.")
    session.hook("Stop", last_assistant_message="Added.", prompt_id="p1")

    assert words(dev) == [(None, ASKED), ("typed", "Use cents")]
    assert texts(dev.log("reply")) == ["Added."]


def test_answers(dev, session):
    asked = QUESTION["question"]
    session.answers("Once, at the end", annotations={asked: {"notes": "Finance wants it"}})
    session.answers("Per line, Once, at the end").answers(["Never", "Per line"]).answers("/status")
    session.answers("(notes only)", annotations={asked: {"notes": "Ask Kim"}})
    session.tool("mcp__poll__results", {}, toolUseResult={"questions": [QUESTION], "answers": {asked: "Never"}}).read()

    _, one, two, listed, own, noted = stored(dev, "request")
    assert (one["key"], one["text"]) == ("answer", f"{asked} → Once, at the end\nFinance wants it")
    assert one["data"] == {
        "question": asked,
        "answer": "Once, at the end",
        "chosen": True,
        "meaning": "matches the invoice",
        "passed_over": ["Per line", "Never"],
    }
    assert (two["data"]["passed_over"], listed["data"]["passed_over"]) == (["Never"], ["Once, at the end"])
    assert [own["data"], noted["data"]] == [{"question": asked, "answer": said} for said in ("/status", "Ask Kim")]


def test_answers_that_are_only_in_the_results_text(dev, session):
    call = session.call("AskUserQuestion", {"questions": [QUESTION, {"question": 'Name it "tax"?'}]})
    session.read()
    said = '"How do we round?"="Never", "Name it "tax"?"="No, "levy", please"'
    session.result(call, f"User has answered your questions: {said}. You can now continue with them.").read()

    _, first, second = (each["data"] for each in stored(dev, "request"))
    assert (first["answer"], first["chosen"], second["answer"]) == ("Never", True, 'No, "levy", please')


def test_refusals(dev, session):
    session.refuses("Write", {"file_path": str(dev.path / "store.py")}, "No pickle", userFeedback="No pickle")
    session.refuses("Bash", {"command": "rm -r build"}, "Keep it\n<system-reminder>Be brief</system-reminder>")
    calls = [session.call("Bash", {"command": command}) for command in ("make a", "make b")]
    for call in calls:
        session.result(call, refusal("Not make"), failed=True)
    session.refuses("Bash", {"command": "make c"}, "Not make").refuses("Bash", {"command": "make d"}, "")
    session.refuses("AskUserQuestion", {"questions": [QUESTION]}, "The user wants to talk this over.")
    session.refuses("Bash", {"command": "make e"}, "By policy", permissionDecision={"source": "hook"})
    through_the_sdk = {"holdsPersonsWords": True, "permissionDecision": {"source": "user_reject"}}
    session.tool("Bash", {"command": "make f"}, "Bare words", failed=True, **through_the_sdk)
    session.shell("cat chat.log", "Exit code 1\nthen the user said: hello", failed=True).read()

    assert [(each["key"], each["text"], each["data"]["refused"]) for each in stored(dev, "request")[1:]] == [
        ("refusal", "No pickle", "store.py"),
        ("refusal", "Keep it", "rm -r build"),
        ("refusal", "Not make", "make a"),
        ("refusal", "Not make", "make c"),
        ("refusal", "Bare words", "make f"),
    ]


def test_plans(dev, session):
    session.refuses("ExitPlanMode", {"plan": "# Silently refused"}, "")
    session.refuses("ExitPlanMode", {"plan": "# Refund in floats"}, "Floats drift")
    session.tool("ExitPlanMode", {"plan": PLAN}, toolUseResult={"plan": PLAN + "\n"})
    session.tool("ExitPlanMode", {}, toolUseResult={"plan": "# Kept in a file"})
    session.tool("ExitPlanMode", {}, "Approved.\n\n## Approved Plan:\n# Only in the text")
    session.tool("ExitPlanMode", {"plan": "# As proposed"}, toolUseResult={"plan": "# As edited"})
    session.tool("ExitPlanMode", {}, "Plan mode is left, with no plan.").read()

    plans = {each["id"]: each["text"] for each in stored(dev, "plan")}
    approved = [plans[each["key"]] for each in stored(dev, "approval")]
    assert (approved, len(plans)) == ([PLAN, "# Kept in a file", "# Only in the text", "# As edited"], 7)
    assert words(dev)[1:] == [("plan", "Floats drift")]


def test_each_pull_request_is_told_of_once(dev, session):
    session.record("pr-link", prNumber=5).record("pr-link", prNumber=5).record("pr-link", prNumber="five")
    session.shell("gh pr create", "https://forge.example/shop/pull/6").record("pr-link", prNumber=6)
    call = session.call("Bash", {"command": "gh pr create"})
    session.record("pr-link", prNumber=7).read()
    session.result(call, "https://forge.example/shop/pull/7").record("pr-link", prNumber=6).read()

    assert [each["data"]["pull_request"] for each in stored(dev, "act")] == [5, 6, 7]


def test_a_stop_hooks_feedback_is_no_request(dev, session):
    session.reply("Added.").record("user", "Stop hook feedback:\nRun the linter", isMeta=True)
    session.reply("Linted.").ask("Stop hook feedback:\n[lint]: Once more").reply("Linted again.").read()

    assert words(dev) == [(None, ASKED)]


@pytest.mark.parametrize("way", ["hook", "named", "found"])
def test_a_workflows_subagents_are_read(dev, session, way):
    session.workflow_agent().edit("refund.py").reply("The subagent's report")
    session.reply("Added.")

    if way == "hook":
        session.hook("Stop")
    else:
        result = dev.run("capture", "session", *([session.path] if way == "named" else []))
        assert (result.returncode, result.stderr) == (0, "")

    assert [(each["id"], each["files"]) for each in dev.json("recall", "sessions")] == [("s1", ["refund.py"])]
    assert texts(dev.log("request", "reply")) == ["Added.", ASKED]


def said_in_every_way(session, words):
    session.types(f"typed {words}").answers(f"answered {words}").refuses("Bash", {"command": "ls"}, f"refused {words}")
    return session.refuses("ExitPlanMode", {}, f"planned {words}")


def test_the_words_are_masked_and_the_summary_for_the_team_has_none(world, dev, session):
    secret = token()
    said_in_every_way(session, f"INSIDE {secret} <private>WALRUS</private>")
    session.types("<private>WALRUS</private>").answers("<private>WALRUS</private>")
    session.refuses("Bash", {"command": "cairn capture todo WALRUS --private"}, "No note")
    session.refuses("Write", {"file_path": str(dev.memory_dir / "WALRUS.md")}, "No memory")
    session.edit().reply("Added.").read()
    dev.cairn("push")

    here, there = dev.everything(), world.origin.everything()
    assert len(words(dev)) == 7 and all("[masked:github-token]" in said for _, said in words(dev)[1:5])
    assert secret not in here and "WALRUS" not in here
    assert ASKED in there and not any(said in there for said in ("INSIDE", "No note", "How do we round"))


def test_the_words_do_not_split_a_private_turn(world, dev, session):
    dev.cairn("config", "share_sessions", "full")
    said_in_every_way(session.reply("Sure.").ask("BEFORE the note"), "BEFORE")
    dev.note("think", "a private matter", "--private")
    said_in_every_way(session, "AFTER").reply("AFTER it all.")
    session.ask("Now the docs").types("Shared in full").reply("Written.").read()
    dev.cairn("push")

    there = world.origin.everything()
    assert "Shared in full" in there and "BEFORE" not in there and "AFTER" not in there


def test_damaged_records_are_survived(session):
    said_in_every_way(session, "so").queues("enqueue", "Use cents").queues("remove").record("pr-link", prNumber=5)
    session.tool("ExitPlanMode", {"plan": PLAN}, toolUseResult={"plan": PLAN})
    written = [json.loads(line) for line in session.path.read_text().splitlines()]
    # Entering the queue is no step, so that record alone is not understood.
    host = claude.HOST._replace(read=lambda record, context: claude.HOST.read(record, context) or [])

    records.read_every_damaged_form(host, written)


def test_words_that_only_look_like_the_hosts_are_kept(dev, session):
    mention = "the <system-reminder> tag should go too"
    session.refuses("Bash", {"command": "rm x"}, "/config is the wrong route").types("Warmup the cache")
    session.types(f"{mention}\n<system-reminder>Be brief</system-reminder>").ask("Warmup").ask(mention).read()

    assert words(dev)[1:] == [
        ("refusal", "/config is the wrong route"),
        ("typed", "Warmup the cache"),
        ("typed", mention),
        (None, mention),
    ]


def test_a_typed_message_is_stored_once_though_it_was_masked_in_the_queue_or_forked(dev, session):
    said = "Use <private>our</private> cents"
    session.queues("enqueue", said).read()
    session.queues("remove").types(said).reply("Added.").read()
    lines = [line for line in session.path.read_text().splitlines() if "queue-operation" not in line]
    fork = records.save(session.path.with_name("s2.jsonl"), [json.loads(line) | {"sessionId": "s2"} for line in lines])
    dev.cairn("capture", "session", fork)

    assert [how for how, _ in words(dev)] == [None, "typed"]


@pytest.mark.parametrize("told_by", ["queue", "attachment", "queue and attachment"])
def test_words_that_are_typed_again_are_stored_again(dev, session, told_by):
    typed = ["Use floats", "Use cents", "Use floats"]
    for said in typed:
        if "queue" in told_by:
            session.queues("enqueue", said).queues("remove").read()
        if "attachment" in told_by:
            session.types(said)
        session.edit().read()

    assert words(dev)[1:] == [("typed", said) for said in typed]
