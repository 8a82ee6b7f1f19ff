"""The message that a shell line gives to `git commit`. It outlives a commit that is squashed or never pushed."""

import itertools
import re
import shlex

from cairn.base import patterns
from cairn.sessions import verdicts

_HEREDOC = patterns.lazy(
    r"""\bgit (?:-\S+ \S+ )*commit\b[^\n;&|]*?<<-?\s*['"]?(?P<mark>\w+)['"]?[^\n]*\n"""
    r"(?P<message>.*?)(?:(?P<end>\n\s*(?P=mark)\b)|\Z)",
    re.DOTALL,
)
_MESSAGE_OPTION = patterns.lazy(r"-[a-z]*m|--message")


def given_in(command: str) -> str:
    """Empty unless it has a body."""
    heredoc = _HEREDOC.search(command)
    message = heredoc["message"] if heredoc else _from_options(command)
    if heredoc and not heredoc["end"]:  # the command was cut, and with it the last paragraph
        message, _, _ = message.rpartition("\n\n")
    return message if "\n\n" in message.strip() else ""


def _from_options(command: str) -> str:
    committing = [part for part in verdicts.segments(command) if verdicts.commits(part)]
    try:
        words = shlex.split(committing[0]) if committing else []
    except ValueError:
        return ""
    return "\n\n".join(value for option, value in itertools.pairwise(words) if _MESSAGE_OPTION.fullmatch(option))
