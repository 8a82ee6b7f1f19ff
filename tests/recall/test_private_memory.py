"""What an agent is told of personal memory and secrets, and what becomes of the turn that opened them."""

import pytest
from sessions_support import Session
from support import texts, token, topic

from cairn import hosts

pytestmark = pytest.mark.slow

INDEX = "- [Money](money.md) — cents\n- [[about-dana]] — is ill\n"
FILES = {
    "MEMORY.md": INDEX,
    "money.md": topic("Never floats."),
    "margin.md": topic("Prices vary. <private>Our walrus is 61</private>"),
    "me.md": "---\nname: about-dana\ntype: user\n---\nDana has an otter.\n",
}


def with_codex_memory(dev):
    dev.write("../.codex/memories/other.md", "Another client's heron\n")
    dev.cairn("capture", "memory", "--agent", "codex")


def test_show_cuts_spans_and_says_what_the_team_does_not_get(dev):
    dev.snapshot(FILES)
    dev.remember({"new.md": topic("Not snapshotted yet.", "user")})
    with_codex_memory(dev)

    for name in ("me.md", "new.md", "codex:other.md"):
        assert dev.json("show", name)["private"] and "do not repeat" in dev.run("show", name).stderr
    assert not dev.json("show", "money.md")["private"] and dev.run("show", "money.md").stderr == ""
    cut = dev.run("show", "margin.md")
    assert "walrus" not in cut.stdout and "Prices vary." in cut.stdout and "was left out" in cut.stderr
    index = dev.json("show", "MEMORY.md")
    assert (index["text"], index["private"]) == (INDEX.replace("is ill", "is ill (private)"), True)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("sub\\deep.md", "sub/deep.md"),
        ("<my notes.md>", "my notes.md"),
        ("[[about-dana]]", "me.md"),
        ("about-dana", "me.md"),
        ('[Money](money.md "title")', "money.md"),
    ],
)
def test_show_opens_a_link_as_the_index_has_it(dev, name, path):
    dev.snapshot(FILES | {"sub/deep.md": "deep", "my notes.md": "mine"})
    assert dev.json("show", name)["path"] == path


@pytest.mark.parametrize(
    ("call", "is_shared"),
    [
        ("cairn show money.md", True),
        ("cairn show 3f9a1c2; git show me.md", True),
        ({"id": "money.md"}, True),
        ("cd src && /opt/bin/cairn show --json '[[about-dana]]' | head", False),
        ("for f in money.md me.md; do cairn show $f; done", False),
        ("cairn show margin.md", False),
        ("cairn show MEMORY.md", False),
        ("cairn show codex:other.md", False),
        ({"id": "me"}, False),
    ],
)
def test_a_turn_that_opens_personal_memory_stays_home(dev, mate, call, is_shared):
    dev.snapshot(FILES)
    with_codex_memory(dev)
    session = Session(dev).ask("Fix the price rounding in the cart")
    if isinstance(call, str):
        session.shell(call)
    else:
        session.tool("mcp__cairn__show", call)
    session.edit().reply("Fixed the rounding, since Dana has an otter.").read()
    dev.cairn("push")
    mate.cairn("pull")
    assert ("otter" in mate.cairn("show", "s1", "--all")) == is_shared


@pytest.mark.parametrize(
    ("host", "record"),
    [
        (
            "codex",
            {
                "type": "response_item",
                "payload": {"type": "function_call", "call_id": "c", "name": "show", "arguments": '{"id": "me.md"}'},
            },
        ),
        (
            "gemini",
            {
                "id": "m",
                "type": "gemini",
                "content": "",
                "toolCalls": [{"id": "c", "name": "mcp_cairn_show", "args": {"id": "me.md"}, "status": "success"}],
            },
        ),
        ("opencode", {"opencode": "tool", "session": "s", "id": "c", "tool": "cairn_show", "subject": "me.md"}),
    ],
)
def test_every_host_sees_the_mcp_tool(host, record):
    steps = hosts.host(host).read(record, {"session": "s"})
    assert [step.text for step in steps if step.kind == "show"] == ["me.md"]


def test_search_masks_memory_flags_what_is_held_and_leads_to_the_file(dev):
    dev.snapshot(FILES | {"my key.md": f"The zebra is {token()}"})

    assert dev.json("search", "walrus") == []
    (key,) = dev.json("search", "zebra")
    assert (key["snippet"], key["private"]) == ("The zebra is [masked:github-token]", False)
    assert key["remarks"] == ["cairn show 'my key.md'"]
    assert [hit["private"] for hit in dev.json("search", "otter")] == [True]
    assert "private, cairn show me.md" in dev.cairn("search", "otter")


def test_a_secret_in_a_commits_subject_is_masked(dev):
    dev.note("todo", "x")
    dev.git("switch", "-qc", "work")
    dev.commit(f"Rotate {token()}", {"a.py": "1"})
    assert texts(dev.resume()["done"]) == ["Rotate [masked:github-token]"]
    dev.cairn("recall", "report", "--include-private", "--output", dev.home / "report.html")
    assert token() not in (dev.home / "report.html").read_text()
