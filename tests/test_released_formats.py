"""What a release stored opens whole in every later one. Never regenerate a fixture: add one for each new format."""

import json

from support import FIXTURES, texts, topic

FORMAT_1 = FIXTURES / "format-1"


def test_format_1_opens_whole_and_can_be_built_on(world):
    dev, bundle = world.person("dev"), FORMAT_1 / "repository.bundle"
    dev.git("clone", "-q", "-b", "discounts", bundle, ".")
    dev.git("fetch", "-q", bundle, "refs/cairn/*:refs/cairn/*")
    stored = (FORMAT_1 / "events.jsonl").read_text(encoding="utf-8")
    assert list(map(json.loads, dev.cairn("export").splitlines())) == list(map(json.loads, stored.splitlines()))
    snapshots = json.loads((FORMAT_1 / "snapshots.json").read_text())
    assert [each["id"] for each in dev.json("recall", "memory", "log")] == [each["id"] for each in snapshots]
    for expected in snapshots:
        shown = dev.json("recall", "memory", "show", expected["id"])
        shown["paths"] = [each["path"] for each in shown["paths"]]
        assert {key: shown[key] for key in expected} == expected

    briefing = dev.resume()
    assert {
        name: texts(briefing[name]) for name in ("open", "done", "decisions", "patterns", "rejected", "messages")
    } == {
        "open": ["refunds", "R42: ask finance"],
        "done": ["totals take a discount", "finished task", "page"],
        "decisions": ["prices are cents"],
        "patterns": ["a private habit"],
        "rejected": ["round each line"],
        "messages": ["mind the tax"],
    }
    assert (briefing["goal"]["text"], briefing["done"][0]["commit"]) == ("apply discounts before tax", dev.head())
    assert (briefing["last_session"]["summary"], briefing["tests"]["verdict"]) == ("Added.", "failed")
    assert [each["state"] for each in dev.json("feature", "list")] == ["verified", "failing"]
    dev.cairn("recall", "memory", "restore", "HEAD", "--yes")
    assert (dev.memory()["money.md"], dev.memory()["sub/b.bin"]) == (topic("Cents."), "\0\udcff")
    assert dev.cairn("recall", "memory", "show", dev.snapshot({"leak.md": "purged"})).count("leak.md") == 0

    remote = world.bare("remote")
    dev.cairn("push", remote.path)
    assert "apply discounts" in remote.everything() and "private habit" not in remote.everything()
    dev.fsck()
