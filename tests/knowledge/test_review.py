"""Keeping, dropping, joining and pinning."""

import json
import os
import pty
import select
import subprocess

import pytest
from knowledge_support import BODY, CAUSE, CONTEXT, carries_out_a_plan, finds_a_cause, knowledge, refuses_a_plan
from sessions_support import Session
from support import texts

from cairn.base.errors import UsageError

pytestmark = pytest.mark.slow


def reasons(clone):
    return [(entry["reason"], entry["text"]) for entry in clone.json("review")]


def test_keeping_makes_a_written_note_that_the_team_gets(dev, mate):
    finds_a_cause(dev)
    carries_out_a_plan(dev)
    cause, plan = dev.json("review")
    assert (cause["flags"], plan["flags"]) == (["candidate"], ["quoted"])
    assert "no note has the id" in dev.fails("review", "keep", cause["id"], "abcdef1234") and len(reasons(dev)) == 2
    lesson, decision = dev.json("review", "keep", cause["id"][:7], plan["id"])
    assert (lesson["text"], lesson["files"], lesson["flags"], decision["why"]) == (CAUSE, ["cart.py"], [], CONTEXT)
    assert "was kept, dropped or forgotten" in dev.fails("review", "keep", cause["id"])
    dev.cairn("push")
    mate.cairn("pull")
    assert dev.json("review") == [] and knowledge(mate) == knowledge(dev) == [decision, lesson]
    dev.cairn("forget", lesson["id"])
    assert knowledge(dev) == [decision] and len(dev.log("reply")) == 2


def test_new_words_take_none_of_the_old_along(world, dev):
    carries_out_a_plan(dev)
    (kept,) = dev.json("review", "keep", knowledge(dev)[0]["id"], "--text", "prices are cents")
    dev.cairn("push")
    assert (kept["text"], kept["why"]) == ("prices are cents", None) and "Floats" not in world.origin.everything()


def test_what_a_private_turn_found_is_kept_private(world, dev):
    Session(dev).ask("Fix the totals").shell("cairn capture think --private x").reply(CAUSE).read()
    result = dev.run("review", "keep", knowledge(dev)[0]["id"])
    dev.cairn("push")
    assert "private turn" in result.stderr and knowledge(dev)[0]["private"]
    assert "WALRUS" not in world.origin.everything()


def test_a_dropped_item_never_returns(world, dev):
    session = finds_a_cause(dev)
    dev.commit(f"Keep sessions in Postgres\n\n{BODY}", {"store.py": "1"})
    quoted, cause = knowledge(dev)
    dev.cairn("review", "drop", cause["id"])
    dev.cairn("forget", quoted["id"])
    dev.git("commit", "-q", "--amend", "--no-edit", "--date=2020-01-01T00:00")
    session.ask("Again?").reply("The bug was that WALRUS tax was rounded on each cart line.").read()
    finds_a_cause(dev, "another")
    (dev.state_dir / "index.sqlite").unlink()
    assert knowledge(dev) == dev.json("review") == dev.resume()["lessons"] == []
    dev.cairn("push")
    assert cause["id"] not in world.origin.everything()


def test_a_note_can_replace_what_was_quoted(dev):
    carries_out_a_plan(dev)
    dev.note("decision", "prices are decimals", "--replaces", knowledge(dev)[0]["id"][:7])
    assert texts(knowledge(dev)) == ["prices are decimals"]


def test_near_duplicates_are_joined_and_contradictions_are_not(dev, mate):
    dev.write("money.py", "1")
    first = dev.note("decision", "Prices are stored as integer cents", "--why", "floats drift", "--file", "cart.py")
    second = dev.note("decision", "store prices as integer cents", "--file", "money.py")
    dev.note("decision", "prices are not stored as integer cents")
    dev.note("decision", "prices are stored as integer cents", "--private")
    dev.note("pattern", "retry the upload 3 times before giving up")
    dev.note("pattern", "retry the upload 5 times before giving up")
    (entry,) = dev.json("review")
    assert (entry["id"], entry["reason"], entry["duplicate_of"]["id"]) == (second, "duplicate", first)
    joined = dev.json("review", "join", first, second)
    assert (joined["text"], joined["why"]) == ("store prices as integer cents", "floats drift")
    assert joined["files"] == ["cart.py", "money.py"] and reasons(dev) == []
    dev.cairn("push")
    mate.cairn("pull")
    assert len(knowledge(mate)) == 4


def test_notes_whose_code_is_gone_are_retired_but_not_those_whose_code_moved(dev, mate):
    dev.commit("Files", {"a.py": "a", "b.py": "b" * 50, "c.py": "c"})
    gone, _, wanted = (dev.note("lesson", f"trap {name}", "--file", f"{name}.py") for name in ("a", "b", "c"))
    dev.note("lesson", "half of it is left", "--file", "a.py", "--file", "cart.py")
    dev.git("rm", "-q", "a.py", "c.py")
    dev.git("mv", "b.py", "moved.py")
    dev.git("commit", "-qm", "Tidy")
    assert reasons(dev) == [("outdated", "trap a"), ("outdated", "trap c")]
    dev.cairn("review", "drop", gone)
    dev.cairn("review", "keep", wanted)
    dev.cairn("push")
    mate.cairn("pull")
    assert reasons(dev) == [] and sorted(texts(knowledge(mate))) == ["half of it is left", "trap b", "trap c"]


def test_a_pinned_note_is_in_every_briefing_until_it_is_unpinned(project, dev, mate):
    pins = [project.note("pattern", f"pinned rule {number}").id for number in range(6)]
    pins.append(project.note("observe", "pinned sight").id)
    for name in pins:
        project.pin(name)
    for number in range(20):
        for kind in ("pattern", "decision", "todo"):
            project.note(kind, f"newer {kind} number {number}, which says a good deal about nothing at all")
    newer = dev.note("pattern", "pinned successor", "--replaces", pins[0])
    dev.cairn("push")
    mate.cairn("pull")
    shown = mate.cairn("recall", "resume", "--budget", "1200")
    assert shown.count(", pinned") == 7 and "pinned successor" in shown and "pinned sight" in shown
    assert knowledge(mate)[0]["flags"] == ["pinned"]
    mate.cairn("unpin", newer)
    assert "pinned successor" in texts(mate.resume("--all")["patterns"])
    assert mate.cairn("recall", "resume", "--budget", "1200").count(", pinned") == 6
    assert "is not pinned" in mate.fails("unpin", newer)


def converse(clone, *exchanges):
    """Run `cairn review` on a terminal, typing each answer when its prompt has come."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    shown = ""
    with subprocess.Popen(["cairn", "review"], cwd=clone.path, env=clone.env | {"NO_COLOR": "1"}, **streams) as child:
        for awaited, typed in exchanges:
            start = len(shown)
            while awaited not in shown[start:] or select.select([ours], [], [], 0.2)[0]:
                if not select.select([ours], [], [], 60)[0]:
                    child.kill()
                    raise AssertionError(shown)
                shown += os.read(ours, 4096).decode(errors="replace")
            os.write(ours, typed)
    os.close(ours)
    os.close(theirs)
    assert child.returncode == 0, shown
    return shown


def test_a_review_on_a_terminal_takes_one_key_an_item(dev):
    for number, subject in enumerate(("skipped", "dropped", "edited", "kept")):
        finds_a_cause(dev, f"s{number}", f"The bug was {subject} \x1b[2J in {number} of its many long ways.")
    dev.note("decision", "prices are stored as integer cents")
    dev.note("decision", "store prices as integer cents")
    shown = converse(
        dev,
        ("[q]uit", b"k"),
        ("[q]uit", b"e"),
        ("> The bug was edited", b"\x15tax is rounded once\n"),
        ("[q]uit", b"d"),
        ("[q]uit", b"s"),
        ("[j]oin", b"j"),
        ("2 kept, 1 dropped, 1 skipped, 1 joined", b""),
    )
    assert "1 of 5 · lesson · candidate" in shown and "\x1b[2J" not in shown
    written = texts(dev.json("recall", "knowledge"))
    assert written[:2] == ["store prices as integer cents", "tax is rounded once"] and len(written) == 3
    assert ["skipped" in text for _, text in reasons(dev)] == [True]


def finds_it_privately(clone):
    Session(clone).ask("Fix the totals").shell("cairn capture think --private x").reply(CAUSE).read()
    return knowledge(clone)[0]["id"]


def purge(clone, event):
    clone.cairn("forget", event["id"], "--purge", "--yes")


def test_an_edit_that_changes_nothing_keeps_a_private_turn_private(world, dev):
    finds_it_privately(dev)
    assert dev.json("review")[0]["private"]
    shown = converse(dev, ("[q]uit", b"e"), ("> The bug was", b"\n"), ("1 kept privately.", b""))
    assert "from a private turn" in shown.partition("[q]uit")[0] and "cairn push" not in shown
    dev.cairn("push")
    assert texts(knowledge(dev)) == [CAUSE] and "WALRUS" not in world.origin.everything()


@pytest.mark.parametrize(
    ("words", "is_the_sources"),
    [
        (CAUSE.replace("rounded", "ruonded"), True),
        ("WALRUS tax was rounded", True),
        ("Finance asked about invoices twice last spring, after WALRUS tax was rounded on some old orders", True),
        ("round once, at the end", False),
    ],
)
def test_words_that_retell_an_item_are_as_private_as_its_source_and_go_with_it(dev, words, is_the_sources):
    (kept,) = dev.json("review", "keep", finds_it_privately(dev), "--text", words)
    assert kept["private"] == is_the_sources
    purge(dev, dev.log("reply")[0])
    assert texts(knowledge(dev)) == ([] if is_the_sources else [words])


def test_the_advice_for_sharing_a_private_turns_note_works(dev, mate):
    advice = dev.run("review", "keep", finds_it_privately(dev)).stderr.split("`")[1]
    dev.cairn(*advice.replace("TEXT", "round-once").split()[1:])
    dev.cairn("push")
    mate.cairn("pull")
    assert texts(knowledge(mate)) == texts(knowledge(dev)) == ["round-once"]


@pytest.mark.parametrize("verb", ["keep", "join"])
def test_a_reason_that_is_carried_on_stays_tied_to_its_source(dev, verb):
    carries_out_a_plan(dev)
    (kept,) = dev.json("review", "keep", knowledge(dev)[0]["id"])
    rest = [dev.note("decision", "No floats")] if verb == "join" else ["--text", "No floats"]
    dev.cairn("review", verb, kept["id"], *rest)
    assert [(item["text"], item["why"]) for item in knowledge(dev)] == [("No floats", CONTEXT)]
    purge(dev, dev.log("request")[0])
    assert knowledge(dev) == [] and CONTEXT not in dev.everything()


@pytest.mark.parametrize("source", ["plan", "request"])
def test_a_kept_refusal_goes_with_either_of_its_sources(dev, source):
    refuses_a_plan(Session(dev).ask("Plan the price storage"), "no, we have to stay with floats").reply("ok").read()
    dev.cairn("review", "keep", knowledge(dev)[0]["id"])
    purge(dev, dev.log(source)[0])
    assert knowledge(dev) == []


def test_a_shared_note_is_not_joined_with_private_words(dev):
    found = finds_it_privately(dev)
    shared, private = dev.note("lesson", "round once"), dev.note("lesson", "round it once", "--private")
    assert f"cairn review drop {private[:7]}" in dev.fails("review", "join", shared, private)
    assert f"cairn review drop {found[:7]}" in dev.fails("review", "join", shared, found, "--text", CAUSE)
    assert len(knowledge(dev)) == 3
    assert not dev.json("review", "join", shared, found)["private"]


def test_a_found_items_pin_reaches_the_team_once_it_is_a_note(dev, mate):
    finds_a_cause(dev)
    carries_out_a_plan(dev)
    plan, cause = knowledge(dev)
    dev.cairn("pin", plan["id"])
    dev.cairn("pin", cause["id"])
    dev.cairn("review", "keep", cause["id"])
    dev.note("decision", "No floats", "--replaces", plan["id"])
    dev.cairn("push")
    mate.cairn("pull")
    assert [item["flags"] for item in knowledge(mate)] == [["pinned"], ["pinned"]]


def test_of_keys_that_arrive_together_the_first_counts(dev):
    finds_a_cause(dev)
    carries_out_a_plan(dev)
    converse(dev, ("[q]uit", b"kd"), ("[q]uit", b"q"), ("1 kept.", b""))
    assert reasons(dev) == [("unreviewed", "Keep prices in cents")]


def test_json_may_be_asked_for_before_the_verb(dev):
    name = dev.note("decision", "No floats")
    assert texts(json.loads(dev.cairn("review", "--json", "drop", name))) == ["No floats"]


def test_arguments_of_the_wrong_type_are_refused(project):
    name = project.note("decision", "No floats").id
    for call in (
        lambda: project.review_keep(name, text=5),
        lambda: project.review_join([name, name], text=5),
        lambda: project.forget(5),
        lambda: project.pin([name, "zzz"]),
        lambda: project.unpin([name]),
    ):
        with pytest.raises(UsageError, match=r"is not (text|an id)"):
            call()


@pytest.mark.parametrize("is_in_git_yet", [True, False])
def test_a_verdict_on_a_commit_holds_for_what_a_session_says_of_it(dev, is_in_git_yet):
    message = f"Keep sessions in Postgres\n\n{BODY}"
    Session(dev).ask("Move the sessions").shell(f"git commit -m '{message}'").reply("Done.").read()
    if is_in_git_yet:
        dev.commit(f"{message} So we moved.", {"store.py": "1"})
    (item,) = knowledge(dev)
    dev.cairn("review", "drop", item["id"])
    dev.commit(f"{message} So we moved.", {"store.py": "2"})
    assert knowledge(dev) == []


def test_a_dropped_item_returns_neither_squashed_nor_retold(dev):
    finds_a_cause(dev)
    dev.commit(f"Keep sessions in Postgres\n\n{BODY}", {"store.py": "1"})
    dev.cairn("review", "drop", *(item["id"] for item in knowledge(dev)))
    dev.git("commit", "-q", "--amend", "-m", f"Keep sessions in Postgres (#12)\n\n{BODY}")
    finds_a_cause(dev, "s8", "The bug was that WALRUS tax was rounded on each cart line.")
    opposite = "The bug was that WALRUS tax was not rounded on each cart line."
    finds_a_cause(dev, "s9", opposite)
    (dev.state_dir / "index.sqlite").unlink()
    assert texts(knowledge(dev)) == [opposite]


def test_a_pinned_goal_or_task_is_shown_once_and_the_next_goal_is_not_pinned(project, dev):
    for number in range(40):
        project.note("todo", f"task number {number}, which says a good deal about nothing at all")
    dev.cairn("pin", dev.note("todo", "ask finance"))
    dev.cairn("pin", dev.note("goal", "ship it"))
    for budget in ("600", "6000"):
        shown = dev.cairn("recall", "resume", "--budget", budget)
        assert (shown.count("ask finance"), shown.count("ship it")) == (1, 1)
    assert "ask finance" in texts(dev.resume("--all")["open"])
    following = dev.note("goal", "another goal")
    assert "is not pinned" in dev.fails("unpin", following)


def test_the_log_says_what_a_verdict_is_about(dev):
    name = dev.note("decision", "No floats")
    for verb in (["pin"], ["unpin"], ["review", "keep"]):
        dev.cairn(*verb, name)
    assert texts(dev.json("recall", "context", "log")) == ["No floats"] * 4


@pytest.mark.parametrize(
    ("words", "is_the_sources"), [("注意海象公司的合同规定不能四舍五入", True), ("注意不能四舍五入", False)]
)
def test_a_stretch_of_the_source_is_seen_in_a_script_without_spaces(dev, words, is_the_sources):
    context = "退款时浮点数会产生误差。而且海象公司的合同规定不能四舍五入。旧订单需要迁移。报表也要重新生成。"
    session = Session(dev).ask(f"Implement the following plan:\n\n# 价格改用整数分保存\n\n## Context\n\n{context}")
    session.edit().shell("cairn capture think --private x").reply("完成").read()
    words = f"金额一律存成分。{words}。新接口请先找小王评审。并补充单元测试和上线检查清单。"
    (kept,) = dev.json("review", "keep", knowledge(dev)[0]["id"], "--text", words)
    assert kept["private"] == is_the_sources
    purge(dev, dev.log("request")[0])
    assert texts(knowledge(dev)) == ([] if is_the_sources else [words])


@pytest.mark.parametrize(
    ("words", "is_the_sources"),
    [
        ("We keep all prices in cents: the gateway rejects decimals, and the export needs int64 columns", False),
        ("Keep all prices in cents", True),
        ("Finance reconciles each cent and floats drift with refunds, as Anna told both auditors in Oslo twice", True),
    ],
)
def test_a_note_that_only_names_the_title_is_ones_own_and_forget_says_what_goes(dev, words, is_the_sources):
    carries_out_a_plan(dev)
    dev.cairn("review", "keep", knowledge(dev)[0]["id"], "--text", words)
    request = dev.log("request")[0]["id"]
    assert (f"holds its words: {words}" in dev.cairn("forget", request)) == is_the_sources
    assert texts(knowledge(dev)) == ([] if is_the_sources else [words])
    assert dev.json("forget", request)["also_hidden"] == []


@pytest.mark.parametrize("is_kept_first", [False, True])
@pytest.mark.parametrize(
    ("words", "is_the_sources"), [([CAUSE], True), (["round once", "--why", CAUSE], True), (["round once"], False)]
)
def test_a_replacement_in_the_sources_words_warns_and_goes_with_it(world, dev, is_kept_first, words, is_the_sources):
    old = finds_it_privately(dev)
    if is_kept_first:
        old = dev.json("review", "keep", old)[0]["id"]
    result = dev.run("capture", "lesson", *words, "--replaces", old)
    assert ("private turn" in result.stderr) == is_the_sources
    dev.cairn("push")
    assert ("WALRUS" in world.origin.everything()) == is_the_sources
    purge(dev, dev.log("reply")[0])
    dev.cairn("push")
    assert texts(knowledge(dev)) == ([] if is_the_sources else words)
    assert "WALRUS" not in world.origin.everything("--all")


def test_the_advice_for_keeping_a_replacement_home_works(world, dev):
    advice = dev.run("capture", "lesson", CAUSE, "--replaces", finds_it_privately(dev)).stderr.split("`")[1]
    dev.cairn(*advice.split()[1:])
    dev.cairn("push")
    assert "WALRUS" not in world.origin.everything()


@pytest.mark.parametrize("is_kept_first", [True, False])
def test_a_kept_note_is_hidden_with_a_source_that_version_0_1_forgets(dev, mate, first_release, is_kept_first):
    finds_a_cause(dev)
    if is_kept_first:
        dev.cairn("review", "keep", knowledge(dev)[0]["id"])
    dev.cairn("push")
    first_release(mate, "pull")
    first_release(mate, "forget", dev.log("reply")[0]["id"])
    first_release(mate, "push")
    if not is_kept_first:
        dev.cairn("review", "keep", knowledge(dev)[0]["id"])
    dev.cairn("pull")
    assert knowledge(dev) == dev.json("recall", "search", "walrus") == []
    (dev.state_dir / "index.sqlite").unlink()
    assert knowledge(dev) == []


@pytest.mark.parametrize("judged", ["session", "git"])
def test_a_verdict_leaves_a_commit_with_the_same_subject_and_another_body(dev, judged):
    other = "The clock is frozen in CI because the runner has no NTP, so tokens never expired."
    Session(dev).ask("Fix the test").shell(f"git commit -m 'Fix flaky test\n\n{BODY}'").reply("Done.").read()
    dev.commit(f"Fix flaky test\n\n{other}", {"clock.py": "1"})
    ids = {item["why"]: item["id"] for item in knowledge(dev)}
    dropped, left = (BODY, other) if judged == "session" else (other, BODY)
    dev.cairn("review", "drop", ids[dropped])
    assert [item["why"] for item in knowledge(dev)] == [left]
