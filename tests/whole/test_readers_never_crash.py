"""Any input gives a value or the reader's own error."""

import json
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import FIXTURES, LONG

from cairn import hosts
from cairn.base import masking
from cairn.base.errors import CairnError
from cairn.context import events
from cairn.features.listing import FeatureList
from cairn.memory import merge, notation
from cairn.sessions.turns import Turns

often = settings(
    max_examples=3000 if LONG else 150,
    deadline=None,
    database=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
words = st.text(st.characters(exclude_categories=()), max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)


@st.composite
def damaged(draw, value):
    """The value with one part, anywhere in it, replaced by anything."""
    if isinstance(value, dict | list) and value and draw(st.integers(0, 5)):
        key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        copy = value.copy()
        copy[key] = draw(damaged(value[key]))
        return copy
    return draw(values)


EVENT = {
    "id": "a" * 32,
    "kind": "todo",
    "time": "2026-01-01T00:00:00Z",
    "text": "t",
    "why": "w",
    "branch": "b",
    "key": "k",
}
EVENT |= {
    "head": "b" * 40,
    "files": {"a": None},
    "replaces": ["c" * 32],
    "data": {"status": "open"},
    "received": "2026-01-02",
}


@often
@given(st.binary() | damaged(EVENT).map(lambda record: json.dumps(record).encode()))
def test_events(line):
    try:
        event = events.from_line(line)
    except ValueError:
        return
    assert events.from_line(events.to_line(events.cleaned(event))).id == event.id


RECORDS = [
    json.loads(line) for path in sorted(FIXTURES.rglob("*.jsonl")) for line in path.read_bytes().splitlines() if line
]
RECORDS += [
    {"type": kind, "uuid": "u", "cwd": "/p", "timestamp": "2026-01-01T00:00:00Z", "message": {"content": [block]}}
    for kind, block in (
        ("user", {"type": "text", "text": "Add refunds to the cart page"}),
        ("user", {"type": "tool_result", "tool_use_id": "t", "content": "1 failed"}),
        *(
            (
                "assistant",
                {
                    "type": "tool_use",
                    "id": "t",
                    "name": name,
                    "input": {"command": "pytest", "todos": [{"content": "a"}]},
                },
            )
            for name in ("Bash", "Edit", "TodoWrite", "TaskUpdate")
        ),
    )
] * 8


@often
@given(st.lists(st.sampled_from(RECORDS).flatmap(lambda record: st.just(record) | damaged(record)), max_size=6))
def test_transcripts(records):
    for agent in hosts.NAMES:
        turns = Turns(agent, "Dev <dev@example.com>", ["/p"], {})
        for record in (each for each in records if isinstance(each, dict)):
            for step in hosts.host(agent).read(record, turns.context) or ():
                for event in turns.feed(step):
                    assert events.from_line(events.to_line(event)).id == event.id


markdown = st.lists(
    words
    | st.sampled_from(
        ["---\n", "type: ", "user", "metadata:\n  ", "[", "&a ", "*a", "? ", "\r\n", "- [a](", "]]", "<private>"]
    ),
    max_size=12,
).map("".join)


@often
@given(markdown, markdown)
def test_frontmatter_and_indexes(one, other):
    try:
        assert all(isinstance(kind, str) for kind in notation.declared("---\n" + one).types)
    except notation.FrontmatterError as error:
        assert str(error)
    assert "".join(notation.entries(one)) == one
    assert "<private>" not in masking.clean(one + "<private>x</private>").replace(
        "<private>", "", one.count("<private")
    )
    assert merge.merge_index(one, one, other).rstrip("\n") == merge.merge_index(other, other, other).rstrip("\n")


FEATURES = {
    "verify": "true",
    "features": [
        {"id": 1, "name": "a", "passes": False, "priority": 1, "depends_on": [2], "paths": ["a"]},
        {"status": "done"},
    ],
}


@often
@given(st.binary() | damaged(FEATURES).map(lambda value: json.dumps(value).encode()))
def test_feature_lists(data):
    try:
        listed = FeatureList(Path("features.json"), data)
    except CairnError:
        return
    assert len({feature.id for feature in listed.features}) == len(listed.features)
