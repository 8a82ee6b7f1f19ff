"""The ways to say when a run has to stop."""

import contextlib
import re
from datetime import date, datetime, time, timedelta

import typer

_UNITS = {"d": "days", "h": "hours", "m": "minutes", "s": "seconds"}
_PART = r"(\d+(?:\.\d+)?)([dhms])"
_TIMES_OF_DAY = ("%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p")


def parse(given: str) -> datetime:
    """A length from now, the next time that a clock shows this, or a date and time. Without an offset it is local."""
    now = datetime.now()
    compact = given.replace(" ", "").lower().removeprefix("+")
    with contextlib.suppress(ValueError, OverflowError):
        if re.fullmatch(f"(?:{_PART})+", compact):
            parts = (timedelta(**{_UNITS[unit]: float(number)}) for number, unit in re.findall(_PART, compact))
            return now.astimezone() + sum(parts, timedelta())
        if (clock_time := _time_of_day(compact)) is None:
            return datetime.fromisoformat(given.strip().upper())
        today = datetime.combine(date.today(), clock_time)
        return today if today > now else today + timedelta(days=1)
    raise typer.BadParameter(f"{given!r} is not a time; write 07:00, 7am, 2027-01-04T07:00 or 8h", param_hint="--until")


def _time_of_day(given: str) -> time | None:
    for layout in _TIMES_OF_DAY:
        with contextlib.suppress(ValueError):
            return datetime.strptime(given, layout).time()
    return None
