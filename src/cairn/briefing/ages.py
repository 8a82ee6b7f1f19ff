"""The ages in an agent's briefing. They are filled in last, so what fits the budget does not depend on the hour."""

import os
import re
from contextvars import ContextVar
from datetime import datetime
from typing import Self

from cairn.base import clock

_DIGITS = 5
_WIDTH = len("59 minutes ago")  # no age is longer


def of(when: int | datetime) -> str:
    blanks = _open.get()
    moment = clock.microseconds(when)
    return clock.age(moment) if blanks is None or clock.is_ahead(moment) else blanks.standing_for(moment)


class Blanks:
    """Within it, each age is a word of one width that no note can hold."""

    def __init__(self) -> None:
        self._mark = f"x{os.urandom(_WIDTH).hex()}"[: _WIDTH - _DIGITS]
        self._numbers: dict[int, int] = {}

    def __enter__(self) -> Self:
        self._token = _open.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _open.reset(self._token)

    def standing_for(self, moment: int) -> str:
        return f"{self._mark}{self._numbers.setdefault(moment, len(self._numbers)):0{_DIGITS}}"

    def pieces(self, document: str) -> list[str | int]:
        """For `clock.with_ages`."""
        moments = list(self._numbers)
        parts = re.split(rf"{self._mark}([0-9]{{{_DIGITS}}})", document)
        return [moments[int(part)] if place % 2 else part for place, part in enumerate(parts)]


_open: ContextVar[Blanks | None] = ContextVar("blanks", default=None)
