"""Gemini CLI's settings may have comments, which outlast setup and removal."""

import json
import re

import pytest
from hooks_support import statuses
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.base import commented_json

NAME = ".gemini/settings.json"
THEIRS = """\
// Ours. "Quotes", {braces} and commas, too
{
    "url": "https://example.com/*not a comment*/", /** why **/
    "mcpServers": { /* none yet */ },
    "hooks": {
        "AfterAgent": [],
        "SessionStart": [
            {"hooks": [{"type": "command", "command": "greet"}]} // says hello\x20
            // {"hooks": []}
        ]
    } // the last
}
// no line break"""


def comments(source):
    return re.findall(r"/\*\d+\*/|//\d+", source)


@pytest.mark.parametrize("saved", [str, lambda source: "\ufeff" + source.replace("\n", "\r\n")], ids=["plain", "crlf"])
def test_setup_only_adds_and_removal_keeps_what_was_edited_in_between(dev, saved):
    path = dev.write(NAME, saved(THEIRS))
    for edit in (str, lambda source: source.replace("why", "because"), lambda source: source.replace("greet", "wave")):
        before = path.read_bytes().decode()
        dev.cairn("hook", "setup", "--agent", "gemini", "--mcp")
        installed = path.read_bytes().decode()
        rest = iter(installed)
        assert all(character in rest for character in before)
        assert installed.count("cairn-hook gemini") == 4 and statuses(dev, about="gemini") == {"warning"}
        dev.write(NAME, edit(installed))
        dev.cairn("hook", "remove")
        assert path.read_bytes().decode() == edit(before)


def test_a_comment_in_cairns_own_file_stays_and_claudes_file_may_have_none(dev):
    dev.cairn("hook", "setup", "--agent", "gemini")
    path = dev.path / NAME
    path.write_text(path.read_text().replace('"BeforeAgent"', '// slow?\n"BeforeAgent"'))
    dev.cairn("hook", "remove")
    assert path.read_text().split() == ["{", "//", "slow?", "}"]

    dev.write(".claude/settings.local.json", THEIRS)
    assert "not valid JSON" in dev.fails("hook", "setup", "--agent", "claude")


VALUES = st.recursive(
    st.sampled_from([2, None, "//", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@settings(max_examples=200, deadline=None, database=None)
@given(VALUES, VALUES, VALUES, st.randoms(use_true_random=True))
def test_any_change_gives_the_value_and_keeps_every_comment(shared, old, new, random):
    tokens = re.findall(r'"[^"]*"|\w+|\S', json.dumps({"a": [shared, old], "b": old, "c": shared}))
    gaps = ["", "", " ", "\n  ", "/*{}*/", " //{}\n", "//{}\r\n"]
    source = "".join(token + random.choice(gaps).format(number) for number, token in enumerate(tokens))
    wanted = random.choice([{"a": [shared], "b": new}, {"c": new, "d": old}, {"a": [old, new, shared]}, {}])

    changed = commented_json.changed_to(source, wanted)

    assert json.loads(commented_json.blanked(changed)) == wanted
    assert comments(changed) == comments(source)
