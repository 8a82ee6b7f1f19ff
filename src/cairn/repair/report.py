"""What a repair has to tell."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Shortfall(NamedTuple):
    text: str
    hint: str | None = None


@dataclass
class Report:
    mended: list[str] = field(default_factory=list)
    shortfalls: list[Shortfall] = field(default_factory=list)

    def fall_short(self, text: str, hint: str | None = None) -> None:
        self.shortfalls.append(Shortfall(text, hint))


def some(names: list[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
