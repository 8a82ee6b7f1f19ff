"""Checks of arguments, so that every door refuses the same things in the same words."""

import os
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from cairn.api.opening import PathName
from cairn.base import clock, text
from cairn.base.errors import UsageError
from cairn.context import kinds

if TYPE_CHECKING:
    from cairn.workspace import Workspace

Names = PathName | Iterable[PathName] | None
_LONGEST = 10**6  # minutes or seconds; the system refuses to wait for much longer
_LARGEST_COUNT = 10**9  # more than any log holds, and within what SQLite takes


def check_names(*names: PathName | None) -> None:
    """For whatever may reach a command line or the file system."""
    if any(name is not None and "\0" in os.fspath(name) for name in names):
        raise UsageError("an argument holds a NUL character", "take it out")


def names(given: Names) -> list[str]:
    """One name counts as a list of one, not as its characters."""
    if given is None:
        return []
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in listed:
        if not isinstance(name, str | os.PathLike):
            raise UsageError(f"{name!r} is not a name", "give text or a path, or a list of those")
    check_names(*listed)
    return [os.fspath(name) for name in listed]


def one_name(given: PathName) -> str:
    """An id or a path."""
    if not isinstance(given, str | os.PathLike) or not os.fspath(given).strip():
        raise UsageError(f"{given!r} is not an id or a path", "give one; `cairn search` finds them")
    check_names(given)
    return os.fspath(given).strip()


def one_id(given: str) -> str:
    if not isinstance(given, str):
        raise UsageError(f"{given!r} is not an id", "give one id, as text")
    check_names(given)
    return given


def optional_text(given: str | None) -> str | None:
    if given is not None and not isinstance(given, str):
        raise UsageError(f"{given!r} is not text", "give a string, or None")
    return given


def count(number: int, name: str = "limit", least: int = 1) -> int:
    if not isinstance(number, int) or number < least:
        raise UsageError(f"the {name} is {number!r}", f"make it a whole number, {least} or more")
    return min(number, _LARGEST_COUNT)


def duration(length: float, name: str, may_be_zero: bool = False) -> float:
    if not isinstance(length, int | float):
        raise UsageError(f"the {name} is {length!r}", "give a number")
    if not (length > 0 or (may_be_zero and length == 0)):
        raise UsageError(f"the {name} is {length}", "make it 0 or more" if may_be_zero else "make it more than 0")
    return min(length, _LONGEST)


def moment(when: datetime | None) -> int:
    """One without a time zone is local. None is before everything."""
    if when is None:
        return 0
    if not isinstance(when, datetime):
        raise UsageError(f"{when!r} is not a datetime", "give a `datetime.datetime`")
    try:
        return clock.microseconds(when.astimezone())
    except (OverflowError, ValueError):
        raise UsageError(f"{when} is out of range", "give a date nearer to today, or None") from None


def optional_count(number: int | None, name: str = "limit") -> int | None:
    return None if number is None else count(number, name)


def words(given: str) -> str:
    if not isinstance(given, str):
        raise UsageError(f"{given!r} is not text", "give a string")
    return text.well_formed(given)


def word(given: str) -> str:
    """A kind or a status, in whichever letter case."""
    return text.well_formed(given).strip().lower()


def choice(given: str, name: str, choices: Iterable[str]) -> str:
    if word(given) not in choices:
        raise UsageError(f"there is no {name} {text.one_line(word(given))}", f"try one of {', '.join(choices)}")
    return word(given)


def known_kinds(workspace: "Workspace", given: Names, *also: str) -> list[str]:
    """A kind from a later version counts if the log has one."""
    from cairn.context.query import Query

    wanted = sorted(set(map(word, names(given))))
    for kind in wanted:
        if kind not in also and not kinds.is_known(kind) and not workspace.log.latest(Query((kind,))):
            choice(kind, "kind", kinds.NOTES)
    return wanted
