"""What the agent is shown, what is kept of its answer, and when it is asked at all."""

import json

import pytest
from distill_support import ASKED, DECISION, FOUND, LESSON, agent, prompts, proposals, taught
from sessions_support import Session
from support import texts, token

from cairn import UsageError
from cairn.context.events import Event
from cairn.distill import digest


def test_an_item_is_stored_as_a_private_proposal_of_the_event_that_it_quotes(dev):
    taught(dev, branch="tax", days_ago=3).read()
    named = ["./cart.py", str(dev.path / "cart.py"), "made-up.py", "../.gitconfig", ".git/config", "a\0b", 3]

    result = dev.json("distill", "--command", agent(dev, DECISION | {"files": named}, LESSON))

    assert [(item["kind"], item["flags"]) for item in result["items"]] == [
        ("decision", ["candidate"]),
        ("lesson", ["candidate"]),
    ]
    decision, lesson = proposals(dev)
    [request], [reply] = dev.log("request"), dev.log("reply")
    assert decision == {
        **{name: request[name] for name in ("time", "author", "session", "branch")},
        "id": result["items"][0]["id"],
        "kind": "proposal",
        "text": DECISION["text"],
        "why": "floats drift",
        "agent": "claude",
        "captured": True,
        "private": True,
        "files": {"cart.py": None},
        "data": {"kind": "decision", "quote": DECISION["quote"], "quotes": request["id"]},
    }
    assert lesson["data"]["quote"] == "The totals were off because tax was **rounded on each line**."
    assert lesson["data"]["quotes"] == reply["id"]


def test_items_that_cannot_be_trusted_are_dropped_and_counted(dev):
    taught(dev).read()
    quotes = ("prices are kept as decimals", "cents", "", "none is a good answer", f"{ASKED} {FOUND}", None)
    bad = [DECISION | {"quote": quote} for quote in quotes]
    bad += [DECISION | {"kind": "todo"}, DECISION | {"text": "<private>x</private>"}, "words", LESSON]
    loud = LESSON | {"text": f"\x1b[2J use {token()}"}

    shown = dev.cairn("distill", "--command", agent(dev, loud, *bad))

    assert "Dropped 10 items" in shown and "`cairn review`" in shown
    assert len(proposals(dev)) == 1
    assert "\x1b" not in shown and token() not in shown + dev.everything()


def test_the_digest_has_words_from_inside_turns_and_nothing_private(dev):
    session = Session(dev).ask(f"{ASKED}, with the key {token()} <private>my salary</private>")
    session.record("attachment", attachment={"type": "queued_command", "prompt": "No, never use Decimal here"})
    session.say("A thought to forget.").edit().reply(FOUND)
    session.ask("Note my interview").shell("cairn capture think interview --private").reply("Interview noted.")
    session.read()
    dev.cairn("forget", dev.log("think")[0]["id"])
    in_session = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "s1"}
    dev.note("decision", "I resign in May", "--private", env=in_session)
    dev.note("decision", "Tax comes last", env=in_session)

    dev.cairn("distill", "--command", agent(dev))

    [prompt] = prompts(dev)
    assert all(words in prompt for words in (ASKED, "never use Decimal", FOUND, "Tax comes last"))
    assert [words for words in (token(), "salary", "to forget", "nterview", "resign") if words in prompt] == []


def test_a_long_session_keeps_the_person_and_the_conclusions_first():
    def passages(count, size, rank):
        return [digest.Passage(Event(f"{rank} {n}", "", n), rank, "x", f"{n} " + "w" * size) for n in range(count)]

    person, replies, narration = passages(20, 100, 0), passages(20, 8000, 1), passages(300, 500, 2)
    kept = digest.fitted([*narration, *replies, *person])
    assert len("".join(map(str, kept))) <= digest.CHARACTERS
    assert kept[-20:] == person and sum(passage.rank == 1 for passage in kept) == 20

    kept = digest.fitted([*passages(200, 8000, 0), *passages(5, 500, 1)])
    assert len("".join(map(str, kept))) <= digest.CHARACTERS
    assert [passage.source.id for passage in kept[-6:]] == ["0 199", "1 0", "1 1", "1 2", "1 3", "1 4"]


def test_a_session_is_asked_about_again_only_when_it_has_gained_and_within_the_days_calls(project, dev):
    session = taught(dev)
    session.read()
    project.configure("distill_calls", 3)
    command = agent(dev, DECISION)

    first, second = project.distill(command=command), project.distill(command=command)
    assert (first.added, second.skipped, second.items, len(prompts(dev))) == (1, "unchanged", first.items, 1)

    agent(dev, DECISION | {"text": "In other words", "quote": "keep prices in  integer cents."})
    assert project.distill(command=command, again=True) == first._replace(added=0)
    session.ask("Now the refunds").reply("Done.").read()
    assert project.distill(command=command).skipped is None
    assert "limit of 3 calls a day" in dev.fails("distill", "--command", command, "--again")
    assert (len(prompts(dev)), texts(proposals(dev))) == (3, [DECISION["text"]])


def test_a_proposal_goes_with_its_source_and_does_not_return(dev):
    Session(dev).ask(f"Implement the following plan:\n\n# Cents\n\n{ASKED}").edit().reply(FOUND).read()
    command = agent(dev, DECISION, LESSON)
    dev.cairn("distill", "--command", command)
    assert len(dev.log("proposal")) == 2

    dev.cairn("forget", dev.log("plan")[0]["id"])  # which is one record with the request
    dev.cairn("forget", dev.log("reply")[0]["id"], "--purge", "--yes")

    assert dev.log("proposal") == [] and LESSON["text"] not in dev.everything()
    assert dev.json("distill", "--command", command, "--again")["items"] == []


def test_the_clone_is_free_while_the_agent_runs_and_a_source_forgotten_meanwhile_backs_nothing(dev):
    taught(dev).read()
    meanwhile = f"cairn -C {dev.path} forget {dev.log('reply')[0]['id']} --purge --yes >&2"

    result = dev.json("distill", "--command", agent(dev, DECISION, LESSON, first=meanwhile))

    assert (texts(result["items"]), result["dropped"]) == ([DECISION["text"]], 1)


@pytest.mark.parametrize("share", ["summary", "full"])
def test_a_proposal_neither_reaches_the_team_nor_hides_its_turn(world, dev, share):
    dev.cairn("config", "share_sessions", share)
    taught(dev).read()
    dev.cairn(
        "distill", "--command", agent(dev, DECISION, LESSON, LESSON | {"kind": "pattern", "quote": "edited cart.py"})
    )
    edit = proposals(dev)[1]["data"]["quotes"]
    dev.cairn("forget", edit, "--purge", "--yes")
    dev.note("think", "written after the turn", "--private")

    dev.cairn("push")

    published = world.origin.everything()
    assert ASKED in published and "The totals were off" in published
    assert "proposal" not in published and DECISION["text"] not in published


def test_what_cannot_be_distilled_says_why(project, dev, mate):
    for wrong in ({"agent": "gemini"}, {"agent": "claude", "command": "x"}, {"command": " "}, {"session": 3}):
        with pytest.raises(UsageError):
            project.distill(**wrong)
    taught(mate).read()
    mate.cairn("push")
    dev.cairn("pull")
    assert "there is no session to distil" in dev.fails("distill")
    assert dev.json("distill", "--session", "s1", "--command", agent(dev))["skipped"] == "empty"
    assert prompts(dev) == []


def test_the_sessions_own_host_is_the_default_and_its_complaint_is_shown(dev):
    taught(dev).read()
    complaint = json.dumps({"is_error": True, "result": "Not logged in"})
    dev.write("../bin/claude", f"#!/bin/sh\necho '{complaint}'; echo a warning >&2; exit 1\n").chmod(0o755)

    message = dev.fails("distill", env={"PATH": f"{dev.home}/bin:{dev.env['PATH']}"})

    assert "Claude Code ended with status 1 (Not logged in); " in message


def test_a_proposal_is_a_candidate_until_it_is_kept_or_dropped(dev):
    taught(dev).read()
    command = agent(dev, DECISION, LESSON)
    decision, lesson = dev.json("distill", "--command", command)["items"]
    assert decision in dev.json("recall", "knowledge", "--candidates") and decision["quote"] == DECISION["quote"]
    hits = dev.json("recall", "search", DECISION["text"])
    assert [hit["kind"] for hit in hits if hit["id"] == decision["id"]] == ["decision"]
    dev.cairn("review", "keep", decision["id"][:7])
    dev.cairn("forget", lesson["id"])
    assert dev.json("distill", "--command", command, "--again")["items"] == []
    assert texts(dev.json("recall", "knowledge")) == [DECISION["text"]] and len(dev.log("reply")) == 1


def test_a_kept_note_is_purged_with_its_proposal(dev):
    taught(dev).read()
    (item,) = dev.json("distill", "--command", agent(dev, DECISION | {"text": "EMU pays in cents"}))["items"]
    dev.cairn("review", "keep", item["id"])
    dev.cairn("forget", item["id"], "--purge", "--yes")
    assert dev.json("recall", "knowledge") == [] and "EMU" not in dev.everything()


@pytest.mark.parametrize("verdict", [("review", "keep"), ("review", "drop"), ("forget",)], ids=" ".join)
def test_another_quotation_does_not_bring_an_item_back(dev, verdict):
    taught(dev).read()
    (item,) = dev.json("distill", "--command", agent(dev, DECISION))["items"]
    dev.cairn(*verdict, item["id"])
    longer = DECISION | {"text": "Money is never a float", "quote": f"{DECISION['quote']}, because floats drift"}
    again = dev.json("distill", "--again", "--command", agent(dev, longer, LESSON))
    assert texts(again["items"]) == texts(dev.json("review")) == [LESSON["text"]]


def test_the_setting_reads_back_as_it_was_given(dev):
    dev.cairn("config", "distill", "none")
    assert dev.cairn("config", "distill").strip() == "none"
