import json
from pathlib import Path

import pytest
from support import PROJECT

from cairn.base import records
from cairn.context import kinds, payloads


@pytest.mark.parametrize("kind", [kind for kind in kinds.TABLE if kind.command], ids=lambda kind: kind.name)
def test_a_kind_with_a_command_is_written_found_and_shared(dev, mate, kind):
    dev.note(kind.name, "walrus")
    dev.cairn("push")
    mate.cairn("pull")
    assert [hit["kind"] for hit in mate.json("recall", "search", "walrus")] == [kind.name]
    if kind.listed:
        assert f"{kind.listed.label}:" in mate.cairn("recall", "resume")
        assert mate.resume()[kind.listed.key] == mate.json("recall", "pack")[kind.listed.key] == mate.log(kind.name)


def test_the_format_describes_every_kind():
    described = (PROJECT / "docs/format.md").read_text(encoding="utf-8")
    assert [kind.name for kind in kinds.TABLE if f"`{kind.name}`" not in described] == []


def test_what_the_stories_stored_is_in_the_payloads_of_its_kind():
    pages = Path(PROJECT, "tests/cli/__snapshots__/test_output").glob("*.pipe.txt")
    stored = [json.loads(line) for page in pages for line in page.read_text().splitlines() if line.startswith('{"id"')]
    assert len({event["kind"] for event in stored if "data" in event}) > 10
    for event in stored:
        declared = {payloads.snapshot_key("claude")}
        for payload in filter(None, (payloads.Marks, kinds.of(event["kind"]).payload)):
            declared |= records.dump(payload(), with_defaults=True).keys()
        assert event.get("data", {}).keys() <= declared, event


def test_unknown_kinds_and_fields_come_back_whole(dev, mate):
    later = {"id": "ab" * 16, "kind": "wish", "time": "2026-01-01T00:00:00.000000Z", "text": "more"}
    later |= {"data": {"status": 7, "depth": [1]}, "mood": "calm"}
    dev.cairn("import", "events", "-", stdin=json.dumps(later))
    dev.cairn("push")
    mate.cairn("pull")
    assert json.loads(mate.cairn("export")) == later
    assert mate.log("wish")[0]["text"] == "more"
