"""What a session's events have said so far, in terms that no host owns."""

from cairn.base import masking, text
from cairn.hosts.unattended.contract import HostError

_LINE_CHARACTERS = 200
_REPLY_CHARACTERS = 8000
_MOST_DENIALS = 50
_LARGEST_AMOUNT = 10**12


class Tally:
    def __init__(self) -> None:
        self.cost_usd: float | None = None
        self.tokens_in: int | None = None
        self.tokens_out: int | None = None
        self.error: HostError | None = None
        # What the host is trying to get past. It is the cause if the session ends before anything else happens.
        self.retrying: HostError | None = None
        self.last_words = ""
        self.denied: list[str] = []
        self.out_of_budget = False

    def add_tokens(self, read: int, written: int) -> None:
        self.tokens_in = (self.tokens_in or 0) + read
        self.tokens_out = (self.tokens_out or 0) + written

    def say(self, words: str) -> list[str]:
        if not words.strip():
            return []
        self.last_words = text.well_formed(words.strip()[-_REPLY_CHARACTERS:])
        return [short(words)]

    def deny(self, call: str) -> list[str]:
        call = short(call)
        if call in self.denied:
            return []
        if len(self.denied) < _MOST_DENIALS:
            self.denied.append(call)
        return [f"refused: {call}"]


def short(words: str) -> str:
    """Masked before it is clipped, since half a secret is no longer recognised."""
    opening = text.well_formed(words[:_REPLY_CHARACTERS])
    return text.clip(text.one_line(masking.clean(opening)), _LINE_CHARACTERS)


def amount(value: object) -> float | None:
    """A cost, count or time that can be believed. JSON also has room for NaN, and for numbers of any length."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < _LARGEST_AMOUNT else None


def total(values: dict[str, object], *keys: str) -> int:
    return sum(int(amount(values.get(key)) or 0) for key in keys)
