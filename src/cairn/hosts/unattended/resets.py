"""When a limit ends, from the words in which a host says so."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from cairn.base import clock

_FURTHEST = 8 * clock.DAY  # the longest limits are weekly
# Hosts round a time of day down, so one that has only just passed is not tomorrow's.
_JUST_PASSED = 15 * clock.MINUTE
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_UNITS = {"d": clock.DAY, "h": clock.HOUR, "m": clock.MINUTE, "s": clock.SECOND}

_LEAD = r"\b(?:resets?|try again|retry)"
_AMOUNT = (
    r"(\d{1,9}(?:\.\d{1,9})?) ?(ms|milliseconds?|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(?![a-z])"
)
_EPOCH = re.compile(r"\|(\d{10})\b")
_HEADER = re.compile(r"retry-after\"?: ?\"?(\d{1,9})\b", re.I)
_SPAN = re.compile(rf"{_LEAD} (?:in|after) (?:about )?((?:{_AMOUNT},? ?(?:and )?)+)", re.I)
_STAMP = re.compile(rf"{_LEAD} (?:at |on |after )?(\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:\d\d)?)", re.I)
_TIME = re.compile(
    rf"""{_LEAD.replace(" ", "[ ]")}[ ](?:(?:at|on|after)[ ])?
    (?:(?P<weekday>{"|".join(_WEEKDAYS)})[a-z]*,?[ ])?
    (?:(?P<month>{"|".join(_MONTHS)})[a-z]*[ ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[ ](?:\d{{4}},?[ ])?)?
    (?:at[ ])?(?P<hour>\d\d?)(?=:\d\d|[ ]?[ap]m)(?::(?P<minute>\d\d))?(?:[ ]?(?P<half>[ap])m)?
    (?:[ ]\(?(?P<zone>UTC|GMT|(?<=\()[\w/+-]+(?=\))))?""",
    re.I | re.X,
)


def stated_in(said: str) -> int | None:
    try:
        return believable(_read(" ".join(said.split())))
    except (ValueError, KeyError, OSError):  # no such time, or no such zone
        return None


def believable(moment: int | None) -> int | None:
    now = clock.now()
    return moment if moment is not None and now < moment <= now + _FURTHEST else None


def _read(said: str) -> int | None:
    if found := _EPOCH.search(said):
        return int(found[1]) * clock.SECOND
    if found := _HEADER.search(said):
        return clock.now() + int(found[1]) * clock.SECOND
    if found := _SPAN.search(said):
        return clock.now() + sum(_length(*amount) for amount in re.findall(_AMOUNT, found[1].lower()))
    if found := _STAMP.search(said):
        return clock.parse(found[1])
    if found := _TIME.search(said):
        return _next_occurrence(found)
    return None


def _length(number: str, unit: str) -> int:
    return int(float(number) * (1000 if unit.startswith(("ms", "milli")) else _UNITS[unit[0]]))


def _next_occurrence(found: re.Match[str]) -> int | None:
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "p" else 0)
    now = clock.now()
    # Without a zone it is naive, so that the local offset is that of the day in question.
    today = datetime.fromtimestamp(now // clock.SECOND, ZoneInfo(found["zone"]) if found["zone"] else None)
    first = today.replace(hour=hour, minute=int(found["minute"] or 0), second=0)
    for days in range(-1, _FURTHEST // clock.DAY + 1):
        candidate = first + timedelta(days=days)
        moment = int(candidate.timestamp()) * clock.SECOND
        if moment > now - _JUST_PASSED and _is_the_day(found, candidate):
            return moment
    return None


def _is_the_day(found: re.Match[str], candidate: datetime) -> bool:
    if found["month"]:
        return (found["month"].lower(), int(found["day"])) == (_MONTHS[candidate.month - 1], candidate.day)
    return not found["weekday"] or found["weekday"].lower() == _WEEKDAYS[candidate.weekday()]
