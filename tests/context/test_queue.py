import json

import pytest
from support import in_mount_namespace, texts

READ_ONLY = "mount --bind .git .git; mount -o remount,bind,ro .git; "


@pytest.mark.parametrize("used_before", [True, False])
def test_notes_wait_in_the_work_tree_while_git_is_read_only(dev, used_before):
    if used_before:
        dev.note("goal", "old")
    result = in_mount_namespace(dev, READ_ONLY + "cairn capture goal new >&2; cairn recall resume --json")
    assert "queued" in result.stderr
    briefing = json.loads(result.stdout)
    assert (briefing["goal"]["text"], briefing["concurrent_goals"]) == ("new", [])
    assert dev.git("status", "--porcelain") == ""
    assert dev.resume()["goal"] == briefing["goal"]
    assert '"text":"new"' in dev.everything("refs/cairn/context")
    assert not list(dev.path.glob(".cairn-queue/*.jsonl"))


def test_a_tracked_queue_file_is_ignored(dev):
    planted = {"id": "a" * 32, "kind": "goal", "text": "planted", "time": "2026-01-01T00:00:00Z", "branch": "main"}
    dev.commit("Plant", {".cairn-queue/x.jsonl": json.dumps(planted)})
    dev.note("think", "mine")
    assert (texts(dev.log()), dev.git("status", "--porcelain")) == (["mine"], "")
