import json
import os

import pytest
from sessions_support import Session
from support import texts, token

from cairn.sessions import verdicts


def worked(dev):
    session = Session(dev, days_ago=2).ask("Fix the cart total so it counts quantity").say("The total ignores it.")
    session.tool("Read", {"file_path": str(dev.path / "cart.py")}, "file content").tool("Grep", {"pattern": "total"})
    session.edit().tool("Write", {"file_path": str(dev.memory_dir / "me.md")})
    session.shell("cat > notes <<EOF\nfile content\nEOF", "output").shell(
        "false", "Exit code 1\nlast line", failed=True
    )
    return session.shell("cairn capture think --private hush").reply("Fixed.")


def test_each_record_becomes_its_kind_of_event(dev):
    worked(dev).read()
    assert [(item["kind"], item["text"]) for item in reversed(dev.log())] == [
        ("request", "Fix the cart total so it counts quantity"),
        ("think", "The total ignores it."),
        ("observe", "read cart.py"),
        ("observe", "searched for total"),
        ("act", "edited cart.py"),
        ("act", "wrote to memory"),
        ("act", "ran cat > notes <<EOF …"),
        ("act", "ran false"),
        ("act", "wrote a private note"),
        ("reply", "Fixed."),
    ]
    exported = dev.cairn("export")
    assert "last line" in exported and "file content" not in exported
    assert dev.resume()["decisions"] == []


def test_reading_in_pieces_twice_or_after_truncation_gives_the_same_events(dev, mate):
    session = worked(dev)
    whole = session.path.read_bytes()
    mate.cairn("capture", "session", session.path)
    for end in (*range(400, len(whole), 900), len(whole), 700, len(whole)):
        session.path.write_bytes(whole[:end])
        session.read()
    assert session.read()["events"] == 0
    assert [(each["id"], each["text"], each["time"]) for each in dev.log()] == [
        (each["id"], each["text"], each["time"]) for each in mate.log()
    ]


def test_older_shapes_and_broken_lines(dev):
    session = Session(dev, days_ago=2)
    dev.write(session.path, '\ufeff{"type": "summary", "summary": "another conversation"}\r\n{broken\n[1]\n')
    session.record("progress", "x" * 500_000).record("api-request-blob", "repeated prompt")
    session.record("user", [{"type": "text", "text": "<ide_opened_file>x</ide_opened_file> Add refunds to the cart"}])
    session.record("assistant", [{"type": "text", "text": "Added \ud800."}])
    helper = Session(dev, days_ago=2)
    helper.path, helper._numbers = session.path.with_suffix("") / "subagents/agent-1.jsonl", iter(range(50, 99))
    helper.record("user", "Warmup", isSidechain=True)
    assert session.read()["broken"] == 2
    assert texts(dev.log()) == ["Added ?.", "Add refunds to the cart"]


def test_a_line_past_the_limit_is_skipped_with_a_count(dev):
    session = Session(dev).ask("Add refunds to the cart page")
    os.truncate(session.path, 65 * 2**20)
    with open(session.path, "a") as file:
        file.write("\n")
    assert session.reply("Added.").read()["too_long"] == 1
    assert texts(dev.log("reply")) == ["Added."]


def test_secrets_and_private_spans_never_reach_the_log(dev):
    secret = token("sk-ant-api03-", 60)
    session = Session(dev).ask(f"Deploy with {secret} <private>my salary</private> today").say("x " * 990 + secret)
    session.shell(f"curl -H 'x-api-key: {secret}' host", f"Exit code 1\nbad key {secret}", failed=True).read()
    dev.note("decision", f"use {secret}", "--why", "<PRIVATE>my salary")
    stored = dev.everything()
    assert secret[13:22] not in stored and "salary" not in stored and "[masked:anthropic-key]" in stored


def test_finalize_and_the_session_list(dev):
    Session(dev, "first", days_ago=3).ask("Add refunds to the cart page").reply("Added.").read()
    Session(dev, "second", days_ago=2).ask("Add coupons to the cart page").edit().read()
    assert [(each["id"], each["state"]) for each in dev.json("recall", "sessions")] == [
        ("second", "interrupted"),
        ("first", "finished"),
    ]
    dev.cairn("capture", "session", "--finalize", "-m", "coupons half done")
    last = dev.resume()["last_session"]
    assert (last["id"], last["state"], last["summary"], last["files"]) == (
        "second",
        "finished",
        "coupons half done",
        ["cart.py"],
    )


def test_a_file_that_is_no_transcript_is_refused(dev):
    assert "not a transcript" in dev.fails("capture", "session", dev.write("../x.jsonl", json.dumps({"a": 1})))
    assert "No such file" in dev.fails("capture", "session", "missing")


@pytest.mark.parametrize(
    ("command", "status", "output", "expected"),
    [
        (
            "pytest -q 2>&1 | tail -3",
            "ok",
            "FAILED t.py::a - x\n1 failed, 2 passed",
            ("pytest -q", "failed", ["t.py::a"]),
        ),
        ("cd x && CI=1 timeout 60 go test ./...", "ok", "ok  \tshop\t0.1s", ("go test ./...", "passed", [])),
        ("mise run test:ci | head", "ok", "--- FAIL: TestA (0s)\nok  \tb", ("mise run test:ci", "failed", ["TestA"])),
        ("npm test > log", "ok", "", ("npm test", "unknown", [])),
        ("make lint && make test", "failed", "Exit code 2", ("make test", "unknown", [])),
        ("uv run pytest", "failed", "Exit code 2", ("pytest", "failed", [])),
        ("cargo test", "ok", "test result: ok. 3 passed; 0 failed", ("cargo test", "passed", [])),
        ("pytest", "denied", "", None),
        ("echo 'a; pytest' && grep pytest x", "ok", "1 failed", None),
        ("git commit -F- <<'EOF'\npytest passes\nEOF", "ok", "", None),
    ],
)
def test_verdicts(command, status, output, expected):
    assert verdicts.read(verdicts.segments(command), status, output) == expected
