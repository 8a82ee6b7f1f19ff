"""Other people's text in Markdown, so that it stays text there and on a forge.

A backslash stops Markdown's own markup. GitHub and GitLab look for mentions, references and links afterwards, in the
rendered text, and pass over only code. So a word that they would act on becomes a code span.
"""

import re

from cairn.base import patterns, text

_CODE = r"(?<!`)(?P<ticks>`+)(?!`)(?P<code>.+?)(?<!`)(?P=ticks)(?!`)"
_SPAN = patterns.lazy(_CODE)
# Chinese and Japanese have no spaces, so their characters end a word too.
_WORD = patterns.lazy(rf"(?:{_CODE}|[^ \u2e80-\uffff])+")
_ASCII_WORD = patterns.lazy(rf"(?:{_CODE}|[^ ])+")  # which is much quicker to compile
_MARKUP = patterns.lazy(r"[\\*\[\]<>~|]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = patterns.lazy(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=[#+=:-]))")
_ACTED_ON = patterns.lazy(
    r"""(?ix) @[\w.-]                           # a mention, an address, or a commit of another repository
    | [#!&]\d | \bGH-\d                         # an issue, a merge request or an epic
    | (?<![a-z0-9])[~%][\w"] | \[\w+:\w | \*iteration:  # GitLab's labels, milestones and other references
    | :// | www\. | mailto: | xmpp:
    | \$                                        # mathematics
    | :(?:[a-z0-9_+-]*[a-z+-][a-z0-9_+-]*|100|1234):  # an emoji
    | [{\[][+-] | \[\[                          # GitLab's inline diffs and wiki links
    | `                                         # one without a partner could find it in the next text
    """
)
# GitLab looks for "closes #12" in the source, code included. So does GitHub once the text is a commit's message.
_AFTER_CLOSING_WORD = patterns.lazy(
    r"(?i)\b((?:clos|fix|resolv|implement)\w*:?) +(?=(?:issues? +)?\S*(?:#\d|GH-\d|://))"
)


def escaped(words: str) -> str:
    """As one line, which may start a paragraph or a list's item. Code in balanced backticks stays code."""
    line = text.one_line(words)
    # A blank span is left out, so what follows it starts the line.
    while (span := _SPAN.match(line)) and not code(span["code"]):
        line = line[span.end() :].lstrip()
    parts, done = [], 0
    for word in (_ASCII_WORD if line.isascii() else _WORD).finditer(line):
        parts += [line[done : word.start()], _word(word[0], line[word.end() : word.end() + 1], word.start() == 0)]
        done = word.end()
    return _BLOCK_START.sub(r"\g<0>\\", "".join(parts) + line[done:])


def code(words: str) -> str:
    pieces = _AFTER_CLOSING_WORD.sub("\\1\n", text.one_line(words)).split("\n")
    return " ".join(_span(piece) for piece in pieces if piece)


def _word(word: str, following: str, starts_line: bool) -> str:
    if word.isalnum() and following in (" ", ""):
        return word
    is_quick_action = starts_line and word.startswith("/")
    if is_quick_action or _ACTED_ON.search(_SPAN.sub(" ", word) + following):
        inner = word.lstrip("(\"'").rstrip(".,;)\"'?") or word
        before, _, after = word.partition(inner)
        return before + code(inner) + after
    parts, done = [], 0
    for span in _SPAN.finditer(word):
        parts += [_plain(word[done : span.start()]), code(span["code"]) or " "]
        done = span.end()
    return "".join(parts) + _plain(word[done:])


def _plain(piece: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", piece)


def _span(piece: str) -> str:
    longest = max(map(len, re.findall("`+", piece)), default=0)
    ticks, padding = "`" * (longest + 1), " " if longest else ""
    return f"{ticks}{padding}{piece}{padding}{ticks}"
