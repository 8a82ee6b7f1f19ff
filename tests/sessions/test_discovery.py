"""No transcript is passed over in silence."""

import gzip
import json

from sessions_support import Session


def test_each_transcript_that_cannot_be_read_is_named(dev):
    good = Session(dev).ask("Add rounding to the cart totals").reply("Added.")
    claude, codex = good.path.parent, dev.home / ".codex/sessions/2026/01/05"
    placeless = {"type": "event_msg", "payload": {"type": "user_message", "message": "Hello"}}
    packed = dev.write(codex / "rollout-a.jsonl.zst", b"\x28\xb5\x2f\xfd\x00")
    (claude / "gone.jsonl").symlink_to("nowhere")
    expected = {
        packed: "compressed",
        dev.write(claude / "old.jsonl.gz", gzip.compress(b"{}")): "compressed",
        dev.write(claude / "s1/subagents/agent-1.jsonl.gz", gzip.compress(b"{}")): "compressed",
        claude / "gone.jsonl": "unreadable",
        dev.write(claude / "new.jsonl", '{"v": 9, "said": "hello"}\n'): "does not understand",
        dev.write(codex / "rollout-b.jsonl", "plain words"): "does not understand",
        dev.write(codex / "rollout-c.jsonl", json.dumps(placeless) + "\n"): "where the session ran",
    }
    # These hold nothing that is missed.
    dev.write(claude / "empty.jsonl", "")
    dev.write(claude / "opened.jsonl", '{"type": "file-history-snapshot"}\n')
    dev.write(claude / "s1.jsonl.gz", gzip.compress(good.path.read_bytes()))

    read = dev.json("capture", "session", "--all")
    reasons = {each["path"]: each["reason"] for each in read["skipped"]}
    assert (read["transcripts"], sorted(reasons)) == (1, sorted(map(str, expected)))
    assert all(reason in reasons[str(path)] for path, reason in expected.items())
    for command in (("init", "--agent", "claude"), ("capture", "session", "--all"), ("doctor",)):
        result = dev.run(*command)
        assert [path for path in expected if path.name not in result.stdout + result.stderr] == []
    assert "decompress" in dev.fails("capture", "session", packed)
