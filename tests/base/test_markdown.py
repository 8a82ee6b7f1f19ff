import re

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cairn.base import markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# What GitHub or GitLab acts on in rendered text, outside code.
LIVE = re.compile(r"@\w|[#!&]\d|\bGH-\d|://|www\.|\$|:[a-z+]+:|(?<!\w)[~%]\w|\{\+|^/")
PIECES = [
    *("@ann", "@org/team", "#12", "a/b#1", "GH-1", "!12", "~bug", "%v1", "&3", "closes", "/merge", "https://e.com/a_b"),
    *("www.e.com", "a@e.com", "![i](x)", "[a]: b", "<b>", "<!--", "-->", "$x$", ":tada:", "{+", "&amp;", "&#64;"),
    *("`", "``", "```", "`code`", "~~~", "|", "---", "#", "=", "-", "+", "*", "_", "__init__", ">", "1.", "123)", "\\"),
    *(" ", " ", " ", "\n", "\n\n", "    ", "word", "(", ")", ":", ".", "税", "é"),
]


def letters(words):
    return re.sub(r"[\s`]", "", words)


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join).filter(letters))
@example(" ".join(PIECES))
@example("__init__")
@example("``\xa0``#")
@example("` ` ` `- a")
@example("$`x`$")
def test_any_text_stays_one_paragraph_of_the_same_words(words):
    opening, inline, _ = PARSER.parse(markdown.escaped(words))
    assert opening.type == "paragraph_open"
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    assert letters("".join(token.content for token in inline.children)) == letters(words)
    assert not LIVE.search("".join(token.content if token.type == "text" else "\0" for token in inline.children))


def test_only_what_a_forge_acts_on_becomes_code():
    assert markdown.escaped("ask @ann (see #12), at 10:30:00 in `a_b *c*` or a_b") == (
        "ask `@ann` (see `#12`), at 10:30:00 in `a_b *c*` or a_b"
    )
    assert markdown.escaped("write `Closes #12` there") == "write `Closes` `#12` there"
