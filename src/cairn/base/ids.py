"""Ids as they are printed: short, but long enough to name one thing."""

import os
from collections.abc import Iterable

from cairn.base import patterns

DIGITS = 7
_SESSION_CHARACTERS = 8
_CHOICE_CHARACTERS = 10
# Codex's UUIDv7 and OpenCode's ids begin with the time. With all of that, a later session will not start the same.
_USUAL = patterns.lazy(
    rf"[0-9a-f]{{{DIGITS}}}(?=[0-9a-f]{{25,}}\Z)|[0-9a-f]{{8}}-[0-9a-f]{{4}}(?=-7)|ses_[0-9a-f]{{12}}"
)


class Crowded(str):
    """A whole id that starts like another in its clone. The index hands these out, so that any view can shorten one."""

    needs: int  # characters


def crowded(name: str, needs: int) -> str:
    marked = Crowded(name)
    marked.needs = needs
    return marked


def short(name: str) -> str:
    """Of an event, a finding or a session."""
    if isinstance(name, Crowded):
        return name[: name.needs]
    usual = _USUAL.match(name)
    return usual[0] if usual else name[:_SESSION_CHARACTERS]


def needed(name: str, others: Iterable[str]) -> int:
    """How many characters tell it from the others."""
    shared = (os.path.commonprefix([name, other]) for other in others if other != name)  # noqa: RUF071 (not paths)
    return 1 + max(map(len, shared), default=0)


def choice(name: str, choices: Iterable[str]) -> str:
    """As it is listed when an abbreviation is ambiguous."""
    return name[: max(_CHOICE_CHARACTERS, len(short(name)), needed(name, choices))]


def listed(choices: Iterable[str]) -> str:
    names = list(choices)
    return ", ".join(choice(name, names) for name in names)
