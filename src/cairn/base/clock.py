"""Times are integer microseconds since the epoch inside cairn, datetimes in its results, and RFC 3339 in JSON."""

import time
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
FOREVER = 2**62

DATE = "%Y-%m-%d"
DAY_AND_TIME = f"{DATE} %H:%M"

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ZONELESS_EPOCH = EPOCH.replace(tzinfo=None)
_TICK = timedelta(microseconds=1)
_LAST = (datetime(9999, 1, 1, tzinfo=UTC) - EPOCH) // _TICK


def now() -> int:
    return time.time_ns() // 1000


def parse(text: str) -> int:
    """Read an RFC 3339 time, taking one without an offset as UTC. Raises ValueError."""
    moment = datetime.fromisoformat(text.strip().upper())
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    if not 1970 <= moment.year < 9999:
        raise ValueError(f"the year {moment.year} is out of range")
    return (moment - EPOCH) // _TICK


def to_datetime(moment: int) -> datetime:
    return EPOCH + min(moment, _LAST) * _TICK  # git takes any date for a commit


def microseconds(moment: int | datetime) -> int:
    return moment if isinstance(moment, int) else (moment - EPOCH) // _TICK


def rfc3339(moment: int | datetime) -> str:
    if isinstance(moment, int):  # a time with a zone takes twice as long to write
        return (_ZONELESS_EPOCH + min(moment, _LAST) * _TICK).isoformat("T", "microseconds") + "Z"
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def local(moment: int | datetime, layout: str = DAY_AND_TIME) -> str:
    return time.strftime(layout, time.localtime(microseconds(moment) // SECOND))


class Expiry:
    """Within it, `moment` falls to the first at which `has_come` or `is_ahead` would answer otherwise."""

    def __init__(self) -> None:
        self.moment = FOREVER

    def __enter__(self) -> "Expiry":
        _expiries.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _expiries.remove(self)


_expiries: list[Expiry] = []


def expire_at(moment: int) -> None:
    """What is being worked out holds only until then."""
    for expiry in _expiries:
        expiry.moment = min(expiry.moment, moment)


def has_come(moment: int) -> bool:
    """A briefing asks this instead of comparing with `now`, so that a prepared one knows how long it holds."""
    if now() >= moment:
        return True
    expire_at(moment)
    return False


def is_older(moment: int, length: int) -> bool:
    return has_come(moment + length + 1)


def horizon() -> int:
    """The latest time that can be believed. Clocks that are merely a little apart stay within it."""
    return now() + 2 * MINUTE


def is_ahead(moment: int) -> bool:
    """Whether a time has not come yet, so that its clock or ours must be wrong."""
    if moment <= horizon():
        return False
    expire_at(now())  # how far ahead it is changes all the time
    return True


def age(when: int | datetime) -> str:
    moment = microseconds(when)
    if is_ahead(moment):
        return f"dated {_length(moment - now())} ahead"
    length = _length(now() - moment)
    return f"{length} ago" if length else "just now"


def with_ages(pieces: list[str | int]) -> str:
    """Text, in which each number is a moment to be told by its age."""
    return "".join(piece if isinstance(piece, str) else age(piece) for piece in pieces)


def _length(elapsed: int) -> str | None:
    for name, unit, least in (
        ("year", 365 * DAY, 2),
        ("month", 30 * DAY, 2),
        ("day", DAY, 1),
        ("hour", HOUR, 1),
        ("minute", MINUTE, 1),
    ):
        if (count := elapsed // unit) >= least:
            return f"1 {name}" if count == 1 else f"{count} {name}s"
    return None
