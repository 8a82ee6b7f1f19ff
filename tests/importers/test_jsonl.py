import json

import pytest
from support import FIXTURES, texts

SAMPLE = (FIXTURES / "events.jsonl").read_text(encoding="utf-8")


def test_export_then_import_gives_the_same_state(dev, mate):
    dev.note("goal", "old")
    dev.note("goal", "new")
    dev.note("done", dev.note("todo", "finished"))
    dev.note("checkpoint", "R1", "--status", "blocked", "-m", "waiting")
    dev.note("decision", "cents", "--why", "drift", "--file", "cart.py", "--private")
    exported = dev.cairn("export")
    assert mate.json("import", "events", "-", stdin=exported) == {"added": 6, "known": 0}
    assert mate.json("import", "events", "-", stdin=exported) == {"added": 0, "known": 6}
    assert mate.cairn("export") == exported
    for name in ("goal", "open", "done", "decisions"):
        assert mate.resume()[name] == dev.resume()[name]


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode(),
        SAMPLE.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        SAMPLE.replace('"kind"', '"Kind"').encode("utf-16"),
    ],
)
def test_plain_lines_as_people_save_them(dev, saved):
    path = dev.write("../events.jsonl", saved)
    assert dev.json("import", "events", path)["added"] == 5
    assert dev.json("import", "events", path)["added"] == 0
    briefing = dev.resume("discounts")
    assert (briefing["goal"]["text"], briefing["concurrent_goals"]) == ("apply discounts before tax", [])
    assert texts(briefing["open"]) == ["ask the café about rounding"]
    assert briefing["rejected"][0]["time"] == "2026-03-02T09:30:00.000000Z"


@pytest.mark.parametrize(
    "line",
    ["{broken", "[]", '{"kind": "think"}', '{"kind": "x", "text": "t"}', '{"kind": "act", "text": 1}',
     '{"kind": "act", "text": "t", "time": "soon"}', json.dumps({"kind": "act", "text": "x" * 65537}), "[" * 100_000,
     '{"kind": "act", "text": "t", "x": 1e999}', '{"kind": "goal", "text": ""}'],
    ids=lambda line: line[:40],
)  # fmt: skip
def test_one_bad_line_imports_nothing(dev, line):
    assert "line 6" in dev.fails("import", "events", "-", stdin=SAMPLE + line)
    assert dev.refs() == ""


def test_unknown_kinds_and_fields_are_kept(dev, mate):
    record = {"id": "a" * 32, "kind": "future", "time": "2026-01-01T00:00:00.000000Z", "text": "", "shape": {"n": [1]}}
    dev.cairn("import", "events", "-", stdin=json.dumps(record))
    dev.cairn("push")
    mate.cairn("pull")
    assert json.loads(mate.cairn("export")) == record


def test_plain_lines_behave_as_if_typed_in_turn(dev):
    lines = [
        {"kind": "checkpoint", "key": "R1", "text": "refunds"},
        {"kind": "checkpoint", "key": "R1", "text": "refunds", "status": "Completed"},
        {"kind": "todo", "text": "finished", "branch": " main "},
        {"kind": "done", "text": "finished"},
        {"kind": "Todo", "text": "open", "id": "a" * 32, "time": "2026-01-01"},
    ]
    given = "\n".join(map(json.dumps, lines))
    dev.cairn("import", "events", "-", stdin=given)
    assert (texts(dev.resume()["open"]), texts(dev.resume()["done"])) == (
        ["open"],
        ["Start", "finished", "R1: refunds"],
    )
    assert dev.json("import", "events", "-", stdin=given)["added"] == 0
    dev.git("switch", "-qc", "other")
    dev.cairn("import", "events", "-", stdin=json.dumps(lines[-1]))
    assert texts(dev.resume()["open"]) == ["open"]
