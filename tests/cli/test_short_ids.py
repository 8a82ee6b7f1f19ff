"""A printed id opens the thing that it was printed for."""

import json

from sessions_support import Session

CODEX = ("019b2c3d-4e5f-7a00-8000-00000000000a", "019b2c3d-4e5f-7b00-8000-00000000000b")
OPENCODE = ("ses_4f1a2b3c4ffeAbCdEfGhIjKlMn", "ses_4f1a2b3c4ffeaZCdEfGhIjKlMn")


def first_words(listing):
    return sorted(line.split()[0] for line in listing.splitlines())


def test_sessions_that_start_alike(dev):
    names = sorted([*CODEX, *OPENCODE, "019b2c3d-9999-7a00-8000-00000000000c", "33af29b8-bded-40f4-b69f-b6ab5a2824cd"])
    for name in names:
        Session(dev, name).ask("make refunds honour the discount").reply("Done.").read()
    printed = first_words(dev.cairn("recall", "sessions"))
    assert printed == [CODEX[0][:16], CODEX[1][:16], "019b2c3d-9999", "33af29b8", OPENCODE[0][:17], OPENCODE[1][:17]]
    assert [dev.json("show", name)["id"] for name in printed] == names
    assert dev.json("recall", "pack", "--session", printed[1])["session_state"]["id"] == CODEX[1]
    assert f"({printed[0]}, {printed[1]}, {printed[2]})" in dev.fails("recall", "pack", "--session", "019b2c3d")


def test_events_that_start_alike(dev):
    twins = {"abcdef012345a".ljust(32, "0"): "refunds round half up", "abcdef012345b".ljust(32, "0"): "tax comes last"}
    for name, words in (*twins.items(), ("abcdef1".ljust(32, "0"), "prices are cents")):
        event = {"id": name, "kind": "decision", "time": "2026-01-01T00:00:00Z", "text": words, "branch": "main"}
        dev.cairn("import", "events", dev.write("event.jsonl", json.dumps(event)))
    assert first_words(dev.cairn("recall", "context", "log")) == ["abcdef012345a", "abcdef012345b", "abcdef1"]
    for command in (["resume"], ["search", "refunds"], ["recall", "related", "do refunds round half up?"]):
        assert "abcdef012345a" in dev.cairn(*command)
    assert "- abcdef012345a decision" in Session(dev, "s2").hook("UserPromptSubmit", prompt="do refunds round half up?")
    for command in ("show", "pin"):
        choices = dev.fails(command, "abcdef0")
        assert "abcdef012345a" in choices and "abcdef012345b" in choices
