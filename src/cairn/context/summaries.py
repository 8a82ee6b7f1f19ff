"""A host's summary of a session, without what the host says to its model and without this machine's paths.

It is tidied when it is stored, and again when it is read, since earlier releases stored it as it came.
"""

import os
import re
from collections.abc import Iterable

from cairn.base import patterns

# In order, since each uncovers the next.
_OPENINGS = (
    patterns.lazy(r"This session is being continued from a previous conversation.*"),  # Claude Code
    patterns.lazy(r"(?s)Another language model started to solve this problem.{0,600}?:[ \t]*\n"),  # Codex
    patterns.lazy(r"(?s)<analysis>.*?</analysis>|Analysis:\n.*?\n(?=Summary:)"),  # the model's draft
    patterns.lazy(r"Summary:[ \t]*\n"),
)
_WRAPPED = patterns.lazy(r"(?s)<(summary|template)>(?P<inner>.*?)(?:</\1>)?")
_CLOSING_LINES = (
    "If you need specific details from before compaction",
    "Please continue the conversation from where we left",
    "Continue the conversation from where it left off",
    "Recent messages are preserved verbatim",
    "Continue if you have next steps",  # OpenCode
)
_PATH_START = r"(?:(?<![\w./~-])|(?<=file://))"
_PATH_END = r"(?![\w@+-]|\.\w)"


def tidied(summary: str, roots: Iterable[str]) -> str:
    """`roots` are the project's work trees."""
    body = _without_boilerplate(summary)
    for root in sorted(roots, key=len, reverse=True):  # one may be inside another
        body = _replaced(body, root, r"/(?=[\w.])", "")
        body = _replaced(body, root, f"/?{_PATH_END}", "./")
    return _replaced(body, os.path.expanduser("~"), _PATH_END, "~")


def _without_boilerplate(summary: str) -> str:
    """Only at its ends: in between, the same words are someone's quote."""
    body = summary.strip()
    for opening in _OPENINGS:
        if found := opening.match(body):
            body = body[found.end() :].lstrip()
    lines = body.split("\n")
    while lines and (not lines[-1].strip() or lines[-1].startswith(_CLOSING_LINES)):
        lines.pop()
    body = "\n".join(lines).rstrip()
    wrapped = _WRAPPED.fullmatch(body)
    return wrapped["inner"].strip() if wrapped else body


def _replaced(body: str, directory: str, ending: str, name: str) -> str:
    directory = directory.rstrip("/")
    if not directory or directory not in body:
        return body
    return re.sub(_PATH_START + re.escape(directory) + ending, name, body)
